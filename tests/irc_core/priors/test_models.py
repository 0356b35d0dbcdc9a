import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from irc_core.priors.models.class_forests import class_scores, two_likeliest
from irc_core.priors.models.class_values import prune
from irc_core.priors.models.depth_trend import DepthTrend
from irc_core.priors.models.features import Places
from irc_core.priors.models.growing import Rows, TreeShape, grow_forest, judge
from irc_core.priors.models.knots import Knots
from irc_core.priors.models.quantile_forest import QuantileForest
from irc_core.priors.models.selection import decorrelate, eliminate
from irc_core.priors.models.splits import kennard_stone, stratified_folds
from irc_core.priors.models.stack import convex_weights
from irc_core.priors.models.surface import Surface
from irc_core.priors.models.survey import Survey
from irc_core.priors.models.targets import closed, from_target, to_target
from irc_core.priors.models.taxonomy import OTHER, Taxonomy
from irc_core.priors.models.widening import cross_widened
from irc_core.soil.depths import Layer
from irc_core.soil.properties import PROPERTIES, TEXTURE


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_a_mixture_of_knots_has_the_quantiles_of_its_values(random):
    rest, part = random.lognormal(size=50_000), random.lognormal(1, 0.5, 20_000)
    knots = Knots.fit(np.append(rest, part))
    found = knots.decode(knots.encode(part).mean(axis=0), (0.05, 0.5, 0.95))
    assert found[0] == pytest.approx(part.mean(), rel=1e-4)
    assert (part[:, None] <= found[1:]).mean(axis=0) == pytest.approx([0.05, 0.5, 0.95], abs=0.01)


def test_a_few_trees_judge_like_many_and_learn_nothing_from_a_pits_other_horizons(random):
    pits = np.repeat(np.arange(1200), 3)
    codes, noise = random.integers(64, size=(1200, 4), dtype=np.uint8)[pits], random.normal(size=(1200, 1))[pits]
    rows = Rows(codes, np.arange(4), noise, pits, np.ones(len(pits)))
    few, many = (judge(rows, TreeShape(1, 3), trees).loss for trees in (12, 150))
    assert many > noise.var()
    assert few == pytest.approx(many, rel=0.1)


def test_the_forest_gives_the_mean_and_quantiles_of_the_rows_that_share_its_leaves(random):
    codes = random.integers(64, size=(2000, 3), dtype=np.uint8)
    values = codes[:, :1] / [8, -4] + random.normal(size=(2000, 2))
    rows, shape = Rows(codes, np.arange(3), values, np.arange(2000), np.ones(2000)), TreeShape(leaf=150)
    found = QuantileForest.fit(rows, values, shape, 20).predict(codes[:30])
    leaves = grow_forest(rows, shape, 20).leaves(codes)
    together = leaves[:, :30, None] == leaves[:, None]
    weights = (together / together.sum(axis=-1, keepdims=True)).mean(axis=0)
    assert found[..., 0] == pytest.approx(weights @ values, abs=1e-4)
    below = np.einsum("pr,prol->pol", weights, values[None, :, :, None] <= found[:, None, :, 1:])
    assert np.abs(below - [0.05, 0.5, 0.95]).max() < 0.03


def test_elimination_keeps_every_covariate_where_a_smaller_set_wins_only_by_luck(random):
    codes = random.integers(64, size=(40, 12), dtype=np.uint8)
    target = codes.mean(axis=1, keepdims=True) + random.normal(0, 5, (40, 1))
    assert len(eliminate(Rows(codes, np.arange(12), target, np.arange(40), np.ones(40)), TreeShape())) == 12


@pytest.mark.parametrize(("name", "deep"), [("ph", lambda top: top + 2), ("som", lambda top: top / 2)])
def test_a_depth_trend_makes_layers_alike_and_is_undone(random, name, deep):
    top = random.uniform(4, 8, 1000)
    values, layer = np.append(top, deep(top))[:, None], np.repeat([0, 1], 1000)
    trend = DepthTrend.fit(values, layer, 3, [PROPERTIES[name]])  # no row reaches the third layer
    level = trend.remove(values, layer)[:, 0]
    assert level[:1000] == pytest.approx(level[1000:], rel=0.03)
    restored = trend.restore(np.broadcast_to(level[:1000, None, None, None], (1000, 3, 1, 4)))[..., 0, 0]
    assert restored == pytest.approx(np.column_stack([top, deep(top), level[:1000]]), rel=0.03)


def test_the_surface_follows_gradients_keeps_texture_closed_and_fills_an_unmeasured_layer(random):
    position, codes = random.uniform(0, 100, (400, 2)), random.integers(0, 64, (400, 1), np.uint8)
    sand, clay = 20 + 0.4 * position[:, 0], 5 + 0.3 * codes[:, 0]
    observed = np.full((400, 2, 3), np.nan)
    observed[:, 0] = np.column_stack([sand, 100 - sand - clay, clay])
    texture = tuple(PROPERTIES[name] for name in TEXTURE)
    survey = Survey(texture, (Layer(0, 30), Layer(30, 60)), Places(position[:300], codes[:300]), observed[:300])
    found = Surface.fit(survey, codes[:300]).predict(position[300:], codes[300:])
    assert np.abs(found[:, 0] - observed[300:, 0]).mean() < 0.5
    np.testing.assert_allclose(found[:, 1] - observed[:300, 0].mean(axis=0), 0, atol=1e-3)
    np.testing.assert_allclose(found.sum(axis=-1), 100, atol=1e-3)


def test_decorrelation_keeps_the_first_of_a_pair_and_every_class(random):
    first, other = random.normal(size=(2, 200))
    columns = np.column_stack([first, -first, other, first, np.full(200, np.nan)])
    assert decorrelate(columns, [False, False, False, True, False], 0.85).tolist() == [0, 2, 3, 4]


def test_stratified_folds_keep_a_location_together_and_share_out_a_small_cluster(random):
    places = np.vstack([random.random((300, 2)), 50 + random.random((40, 2))])
    fold = stratified_folds(np.vstack([places, places]), 10).fold
    assert (fold[:340] == fold[340:]).all()
    assert 2 <= np.bincount(fold[300:340]).min() <= np.bincount(fold[300:340]).max() <= 6


def test_kennard_stone_trains_on_the_extremes_and_then_the_widest_gap():
    values = np.array([[0], [1], [5], [9], [9.5], [10.0]])
    assert np.flatnonzero(kennard_stone(values, np.arange(6), 0.5)).tolist() == [0, 2, 5]


def test_log_ratios_survive_a_zero_and_a_missing_fraction_is_the_rest():
    fractions, properties = closed(np.array([[100, 0, 0], [20, np.nan, 30.0]])), [PROPERTIES[name] for name in TEXTURE]
    assert from_target(to_target(fractions, properties), properties) == pytest.approx(
        np.array([[100, 0, 0], [20, 50, 30]])
    )


def test_convex_weights_go_by_inverse_variance(random):
    assert convex_weights(random.normal(size=(20_000, 2)) * [1, 2]) == pytest.approx([0.8, 0.2], abs=0.01)


def test_widening_mends_each_side_of_a_narrow_interval(random):
    observed = 20 + random.exponential(5, (4000, 1, 1))
    claimed = np.broadcast_to(np.array([25, 21, 23.5, 26], np.float32), (4000, 1, 1, 4))
    widened = cross_widened([PROPERTIES["clay"]], observed, claimed, np.arange(4000) % 5)
    assert [(observed < widened[..., 1]).mean(), (observed > widened[..., 3]).mean()] == pytest.approx(
        [0.05] * 2, abs=0.01
    )


def test_a_taxonomy_mends_spelling_gaps_rare_classes_and_shared_names():
    labels = [
        ["A", "x"],
        ["a ", "X"],
        ["", "x"],
        ["A", "lone"],
        ["A", "y"],
        ["A", "y"],
        ["B", "y"],
        ["B", "y"],
        ["B", ""],
    ]
    taxonomy = Taxonomy.of(labels, ["order", "group"])
    assert taxonomy.leaves == (("A", OTHER), ("A", "x"), ("A", "y"), ("B", OTHER), ("B", "y"))
    assert taxonomy.member[:, 1].tolist() == [1, 1, 1, 0, 2, 2, 4, 4, 3]
    assert "more than one order is a separate class under each (1 found" in taxonomy.remarks[0]
    assert "1 classes with one profile" in taxonomy.remarks[1]


def test_the_first_class_lies_within_its_parent_even_where_another_is_likelier():
    taxonomy = Taxonomy.of([["A", "a1"], ["A", "a2"], ["B", "b"]] * 2, ["order", "group"])
    classes, chances = two_likeliest(
        taxonomy, [np.array([[0.6, 0.4], [0.1, 0.9]]), np.array([[0.25, 0.35, 0.4], [0.1, 0, 0.9]])]
    )
    assert classes[:, 1].tolist() == [[1, 0], [2, -1]]
    assert chances[0, 1].tolist() == [0.35, 0.25]


def test_class_scores_agree_with_a_count_by_hand():
    taxonomy = Taxonomy.of([[name] for name in "AAAABB"], ["order"])
    first = np.array([0, 0, 1, 1, 1, 1])
    scores = class_scores(taxonomy, 0, np.ones(6, bool), np.column_stack([first, 1 - first]))
    assert scores["kappa"] == pytest.approx(cohen_kappa_score(taxonomy.member[:, 0], first))
    assert scores["classes"]["A"] == {"profiles": 4, "producers_accuracy": 0.5, "users_accuracy": 1}


def test_pruning_keeps_at_most_twelve_likely_classes():
    assert prune(np.array([[0.6, 0.38, 0.02]]), 0.05) == pytest.approx(np.array([[0.6, 0.38, 0]]) / 0.98)
    assert np.flatnonzero(prune(np.linspace(1, 2, 20)[None] / 30, 0.05)).tolist() == list(range(8, 20))
