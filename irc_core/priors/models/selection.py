"""Choose the covariates and the shape of the trees."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import TypeVar

import numpy as np

from irc_core.arrays import Bools, Floats, Ints
from irc_core.priors.models.features import Features, Places
from irc_core.priors.models.growing import ALWAYS_KEPT, Rows, TreeShape, Verdict, judge

Choice = TypeVar("Choice")

MTRY_MULTIPLES = (1, 1.5, 2, 3)
LEAF_SIZES = (3, 6, 12, 24)
MOST_LOCATIONS = 2000  # that selection and tuning look at
_TREES = 80
_SHARE_KEPT = 0.75
_FEWEST_COVARIATES = 3


def candidates(places: Places, categorical: Sequence[bool], limit: float, with_position: bool) -> Features:
    """The features left after de-correlation. Position also serves where no covariate varies."""
    features, kept = Features.fit(places, categorical), decorrelate(places.covariates, categorical, limit)
    if with_position or not np.isin(features.covariate, kept).any():
        kept = np.append(kept, len(categorical))
    return features.keeping(kept)


def decorrelate(covariates: Floats, categorical: Sequence[bool], limit: float) -> Ints:
    """Of covariates that correlate above the limit, keep the first. Classes have no correlation, and all stay."""
    known = np.isfinite(covariates)
    values = np.where(known, covariates, 0).astype(float)
    centred = np.where(known, values - values.sum(axis=0) / np.maximum(known.sum(axis=0), 1), 0)
    centred[:, np.array(categorical, bool)] = 0
    centred /= np.maximum(np.linalg.norm(centred, axis=0), 1e-30)
    correlation = np.abs(centred.T @ centred)
    kept: list[int] = []
    for index in range(len(correlation)):
        if (correlation[index, kept] <= limit).all():
            kept.append(index)
    return np.array(kept, np.int64)


def eliminate(rows: Rows, shape: TreeShape) -> Ints:
    """Recursive feature elimination: drop the least important, refit, and compare the sets out of bag."""
    rows = rows[_sample(rows)]
    covariates, verdicts = np.setdiff1d(rows.covariate, ALWAYS_KEPT), {}
    while True:
        rows = rows.keeping(covariates)
        verdicts[tuple(covariates)] = verdict = judge(rows, shape, _TREES)
        if len(covariates) <= _FEWEST_COVARIATES:
            return np.array(_first_unless_beaten(verdicts), np.int64)
        importance = np.array([verdict.importance[rows.covariate == index].sum() for index in covariates])
        count = max(int(_SHARE_KEPT * len(covariates)), _FEWEST_COVARIATES)
        covariates = np.sort(covariates[np.argsort(-importance, kind="stable")[:count]])


def tune(rows: Rows, fold: Ints) -> TreeShape:
    """The leaf size, and then the number of features tried, by cross-validation."""
    sample = _sample(rows)

    @cache
    def verdict(shape: TreeShape) -> Verdict:
        return judge(rows[sample], shape, 2 * _TREES, fold[sample])

    def improved(shape: TreeShape, others: list[TreeShape]) -> TreeShape:
        return _first_unless_beaten({each: verdict(each) for each in [shape, *others]})

    shape = improved(TreeShape(), [TreeShape(leaf=size) for size in LEAF_SIZES])
    return improved(shape, [TreeShape(multiple, shape.leaf) for multiple in MTRY_MULTIPLES])


def _first_unless_beaten(verdicts: Mapping[Choice, Verdict]) -> Choice:
    """The choice of least loss among those that clearly beat the first."""
    first = next(iter(verdicts))
    proven = [choice for choice, verdict in verdicts.items() if verdict.clearly_beats(verdicts[first])]
    return min(proven, key=lambda choice: verdicts[choice].loss, default=first)


def _sample(rows: Rows) -> Bools:
    return np.isin(rows.location, np.random.default_rng(0).permutation(np.unique(rows.location))[:MOST_LOCATIONS])
