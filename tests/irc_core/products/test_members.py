import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

from irc_core import init_store, open_map
from irc_core.errors import InputError, StorageError
from irc_core.products import export as exporting
from irc_core.products.error_fit import fit_error_model, group_errors
from irc_core.products.error_model import ErrorModel, SpatialShares, scale_correlations
from irc_core.products.margins import knots_of, scores_of
from irc_core.products.noise import ScoreFields
from irc_core.soil.depths import Layer
from irc_core.soil.grid import Grid

GRID = Grid("EPSG:5070", (1000, 0, 0, 0, -1000, 0), 200, 200)
COLUMNS = [("ph", Layer(0, 10)), ("ph", Layer(10, 30)), ("bd", Layer(0, 10))]
KNOWN = ErrorModel(
    ranges_km=[3, 9, 27, 81],
    properties={
        "ph": SpatialShares(source="assumed", profiles=0, nugget=0.3, shares=[0.2, 0.5, 0, 0], map_wide=0),
        "bd": SpatialShares(source="assumed", profiles=0, nugget=0.8, shares=[0, 0.2, 0, 0], map_wide=0),
    },
    columns=COLUMNS,
    correlation=[[1, 0.7, -0.4], [0.7, 1, -0.2], [-0.4, -0.2, 1]],
)


@pytest.fixture(scope="module")
def members(full, tmp_path_factory):
    return xr.open_zarr(full.map.export(tmp_path_factory.mktemp("members") / "m.zarr", realisations=39).path).load()


def model_of(soil_map):
    return ErrorModel.model_validate(soil_map.published.document("error-model.json"))


def spatial_correlation(model, name, distance_km):
    return scale_correlations(distance_km, model.ranges_km) @ model.properties[name].parts[1:]


def test_the_model_is_recovered_from_errors_that_follow_it():
    random = np.random.default_rng(0)
    rows, columns = np.divmod(np.sort(random.choice(200 * 200, 4000, replace=False)), 200)
    position, fold = GRID.kilometres(*GRID.coordinates(rows, columns)), random.integers(5, size=4000)
    scores = ScoreFields(KNOWN, GRID, [0, 1, 2], seed=0).at(rows, columns, 0)
    some = random.permutation(4000)[:3000]  # the second group has fewer profiles, in another order
    ph, bd = (
        group_errors(GRID, position, scores[:, :2], fold),
        group_errors(GRID, position[some], scores[some, 2:], fold[some]),
    )
    fitted = fit_error_model(GRID, [(COLUMNS[:2], ph), (COLUMNS[2:], bd)])
    np.testing.assert_allclose(fitted.correlation, KNOWN.correlation, atol=0.06)
    distances = np.array([3.0, 5, 10, 20, 60])
    for name in ("ph", "bd"):
        np.testing.assert_allclose(
            spatial_correlation(fitted, name, distances), spatial_correlation(KNOWN, name, distances), atol=0.08
        )


def test_the_published_model_says_where_it_comes_from_and_holds_no_position(full):
    current, prior = model_of(full.map), model_of(open_map(full.url, 0))
    assert {(each.source, each.profiles > 200) for each in current.properties.values()} == {("held-out errors", True)}
    assert {(each.source, round(each.nugget, 3)) for each in prior.properties.values()} == {("assumed", 0.5)}
    for each in current.properties.values():
        assert each.parts.sum() == pytest.approx(1)
    assert np.linalg.eigvalsh(current.correlation).min() > -1e-3
    # The simulation makes soils with more organic matter lighter.
    som, bd = (current.columns.index((name, full.layers[0])) for name in ("som", "bd"))
    assert current.correlation[som][bd] < -0.2
    assert not list(Path(full.url, "maps").rglob("*.npz*"))
    assert len(json.dumps(current.model_dump(exclude={"correlation"}))) < 2000


def test_members_reproduce_the_published_statistics(full, members):
    for name, published in full.published.data_vars.items():
        drawn, (mean, *quantiles) = (
            members[name].values[..., full.landscape.land],
            published.values[..., full.landscape.land],
        )
        below = [np.mean(drawn < quantile) + np.mean(drawn == quantile) / 2 for quantile in quantiles]
        assert below == pytest.approx([0.05, 0.5, 0.95], abs=0.03), name
        assert below[0] + 1 - below[2] == pytest.approx(0.1, abs=0.015), name
        assert abs(np.mean(drawn - mean)) < 0.07 * np.std(drawn - mean), name
        np.testing.assert_array_equal(members[name][0].isnull(), published[0].isnull())


def test_texture_sums_to_100(members):
    assert set(np.unique((members.sand + members.silt + members.clay).fillna(100))) == {100}
    assert min(members[name].min() for name in ("sand", "silt", "clay")) >= 0


def test_members_have_the_stated_correlations(full, members):
    model, published = model_of(full.map), full.map.published
    scores = []
    for name, layer in model.columns:
        knots = knots_of(published.distribution(name, published.grid.whole, layer)[:, :, 0])
        scores.append([scores_of(knots, member) for member in members[name].values[:, full.layers.index(layer)]])
    scores = np.array(scores)
    error = np.abs(np.corrcoef(scores[..., full.landscape.land].reshape(len(scores), -1)) - model.correlation)
    assert error[9:, 9:].max() < 0.04
    assert error.max() < 0.12  # texture's correlations also answer to each pixel's spreads
    for name in ("clay", "ph"):
        field = scores[model.columns.index((name, full.layers[0]))]
        for lag in (1, 4, 12):
            stated = spatial_correlation(model, name, np.array(0.25 * lag))
            for one, other in ((field[:, lag:], field[:, :-lag]), (field[..., lag:], field[..., :-lag])):
                assert np.nanmean(one * other) / np.nanmean(field**2) == pytest.approx(stated, abs=0.04)


def test_intervals_of_coarse_cells_hold_the_simulated_truth(full, exported):
    cells = exported(full.map, resolution=2500, layers="0,30,60", realisations=39)
    truths = [full.landscape.truth(layer) for layer in (Layer(0, 30), Layer(30, 60))]
    held, averaged_width, width = [], [], []
    for name in truths[0]:
        true = np.ma.masked_invalid([each[name] for each in truths]).reshape(2, 8, 10, 12, 10).mean(axis=(2, 4))
        low, high = np.quantile(cells[name], [0.05, 0.95], axis=0, method="weibull")
        held.append(((low <= true) & (true <= high)).mean())
        width.append(np.nanmean(high - low))
        averaged_width.append(np.nanmean(full.published[name][3] - full.published[name][1]))
    assert 0.83 < np.mean(held) < 0.96
    assert (np.array(width) < 0.8 * np.array(averaged_width)).all()


def test_a_member_depends_only_on_its_seed_and_number(full, members, exported, monkeypatch):
    monkeypatch.setattr(exporting, "LONGEST_SIDE", 37)
    monkeypatch.setattr(exporting, "SUMS_BYTES", 40_000)
    part = exported(full.map, variables="silt,ph", layers="10,30", bbox="-96.05,39.17,-95.88,39.28", realisations=3)
    same = members.sel(x=part.x, y=part.y, depth=part.depth, realization=part.realization)
    np.testing.assert_array_equal([part.silt, part.ph], [same.silt, same.ph])
    monkeypatch.undo()
    other = exported(full.map, variables="ph", realisations=1, seed=1)
    assert (other.ph[0] == members.ph[0]).mean() < 0.05


def test_members_are_the_same_when_the_map_is_too_large_to_hold(full, exported, monkeypatch):
    options = {"variables": "ph", "resolution": 4000, "fill_gaps": 4, "realisations": 3}
    at_once = exported(full.map, **options)
    monkeypatch.setattr(exporting, "SUMS_BYTES", 2000)
    monkeypatch.setattr(exporting, "MOST_TILES_HELD", 0)
    xr.testing.assert_allclose(exported(full.map, **options), at_once, rtol=1e-6)


def test_members_show_no_seam_between_tiles(full, members):
    errors = members.ph.values[:, 0] - full.published.ph.values[0, 0]
    steps = np.nanmean(np.diff(errors, axis=2) ** 2, axis=(0, 1))
    assert steps[63] == pytest.approx(steps[[61, 62, 64, 65]].mean(), rel=0.12)


def test_presets_are_made_from_the_same_members(full, members, exported):
    clm = exported(full.map, preset="clm", resolution=5000, crs="EPSG:5070", realisations=2).sortby(
        "y", ascending=False
    )
    top = members.isel(realization=[0, 1], depth=0)
    expected = np.minimum((10 * top.som * top.bd).coarsen(x=20, y=20).mean(), 130)
    np.testing.assert_allclose(clm.ORGANIC[:, 0], expected, rtol=1e-5)


def test_a_mean_only_prior_gives_no_members(odd, exported):
    with pytest.raises(InputError, match="no uncertainty for ph at 0-50cm"):
        exported(odd.map, realisations=2)
    dataset = exported(odd.map, variables="sand,silt,clay", realisations=2)
    assert float(np.abs(dataset.sand + dataset.silt + dataset.clay - 100).max()) < 1e-4
    assert dataset.clay[0, 1, 36:].isnull().all()
    assert "assumed correlation" in dataset.attrs["comment"]


def test_weights_that_vary_by_pixel_are_followed(exported, tmp_path):
    import rioxarray  # noqa: F401

    share = np.where(np.arange(40) < 20, 0.2, 0.8) * np.ones((40, 1))
    values = np.array([[7, 5, 7.2, 5.2, 7.4, 5.4]])[..., None, None] * np.ones((40, 40))
    axes, centres = ("depth", "member", "y", "x"), 1000 * np.arange(40.0)
    prior = xr.Dataset(
        {"value": (axes, values), "weight": (axes, np.array([[share, 1 - share] * 3]) / 3)},
        {"x": centres, "y": centres[::-1], "top_cm": ("depth", [0]), "bottom_cm": ("depth", [30])},
    )
    prior.rio.write_crs("EPSG:5070").to_zarr(tmp_path / "ph.zarr", zarr_format=2)
    soil_map = open_map(init_store(tmp_path / "store", tmp_path / "ph.zarr").url)
    drawn = exported(soil_map, realisations=200).ph.values
    assert [drawn[..., :20].mean(), drawn[..., 20:].mean()] == pytest.approx([5.6, 6.8], abs=0.06)
    assert 4.99 < drawn.min() < drawn.max() < 7.41


def test_a_missing_chunk_is_an_error_and_not_a_gap(updated_store, exported, tmp_path):
    soil_map = open_map(shutil.copytree(updated_store / "maps", tmp_path / "maps"))
    Path(soil_map.published.values_address("ph"), "value", "1.0.0.1").unlink()
    with pytest.raises(StorageError, match="lacks part of 15-40cm"):
        exported(soil_map, realisations=1)
