import csv
import io

import pytest

from irc_core.errors import InputError
from tests.support.profile_tables import LOOSE, PLACE, column, on_map, reasons


def test_every_dropped_row_and_value_has_its_line_and_reason(read):
    reading = read(
        f'{PLACE},sand,silt,clay,ph,remark\nA,21,42,0,20,40,40,20,6,"two\nlines"\n\n'
        "A,21,42,-5,0,,,,5\nA,21,42,30,30,,,,5\nA,21,42,50,40,,,,5\nB,21,42,0,20,0,0,0,6\nC,21,42,0,20,80,40,20,6\n"
        "D,21,42,0,20,40,40,20,22\nE,,,0,20,,,,6\nF,21,42,0,20,,,30,6,5,x\nG,21,42,0,20,,,30,six\nH,50,42,0,20,,,,6\nI,21,42,0,20,4",
        on_map=on_map,
    )
    assert reasons(reading) == [
        (5, "above the soil surface (a negative depth)"),
        (6, "a horizon of no thickness"),
        (7, "its top is below its bottom"),
        (8, "0 stands for not measured"),
        (9, "sand, silt and clay do not sum to 100"),
        (10, "outside 2 to 12"),
        (11, "no usable position"),
        (12, "more cells than the header has"),
        (13, "not a number"),
        (14, "off the map"),
        (15, "fewer cells than the row above"),
    ]
    assert reading.table.profile_id.tolist() == list("ABCDG")
    assert reading.hold is None


def test_a_soil_class_needs_no_depth_or_property(read):
    assert read("id,lon,lat,Order\n1,21,42,Vertisol\n", keep=["order"]).table.order.tolist() == ["Vertisol"]


AMBIGUOUS = [
    (column([12, 8, 21], "OC"), "--unit soc=g/kg", {"units": {"soc": "g/kg"}}, "soc", 1.2),
    (column([25, 18, 31], "OM", LOOSE), "--unit som=g/kg", {"units": {"som": "g/kg"}}, "som", 2.5),
    (f"{LOOSE},ph\nA,21,42,0,0.2,6\n", "--unit depth=m", {"units": {"depth": "m"}}, "bottom_cm", 20),
    (f"{LOOSE},ph\nA,21,42,0,150,6\n", "--unit depth=mm", {"units": {"depth": "mm"}}, "bottom_cm", 15),
    ("x,y,depth,ph\n500000,4700000,0-20,6\n", "--crs", {"crs": 32634}, "longitude", 21),
    (f"{PLACE},ph\nA,42.1,21.2,0,20,6\n", "--swap-coordinates", {"swap_coordinates": True}, "longitude", 21.2),
    (
        f"{PLACE},ph\nA,21,42,0,20,6\n".replace("longitude", "Ost"),
        "--column longitude=",
        {"columns": {"lon": "Ost"}},
        "longitude",
        21,
    ),
    ("lon,lat,ph\n21,42,6\n", "--sample-depth", {"depth": "0-6 in"}, "bottom_cm", 15.24),
    (
        column(["2,3"], "som,Humus %", LOOSE).replace("som", "OM %"),
        "--column som=",
        {"columns": {"som": "Humus %"}},
        "som",
        3,
    ),
    ('lon,lat,top_mm,bottom_mm,ph\n21,42,0,"1,200",6\n', "--decimal", {"decimal": "."}, "bottom_cm", 120),
]


@pytest.mark.parametrize(
    ("text", "option", "settled", "name", "expected"), AMBIGUOUS, ids=[case[1] for case in AMBIGUOUS]
)
def test_ambiguity_is_refused_with_the_option_that_settles_it(read, text, option, settled, name, expected):
    with pytest.raises(InputError, match=option):
        read(text, on_map=on_map)
    assert read(text, on_map=on_map, **settled).table[name][0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        (f"{PLACE},ph\n", {}, "no rows"),
        ("longitude,latitude,top_cm,ph\n21,42,0,6\n", {}, "lacks the depth bottom_cm"),
        (column([5], "pH KCl"), {}, "not pH in water"),
        (f"{PLACE},ph\nA,100,10,0,20,6\n", {}, "off the map"),
        (f"{PLACE},ph\nA,21,-42,0,20,6\n", {}, "latitudes change sign"),
        (f'{PLACE},ph\nA,21,42,0,20,6\n"B,21,42,0,20,6\nC,21,42,0,20,6\n', {}, "Line 3 opens a quotation mark"),
        (column(["6,5", "7,1", "5,5"], "ph"), {}, "decimal commas"),
        (b"PK\x03\x04 cut short", {}, "damaged"),
        (b"\x89PNG" + bytes(500), {}, "batch.csv"),
        (column([6], "ph"), {"crs": "EPSG:0"}, "not a known coordinate system"),
        (column([6], "ph"), {"units": {"clay": "cm"}}, "not a unit of clay"),
        (column([6], "ph"), {"layout": "other"}, "known ones are"),
        (column(["6,20"], "ph,Tonanteil"), {"columns": {"clay": "Tonantel"}}, "Did you mean 'Tonanteil'"),
        ({"a.csv": "pit,lon,lat\nA,21,42\n", "b.csv": "pit,depth,ph\nB,0-20,6\n"}, {}, "No id in b.csv"),
    ],
)
def test_bad_input_names_its_cause(read, content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, on_map=on_map, **options)


def test_rejected_rows_are_safe_in_a_spreadsheet(read):
    saved = read(f"{PLACE},ph,@note\nA,21,42,0,20,6,\n=1+1,21,42,-5,0,6,+cmd\n").rejected_csv()
    (row,) = csv.DictReader(io.StringIO(saved.decode("utf-8-sig")))
    assert (row["line"], row["profile_id"], row["top_cm"], row["'@note"]) == ("3", "'=1+1", "-5", "'+cmd")


def test_a_total_row_sways_no_unit_and_no_coordinates(read):
    text = "site,x,y,depth,clay\nA,21.12345,41.12345,0-20,0.6\nB,21.23456,41.23456,0-20,0.7\nTotal,42.35,82.35,,1.3\n"
    with pytest.raises(InputError, match="--unit texture=fraction"):
        read(text)
    assert read(text, units={"texture": "fraction"}).table.clay.tolist() == [60, 70]
