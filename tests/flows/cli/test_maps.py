import json
import shutil

import numpy as np
import pandas as pd
import pytest
import rasterio

from irc_core.soil.grid import Grid
from irc_core.store.rasters import encode_cog
from tests.support.stores import snapshot, soil_irc


def assert_refused(result, cause):
    assert result.returncode == 1
    assert result.stderr.startswith("Error: "), result.stderr
    assert len(result.stderr.splitlines()) == 1, result.stderr
    assert cause in result.stderr


def test_the_main_job_from_the_command_line(small, tmp_path):
    store, rows = tmp_path / "store [1]", small.batches[0].read_text().splitlines()
    (batch := tmp_path / "batch.csv").write_text("\n".join([*rows, rows[1].replace(",0,", ",500,", 1)]))
    assert "version 0" in soil_irc("init", store, "--prior", small.prior, "--covariates", small.covariates).stdout
    submitted = soil_irc("submit", store, batch)
    assert "is accepted: 60 profiles" in submitted.stdout
    assert str(len(rows) + 1) in next(store.glob("observations/batches/*/findings.csv")).read_text()
    updated = soil_irc("update", store)
    assert ("Published version 1" in updated.stdout, "Prior RMSE" in updated.stdout, updated.stderr) == (True, True, "")
    assert "Nothing to do" in soil_irc("update", store).stdout
    status = json.loads(soil_irc("status", store, "--json").stdout)
    assert (status["version"], [batch["state"] for batch in status["batches"]]) == (1, ["accepted"])
    assert "withdrawn" in soil_irc("withdraw", store, status["batches"][0]["id"]).stdout
    assert "an update is due" in soil_irc("status", store).stdout


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda table: table.drop(columns="latitude").to_csv(index=False), "latitude"),
        (lambda table: "", "empty"),
        (lambda table: table.assign(longitude=table["longitude"] + 20).to_csv(index=False), "map"),
        (lambda table: table.drop(columns=["sand", "silt", "clay", "ph"]).to_csv(index=False), "none of the mapped"),
    ],
)
def test_a_bad_batch_is_refused_and_changes_nothing(small, prior_store, tmp_path, spoil, cause):
    (path := tmp_path / "batch.csv").write_text(spoil(pd.read_csv(small.batches[0])))
    before = snapshot(prior_store)
    assert_refused(soil_irc("submit", prior_store, path), cause)
    assert snapshot(prior_store) == before


def without_crs(path):
    with rasterio.open(path, "w", "GTiff", 4, 4, 1, dtype="float32", transform=rasterio.Affine.scale(2, -2)) as raster:
        raster.write(np.ones((1, 4, 4), np.float32))


def far_away(path):
    path.write_bytes(encode_cog(np.ones((4, 4), np.float32), Grid("EPSG:4326", (1, 0, 20, 0, -1, 50), 4, 4)))


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-2000])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (without_crs, "elevation.tif has no CRS"),
        (far_away, "do not overlap the prior: elevation"),
        (cut_short, "Cannot read the raster"),
    ],
)
def test_a_bad_raster_is_refused_and_leaves_no_store(small, tmp_path, spoil, cause):
    covariates = shutil.copytree(small.covariates, tmp_path / "covariates")
    spoil(covariates / "elevation.tif")
    assert_refused(soil_irc("init", tmp_path / "store", "--prior", small.prior, "--covariates", covariates), cause)
    assert not (tmp_path / "store").exists()


@pytest.mark.parametrize(("key", "cause"), [("", "No AWS credentials"), ("wrong", "Check your AWS credentials")])
def test_missing_or_wrong_credentials_are_named(bucket, tmp_path, key, cause):
    nowhere = str(tmp_path / "none")
    env = {
        "AWS_ACCESS_KEY_ID": key,
        "AWS_SECRET_ACCESS_KEY": key,
        "AWS_SHARED_CREDENTIALS_FILE": nowhere,
        "AWS_CONFIG_FILE": nowhere,
    }
    assert_refused(soil_irc("status", f"{bucket}/store", env=env), cause)


def test_a_folder_that_is_no_store_is_named(tmp_path):
    assert_refused(soil_irc("update", tmp_path), "is not a store")
