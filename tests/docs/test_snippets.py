"""Run the examples of the pages for the maps' users as they are written, from a folder and over HTTP."""

import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from flows.cli.app import app
from irc_core import init_store, open_map
from irc_core.simulation.landscape import Landscape
from irc_core.soil.depths import GLOBAL_SOIL_MAP
from irc_core.store.rasters import open_raster
from tests.support.servers import require_program
from tests.support.web import serving_folder

DOCS = Path(__file__).parents[2] / "docs"


def snippets(page, language, maps):
    text = (DOCS / page).read_text(encoding="utf-8").replace("https://example.org/maps", maps)
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def run_commands(script):
    """What each line printed."""
    results = [CliRunner().invoke(app, shlex.split(line.partition(" > ")[0])[1:]) for line in script.splitlines()]
    assert [result.exception for result in results] == [None] * len(results)
    return [result.stdout for result in results]


@pytest.fixture(scope="module")
def soil_map(tmp_path_factory):
    folder = tmp_path_factory.mktemp("snippets")
    Landscape.generate(24, 40, land_share=0.95).write_prior(folder / "prior", layers=GLOBAL_SOIL_MAP[:2])
    return open_map(init_store(folder / "store", folder / "prior", tile_size=32).url)


@pytest.fixture(scope="module", params=["folder", "http"])
def maps(request, soil_map):
    if request.param == "folder":
        yield soil_map.published.maps.url
    else:
        with serving_folder(soil_map.published.maps.url) as (url, _):
            yield url


@pytest.fixture
def clay(soil_map):
    return soil_map.read(["clay"]).clay.sel(statistic="mean", depth="0-5cm")


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("library", ["irc_core", "odc.stac", "rioxarray", "xarray"])
def test_each_library_loads_the_same_map(maps, clay, library):
    (code,) = [
        code for code in snippets("using-the-maps.md", "python", maps) if re.search(f"(import|from) {library}", code)
    ]
    exec(code, made := {})
    np.testing.assert_allclose(made["clay"], clay, atol=0.002)
    np.testing.assert_allclose(np.append(made["clay"].x, made["clay"].y), np.append(clay.x, clay.y))


def test_gdal_and_sample_agree(maps, soil_map, clay):
    require_program("gdal_translate")
    sampling, gdal = snippets("using-the-maps.md", "sh", maps)
    gdal = gdal.replace("0003-9f2c41d07ab3", soil_map.published.run).replace("/vsicurl//", "/")
    printed = subprocess.run(["bash", "-ec", gdal], capture_output=True, text=True, check=True).stdout
    with open_raster("clay.tif") as copy:
        np.testing.assert_array_equal(copy.read(1), clay)
    pd.DataFrame({"longitude": [-95.97], "latitude": [39.22]}).to_csv("sites.csv", index=False)
    for output in run_commands(sampling):
        header, row = (line.split(",") for line in output.splitlines())
        assert float(row[header.index("clay_mean_0_5cm")]) == pytest.approx(float(printed))


def test_the_applicability_mask_is_applied(updated_store):
    (code,) = snippets("evidence.md", "python", str(updated_store / "maps"))
    exec(code.replace("0_5cm", "0_15cm"), made := {})
    assert 0 < made["trusted"].count() == (made["inside"] == 1).sum()


def test_the_exports_run(maps):
    (commands,), (code,) = (snippets("export.md", language, maps) for language in ("sh", "python"))
    # This map ends at 15 cm.
    assert all(output.startswith("Wrote") for output in run_commands(commands.replace("0,30,100", "0,10,15")))
    exec(code, made := {})
    assert (made["low"] < made["high"]).all()
