"""Hierarchical probability forests: one forest for the children of each class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from irc_core.arrays import Bools, Floats, Ints
from irc_core.forest.trees import Forest
from irc_core.priors.models.features import Features, Places
from irc_core.priors.models.growing import Rows, TreeShape, grow_forest
from irc_core.priors.models.selection import candidates, eliminate
from irc_core.priors.models.taxonomy import OTHER, Taxonomy

CORRELATION_LIMIT = 0.9
_SHAPE = TreeShape(mtry=1, leaf=3)


def choose_features(taxonomy: Taxonomy, places: Places, categorical: Sequence[bool], train: Bools) -> list[Features]:
    """For each level, the covariates of least out-of-bag Brier score."""
    features = candidates(places[train], categorical, CORRELATION_LIMIT, with_position=False)
    levels = (_rows(features, places[train], classes[train]) for classes in taxonomy.member.T)
    return [features.keeping(eliminate(rows, _SHAPE)) for rows in levels]


@dataclass(frozen=True)
class _Node:
    children: Ints  # those that the training profiles hold
    forest: Forest | None  # none is needed for an only child


@dataclass(frozen=True)
class ClassForests:
    taxonomy: Taxonomy
    features: Sequence[Features]
    nodes: Sequence[Sequence[_Node]]  # by level

    @classmethod
    def fit(
        cls, taxonomy: Taxonomy, features: Sequence[Features], places: Places, train: Bools, trees: int
    ) -> "ClassForests":
        def fit_node(level: int, profiles: Bools) -> _Node:
            classes = taxonomy.member[profiles, level]
            if len(children := np.unique(classes)) == 1:
                return _Node(children, None)
            return _Node(children, grow_forest(_rows(features[level], places[profiles], classes), _SHAPE, trees))

        nodes = []
        for level, classes in enumerate(taxonomy.member.T):
            parent = taxonomy.parents(level)[classes]
            nodes.append([fit_node(level, train & (parent == number)) for number in np.unique(parent[train])])
        return cls(taxonomy, features, nodes)

    def probabilities(self, places: Places) -> list[Floats]:
        """By level, ``(places, classes)``. The children of a class share exactly its probability."""
        levels, above = [], np.ones((1, len(places)), np.float32)
        for level, nodes in enumerate(self.nodes):
            parents, codes = self.taxonomy.parents(level), self.features[level].codes(places)
            shares = np.zeros((len(parents), len(places)), np.float32)
            for node in nodes:
                shares[node.children] = node.forest.predict(codes).T if node.forest else 1
            above = shares * above[parents]
            levels.append(above.T)
        return levels


def two_likeliest(taxonomy: Taxonomy, probabilities: Sequence[Floats]) -> tuple[Ints, Floats]:
    """The first and second class, and their probabilities, each ``(places, levels, 2)``.

    Both lie within the first class of the level above. Where that leaves no second, it is -1.
    """
    count = len(probabilities[0])
    classes, chances = np.zeros((count, len(probabilities), 2), np.int64), np.zeros((count, len(probabilities), 2))
    rows, parent = np.arange(count), np.zeros(count, np.int64)
    for level, probability in enumerate(probabilities):
        within = probability * (taxonomy.parents(level) == parent[:, None])
        for rank in range(2):
            likeliest = within.argmax(axis=1)
            chances[:, level, rank] = within[rows, likeliest]
            classes[:, level, rank] = np.where(chances[:, level, rank] > 0, likeliest, -1)
            within[rows, likeliest] = 0
        parent = classes[:, level, 0]
    return classes, chances


def class_scores(taxonomy: Taxonomy, level: int, tested: Bools, predicted: Ints) -> dict[str, Any]:
    """From each profile's first and second class ``(profiles, 2)``. Predicting the pool of rare classes is a miss."""
    tested = tested & taxonomy.named[:, level]
    if not (count := int(tested.sum())):
        return {"profiles": 0}
    paths, (first, second), truth = taxonomy.classes[level], predicted[tested].T, taxonomy.member[tested, level]
    real = np.array([path[-1] != OTHER for path in paths])
    observed, mapped = (np.bincount(classes, minlength=len(paths)) * real for classes in (truth, first))
    right = np.bincount(truth[truth == first], minlength=len(paths)) * real
    accuracy, by_chance = right.sum() / count, (observed * mapped).sum() / count**2
    return {
        "profiles": count,
        "accuracy": _share(right.sum(), count),
        "kappa": _share(accuracy - by_chance, 1 - by_chance),
        "second_class_accuracy": _share(((truth == second) & real[truth]).sum(), count),
        "commonest_class_share": _share(observed.max(), count),
        "classes": {
            name: {
                "profiles": int(observed[at]),
                "producers_accuracy": _share(right[at], observed[at]),
                "users_accuracy": _share(right[at], mapped[at]),
            }
            for at, name in enumerate(taxonomy.legend(level))
            if real[at]
        },
    }


def _share(part: float, whole: float) -> float | None:
    return round(float(part / whole), 4) if whole else None


def _rows(features: Features, places: Places, classes: Ints) -> Rows:
    # Weights that made all classes equally likely would map rare ones far too often; their fourth root does not.
    chance = np.bincount(classes)[classes] ** -0.25
    return Rows(features.codes(places), features.covariate, classes, places.location, chance)
