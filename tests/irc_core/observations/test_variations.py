"""A file as people save or type it gives the same table as the clean one."""

import gzip
import io
import json
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pyogrio
import pyproj
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from irc_core.observations.options import ReadOptions
from irc_core.observations.points import read_points
from irc_core.observations.reader import read_profiles

HEADER = "profile_id,longitude,latitude,top_cm,bottom_cm,sand,silt,clay,ph,bd,soc"
ROWS = """\
Peña,-3.625,42.25,0,20,37.5,17.9,44.6,6.1,1.325,2.5
Peña,-3.625,42.25,20,55,31.7,13.7,54.6,6.3,,1.2
P2,-3.7525,42.0625,0,15,35,21,44,7,1.5,3.1
"""
CLEAN = f"{HEADER}\n{ROWS}"
TABLE = pd.read_csv(io.StringIO(CLEAN))
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def assert_clean(reading, expected=TABLE):
    pd.testing.assert_frame_equal(reading.table.drop(columns="line"), expected, check_dtype=False, atol=1e-7, rtol=0)


def changed(renames=None, **columns):
    return TABLE.assign(**columns).rename(columns=renames or {}).to_csv(index=False)


def ranges(form):
    ends = zip(TABLE.top_cm, TABLE.bottom_cm, strict=True)
    return (
        TABLE.assign(Depth=[form.format(*pair) for pair in ends])
        .drop(columns=["top_cm", "bottom_cm"])
        .to_csv(index=False)
    )


LONG = TABLE.melt(list(TABLE.columns[:5]), var_name="Parameter").dropna()
VARIATIONS = {
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": TABLE.to_string(index=False) + "\n",
    "decimal commas": EUROPEAN,
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "separator line": f"sep=;\n{EUROPEAN}",
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "separate accents": CLEAN.replace("ñ", "n\u0303"),
    "case and spaces": f"{HEADER.upper().replace('_', ' ').replace(',', ' , ')}\n{ROWS}",
    "title": f"Soil survey, 2024\nLab: A; clay, sand\n\n{CLEAN}",
    "empty rows": CLEAN.replace("\n", "\n,,,\n\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "total row": f"{CLEAN}Mean,-3.7,42.2,7,30,35,17,48,6.5,1.4,2.3\n",
    "repeated header": CLEAN + CLEAN,
    "units row": changed(soc=TABLE.soc * 10).replace("\n", "\n,deg,deg,cm,cm,%,%,%,-,g/cm3,g/kg\n", 1),
    "two header rows": f"Pit,Lon,Lat,Depth (cm),,Texture (%),,,pH,BD,OC\n,,,from,to,sand,silt,clay,H2O,,%\n{ROWS}",
    "synonyms": f"Site,Long,Lat,Upper depth,Lower depth,Arena,Limo,% Clay,pH (H₂O),Bulk density,Org. C [%]\n{ROWS}",
    "units in headers": changed({"soc": "OC (g kg-1)", "bd": "BD kg/m³"}, soc=TABLE.soc * 10, bd=TABLE.bd * 1000),
    "units in cells": changed(soc=["25 g/kg", "1.2%", "31 g/kg"], top_cm=["0 cm", "0.2 m", "0 cm"]),
    "texture in g/kg": changed(**{name: TABLE[name] * 10 for name in ("sand", "silt", "clay")}),
    "minus signs": CLEAN.replace("-", "−"),
    "depth ranges": ranges("{}-{} cm"),
    "depth ranges in words": ranges("{} to {}"),
    "degrees, minutes, seconds": changed(
        longitude=["3°37'30\"W", "W 3 37.5", "-3:45:09"], latitude=["42°15′N", "42.25 N", "42º 3' 45''"]
    ),
    "id and place written once": CLEAN.replace("Peña,-3.625,42.25,20", ",,,20"),
    "a row for each value": LONG.to_csv(index=False),
    "a row for each value, with units": LONG.assign(
        Unit=LONG.Parameter.map({"soc": "g/kg", "clay": "%"}),
        value=LONG.value * np.where(LONG.Parameter == "soc", 10, 1),
    ).to_csv(index=False),
    "gzip": gzip.compress(CLEAN.encode()),
    **{
        f"missing as {code}": CLEAN.replace(",,", f",{code},")
        for code in ("NA", "n/a", "-9999", "< LOD", "<0.1", "-", "#N/A")
    },
    **{
        f"depths in {unit}": changed(
            {"top_cm": f"Top ({unit})", "bottom_cm": f"Bottom ({unit})"},
            top_cm=TABLE.top_cm / cm,
            bottom_cm=TABLE.bottom_cm / cm,
        )
        for unit, cm in {"mm": 0.1, "m": 100, "in": 2.54}.items()
    },
}


@pytest.mark.parametrize("kind", VARIATIONS)
def test_text_variations(read, kind):
    assert_clean(read(VARIATIONS[kind]))


def test_without_ids_the_place_tells_the_profile(read):
    for table in (TABLE.drop(columns="profile_id"), TABLE.drop(columns="profile_id").assign(sample_id=[1, 2, 3])):
        assert pd.factorize(read(table.to_csv(index=False)).table.profile_id)[0].tolist() == [0, 0, 1]


X, Y = pyproj.Transformer.from_crs(4326, 32630, always_xy=True).transform(TABLE.longitude, TABLE.latitude)
ATTRIBUTES = TABLE.drop(columns=["longitude", "latitude"])


def test_projected_coordinates(read):
    assert_clean(read(changed({"longitude": "Easting", "latitude": "Northing"}, longitude=X, latitude=Y), crs=32630))


def test_a_default_crs_leaves_degrees_alone(read):
    assert_clean(read(CLEAN, crs=32630))


@pytest.mark.parametrize("name", ["pits.gpkg", "pits.geojson", "pits.shp"])
def test_vector_formats(tmp_path, name):
    table = pa.table(ATTRIBUTES).append_column("geom", pa.array(shapely.to_wkb(shapely.points(X, Y))))
    pyogrio.write_arrow(table, tmp_path / name, geometry_name="geom", geometry_type="Point", crs="EPSG:32630")
    assert_clean(read_profiles([tmp_path / name]))
    parts = list(tmp_path.iterdir())
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for part in parts:
            archive.write(part, f"survey/{part.name}")
    assert_clean(read_profiles([tmp_path / "all.zip"]))


def test_parquet_geoparquet_and_dataframe(tmp_path):
    TABLE.astype({"ph": "float32"}).to_parquet(tmp_path / "plain.parquet")
    geo = {"primary_column": "geom", "columns": {"geom": {"encoding": "WKB", "crs": pyproj.CRS(32630).to_json_dict()}}}
    table = pa.table(ATTRIBUTES).append_column("geom", pa.array(shapely.to_wkb(shapely.points(X, Y))))
    pyarrow.parquet.write_table(table.replace_schema_metadata({"geo": json.dumps(geo)}), tmp_path / "geo.parquet")
    for source in ([tmp_path / "plain.parquet"], [tmp_path / "geo.parquet"], TABLE, TABLE.set_index("profile_id")):
        assert_clean(read_profiles(source))


SITES = TABLE[["profile_id", "longitude", "latitude"]].drop_duplicates()


def test_sites_and_horizons_in_two_files_or_sheets(read, tmp_path):
    assert_clean(read({"a.csv": ATTRIBUTES.to_csv(index=False), "b.csv": SITES.to_csv(index=False, sep=";")}))
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"About": ["A survey"]}).to_excel(book, sheet_name="Notes", index=False)
        SITES.to_excel(book, sheet_name="Sites", index=False)
        ATTRIBUTES.to_excel(book, sheet_name="Horizons", index=False, startrow=3, startcol=1)
    reading = read_profiles([tmp_path / "book.xlsx"])
    assert_clean(reading)
    assert reading.table.line.tolist() == [5, 6, 7]


def test_cells_formatted_as_percentages_are_read_as_shown(tmp_path):
    TABLE.assign(soc=TABLE.soc / 100).to_excel(tmp_path / "book.xlsx", index=False)
    book = openpyxl.load_workbook(tmp_path / "book.xlsx")
    for cell in book.active["K"]:
        cell.number_format = "0.0%"
    book.save(tmp_path / "book.xlsx")
    assert_clean(read_profiles([tmp_path / "book.xlsx"]))


def test_an_options_file_goes_with_its_table(read):
    table = changed({"clay": "Tongeh.", "soc": "Kohlenstoff"}, soc=TABLE.soc * 10)
    options = 'units = {soc = "g/kg"}\n[columns]\nclay = "Tongeh."\nsoc = "Kohlenstoff"'
    assert_clean(read({"farm.csv": table, "farm.toml": options}, units={"soc": "%"}))


@pytest.mark.parametrize(
    "date", ["2021-04-25", "25/04/2021", "4/25/21", "25.4.2021", "25 Apr 2021", "April 25, 2021", "44311", "20210425"]
)
def test_dates(read, date):
    assert (read(changed(date=date)).table.date == pd.Timestamp(2021, 4, 25)).all()


def test_points_keep_every_row_and_their_own_columns(tmp_path):
    (tmp_path / "points.csv").write_text("name;Lat;Lon;height\n007;42,25;-3,625;1,5\n008;;;2\n009;95;4;3\n")
    points = read_points([tmp_path / "points.csv"], ReadOptions())
    assert points.name.tolist() == ["007", "008", "009"]
    assert points.height.tolist() == [1.5, 2, 3]
    np.testing.assert_array_equal(points.longitude, [-3.625, np.nan, np.nan])


@settings(derandomize=True, max_examples=25, deadline=None, database=None)
@given(
    values=st.lists(st.integers(1, 9999), min_size=3, max_size=3),
    order=st.permutations(list(TABLE.columns)),
    notation=st.sampled_from([(",", "."), (",", ","), (";", ","), (";", "."), ("\t", ",")]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    name=st.from_regex(re.compile(r'[A-Zéüñ][a-z,;" ]{0,6}[1-9]'), fullmatch=True),
)
def test_any_way_of_saving_gives_the_same_table(tmp_path_factory, values, order, notation, encoding, name):
    expected = TABLE.assign(soc=np.array(values) / 1000, profile_id=[name, name, "other"])
    path = tmp_path_factory.mktemp("saved") / "table.csv"
    expected[order].to_csv(path, index=False, sep=notation[0], decimal=notation[1], encoding=encoding)
    assert_clean(read_profiles([path]), expected)
