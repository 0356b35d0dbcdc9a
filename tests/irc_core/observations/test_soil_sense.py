"""What is merged, dropped, doubted and refused."""

import csv
import io
import zipfile

import numpy as np
import openpyxl
import pytest

from irc_core.errors import InputError
from irc_core.observations.files import archives

PLACE = "profile_id,longitude,latitude,top_cm,bottom_cm"
LOOSE = "site,lon,lat,top,bottom"


def column(values, header, start=PLACE):
    return f"{start},{header}\n" + "".join(
        f"P{row},21.{row + 1},42.5,0,20,{value}\n" for row, value in enumerate(values)
    )


def reasons(reading):
    return list(zip(reading.findings.line, reading.findings.reason, strict=True))


def on_map(longitude, latitude):
    return (np.abs(longitude - 21.5) < 1) & (np.abs(latitude - 42.5) < 1)


def test_replicates_and_part_filled_rows_are_merged_but_methods_stay_apart(read):
    rows = ["A,21,42,0,20,6,,lab", "A,21,42,0,20,7,,lab", "A,21,42,0,20,,30,lab", "A,21,42,0,20,5,,field kit"]
    table = read("\n".join([f"{PLACE},ph,clay,method", *rows])).table
    assert table[["ph", "clay", "method"]].fillna(0).to_numpy().tolist() == [[6.5, 30, "lab"], [5, 0, "field kit"]]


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


def test_litter_is_dropped_and_the_soil_starts_below_it(read):
    table = read(f"{PLACE},som,organic_surface\nA,21,42,0,4,80,true\nA,21,42,4,24,5,false\n").table
    assert table[["top_cm", "bottom_cm", "som"]].to_numpy().tolist() == [[0, 20, 5]]


@pytest.mark.parametrize(
    "header",
    ["pH_KCl", "pH (CaCl2)", "pH 1M KCl", "db_13b", "Bulk density 1/3 bar", "Total carbon %", "Fine sand", "OC (t/ha)"],
)
def test_look_alikes_are_never_taken(read, header):
    assert list(read(column(["30,2.1"], f"clay,{header}")).table.columns[5:]) == ["clay", "line"]


def test_ph_in_kcl_is_told_by_a_second_header_row_or_a_method(read):
    assert read(f"{PLACE},pH,\n,,,,,KCl,H2O\nA,21,42,0,20,5,6\n").table.ph.tolist() == [6]
    assert read(column(["5,1M KCl", "6,water"], "ph,ph_method")).table.ph.tolist() == [6]


def test_what_resembles_a_property_is_never_lost_in_silence(read):
    assert any("'OC (t/ha)' is not read" in line for line in read(column(["6,33"], "ph,OC (t/ha)")).summary())
    rows = ["A,21,42,0,20,pH,5,,KCl", "A,21,42,0,20,pH,6,,water", "A,21,42,0,20,OC,33,t/ha,"]
    reading = read("\n".join([f"{PLACE},property,value,unit,method", *rows]))
    assert reasons(reading) == [(2, "not pH in water"), (4, "not a known property, or in an unknown unit")]
    assert reading.table[["ph", "method"]].to_numpy().tolist() == [[6, "water"]]


def test_one_id_at_two_places_or_dates_is_two_profiles(read):
    rows = ["A,21,42,0,20,6,2001", "A,21,42,0,20,7,2020", "B,21.1,42,0,20,6,", "B,21.2,42,0,20,7,"]
    assert read("\n".join([f"{PLACE},ph,year", *rows])).table.profile_id.tolist() == ["A~1", "A~2", "B~1", "B~2"]


def test_a_mistyped_position_within_a_profile_is_dropped(read):
    reading = read(f"{PLACE},ph\nA,21,42,0,20,6\nA,21,42,20,40,6\nA,21,43,40,60,6\n")
    assert reasons(reading) == [(4, "its position differs from the rest of its profile")]


def test_errors_share_the_unit_of_their_values(read):
    table = read(column(["25,5"], "OC (g/kg),oc_sd")).table
    assert (table.soc[0], table.soc_sd[0]) == (2.5, 0.5)


def test_a_soil_class_needs_no_depth_or_property(read):
    assert read("id,lon,lat,Order\n1,21,42,Vertisol\n", keep=["order"]).table.order.tolist() == ["Vertisol"]


@pytest.mark.parametrize(
    ("values", "header"),
    [(["61,20", "72,20", "55,20"], "ph,clay"), (["4,40,20,6", "3,50,20,6", "6,20,20,6"], "sand,silt,clay,ph")],
)
def test_a_factor_of_ten_that_breaks_the_bounds_holds_the_batch(read, values, header):
    assert "factor of ten" in read(column(values, header)).hold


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


def test_an_ambiguous_date(read):
    with pytest.raises(InputError, match="--date-order"):
        read(column(["6,01/02/2024"], "ph,date"))
    assert read(column(["6,01/02/2024"], "ph,date"), date_order="day-first").table.date[0].month == 2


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


def test_the_size_limit_counts_the_unpacked_size(read, monkeypatch):
    monkeypatch.setattr(archives, "MOST_BYTES", 10_000)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("big.csv", column([6], "ph") * 1000)
    assert len(packed.getvalue()) < 1000
    with pytest.raises(InputError, match="past the limit"):
        read(packed.getvalue())


def test_a_stray_far_cell_is_refused_before_it_is_read(read):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["ZZ200000"] = 1
    book.save(saved)
    with pytest.raises(InputError, match="ZZ200000"):
        read(saved.getvalue())


def test_rejected_rows_are_safe_in_a_spreadsheet(read, tmp_path):
    read(f"{PLACE},ph,@note\nA,21,42,0,20,6,\n=1+1,21,42,-5,0,6,+cmd\n").save_rejected(tmp_path / "rejected.csv")
    (row,) = csv.DictReader(io.StringIO((tmp_path / "rejected.csv").read_text("utf-8-sig")))
    assert (row["line"], row["profile_id"], row["top_cm"], row["'@note"]) == ("3", "'=1+1", "-5", "'+cmd")
