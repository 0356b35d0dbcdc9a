"""Grow forests on whole locations, and judge a forest from a few of its trees.

``irc_core.forest.growing`` draws single rows, which suits a correction: there a row is a whole profile.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from irc_core.arrays import Bools, Floats, Ints
from irc_core.forest.binning import Codes
from irc_core.forest.trees import Forest
from irc_core.parallel import on_all_cores
from irc_core.priors.models.splits import is_clear_gain

ALWAYS_KEPT = -1
_MOST_LEAVES = 3000  # roughly; a pixel's cost grows with them


class TreeShape(NamedTuple):
    mtry: float = 1.5  # features tried at a split, as a multiple of the square root of their number
    leaf: int = 3  # the fewest rows in a leaf


@dataclass(frozen=True)
class Rows:
    """What trees learn from."""

    codes: Codes  # (rows, features)
    covariate: Ints  # (features,): where each comes from, or ALWAYS_KEPT
    target: Floats | Ints  # (rows, outputs) of numbers, or (rows,) of classes
    location: Ints  # (rows,)
    chance: Floats  # (rows,): the relative chance of being drawn into a tree's sample

    def __getitem__(self, rows: Bools) -> "Rows":
        return Rows(self.codes[rows], self.covariate, self.target[rows], self.location[rows], self.chance[rows])

    def keeping(self, covariates: Ints) -> "Rows":
        kept = np.isin(self.covariate, [*covariates, ALWAYS_KEPT])
        return replace(self, codes=self.codes[:, kept], covariate=self.covariate[kept])


@dataclass(frozen=True)
class Verdict:
    losses: Floats  # (locations,): each one's share of the held-out mean loss
    importance: Floats  # (features,)

    @property
    def loss(self) -> float:
        return float(self.losses.sum())

    def clearly_beats(self, other: "Verdict") -> bool:
        return is_clear_gain(other.losses - self.losses)


def grow_forest(rows: Rows, shape: TreeShape, count: int) -> Forest:
    shape = shape._replace(leaf=max(shape.leaf, len(rows.codes) // (2 * _MOST_LEAVES)))
    return Forest.from_sklearn(tree for tree, _ in _grow(rows, shape, count))


def judge(rows: Rows, shape: TreeShape, count: int, fold: Ints | None = None) -> Verdict:
    """The held-out squared error (for classes, the Brier score) of an endless forest, and each feature's importance.

    A few trees err more than many by their own variance over their number. Taking that off lets a small forest
    stand in for a large one without favouring smooth trees.
    """
    features = np.ascontiguousarray(rows.codes, np.float32)
    observed = rows.target if rows.target.ndim == 2 else rows.target[:, None] == np.unique(rows.target)
    total, squares, votes = np.zeros(observed.shape), np.zeros(len(observed)), np.zeros(len(observed))
    importance = np.zeros(features.shape[1])
    for tree, held in _grow(rows, shape, count, fold):
        error = tree.tree_.predict(features[held]).reshape(-1, observed.shape[1]) - observed[held]
        total[held] += error
        squares[held] += np.square(error).sum(axis=1)
        votes[held] += 1
        importance += tree.tree_.compute_feature_importances(normalize=False)
    tested = votes > 1
    between_trees = (np.square(total).sum(axis=1) - squares)[tested] / (votes * (votes - 1))[tested]
    location = np.unique(rows.location[tested], return_inverse=True)[1]
    return Verdict(np.bincount(location, between_trees) / len(location), importance)


def _grow(rows: Rows, shape: TreeShape, count: int, fold: Ints | None = None) -> list[tuple[Any, Bools]]:
    """Trees, each with the rows that it is to be tested on: those out of its bag, or else the folds in turn.

    The horizons of a pit resemble each other, so a bootstrap of single rows would test a tree on what it has seen.
    For numbers, half the trees cut at random thresholds, among twice the features. They follow a gradient where the
    others make a step, and the two kinds err differently, so together they beat either.
    """
    features = np.asfortranarray(rows.codes, np.float32)
    _, first_row, location = np.unique(rows.location, return_index=True, return_inverse=True)
    folds = [np.zeros(len(location), bool)] if fold is None else [fold == number for number in np.unique(fold)]
    is_classes = rows.target.ndim == 1

    def grow_one(seed: int) -> tuple[Any, Bools]:
        turn, number = divmod(seed, len(folds))
        chance = rows.chance[first_row] * ~folds[number][first_row]
        drawn = np.random.default_rng(seed).multinomial(np.count_nonzero(chance), chance / chance.sum())[location]
        splitter, multiple = ("best", shape.mtry) if is_classes or turn % 2 == 0 else ("random", 2 * shape.mtry)
        tried = int(np.clip(round(multiple * features.shape[1] ** 0.5), 1, features.shape[1]))
        learner = DecisionTreeClassifier if is_classes else DecisionTreeRegressor
        tree = learner(splitter=splitter, max_features=tried, min_samples_leaf=shape.leaf, random_state=seed)
        with config_context(skip_parameter_validation=True):
            tree.fit(features, rows.target, drawn.astype(float), check_input=False)
        return tree, drawn == 0 if fold is None else folds[number]

    return on_all_cores(grow_one, range(count))
