import pytest

from irc_core.errors import InputError
from tests.support.profile_tables import table


@pytest.mark.parametrize(
    ("headers", "rows"),
    [
        ("top,bottom,depth_unit", ["0,6,in", "6,12,in"]),
        ("top,bottom,depth_unit", ["0,15.24,cm", "6,12,in"]),
        ("top,bottom,unit", ["0,6,in", "6,12,in"]),
        ('top ("),bottom (")', ["0,6", "6,12"]),
        ("top,bottom", ["0,6 in", "6,12 in"]),
        ("depth", ["0-6 in", "6-12"]),
    ],
)
def test_stated_inches(read, headers, rows):
    found = read(f"id,lon,lat,clay,{headers}\n" + "".join(f"A,21.1,41.1,20,{row}\n" for row in rows)).table
    assert [*found.top_cm, *found.bottom_cm] == [0, 15.24, 15.24, 30.48]


def test_a_few_inches_among_bare_depths_are_refused(read):
    with pytest.raises(InputError, match="--unit depth="):
        read("lon,lat,clay,depth\n" + "".join(f"21,41,20,{depth}\n" for depth in ("0-6 in", "20-40", "40-60")))


def test_a_title_can_give_the_unit_of_depth(read):
    assert read("All depths in inches\n" + table("clay", "20")).table.bottom_cm.tolist() == [50.8]


def test_start_and_end_do_not_beat_a_range_of_depths(read):
    assert read("id,lon,lat,start,end,depth,clay\nA,21.1,41.1,9,11,0-20,20\n").table.bottom_cm.tolist() == [20]
