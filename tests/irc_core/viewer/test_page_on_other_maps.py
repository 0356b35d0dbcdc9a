"""The viewer on maps unlike the demo's: other grids, many tiles, thin priors, and a bucket as the only host."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from pyproj import CRS

from irc_core import init_store
from irc_core.soil.grid import Grid, transformer
from irc_core.store.published import PublishedMap
from irc_core.store.rasters import encode_cog
from irc_core.store.s3 import S3Storage
from tests.support.colours import GROUND, assert_painted

LONG = Grid("EPSG:5070", (100, 0, 0, 0, -100, 1_800_000), 40, 2101)


def store_of(folder, grid, rasters, location=None, **settings):
    (folder / "prior").mkdir()
    for name, values in rasters.items():
        (folder / "prior" / f"{name}.tif").write_bytes(encode_cog(values.astype(np.float32), grid))
    return init_store(location or folder / "store", folder / "prior", **settings)


def retile(store, size):
    settings = Path(store.url, "settings.toml")
    settings.write_text(re.sub(r"tile_size = \d+", f"tile_size = {size}", settings.read_text()))
    assert store.update() == 1


def noise(shape, low, high):
    return np.random.default_rng(0).uniform(low, high, shape)


@pytest.fixture(scope="module")
def retiled(tmp_path_factory):
    """The same noise with a gap: as version 0 in 29 small tiles and coarse COGs, and as version 1 in 3 large ones."""
    ph = noise(LONG.shape, 4, 9)
    ph[:, 640:896] = np.nan
    store = store_of(tmp_path_factory.mktemp("retiled"), LONG, {"ph_0-30cm_mean": ph}, tile_size=64)
    retile(store, 1024)
    return Path(store.url)


def test_a_large_map_is_drawn_coarse_from_afar_and_from_its_tiles_close_up(visit, retiled):
    ph = PublishedMap.open(retiled, 0).read("ph", "mean_0_30cm")
    afar = visit(retiled, version=0, range=(4, 9), view=(1000, -20, 4))
    assert {url.split("/")[-2] for url in afar.requests if "/0000-" in url and url.endswith(".tif")} == {"coarse"}
    assert not any(url.endswith("collection.json") for url in afar.requests)  # which lists every tile
    line = afar.screen()[afar.screen().shape[0] // 2]
    drawn = np.flatnonzero((line != GROUND).any(axis=1))
    assert len(drawn) == pytest.approx((2101 - 256) / 4, abs=2)

    view, (rows, columns) = (620, -20, 1 / 4), np.mgrid[0:40, 540:700]
    close = visit(retiled, version=0, range=(4, 9), view=view)
    assert_painted(close.colours(rows, columns, view), ph[rows, columns], (4, 9))
    assert close.page.is_hidden("#notice")  # no absent tile was asked for


def test_the_applicability_of_a_large_map_shows_from_afar(visit, tmp_path):
    store = store_of(tmp_path, LONG, {"ph_0-30cm_mean": noise(LONG.shape, 4, 9)}, tile_size=128)
    retile(store, 112)  # a version 1 without profiles, so all of it is outside
    visitor = visit(Path(store.url), statistic="applicability", view=(1000, -20, 4))
    assert {url.split("/")[-2] for url in visitor.requests if url.endswith(".tif")} == {"coarse"}
    assert {tuple(colour) for colour in visitor.screen().reshape(-1, 3)} == {GROUND, (0x8F, 0x3A, 0x06)}


def test_overviews_are_drawn_where_they_lie(visit, retiled):
    ph = PublishedMap.open(retiled, 1).read("ph", "mean_0_30cm")
    means = ph[:, :1024].reshape(20, 2, 512, 2).mean(axis=(1, 3))
    visitor = visit(retiled, range=(4, 9), view=(512, -20, 2))
    screen = visitor.screen()
    top, left = np.argwhere((screen != GROUND).any(axis=2))[0]
    assert_painted(screen[top : top + 20, left : left + 512], means, (4, 9))


@pytest.mark.parametrize("resolution", [1, 4])
def test_a_change_of_tile_size_alone_shows_as_no_difference(visit, retiled, resolution):
    visitor = visit(retiled, compare="difference", view=(1000, -20, resolution))
    assert {tuple(colour) for colour in visitor.screen().reshape(-1, 3)} == {GROUND, (0xFA, 0xFA, 0xFA)}


def test_a_thin_prior_in_degrees(visit, tmp_path):
    """Means only, other layers for each property, a log scale, and pixels half as wide as they are high."""
    grid = Grid("EPSG:4326", (0.01, 0, 10, 0, -0.01, 60.1), 20, 300)
    soc = np.exp(noise(grid.shape, -2, 3))
    rasters = {"ph_0-30cm_mean": noise(grid.shape, 4, 9), "soc_0-2.5cm_mean": soc / 2, "soc_2.5-50cm_mean": soc}
    view = (110, -10, 1 / 8)
    visitor = visit(Path(store_of(tmp_path, grid, rasters).url), view=view, property="ph")
    assert visitor.page.is_disabled("#compare")

    visitor.choose(property="soc")
    assert visitor.page.locator("#depth option").all_inner_texts() == ["0–2.5 cm", "2.5–50 cm"]
    assert visitor.text("#legend-detail") == "Mean, 2.5–50 cm, prior · log scale"
    (low, high), (rows, columns) = visitor.scale(), np.mgrid[0:20, 150:300]
    assert_painted(visitor.colours(rows, columns, view, 0.5), np.log(soc[rows, columns]), np.log([low, high]))

    visitor.go_to("60.045, 12.705")
    expected = [[[soc[5, 270] / 2, np.nan, np.nan], [soc[5, 270], np.nan, np.nan]]]
    np.testing.assert_allclose(visitor.profile(), expected, atol=0.0051)

    visitor.choose(statistic="p95")
    assert "The prior gave no 90 % interval" in visitor.text("#remark")
    assert (visitor.screen() == GROUND).all()


@pytest.mark.parametrize(
    ("crs", "place", "y_step"),
    [
        ("+proj=laea +lat_0=5 +lon_0=20 +datum=WGS84", (1.5, 36.8), -250),  # no EPSG code
        ("EPSG:3035", (52.5, 5.2), 250),  # northing first, and the rows run south to north
        ("ESRI:54052", (52.5, 5.2), -250),  # SoilGrids' Homolosine
    ],
)
def test_a_place_is_found_in_any_crs(visit, tmp_path, crs, place, y_step):
    x, y = transformer("EPSG:4326", crs).transform(*place[::-1])
    grid = Grid(CRS(crs).to_wkt(), (250, 0, x - 250 * 7.5, 0, y_step, y - y_step * 3.5), 16, 20)
    ph = noise(grid.shape, 4, 9)
    view = (10, -8, 1 / 8)
    visitor = visit(Path(store_of(tmp_path, grid, {"ph_0-30cm_mean": ph}).url), view=view, range=(4, 9))
    assert_painted(visitor.colours(*np.indices(grid.shape), view), ph if y_step < 0 else ph[::-1], (4, 9))
    visitor.go_to(f"{place[0]}, {place[1]}")
    assert visitor.profile()[0, 0, 0] == pytest.approx(ph[3, 7], abs=0.0051)


def test_a_crs_that_the_browser_would_misplace_shows_its_own_coordinates(visit, tmp_path):
    grid = Grid("EPSG:2048", (250, 0, 0, 0, -250, 3_700_000), 16, 20)  # its axes point west and south
    ph = noise(grid.shape, 4, 9)
    visitor = visit(Path(store_of(tmp_path, grid, {"ph_0-30cm_mean": ph}).url))
    visitor.go_to("400, 3699900")
    assert visitor.page.input_value("#place") == "375.00000, 3699875.00000"
    assert visitor.profile()[0, 0, 0] == pytest.approx(ph[0, 1], abs=0.0051)
    assert visitor.page.is_disabled("#basemap")


def test_a_bucket_is_all_the_hosting_it_needs(visit, tmp_path, bucket, minio_url):
    grid = Grid("EPSG:5070", (250, 0, 0, 0, -250, 1_800_000), 120, 120)  # large enough to need several ranges
    ph = noise(grid.shape, 4, 9)
    store_of(tmp_path, grid, {"ph_0-30cm_mean": ph}, f"{bucket}/soils")
    storage = S3Storage(bucket)
    grant = {
        "Effect": "Allow",
        "Principal": "*",
        "Action": "s3:GetObject",
        "Resource": f"arn:aws:s3:::{storage.bucket}/soils/maps/*",
    }
    storage.client.put_bucket_policy(
        Bucket=storage.bucket, Policy=json.dumps({"Version": "2012-10-17", "Statement": [grant]})
    )
    view = (60, -60, 1 / 3)
    visitor = visit(f"{minio_url}/{storage.bucket}/soils/maps/index.html", view=view, range=(4, 9))
    assert_painted(visitor.colours(*np.indices(grid.shape), view), ph, (4, 9))
