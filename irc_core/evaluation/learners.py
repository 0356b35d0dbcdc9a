"""The six learners that ``compare`` tries. Each is fitted, and tuned, on its training places alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.neural_network import MLPRegressor
from sklearn.svm import NuSVR
from sklearn.tree import DecisionTreeRegressor

from irc_core.arrays import Floats, Ints
from irc_core.correction.folds import farthest_first
from irc_core.evaluation.spatial_filter import choose_patterns

_TREES, _ANCHORS = 100, 48
_TUNING_FOLDS, _ENOUGH_TO_TUNE = 3, 100


@dataclass(frozen=True)
class Sample:
    """Places as the learners see them."""

    features: Floats  # standardised
    position: Floats
    patterns: Floats  # the Moran eigenvectors there


Predictor = Callable[[Sample], Floats]
Learner = Callable[[Sample, Floats], Predictor]  # the values are standardised


def least_squares(train: Sample, values: Floats) -> Predictor:
    return _fitted(LinearRegression(), lambda sample: sample.features, train, values)


def spatial_filtering(train: Sample, values: Floats) -> Predictor:
    chosen = choose_patterns(train.features, train.patterns, values, train.position)
    return _fitted(LinearRegression(), lambda at: np.hstack([at.features, at.patterns[:, chosen]]), train, values)


def support_vectors(train: Sample, values: Floats) -> Predictor:
    gamma = 1 / train.features.shape[1]
    candidates = [NuSVR(kernel="poly", degree=degree, gamma=gamma, coef0=1, C=0.3) for degree in (1, 2)]
    candidates += [NuSVR(gamma=width * gamma, C=cost) for width in (0.25, 1, 4) for cost in (0.3, 3)]
    return _tuned(candidates, train, values)


def neural_net(train: Sample, values: Floats) -> Predictor:
    settings = {"activation": "logistic", "solver": "lbfgs", "max_iter": 80, "random_state": 0}
    candidates = [MLPRegressor(hidden_layer_sizes=(size,), alpha=0.5, **settings) for size in (2, 6, 16)]
    return _tuned(candidates, train, values)


def random_forest(train: Sample, values: Floats) -> Predictor:
    return _fitted(_Forest(), lambda sample: sample.features, train, values)


def forest_with_distances(train: Sample, values: Floats) -> Predictor:
    """Distances to a few well-spread training places stand in for the distances to all of them."""
    anchors = train.position[_spread_out(train.position)]
    return _fitted(_Forest(), lambda at: np.hstack([at.features, cdist(at.position, anchors)]), train, values)


LEARNERS: dict[str, Learner] = {
    "least squares": least_squares,
    "spatial filtering": spatial_filtering,
    "support vectors": support_vectors,
    "neural net": neural_net,
    "random forest": random_forest,
    "forest with distances": forest_with_distances,
}


class _Forest:
    """Bagged trees. scikit-learn's own forest resets the warning filters, and so cannot be fitted in threads."""

    def fit(self, features: Floats, values: Floats) -> None:
        columns, count = np.asfortranarray(features, np.float32), len(values)
        self.trees = []
        with config_context(skip_parameter_validation=True):
            for seed in np.random.RandomState(0).randint(2**31 - 1, size=_TREES):
                drawn = np.bincount(np.random.RandomState(seed).randint(count, size=count), minlength=count)
                tree = DecisionTreeRegressor(min_samples_leaf=3, max_features=1 / 3, random_state=seed)
                self.trees.append(tree.fit(columns, values, drawn.astype(float), check_input=False))

    def predict(self, features: Floats) -> Floats:
        rows = np.ascontiguousarray(features, np.float32)
        mean: Floats = np.mean([tree.predict(rows, check_input=False) for tree in self.trees], axis=0)
        return mean


def _fitted(model: Any, inputs: Callable[[Sample], Floats], train: Sample, values: Floats) -> Predictor:
    model.fit(inputs(train), values)
    return lambda sample: model.predict(inputs(sample))


def _tuned(candidates: Sequence[Any], train: Sample, values: Floats) -> Predictor:
    """The best candidate by inner folds. One fold is enough if it is large."""
    fold = np.random.default_rng(0).permutation(len(values)) % _TUNING_FOLDS
    splits = [fold == number for number in range(1 if (fold == 0).sum() >= _ENOUGH_TO_TUNE else _TUNING_FOLDS)]

    def error(candidate: Any) -> float:
        fits = (clone(candidate).fit(train.features[~held], values[~held]) for held in splits)
        misses = (fit.predict(train.features[held]) - values[held] for fit, held in zip(fits, splits, strict=True))
        return float(sum(miss @ miss for miss in misses))

    return _fitted(min(candidates, key=error), lambda sample: sample.features, train, values)


def _spread_out(position: Floats) -> Ints:
    return np.array([centre for centre, _ in islice(farthest_first(position), _ANCHORS)])
