"""Tables that invite a silent misread."""

import numpy as np
import pandas as pd
import pytest

from irc_core.errors import InputError
from irc_core.observations.merging import merge_batches
from irc_core.observations.points import read_points

SITES = "id,lon,lat\n1,21.1,41.1\n2,21.2,41.2\n3,21.3,41.3\n"


def table(headers, *rows):
    body = "".join(f"P{index},21.{index + 1},41.1,0,20,{row}\n" for index, row in enumerate(rows))
    return f"id,lon,lat,top,bottom,{headers}\n{body}"


@pytest.mark.parametrize("headers", ["Zn,Mo", "yr,mo", "Zn,MO (ppm)", "Zn,MO mg/kg", "ZN,MO", "YR,MO"])
def test_molybdenum_and_months_are_not_organic_matter(read, headers):
    assert "som" not in read(table(f"pH,{headers}", "6.5,20,3")).table


@pytest.mark.parametrize("header", ["MO", "M.O. (%)"])
def test_mo_in_capitals_is_organic_matter(read, header):
    assert read(table(f"Zn,{header}", "20,3")).table.som.tolist() == [3]


@pytest.mark.parametrize("link", ["loc_id", "loc"])
def test_row_numbers_are_not_joined_to_sites(read, link):
    files = {"s.csv": SITES, "h.csv": f"id,{link},top,bottom,clay\n1,1,0,20,20\n2,1,20,40,30\n3,2,0,20,40\n"}
    with pytest.raises(InputError, match="--column profile_id="):
        read(files)
    assert read(files, columns={"profile_id": link}).table.longitude.tolist() == [21.1, 21.1, 21.2]


def test_ids_join_whatever_their_case(read):
    files = {"s.csv": "pit,lon,lat\nP1,21.1,41\nP2,21.2,41\n", "h.csv": "pit,top,bottom,clay\np1,0,20,9\nP2,0,20,8\n"}
    assert read(files).table.longitude.tolist() == [21.1, 21.2]


@pytest.mark.parametrize(
    "headers",
    [
        'Longitude,,,Latitude,,,top,bottom,clay\n°,\',"""",°,\',"""",cm,cm,%',
        'Lon °,Lon \',"Lon """,Lat °,Lat \',"Lat """,top,bottom,clay',
        "Lon,min,sec,Lat,min,sec,top,bottom,clay",
        "lon_deg,lon_mins,lon_secs,lat_deg,lat_mins,lat_secs,top,bottom,clay",
    ],
)
def test_angles_in_several_cells(read, headers):
    found = read(f"{headers}\n21,30,36,41,15,18,0,20,20\n").table
    assert [*found.longitude, *found.latitude] == pytest.approx([21.51, 41.255])


@pytest.mark.parametrize("headers", ["lon,,,lat,,", "lon,a,b,lat,c,d", "lon,lon_min,b,lat,lat_min,d"])
def test_nameless_parts_of_angles_are_refused(read, headers):
    with pytest.raises(InputError, match="minutes or seconds"):
        read(f"{headers},top,bottom,clay\n21,30,36,41,15,18,0,20,20\n")


@pytest.mark.parametrize(("latitude", "sign"), [("41d15m18s", 1), ("41d15m18sS", -1), ("41d15m18S", -1)])
def test_s_after_m_is_seconds(read, latitude, sign):
    found = read(f"lon,lat,top,bottom,clay\n21d30m36s,{latitude},0,20,20\n").table
    assert [*found.longitude, *found.latitude] == pytest.approx([21.51, 41.255 * sign])


def test_a_second_header_may_repeat_but_not_differ(read):
    first = table("sand,clay", "60,20")
    assert read(first + table("Sand,Clay", "60,20", "50,30")).table.clay.tolist() == [20, 30]
    with pytest.raises(InputError, match="Line 3 is a second header"):
        read(first + table("clay,sand", "20,60"))


@pytest.mark.parametrize(("header", "name"), [("bd", "bd"), ("SOC (%)", "soc")])
def test_a_stray_comma_makes_no_thousands(read, header, name):
    assert read(table(header, '"1,35"', 1.425, 1.312)).table[name].tolist() == [1.35, 1.425, 1.312]


def test_a_stray_comma_is_refused_where_thousands_are_possible(read):
    text = table("SOC (mg/kg)", '"1,35"', 1.425, 1.312)
    with pytest.raises(InputError, match="--decimal"):
        read(text)
    assert read(text, decimal=",").table.soc.tolist()[1:] == [0.1425, 0.1312]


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


@pytest.mark.parametrize("second", ["4,g/kg", "0.4,%"])
def test_a_column_of_units(read, second):
    assert read(table("OM,OM_unit", "6,g/kg", second)).table.som.tolist() == [0.6, 0.4]


@pytest.mark.parametrize("ids", [["9998", "9999"], ["1.1", "1.10"], ["12", "x"], ["12", "NA"], ["1,234", "5"]])
def test_points_keep_their_ids(tmp_path, ids):
    (tmp_path / "p.csv").write_text("tag;lon;lat\n" + "".join(f"{name};21.1;41.1\n" for name in ids))
    assert read_points([tmp_path / "p.csv"]).tag.astype(str).tolist() == ids


def test_a_long_table_with_two_names_for_ph(read):
    assert read(table("property,value", "pH,6.5", "pH H2O,6.1")).table.ph.tolist() == [6.5, 6.1]
    both = read(table("property,value", "pH H2O,6.1") + "P0,21.1,41.1,0,20,pH,5.0\n")
    assert (both.table.ph.tolist(), len(both.findings) > 0) == ([6.1], True)


def test_an_empty_column_gives_way(read):
    assert read(table("clay,Clay (%)", ",20", "NA,25")).table.clay.tolist() == [20, 25]


@pytest.mark.parametrize(("header", "salt"), [("extractant", "KCl"), ("ph_method", "Ca"), ("ph_method", "salt")])
def test_ph_in_a_salt_is_dropped(read, header, salt):
    assert read(table(f"pH,{header}", f"5.1,{salt}", "6.2,water")).table.ph.tolist() == [6.2]


def test_wet_oxidation_says_nothing_of_density(read):
    assert read(table("bd,method", "1.3,wet oxidation", "1.6,wet")).table.bd.tolist() == [1.3]


@pytest.mark.parametrize("zone", ["34", "33H"])
def test_a_zone_must_agree_with_the_crs(read, zone):
    text = "zone,easting,northing,top,bottom,clay\n33T,700000,4600000,0,20,20\n"
    assert len(read(text, crs="32633").table) == 1
    text += f"{zone},300000,4600000,0,20,20\n"
    with pytest.raises(InputError, match="--crs is"):
        read(text, crs="32633")
    assert len(read(text, crs="32633", ignore="zone").table) == 2


@pytest.mark.parametrize("count", [1, 2, 3])
def test_superscripts_in_a_tiny_utf8_table(read, count):
    assert read(table("OC (g kg⁻¹),pH", *["12,6.5"] * count)).table.soc.tolist() == [1.2] * count


def test_close_pits_with_one_value_are_kept_and_their_copies_are_not():
    north, east = np.indices((20, 20)).reshape(2, -1) * 1.5 / 111_195
    ph = np.random.default_rng(0).normal(6.5, 0.3, 400).round(1)
    ids = np.arange(400).astype(str)
    pits = pd.DataFrame(
        {"profile_id": ids, "longitude": east, "latitude": north, "top_cm": 0.0, "bottom_cm": 20.0, "ph": ph}
    )
    assert merge_batches({"a": pits})[1] == 0
    assert merge_batches({"a": pits, "b": pits})[1] == 400


@pytest.mark.parametrize("header", ["{}_hemisphere", "GPS{}itudeRef"])
def test_hemispheres_in_columns_of_their_own(read, header):
    headers = f"lon,{header.format('long')},lat,{header.format('lat')},top,bottom,clay"
    found = read(f"{headers}\n51.1,W,21.1,S,0,20,20\n").table
    assert [*found.longitude, *found.latitude] == [-51.1, -21.1]


def test_a_lone_unit_or_salt_above_a_header(read):
    assert read(",,,,,g/kg\n" + table("OM", 5.5)).table.som.tolist() == [0.55]
    assert "ph" not in read(",,,,,KCl\n" + table("pH,clay", "5.5,20")).table


def test_a_title_can_give_the_unit_of_depth(read):
    assert read("All depths in inches\n" + table("clay", "20")).table.bottom_cm.tolist() == [50.8]


def test_start_and_end_do_not_beat_a_range_of_depths(read):
    assert read("id,lon,lat,start,end,depth,clay\nA,21.1,41.1,9,11,0-20,20\n").table.bottom_cm.tolist() == [20]


def test_two_different_positions_are_refused(read):
    with pytest.raises(InputError, match="Two columns are headed 'lon'"):
        read("id,lon,lat,lon,lat,top,bottom,clay\nA,21.1,41.1,22.1,42.1,0,20,20\n")


def test_coarse_fragments_that_could_be_fractions_are_refused(read):
    with pytest.raises(InputError, match="--unit cfvo=fraction"):
        read(table("cfvo", "0.1", "0.25", "0.05"))


@pytest.mark.parametrize(("nitrogen", "is_read"), [(1.4, True), (0.14, False)])
def test_canonical_nitrogen_in_per_cent_is_not_taken_for_g_per_kg(read, nitrogen, is_read):
    found = read(f"profile_id,longitude,latitude,top_cm,bottom_cm,soc,nitrogen\nA,21.1,41.1,0,20,1.5,{nitrogen}\n")
    assert ("nitrogen" in found.table) == is_read
