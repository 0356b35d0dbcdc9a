"""A small question to a map of thousands of tiles touches only the tiles that answer it."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from irc_core import open_map
from irc_core.soil.grid import Grid, Tile

BOX = "-96.06,39.22,-96.02,39.24"  # within the first tile


@pytest.fixture(scope="module")
def large(prior_store, tmp_path_factory):
    """The small map in the corner of a catalog that lists 6,400 tiles. Only its own exist."""
    maps = shutil.copytree(prior_store / "maps", tmp_path_factory.mktemp("large") / "maps")
    root = json.loads((maps / "catalog.json").read_text())
    size = root["irc:tile_size"]
    root["irc:grid"] |= {"height": 80 * size, "width": 80 * size}
    root["irc:tiles"] = (size * np.indices((80, 80)).reshape(2, -1).T).tolist()
    (maps / "catalog.json").write_text(json.dumps(root))
    return maps


@pytest.fixture
def tiles_made(monkeypatch):
    made, original = [], Grid.tile_at
    monkeypatch.setattr(Grid, "tile_at", lambda *given: made.append(given) or original(*given))
    return made


def test_a_window_finds_the_tiles_that_it_touches(odd):
    published = odd.map.published
    assert [tile.id for tile in published.tiles] == ["r000000-c000000", "r000032-c000000", "r000032-c000032"]
    for window in (Tile(31, 31, 2, 2), Tile(0, 0, 32, 32), Tile(0, 32, 32, 16), Tile(-5, -5, 99, 20)):
        assert published.tiles_in(window) == [tile for tile in published.tiles if tile.intersection(window)]


def test_one_point(large, prior_store, tiles_made):
    point = pd.DataFrame({"longitude": [-96.0], "latitude": [39.22]})
    found = open_map(large).sample(point, "ph")
    assert len(tiles_made) == 1
    pd.testing.assert_frame_equal(found, open_map(prior_store).sample(point, "ph").dropna())


@pytest.mark.parametrize("grid", [{}, {"crs": "EPSG:4326", "resolution": 0.02}])
def test_a_small_box(large, prior_store, exported, tiles_made, grid):
    found = exported(open_map(large), variables="ph", bbox=BOX, **grid)
    assert len(tiles_made) < 50
    xr.testing.assert_equal(found, exported(open_map(prior_store), variables="ph", bbox=BOX, **grid))
