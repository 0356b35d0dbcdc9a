import io
import json
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pyogrio
import pyproj
import pytest
import shapely

from irc_core.errors import InputError
from irc_core.observations.files import archives
from irc_core.observations.findings import Findings
from irc_core.observations.opening import open_tables
from irc_core.observations.options import ReadOptions
from irc_core.observations.reader import read_profiles
from tests.support.profile_tables import ATTRIBUTES, TABLE, X, Y, assert_clean, changed, column, table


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


@pytest.mark.parametrize("count", [1, 2, 3])
def test_superscripts_in_a_tiny_utf8_table(read, count):
    assert read(table("OC (g kg⁻¹),pH", *["12,6.5"] * count)).table.soc.tolist() == [1.2] * count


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


def test_a_real_xls_workbook(real_data):
    tables, _ = open_tables([real_data / "terrain-sites" / "agricultural.xls"], ReadOptions(), {}, Findings())
    assert len(tables[0].sheet) > 20
    assert len(set(tables[0].sheet.headers)) > 5
    assert not any(header[:1].isdigit() for header in tables[0].sheet.headers)
