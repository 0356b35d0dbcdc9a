import pytest

from irc_core.errors import InputError
from tests.support.profile_tables import PLACE, column, table


def test_a_second_header_may_repeat_but_not_differ(read):
    first = table("sand,clay", "60,20")
    assert read(first + table("Sand,Clay", "60,20", "50,30")).table.clay.tolist() == [20, 30]
    with pytest.raises(InputError, match="Line 3 is a second header"):
        read(first + table("clay,sand", "20,60"))


def test_a_lone_unit_or_salt_above_a_header(read):
    assert read(",,,,,g/kg\n" + table("OM", 5.5)).table.som.tolist() == [0.55]
    assert "ph" not in read(",,,,,KCl\n" + table("pH,clay", "5.5,20")).table


def test_ph_in_kcl_is_told_by_a_second_header_row_or_a_method(read):
    assert read(f"{PLACE},pH,\n,,,,,KCl,H2O\nA,21,42,0,20,5,6\n").table.ph.tolist() == [6]
    assert read(column(["5,1M KCl", "6,water"], "ph,ph_method")).table.ph.tolist() == [6]
