from collections import Counter

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from irc_core import init_store, open_store
from irc_core.errors import StorageError
from irc_core.pipeline.execution import LocalExecutor
from irc_core.pipeline.update import update
from irc_core.soil.properties import PROPERTIES
from irc_core.store.aligned import Aligned
from irc_core.store.published import PublishedMap
from tests.support.stores import LAYERS, snapshot


@pytest.fixture(scope="module")
def posterior(updated_store):
    return open_store(updated_store).read()


def test_the_map_moves_toward_the_truth(small, updated_store, posterior):
    prior, truth = open_store(updated_store).read(version=0), small.landscape.truth(LAYERS[0])
    for name in ("clay", "ph"):
        before, after = (np.nanmean((maps[name][0, 0] - truth[name]) ** 2) for maps in (prior, posterior))
        assert after < 0.5 * before


def test_values_are_bounded_ordered_and_closed(small, posterior):
    land = small.landscape.land
    for name, cube in posterior.data_vars.items():
        values = cube.to_numpy()
        assert (np.isfinite(values) == land).all()
        assert PROPERTIES[name].lower <= np.nanmin(values) <= np.nanmax(values) <= PROPERTIES[name].upper
        assert (np.diff(values[1:][..., land], axis=0) >= 0).all()
    assert ((posterior.sand + posterior.silt + posterior.clay).sel(statistic="mean").to_numpy()[:, land] == 100).all()


@pytest.mark.parametrize("tile_size", [19, 512])
def test_rasters_are_equal_whatever_the_tile_size_and_the_order_of_batches(small, posterior, tmp_path, tile_size):
    store = init_store(tmp_path / "store", small.prior, small.covariates, tile_size=tile_size)
    for batch in reversed(small.batches):
        store.submit(batch)
    store.update()
    xr.testing.assert_equal(store.read(), posterior)


def test_inputs_and_store_on_s3_give_the_same_rasters(small, posterior, bucket):
    from irc_core.store.storage import open_storage

    for path in [*small.prior.iterdir(), *small.covariates.iterdir(), *small.batches]:
        open_storage(bucket).write(f"in/{path.relative_to(small.prior.parent)}", path.read_bytes())
    store = init_store(f"{bucket}/store", f"{bucket}/in/prior", f"{bucket}/in/covariates/")
    for batch in small.batches:
        store.submit(f"{bucket}/in/{batch.name}")
    assert store.update() == 1
    xr.testing.assert_equal(store.read(), posterior)


def test_an_update_reads_the_inputs_once_at_new_profiles_and_once_in_each_tile(small, copied_store, monkeypatch):
    later = small.landscape.profiles(10, seed=9)
    open_store(copied_store).submit(later)
    gather, pixels = Aligned.gather, {}

    def counting(step, calls):
        def gather_and_count(aligned, array, rows, columns):
            pixels.setdefault(step.__name__, Counter())[array] += len(rows)
            return gather(aligned, array, rows, columns)

        monkeypatch.setattr(Aligned, "gather", gather_and_count)
        return [step(*call) for call in calls]

    update(copied_store, counting)
    assert set(pixels) == {"plan", "correct_tile"}
    assert 0 < max(pixels["plan"].values()) <= 10
    assert set(pixels["correct_tile"].values()) == {small.landscape.land.sum()}


def test_a_second_update_does_nothing(updated_store):
    before = snapshot(updated_store)
    assert update(updated_store, LocalExecutor()) == []
    assert snapshot(updated_store) == before


def test_withdrawing_gives_the_map_that_would_have_been(copied_store):
    store = open_store(copied_store)
    store.withdraw("second.csv")
    assert store.update() == 3
    xr.testing.assert_equal(store.read(), store.read(version=1))


def test_a_group_is_reused_when_its_profiles_are_unchanged_and_equals_a_recompute(small, copied_store, new_store):
    only_ph = small.landscape.profiles(20, seed=9).drop(columns=["sand", "silt", "clay"])
    reusing, fresh = open_store(copied_store), open_store(new_store)
    for store, batches in ((reusing, [only_ph]), (fresh, [only_ph, *small.batches])):
        for batch in batches:
            store.submit(batch)
        store.update()
    runs = {name: entry["run"][:4] for name, entry in PublishedMap.open(copied_store).catalog["irc:properties"].items()}
    assert runs == {"sand": "0002", "silt": "0002", "clay": "0002", "ph": "0003"}
    xr.testing.assert_equal(reusing.read(), fresh.read())


def test_a_property_with_too_few_profiles_keeps_its_prior_and_says_so(small, new_store):
    store = open_store(new_store)
    store.submit(small.landscape.profiles(2).drop(columns=["sand", "silt", "clay"]))
    store.update()
    xr.testing.assert_equal(store.read()["ph"], store.read(version=0)["ph"])
    assert set(store.status()["kept_prior"]["ph"]) == {"0-15cm", "15-40cm"}


def test_a_restarted_run_skips_finished_tiles(small, new_store):
    corrected = []

    def fail_at_the_fourth_tile(step, calls):
        if step.__name__ == "correct_tile":
            corrected.append(len(calls))
            if len(corrected) == 1:
                LocalExecutor()(step, calls[:3])
                raise StorageError("the disk is full")
        return LocalExecutor()(step, calls)

    open_store(new_store).submit(small.batches[0])
    with pytest.raises(StorageError):
        update(new_store, fail_at_the_fourth_tile)
    assert open_store(new_store).status()["version"] == 0
    assert update(new_store, fail_at_the_fourth_tile) == [1]
    assert corrected == [8, 5]


def test_a_batch_that_lands_during_a_run_is_in_the_next(small, new_store):
    def land_another_while_fitting(step, calls):
        if step.__name__ == "fit":
            open_store(new_store).submit(small.batches[1])
        return LocalExecutor()(step, calls)

    open_store(new_store).submit(small.batches[0])
    assert update(new_store, land_another_while_fitting) == [1, 2]


def test_old_samples_are_left_out_past_the_maximum_age(small, tmp_path):
    store = init_store(tmp_path / "store", small.prior, properties={"ph": {"max_age_years": 10}})
    store.submit(pd.concat([small.landscape.profiles(25, seed, year=year) for seed, year in enumerate([1980, 2020])]))
    store.update()
    collections = {name: PublishedMap.open(store.url).document(f"{name}/collection.json") for name in ("ph", "clay")}
    found = {name: (each["irc:profiles"], each["irc:sampling_period"][0][:4]) for name, each in collections.items()}
    assert found == {"ph": (25, "2020"), "clay": (50, "1980")}
