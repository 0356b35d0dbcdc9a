"""Compare learners on one variable at a set of points, and say which its spatial structure calls for."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from irc_core.arrays import Floats, Ints
from irc_core.correction.encoding import Encoding
from irc_core.correction.folds import location_folds
from irc_core.correction.importance import permutation_importance, relative_rise
from irc_core.errors import InputError
from irc_core.evaluation.autocorrelation import FEWEST_LOCATIONS, morans_i
from irc_core.evaluation.learners import LEARNERS, Learner, Sample
from irc_core.evaluation.scorecard import Json, as_json
from irc_core.evaluation.spatial_filter import map_patterns
from irc_core.parallel import on_all_cores

FOLDS = 10
MOST_PLACES = 2000
WEAK, STRONG = 0.1, 0.4  # Moran's I of the values


@dataclass(frozen=True)
class Points:
    position: Floats  # (n, 2) on a plane, in any unit
    covariates: Floats  # (n, covariates), NaN in gaps
    names: tuple[str, ...]
    categorical: tuple[bool, ...]


def compare_learners(points: Points, values: Floats, folds: int = FOLDS) -> Json:
    """Each learner's cross-validated error, its residuals' Moran's I and its covariates' importance.

    Values at one place are averaged. ``learners`` is empty if the places are too few, or the values all equal.
    """
    points, values, available = _distinct_places(points, values)
    found: Json = {"places": len(values), "available": available, "learners": {}}
    if not (moran := morans_i(points.position, values[:, None])[0]):
        return found | {"why_not": f"not enough data: it must vary, over at least {FEWEST_LOCATIONS} places"}
    if not len(Encoding.fit(points.covariates, points.categorical).source):
        raise InputError(f"None of the covariates ({', '.join(points.names)}) varies among the points.")
    split = location_folds(points.position, folds)
    with threadpool_limits(1, "blas"), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the net is stopped early on purpose
        trial = _Trial(points, values, map_patterns(points.position), split.fold)
        found["learners"] = {name: trial.cross_validate(learner) for name, learner in LEARNERS.items()}
    best = min(found["learners"], key=lambda name: found["learners"][name]["rmse"])
    compared: Json = as_json(found | {"design": split.design, "morans_i": moran, "best": best} | advice(moran.i))
    return compared


def advice(structure: float) -> Json:
    """The published rule of thumb, from the Moran's I of the values."""
    if structure < WEAK:
        return {"advised": "random forest", "advice": f"under {WEAK}, the published advice is a random forest."}
    if structure > STRONG:
        return {"advised": "spatial filtering", "advice": f"over {STRONG}, the published advice is spatial filtering."}
    return {"advised": None, "advice": f"between {WEAK} and {STRONG}, the published advice names no learner."}


def _distinct_places(points: Points, values: Floats) -> tuple[Points, Floats, int]:
    """One row for each place that has a value, in an order that the table's does not change; and their number."""
    known = np.flatnonzero(np.isfinite(values) & np.isfinite(points.position).all(axis=1))
    _, first, place = np.unique(points.position[known], axis=0, return_index=True, return_inverse=True)
    means = np.bincount(place.ravel(), values[known]) / np.bincount(place.ravel())
    sample = np.sort(np.random.default_rng(0).permutation(len(first))[:MOST_PLACES])
    rows = known[first[sample]]
    return (
        Points(points.position[rows], points.covariates[rows], points.names, points.categorical),
        means[sample],
        len(first),
    )


class _Model:
    """A learner fitted to some rows, with the encoding and the scaling that those rows gave."""

    def __init__(self, trial: "_Trial", learner: Learner, rows: Ints) -> None:
        covariates, values = trial.points.covariates, trial.values[rows]
        self.trial, self.encoding = trial, Encoding.fit(covariates[rows], trial.points.categorical)
        if not len(self.encoding.source):  # only held-out rows vary
            self.encoding = Encoding.fit(covariates, trial.points.categorical)
        features = self.encoding.features(covariates[rows]).astype(float)
        self.centre, self.spread = features.mean(axis=0), np.where(np.ptp(features, axis=0), features.std(axis=0), 1)
        self.mean, self.deviation = values.mean(), values.std() or 1
        self.predictor = learner(self._sample(rows, covariates[rows]), (values - self.mean) / self.deviation)

    def predict(self, rows: Ints, covariates: Floats) -> Floats:
        predicted: Floats = self.mean + self.deviation * self.predictor(self._sample(rows, covariates))
        return predicted

    def _sample(self, rows: Ints, covariates: Floats) -> Sample:
        features = (self.encoding.features(covariates) - self.centre) / self.spread
        return Sample(features, self.trial.points.position[rows], self.trial.patterns[rows])


@dataclass(frozen=True)
class _Trial:
    points: Points
    values: Floats
    patterns: Floats
    fold: Ints

    def cross_validate(self, learner: Learner) -> Json:
        """``fitted`` repeats the scores for a model that saw every place: what it memorises, not what it predicts."""
        covariates, everywhere = self.points.covariates, np.arange(len(self.values))
        *blind, whole = on_all_cores(
            lambda number: _Model(self, learner, np.flatnonzero(self.fold != number)), range(self.fold.max() + 2)
        )
        held_out = np.empty(len(self.values))
        for number, model in enumerate(blind):
            rows = np.flatnonzero(self.fold == number)
            held_out[rows] = model.predict(rows, covariates[rows])
        shuffled = permutation_importance(
            lambda number, rows, changed: blind[number].predict(rows, changed)[:, None],
            covariates,
            self.points.names,
            self.values[:, None],
            self.fold,
            np.random.default_rng(0),
        )
        importance = dict(sorted(relative_rise(shuffled).items(), key=lambda entry: -entry[1]))
        fitted = self._scores(whole.predict(everywhere, covariates))
        return self._scores(held_out) | {"importance": importance, "fitted": fitted}

    def _scores(self, predicted: Floats) -> Json:
        residuals = self.values - predicted
        error = np.mean(residuals**2)
        moran = morans_i(self.points.position, residuals[:, None])[0]
        return {"rmse": error**0.5, "r2": 1 - error / self.values.var(), "residual_morans_i": moran}
