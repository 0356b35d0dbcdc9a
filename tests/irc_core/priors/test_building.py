import numpy as np
import pandas as pd
import pytest

from irc_core import init_store
from irc_core.errors import InputError
from irc_core.pipeline.problem import without_training_sites
from irc_core.priors.models import workflow
from irc_core.priors.models.features import Places
from irc_core.priors.models.survey import Survey
from irc_core.priors.routes.building import build_prior
from irc_core.priors.routes.job import Job
from irc_core.priors.routes.terrain import Terrain
from irc_core.soil.depths import Layer
from irc_core.soil.properties import PROPERTIES
from irc_core.store.store import Store

LAYERS = (Layer(0, 30), Layer(30, 60))
PH = Job(properties=["ph"])


@pytest.fixture(scope="module")
def built(field, tmp_path_factory):
    out = tmp_path_factory.mktemp("built") / "prior"
    layers = (*LAYERS, Layer(60, 100))
    return out, build_prior(field.profiles(250, 1), out, field.covariates, layers=layers, trees=40)


def test_it_recovers_the_soil_at_each_depth(field, built, read):
    out, made = built
    assert np.abs(read(out / "ph_0-30cm_mean.tif") - field.ph).mean() < 0.1
    assert np.abs(read(out / "ph_30-60cm_mean.tif") - field.ph - 0.5).mean() < 0.1
    assert np.abs(read(out / "clay_0-30cm_mean.tif") - field.clay).mean() < 1.5
    assert "ph: too few profiles span 60-100cm, which is left out" in made.remarks


def test_texture_sums_to_100_and_percentiles_are_in_order(built, read):
    out, _ = built
    assert sum(read(out / f"{name}_0-30cm_mean.tif") for name in ("sand", "silt", "clay")) == pytest.approx(
        100, abs=0.05
    )
    assert (np.diff([read(out / f"sand_0-30cm_{level}.tif") for level in ("p05", "p50", "p95")], axis=0) > 0).all()


@pytest.mark.parametrize("name", ["ph", "clay", "sand"])
def test_its_own_scores_foretell_those_of_new_profiles(field, built, read, notes, name):
    out, new = built[0], field.profiles(1500, 2).query("top_cm == 0")
    pixels = field.grid.locate(new["longitude"].to_numpy(), new["latitude"].to_numpy())[:2]
    mean, low, high = (read(out / f"{name}_0-30cm_{statistic}.tif")[pixels] for statistic in ("mean", "p05", "p95"))
    assert 0.85 < new[name].between(low, high).mean() < 0.95
    claimed = notes(out)["scores"]["properties"][name]["by_depth"]["0-30cm"]
    assert claimed["rmse"] == pytest.approx(np.sqrt(np.mean((mean - new[name]) ** 2)), rel=0.15)


def test_it_drops_a_copied_covariate_and_keeps_the_one_that_matters(built):
    chosen = built[1].notes.scores["properties"]["ph"]["model"]["covariates"]
    assert "east" in chosen
    assert "east_again" not in chosen
    assert len(chosen) < 5


def test_its_own_profiles_never_correct_it_and_are_not_published(field, built, tmp_path):
    store = Store(init_store(tmp_path / "store", built[0]).url)
    own, new = field.profiles(250, 1), field.profiles(20, 3).assign(profile_id=lambda table: "new" + table.profile_id)
    kept, left_out = without_training_sites(store, pd.concat([own, new]))
    assert (left_out, len(kept)) == (250, len(new))
    published = "".join(path.read_text() for path in (tmp_path / "store/maps").rglob("*.json"))
    assert f"{own['longitude'][0]:.7f}"[:-1] not in published


def test_the_stack_leans_on_a_linear_learner_where_the_soil_is_linear(field, tmp_path, read):
    made = build_prior(
        field.profiles(80, 1), tmp_path / "out", field.covariates, PH, layers=LAYERS, trees=20, stacked=True
    )
    weights = made.notes.scores["properties"]["ph"]["model"]["weights"]
    assert list(weights) == ["forest", "boosting", "svm", "neural net", "elastic net"]
    assert sum(weights.values()) == pytest.approx(1, abs=0.01)
    assert weights["forest"] < 0.5
    assert np.abs(read(tmp_path / "out/ph_0-30cm_mean.tif") - field.ph).mean() < 0.07


def test_tiles_give_the_whole_map_and_a_gap_makes_no_hole(field, tmp_path, read, write, monkeypatch):
    write(tmp_path / "covariates/east.tif", field.ph)
    write(tmp_path / "covariates/height.tif", np.where(field.ph < 5.5, np.nan, field.clay))
    arguments = {
        "covariates": tmp_path / "covariates",
        "job": PH,
        "layers": [Layer(0, 45), Layer(45, 100)],
        "trees": 10,
    }
    made = build_prior(field.profiles(30, 1), tmp_path / "whole", **arguments)
    monkeypatch.setattr(Terrain.tiles, "__defaults__", (32,))
    build_prior(field.profiles(30, 1), tmp_path / "tiled", **arguments)
    whole, tiled = (read(tmp_path / name / "ph_45-100cm_p95.tif") for name in ("whole", "tiled"))
    assert (whole == tiled).all()
    assert "ph: too few profiles span 45-100cm, which is mapped from its top quarter" in made.remarks


@pytest.mark.parametrize(
    ("count", "options", "cause"),
    [
        (6, {}, "10 different pixels"),
        (30, {"job": Job(properties=["bd"])}, "Cannot map bd"),
        (30, {"layers": [Layer(0, 30), Layer(20, 50)]}, "overlap"),
        (30, {"categorical": ["geology"]}, "geology"),
    ],
)
def test_bad_requests_name_their_cause(field, tmp_path, count, options, cause):
    with pytest.raises(InputError, match=cause):
        build_prior(field.profiles(count, 1), tmp_path / "out", field.covariates, **options)
    assert not list(tmp_path.iterdir())


def test_an_interrupted_build_leaves_nothing(field, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(workflow.PropertyModel, "predict", interrupt)
    with pytest.raises(KeyboardInterrupt):
        build_prior(field.profiles(12, 1), tmp_path / "out", field.covariates, PH, trees=10)
    assert not list(tmp_path.iterdir())


def test_intervals_from_clustered_profiles_are_wider_far_from_them():
    random = np.random.default_rng(0)
    cluster = np.repeat(np.arange(12), 15)
    position = random.uniform(0, 100, (12, 2))[cluster] + random.normal(0, 0.3, (180, 2))
    covariates = random.normal(size=(12, 3))[cluster] + random.normal(0, 0.01, (180, 3))
    ph = 7 + random.normal(size=12)[cluster] + random.normal(0, 0.1, 180)
    survey = Survey((PROPERTIES["ph"],), LAYERS[:1], Places(position, covariates), ph[:, None, None])
    model, held_out, folds = workflow.fit_property(survey, [False] * 3, random.uniform(0, 100, (500, 2)), trees=20)
    assert folds.clustered
    assert np.sqrt(np.mean((held_out[:, 0, 0, 0] - ph) ** 2)) > 0.5
    near, far = (model.predict(Places(position + shift, covariates))[:, 0, 0] for shift in (0, 500))
    assert np.mean(far[:, 3] - far[:, 1]) > 1.3 * np.mean(near[:, 3] - near[:, 1])
