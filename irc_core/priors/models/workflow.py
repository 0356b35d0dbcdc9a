"""The SoilGrids 2.0 workflow for one property, or for texture: select, tune, cross-validate, fit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from irc_core.arrays import Floats, Ints
from irc_core.correction.folds import Folds, distance_to_other_folds, matched_folds
from irc_core.correction.scales import to_model_scale, to_physical
from irc_core.priors.models.depth_trend import DepthTrend
from irc_core.priors.models.features import Features, Places, at_every_layer
from irc_core.priors.models.growing import TreeShape
from irc_core.priors.models.quantile_forest import QuantileForest
from irc_core.priors.models.selection import candidates, eliminate, tune
from irc_core.priors.models.splits import stratified_folds
from irc_core.priors.models.stack import Companions, convex_weights
from irc_core.priors.models.surface import Surface
from irc_core.priors.models.survey import Survey
from irc_core.priors.models.widening import Widening, WideningByDistance, cross_widened
from irc_core.soil.depths import Layer
from irc_core.soil.properties import Property

CORRELATION_LIMIT = 0.85
FOLD_COUNT = 10
TREES = 200
_TREES_OVER_FOLDS = 500
_DENSE_LOCATIONS = 200
_PIXELS_AT_ONCE = 65_536


@dataclass(frozen=True)
class Learners:
    """The forest and the kriged surface, and in a stack their companions."""

    layers: tuple[Layer, ...]
    features: Features
    trend: DepthTrend
    forest: QuantileForest
    surface: Surface
    companions: Companions | None

    @classmethod
    def fit(cls, survey: Survey, features: Features, shape: TreeShape, trees: int, stacked: bool) -> "Learners":
        rows, companions = survey.rows(features), None
        if stacked:
            values = _values_with_depth(features, survey.places, survey.layers)[survey.measured]
            companions = Companions.fit(values, rows.codes, survey.values, survey.properties)
        forest = QuantileForest.fit(rows, survey.detrended, shape, trees)
        surface = Surface.fit(survey, features.without_position(survey.places, features.codes(survey.places)))
        return cls(survey.layers, features, survey.trend, forest, surface, companions)

    def predict(self, places: Places) -> Floats:
        """``(places, layers, properties, 4)``, with each companion's mean added to the last axis."""
        static = self.features.codes(places)
        codes = at_every_layer(static, np.arange(len(self.layers)))

        def by_place(rows: Floats) -> Floats:
            return rows.reshape(len(self.layers), len(places), *rows.shape[1:]).swapaxes(0, 1)

        summary = self.trend.restore(by_place(self.forest.predict(codes)))
        kriged = self.surface.predict(places.position, self.features.without_position(places, static))
        summary = _moved(summary, (summary[..., 0] + kriged) / 2, self.surface.properties)
        if not self.companions:
            return summary
        means = self.companions.predict(_values_with_depth(self.features, places, self.layers), codes)
        return np.concatenate([summary, by_place(means)], axis=-1, dtype=np.float32)


@dataclass(frozen=True)
class PropertyModel:
    learners: Learners
    shape: TreeShape
    weights: Floats  # of the forest and its companions
    widening: WideningByDistance

    def predict(self, places: Places) -> Floats:
        """``(places, layers, properties, 4)``: the mean, p05, p50 and p95."""

        def predict_part(part: Places) -> Floats:
            summary = _joined(self.learners.predict(part), self.weights, self.widening.far.properties)
            return self.widening.apply(summary, part.position)

        starts = range(0, len(places), _PIXELS_AT_ONCE)
        return np.concatenate([predict_part(places[start : start + _PIXELS_AT_ONCE]) for start in starts])


def fit_property(
    survey: Survey, categorical: Sequence[bool], map_positions: Floats, trees: int = TREES, stacked: bool = False
) -> tuple[PropertyModel, Floats, Folds]:
    """The model, each profile's summary as predicted without it, and the folds that held it out."""
    places = survey.places
    stratified = stratified_folds(places.position, FOLD_COUNT)
    # Among many profiles, position catches what no covariate does. Among few it only draws straight lines.
    is_dense = places.location.max() >= _DENSE_LOCATIONS
    features = candidates(places, categorical, CORRELATION_LIMIT, with_position=is_dense)
    features = features.keeping(eliminate(survey.rows(features), TreeShape()))
    shape = tune(survey.rows(features), survey.by_row(stratified.fold))

    def learn(part: Survey, count: int) -> Learners:
        return Learners.fit(part, features, shape, min(count, trees), stacked)

    # Where profiles are clustered, stratified folds would promise the whole map the skill found beside a pit.
    matched = matched_folds(places.position, map_positions)
    folds = matched if matched.clustered or stacked else stratified
    held_out, weights = _cross_validate(survey, folds.fold, learn)
    near = far = Widening.fit(survey.properties, survey.observed, held_out)
    if folds.clustered:
        beside = _cross_validate(survey, stratified.fold % 5, learn)[0]
        near = Widening.fit(survey.properties, survey.observed, beside)
    closest, farthest = sorted(
        float(np.median(distance_to_other_folds(places.position, each.fold))) for each in (stratified, folds)
    )
    widening = WideningByDistance(near, far, KDTree(places.position), (closest, farthest))
    model = PropertyModel(learn(survey, trees), shape, weights, widening)
    return model, cross_widened(survey.properties, survey.observed, held_out, folds.fold), folds


def _cross_validate(survey: Survey, fold: Ints, learn: Callable[[Survey, int], Learners]) -> tuple[Floats, Floats]:
    """Each profile's summary from learners and weights of the other folds, and the weights from all folds."""
    held_sets = [fold == number for number in np.unique(fold)]
    blind = [
        learn(survey[~held], _TREES_OVER_FOLDS // len(held_sets)).predict(survey.places[held]) for held in held_sets
    ]
    predicted = np.concatenate(blind)[np.argsort(np.argsort(fold, kind="stable"))]
    held_out = np.empty((*survey.observed.shape, 4), np.float32)
    for held in held_sets:
        weights = _stack_weights(predicted[~held], survey.observed[~held])
        held_out[held] = _joined(predicted[held], weights, survey.properties)
    return held_out, _stack_weights(predicted, survey.observed)


def _values_with_depth(features: Features, places: Places, layers: Sequence[Layer]) -> Floats:
    return at_every_layer(features.values(places), np.sqrt([layer.middle for layer in layers]))


def _means(predicted: Floats) -> Floats:
    return np.delete(predicted, [1, 2, 3], axis=-1)


def _stack_weights(predicted: Floats, observed: Floats) -> Floats:
    """One set for all three fractions, which therefore still sum to 100."""
    return convex_weights((_means(predicted) - observed[..., None])[np.isfinite(observed)])


def _joined(predicted: Floats, weights: Floats, properties: Sequence[Property]) -> Floats:
    """The stack's mean, with the forest's quantiles moved along with it."""
    if len(weights) == 1:
        return predicted
    return _moved(predicted[..., :4], (_means(predicted) * weights).sum(axis=-1), properties)


def _moved(summary: Floats, mean: Floats, properties: Sequence[Property]) -> Floats:
    """A summary with another mean, and its quantiles moved as far on the model's scale."""
    moved = np.empty(summary.shape, np.float32)
    for index, soil_property in enumerate(properties):
        scaled = to_model_scale(summary[..., index, :], soil_property)
        shift = to_model_scale(mean[..., index, None], soil_property) - scaled[..., :1]
        moved[..., index, :] = to_physical(scaled + shift, soil_property)
    return moved
