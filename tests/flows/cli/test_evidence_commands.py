import json
import shutil

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from flows.cli.app import app
from irc_core.errors import InputError
from irc_core.store.published import PublishedMap
from tests.support.stores import snapshot


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(autouse=True)
def few_trees(monkeypatch):
    monkeypatch.setattr("irc_core.evaluation.learners._TREES", 10)


@pytest.fixture
def own(small, tmp_path):
    """Forty new pits, each sampled over exactly the map's top layer."""
    table = small.landscape.profiles(40, seed=9).groupby("profile_id").head(1).assign(bottom_cm=15)
    table.to_csv(tmp_path / "own.csv", index=False)
    return tmp_path / "own.csv"


@pytest.fixture
def field():
    """A table with its own covariates, on a local grid that starts at 0, 0."""
    random = np.random.default_rng(0)
    x, y = np.divmod(np.arange(49), 7)
    slope, rock = random.normal(size=49).round(3), random.choice(["chalk", "shale"], 49)
    zinc = (2 * slope + 4 * (rock == "chalk") + random.normal(0, 0.2, 49)).round(3)
    return pd.DataFrame({"id": range(49), "x": 20 * x, "y": 20 * y, "prof": slope, "rock": rock, "Zinc": zinc})


def test_evaluate_shows_the_report(updated_store):
    text, report = run("evaluate", updated_store, "--by-depth"), json.loads(run("evaluate", updated_store, "--json"))
    assert report == PublishedMap.open(updated_store).document("report.json")
    assert f"{report['properties']['ph']['scores'][0]['single_pass']['rmse']:.3f}" in text
    assert report["properties"]["ph"]["design"] in text
    assert "not enough data" in " ".join(run("evaluate", updated_store / "maps", "--version", 0).split())


def test_evaluate_marks_a_test_whose_batch_was_withdrawn(updated_store, small, tmp_path):
    store = shutil.copytree(updated_store, tmp_path / "store")
    assert "(a batch removed)" not in run("evaluate", store)
    run("withdraw", store, small.batches[1].name)
    run("update", store)
    assert "(a batch removed)" in run("evaluate", store)


@pytest.mark.parametrize("version", [0, 1, 2])
def test_against_scores_the_published_pixels_and_changes_nothing(updated_store, own, version):
    before, table, published = snapshot(updated_store), pd.read_csv(own), PublishedMap.open(updated_store, version)
    found = json.loads(run("evaluate", updated_store, "--against", own, "--version", version, "--json"))
    rows, columns, _ = published.grid.locate(table["longitude"].to_numpy(), table["latitude"].to_numpy())
    mean, low, high = (published.read("ph", f"{each}_0_15cm")[rows, columns] for each in ("mean", "p05", "p95"))
    top, below, _ = found["properties"]["ph"]["scores"]
    scores = top["posterior" if version else "prior"]
    assert scores["rmse"] == pytest.approx(np.sqrt(np.mean((table["ph"] - mean) ** 2)), rel=1e-4)
    assert scores["coverage"] == pytest.approx(table["ph"].between(low, high).mean())
    assert below["prior"] is None
    assert snapshot(updated_store) == before


def test_against_leaves_out_what_the_version_was_fitted_to(updated_store, small):
    text = run("evaluate", updated_store, "--against", small.batches[1])
    assert "Left out: 60 profiles that version 2" in text
    assert "not enough data" in text
    earlier = json.loads(run("evaluate", updated_store, "--against", small.batches[1], "--version", 1, "--json"))
    recorded = PublishedMap.open(updated_store).document("report.json")["history"][1]["new_profiles"]["ph"]
    assert earlier["properties"]["ph"]["scores"][-1]["posterior"]["rmse"] == pytest.approx(
        recorded["previous"]["rmse"], rel=1e-3
    )
    assert "cannot tell" in run("evaluate", updated_store / "maps", "--against", small.batches[1])


def test_against_refuses_a_table_of_other_properties(updated_store, own):
    pd.read_csv(own).drop(columns=["sand", "silt", "clay", "ph"]).to_csv(own, index=False)
    with pytest.raises(InputError, match="sand"):
        run("evaluate", updated_store, "--against", own)


def test_compare_takes_horizons_and_rasters(small):
    arguments = ("--covariates", small.covariates, "--target", "pH", "--predictor", "clay", "--folds", 2, "--json")
    found = json.loads(run("compare", small.batches[0], *arguments))
    assert set(found["covariates"]) == {"clay", *(path.stem for path in small.covariates.glob("*.tif"))}
    assert found["variables"]["ph"]["places"] == 60
    assert len(found["variables"]["ph"]["learners"]) == 6
    assert found["variables"]["ph"]["learners"]["least squares"]["r2"] > 0.2


def test_compare_takes_a_table_with_its_own_covariates_however_it_was_saved(field, tmp_path):
    field.to_csv(tmp_path / "plain.csv", index=False)
    field[::-1].to_csv(tmp_path / "excel.csv", index=False, sep=";", decimal=",", encoding="utf-8-sig")
    arguments = ("--target", "zinc", "--predictor", "prof", "--predictor", "Rock", "--folds", 2, "--json")
    plain, excel = (json.loads(run("compare", tmp_path / name, *arguments)) for name in ("plain.csv", "excel.csv"))
    assert plain == excel
    assert plain["variables"]["Zinc"]["places"] == 49
    assert plain["variables"]["Zinc"]["learners"]["least squares"]["r2"] > 0.98


def test_compare_finds_the_covariates_and_gives_the_advice(field, tmp_path):
    field.to_csv(tmp_path / "field.csv", index=False)
    text = " ".join(run("compare", tmp_path / "field.csv", "--target", "Zinc", "--folds", 2).split())
    assert text.startswith("Covariates: prof Zinc: 49 places")
    assert "the published advice is a random forest" in text


def test_compare_skips_a_row_of_totals_and_tells_of_cells_that_are_not_numbers(field, tmp_path):
    table = pd.concat([field, field.sum(numeric_only=True).to_frame().T.assign(id="Total")]).astype(object)
    table.iloc[0, 3] = "steep"
    table.to_csv(tmp_path / "field.csv", index=False)
    found = json.loads(run("compare", tmp_path / "field.csv", "--target", "Zinc", "--folds", 2, "--json"))
    assert found["variables"]["Zinc"]["places"] == 48
    assert "1 cell of prof, such as 'steep'" in found["notes"][-1]
    table.iloc[:20, 3] = "steep"
    table.to_csv(tmp_path / "field.csv", index=False)
    with pytest.raises(InputError, match="20 cells of prof"):
        run("compare", tmp_path / "field.csv", "--target", "Zinc")


def test_compare_takes_classes_from_a_table_of_horizons(small, tmp_path):
    table = pd.read_csv(small.batches[0])
    table["Field test"] = np.where(
        table.groupby("profile_id")["ph"].transform("first") > table["ph"].median(), "a", "b"
    )
    table.to_csv(tmp_path / "pits.csv", index=False)
    arguments = ("--target", "ph", "--predictor", "field test", "--depth", "0-10", "--folds", 2, "--json")
    found = json.loads(run("compare", tmp_path / "pits.csv", *arguments))
    assert found["variables"]["ph"]["learners"]["least squares"]["r2"] > 0.3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "Name one with --target"),
        (("--target", "zink"), "no column 'zink'"),
        (("--target", "rock"), "holds text"),
        (("--target", "Zinc", "--predictor", "zinc"), "both a target and a predictor"),
        (("--target", "Zinc", "--ignore", "prof"), "holds no covariates"),
        (("--target", "Zinc", "--categorical", "stone"), "no column 'stone'"),
    ],
)
def test_compare_names_what_is_wrong(field, tmp_path, arguments, cause):
    field.to_csv(tmp_path / "field.csv", index=False)
    with pytest.raises(InputError, match=cause):
        run("compare", tmp_path / "field.csv", *arguments)


def test_compare_reads_the_terrain_sites(real_data):
    found = json.loads(
        run("compare", real_data / "terrain-sites/coastal-dune.xls", "--target", "ph", "--folds", 2, "--json")
    )
    assert {"elev", "prof"} < set(found["covariates"])
    assert found["variables"]["ph"]["places"] == 193
    assert found["variables"]["ph"]["morans_i"]["p"] < 0.05
