import shutil

import numpy as np
import pytest
import rasterio
import rioxarray
import xarray as xr

from irc_core import init_store, open_store
from irc_core.errors import SoilIrcError
from irc_core.pipeline.create import create_store
from irc_core.settings import Settings
from irc_core.soil.grid import Grid, Tile
from irc_core.store.published import PublishedMap
from irc_core.store.rasters import encode_cog
from irc_core.store.store import Store
from tests.support.stores import LAYERS, snapshot


def copy_prior(small, folder, pattern):
    folder.mkdir()
    for path in small.prior.glob(pattern):
        shutil.copy(path, folder)
    return folder


def read(path):
    with rasterio.open(path) as raster:
        return raster.read(1)


def covariates_of(store):
    inputs = Store(store.url).inputs
    return inputs.in_tile(inputs.grid.whole)[1].covariates


def test_version_0_is_the_prior_as_given(small, prior_store):
    published = PublishedMap.open(prior_store)
    for statistic in ("mean", "p05", "p50", "p95"):
        given = read(small.prior / f"clay_15-40cm_{statistic}.tif")
        np.testing.assert_array_equal(published.read("clay", f"{statistic}_15_40cm"), given)
    weighted = published.distribution("clay", published.grid.whole)
    np.testing.assert_allclose(weighted.mean()[..., 1], published.read("clay", "mean_15_40cm"), atol=1e-3)


@pytest.mark.parametrize("method", ["calibrated", "published"])
def test_a_mean_only_prior_gets_its_intervals_from_the_first_update(small, tmp_path, method):
    prior = copy_prior(small, tmp_path / "prior", "ph_*_mean.tif")
    store = init_store(tmp_path / "store", prior, correction={"method": method})
    assert store.read()["ph"].sel(statistic="p05").isnull().all()
    store.submit(small.batches[0])
    store.update()
    _, low, _, high = store.read()["ph"].to_numpy()[..., small.landscape.land]
    assert np.median(high - low) > 0.05


def test_a_missing_spread_is_filled_and_counted(small, tmp_path):
    prior, land = copy_prior(small, tmp_path / "prior", "clay_0-15cm_mean.tif"), small.landscape.land
    sd = np.full(land.shape, 6, np.float32)
    sd[:5] = np.nan
    (prior / "clay_0-15cm_sd.tif").write_bytes(encode_cog(sd, small.landscape.grid))
    store = init_store(tmp_path / "store", prior)
    _, low, _, high = store.read()["clay"].to_numpy()[:, 0, land]
    np.testing.assert_allclose(high - low, 2 * 1.645 * 6, rtol=0.1)
    assert store.status()["notes"] == [
        f"clay: {land[:5].sum()} missing values of sd were filled with the layer's usual spread"
    ]


@pytest.mark.parametrize("source", ["maps/catalog.json", "maps/versions/0002-*/data/clay/values.zarr"])
def test_a_published_map_can_be_the_next_prior(small, updated_store, tmp_path, source):
    store = init_store(tmp_path / "store", next(updated_store.glob(source)))
    np.testing.assert_allclose(store.read()["clay"], open_store(updated_store).read()["clay"], atol=0.04)
    store.submit(small.landscape.profiles(30, seed=7))
    assert store.update() == 1


def test_priors_and_covariates_come_from_zarr_too(small, prior_store, tmp_path):
    for folder in (small.prior, small.covariates):
        bands = {path.stem: rioxarray.open_rasterio(path).squeeze("band", drop=True) for path in folder.glob("*.tif")}
        xr.Dataset(bands).to_zarr(tmp_path / f"{folder.name}.zarr", zarr_format=2)
    store = init_store(tmp_path / "store", tmp_path / "prior.zarr", tmp_path / "covariates.zarr")
    np.testing.assert_array_equal(store.read().to_array(), open_store(prior_store).read().to_array())
    np.testing.assert_array_equal(covariates_of(store), covariates_of(open_store(prior_store)))
    assert Store(store.url).manifest.categorical == Store(prior_store).manifest.categorical


def test_finer_covariates_in_another_crs_are_averaged_and_classes_are_not(small, tmp_path):
    west, south, east, north = small.landscape.grid.lonlat_bounds
    fine = Grid("EPSG:4326", ((east - west) / 600, 0, west, 0, (south - north) / 600, north), 600, 600)
    speckle = np.random.default_rng(0).choice(np.float32([10, 30]), fine.shape)
    (folder := tmp_path / "covariates").mkdir()
    for name in ("amount", "kind"):
        (folder / f"{name}.tif").write_bytes(encode_cog(speckle, fine))
    prior = small.prior / "ph_0-15cm_mean.tif"
    amount, kind = covariates_of(init_store(tmp_path / "store", prior, folder, categorical=["kind"])).T
    assert set(kind) == {10, 30}
    assert np.abs(amount - 20).max() < 6


def test_a_gap_in_a_covariate_makes_no_hole(small, tmp_path):
    elevation = read(small.covariates / "elevation.tif")
    elevation[:, 30:] = np.nan
    (tmp_path / "elevation.tif").write_bytes(encode_cog(elevation, small.landscape.grid))
    store = init_store(tmp_path / "store", copy_prior(small, tmp_path / "prior", "ph_*"), tmp_path / "elevation.tif")
    store.submit(small.batches[0])
    store.update()
    assert (store.read()["ph"].notnull() == small.landscape.land).all()


def test_profiles_that_trained_the_prior_are_left_out(small, tmp_path):
    prior, profiles = copy_prior(small, tmp_path / "prior", "ph_*"), small.landscape.profiles(40)
    profiles.drop_duplicates("profile_id").head(15).to_csv(prior / "training-sites.csv")
    store = init_store(tmp_path / "store", prior)
    assert any("leave out 15 of 40 profiles" in finding for finding in store.submit(profiles).findings)
    store.update()
    assert store.status()["skill"]["ph"]["profiles"] == 25
    assert "15 profiles lie where the prior was trained" in store.status()["notes"][0]


def test_the_settings_can_define_a_property(small, tmp_path):
    shutil.copy(small.prior / "clay_0-15cm_mean.tif", tmp_path / "zinc_0-15cm_mean.tif")
    zinc = {"unit": "mg/kg", "lower": 0, "upper": 500, "transform": "log"}
    store = init_store(tmp_path / "store", tmp_path, properties={"zinc": zinc})
    store.submit(small.landscape.profiles(60).assign(zinc=lambda table: table["clay"]))
    store.update()
    skill = store.status()["skill"]["zinc"]
    assert skill["posterior"]["rmse"] < skill["prior"]["rmse"]


def test_init_never_overwrites_a_store(small, prior_store):
    before = snapshot(prior_store)
    with pytest.raises(SoilIrcError, match="never overwrites"):
        init_store(prior_store, small.prior)
    assert snapshot(prior_store) == before


def test_init_leaves_a_folder_of_other_inputs_alone(small, tmp_path):
    prior = copy_prior(small, tmp_path / "inputs", "ph_*")
    with pytest.raises(SoilIrcError, match="already holds inputs"):
        init_store(tmp_path, prior)
    assert len(list(prior.iterdir())) == 8


def test_a_prior_in_other_units_is_refused_and_leaves_nothing(small, tmp_path):
    times_ten = 10 * read(small.prior / "ph_0-15cm_mean.tif")
    (tmp_path / "ph_0-15cm_mean.tif").write_bytes(encode_cog(times_ten, small.landscape.grid))
    with pytest.raises(SoilIrcError, match="100% of the prior's ph lies outside"):
        init_store(tmp_path / "store", tmp_path)
    assert not (tmp_path / "store").exists()


def test_values_far_smaller_than_their_bounds_are_not_rounded_away(small, tmp_path):
    trace = read(small.prior / "clay_0-15cm_mean.tif") / 300
    (tmp_path / "cadmium_0-15cm_mean.tif").write_bytes(encode_cog(trace, small.landscape.grid))
    store = init_store(
        tmp_path / "store", tmp_path, properties={"cadmium": {"unit": "mg/kg", "lower": 0, "upper": 1e4}}
    )
    store.submit(small.landscape.profiles(60).assign(cadmium=lambda table: table["clay"] / 300))
    store.update()
    truth = small.landscape.truth(LAYERS[0])["clay"] / 300
    assert np.nanmean(np.abs(store.read()["cadmium"][0, 0] - truth)) < np.nanmean(np.abs(trace - truth))


def test_the_grid_covers_properties_of_different_extents(small, tmp_path):
    prior, part = copy_prior(small, tmp_path / "prior", "ph_0-15cm_mean.tif"), Tile(10, 20, 20, 30)
    clay = read(small.prior / "clay_0-15cm_mean.tif")[part.slices]
    (prior / "clay_0-15cm_mean.tif").write_bytes(encode_cog(clay, small.landscape.grid.window(part)))
    published = PublishedMap.open(init_store(tmp_path / "store", prior).url)
    np.testing.assert_array_equal(published.read("ph", "mean_0_15cm"), read(prior / "ph_0-15cm_mean.tif"))
    np.testing.assert_allclose(published.read("clay", "mean_0_15cm", part), clay, rtol=1e-6)


def test_a_misnamed_layer_is_not_left_out_in_silence(small, tmp_path):
    prior = copy_prior(small, tmp_path / "prior", "ph_*")
    (prior / "ph_15-40cm_p05.tif").rename(prior / "ph_15-40_p05.tif")
    with pytest.raises(SoilIrcError, match=r"ph_15-40_p05\.tif would be left out"):
        init_store(tmp_path / "store", prior)


def test_a_failed_init_deletes_nothing_that_was_there(small, copied_store):
    def interrupt(step, calls):
        raise KeyboardInterrupt

    shutil.rmtree(copied_store / "maps")
    before = snapshot(copied_store)
    with pytest.raises(KeyboardInterrupt):
        create_store(copied_store, small.prior, small.covariates, Settings(tile_size=32), interrupt)
    assert snapshot(copied_store) == before


def test_bounds_cannot_change_after_init(small, new_store):
    with (new_store / "settings.toml").open("a") as settings:
        settings.write("[properties.ph]\nupper = 6\n")
    with pytest.raises(SoilIrcError, match="made with ph between 2 and 12"):
        open_store(new_store).update()
