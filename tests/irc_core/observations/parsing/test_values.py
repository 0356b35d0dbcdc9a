import pytest

from irc_core.errors import InputError
from tests.support.profile_tables import column, table


@pytest.mark.parametrize(("header", "name"), [("bd", "bd"), ("SOC (%)", "soc")])
def test_a_stray_comma_makes_no_thousands(read, header, name):
    assert read(table(header, '"1,35"', 1.425, 1.312)).table[name].tolist() == [1.35, 1.425, 1.312]


def test_a_stray_comma_is_refused_where_thousands_are_possible(read):
    text = table("SOC (mg/kg)", '"1,35"', 1.425, 1.312)
    with pytest.raises(InputError, match="--decimal"):
        read(text)
    assert read(text, decimal=",").table.soc.tolist()[1:] == [0.1425, 0.1312]


@pytest.mark.parametrize("second", ["4,g/kg", "0.4,%"])
def test_a_column_of_units(read, second):
    assert read(table("OM,OM_unit", "6,g/kg", second)).table.som.tolist() == [0.6, 0.4]


def test_a_long_table_with_two_names_for_ph(read):
    assert read(table("property,value", "pH,6.5", "pH H2O,6.1")).table.ph.tolist() == [6.5, 6.1]
    both = read(table("property,value", "pH H2O,6.1") + "P0,21.1,41.1,0,20,pH,5.0\n")
    assert (both.table.ph.tolist(), len(both.dropped) > 0) == ([6.1], True)


@pytest.mark.parametrize(("header", "salt"), [("extractant", "KCl"), ("ph_method", "Ca"), ("ph_method", "salt")])
def test_ph_in_a_salt_is_dropped(read, header, salt):
    assert read(table(f"pH,{header}", f"5.1,{salt}", "6.2,water")).table.ph.tolist() == [6.2]


def test_wet_oxidation_says_nothing_of_density(read):
    assert read(table("bd,method", "1.3,wet oxidation", "1.6,wet")).table.bd.tolist() == [1.3]


def test_errors_share_the_unit_of_their_values(read):
    table = read(column(["25,5"], "OC (g/kg),oc_sd")).table
    assert (table.soc[0], table.soc_sd[0]) == (2.5, 0.5)


@pytest.mark.parametrize(
    ("values", "header"),
    [(["61,20", "72,20", "55,20"], "ph,clay"), (["4,40,20,6", "3,50,20,6", "6,20,20,6"], "sand,silt,clay,ph")],
)
def test_a_factor_of_ten_that_breaks_the_bounds_holds_the_batch(read, values, header):
    assert "factor of ten" in read(column(values, header)).hold
