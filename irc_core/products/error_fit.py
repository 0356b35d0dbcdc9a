"""Estimate the error model from held-out normal scores, leaning on stated assumptions where they are few."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import erfcx

from irc_core.arrays import Floats, Ints
from irc_core.evaluation.variograms import Pairs
from irc_core.products.error_model import Column, ErrorModel, SpatialShares, pixel_km, scale_correlations
from irc_core.soil.grid import Grid
from irc_core.soil.properties import TEXTURE

FEWEST_PROFILES = 30
ASSUMED_NUGGET, ASSUMED_MAP_WIDE = 0.5, 0.1  # the rest is spread evenly over the ranges
_SHORTEST_RANGE_PIXELS, _RANGE_RATIO, _LAG_RATIO = 3, 3, 1.5
_LEAST_NUGGET = 0.05
_SHARE_SD = 0.15  # how far a share may be from the assumed one
_MISFIT_SD = 0.002  # however many pairs a lag has, the model's shape is only so exact
_ASSUMPTION_PROFILES = 5  # the assumed correlation of two columns counts as this many profiles


class GroupErrors(NamedTuple):
    """What one property group's fit saw. It holds positions, and so is private."""

    position: Floats  # (n, 2), km
    scores: Floats  # (n, the group's columns), NaN where nothing was measured
    lags: Floats  # (4, lags): the pairs, and their summed distances, products and squared products


def ranges_km(grid: Grid) -> list[float]:
    """From a few pixels to about half across the map."""
    pixel, diagonal = _lengths_km(grid)
    shortest = _SHORTEST_RANGE_PIXELS * pixel
    count = 1 + max(0, math.floor(math.log(diagonal / 2 / shortest, _RANGE_RATIO)))
    return [float(f"{shortest * _RANGE_RATIO**step:.4g}") for step in range(count)]


def group_errors(grid: Grid, position: Floats, scores: Floats, fold: Ints) -> GroupErrors:
    """Pair only profiles of one fold. Like two unsampled pixels, they were predicted by a model that saw neither.

    Profiles of different folds each pull the other's prediction, which hides the correlation of the map's errors.
    """
    pixel, diagonal = _lengths_km(grid)
    edges = 0.9 * pixel * _LAG_RATIO ** np.arange(2 + math.ceil(math.log(diagonal / pixel, _LAG_RATIO)))
    standard, known = _standardised(scores)
    lags = np.zeros((4, len(edges) - 1))
    for rows in (np.flatnonzero((fold == number) & known.any(axis=1)) for number in np.unique(fold)):
        pairs = Pairs.of(position[rows], edges)
        first, second = rows[pairs.first], rows[pairs.second]
        shared = np.einsum("ij,ij->i", known[first], known[second])
        product = np.einsum("ij,ij->i", standard[first], standard[second]) / np.maximum(shared, 1)
        for sums, values in zip(lags, (shared > 0, pairs.distance * (shared > 0), product, product**2), strict=True):
            sums += np.bincount(pairs.lag, values, len(sums))
    return GroupErrors(position, scores, lags)


def fit_error_model(grid: Grid, groups: Sequence[tuple[Sequence[Column], GroupErrors | None]]) -> ErrorModel:
    """Each group comes with its columns, and with None if no profile was held out."""
    ranges = ranges_km(grid)
    between = (1 - ASSUMED_NUGGET - ASSUMED_MAP_WIDE) / len(ranges)
    assumed = np.array([*[between] * len(ranges), ASSUMED_MAP_WIDE])
    properties: dict[str, SpatialShares] = {}
    for own, errors in groups:
        profiles = int(np.isfinite(errors.scores).any(axis=1).sum()) if errors else 0
        shares, is_fitted = assumed, False
        if errors and profiles >= FEWEST_PROFILES:
            shares, is_fitted = _fit_shares(errors.lags, ranges, assumed), True
            shares[-1] = max(shares[-1], 1 / profiles)  # no map knows its own mean better than its sample does
            shares *= min(1, (1 - _LEAST_NUGGET) / shares.sum())
        *ranged, map_wide = shares.round(5).tolist()
        spatial = SpatialShares(
            source="held-out errors" if is_fitted else "assumed",
            profiles=profiles,
            nugget=round(1 - sum(ranged) - map_wide, 5),
            shares=ranged,
            map_wide=map_wide,
        )
        properties |= {name: spatial for name, _ in own}
    columns = [column for own, _ in groups for column in own]
    correlation = _correlation(columns, _matched_scores(groups))
    model = ErrorModel(ranges_km=ranges, properties=properties, columns=columns, correlation=correlation.tolist())
    # Correlations from different sets of profiles can contradict each other. State those that members will have.
    mixing, amplitudes = model.mixing(), model.amplitudes()
    attained = (mixing @ mixing.T) * (amplitudes.T @ amplitudes)
    return model.model_copy(update={"correlation": (attained.round(4) + 0.0).tolist()})


def _lengths_km(grid: Grid) -> tuple[float, float]:
    """A pixel's longer side, and the map's diagonal."""
    width, height = pixel_km(grid).tolist()
    return max(width, height), math.hypot(width * grid.width, height * grid.height)


def _standardised(scores: Floats) -> tuple[Floats, Floats]:
    """Scores with a mean square of 1 and 0 in gaps, and 1 where known. Not centred: a bias is an error too."""
    known, filled = np.isfinite(scores).astype(np.float32), np.nan_to_num(scores)
    mean_square = (filled.astype(float) ** 2).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    return (filled / np.sqrt(np.maximum(mean_square, 1e-6))).astype(np.float32), known


def _fit_shares(lags: Floats, ranges: list[float], assumed: Floats) -> Floats:
    """The expected shares given the lags, not the likeliest: noise would put those at zero and narrow the intervals."""
    pairs, distance, product, square = lags[:, lags[0] > 0]
    weight = 1 / ((square + 1) / (pairs + 1) / pairs + _MISFIT_SD**2)
    basis = scale_correlations(distance / pairs, ranges)
    precision = basis.T * weight @ basis + np.eye(len(assumed)) / _SHARE_SD**2
    pull = basis.T @ (weight * product / pairs) + assumed / _SHARE_SD**2
    shares = assumed.copy()
    for scale in list(range(len(shares))) * 100:
        sd = precision[scale, scale] ** -0.5
        centre = shares[scale] + (pull[scale] - precision[scale] @ shares) * sd**2
        # The mean of a normal distribution that is cut off at zero.
        shares[scale] = centre + sd * math.sqrt(2 / math.pi) / erfcx(-centre / sd / math.sqrt(2))
    return shares


def _matched_scores(groups: Sequence[tuple[Sequence[Column], GroupErrors | None]]) -> Floats:
    """``(profiles, all columns)``. Profiles match by position, and where several share one, by their order."""
    rows: dict[tuple[complex, int], int] = {}
    placed, start = [], 0
    for own, errors in groups:
        if errors:
            seen: dict[complex, int] = {}
            indices = []
            for place in (errors.position @ [1, 1j]).tolist():
                seen[place] = seen.get(place, 0) + 1
                indices.append(rows.setdefault((place, seen[place]), len(rows)))
            placed.append((indices, slice(start, start + len(own)), errors.scores))
        start += len(own)
    scores = np.full((len(rows), start), np.nan, np.float32)
    for indices, columns, values in placed:
        scores[indices, columns] = values
    return scores


def _correlation(columns: Sequence[Column], scores: Floats) -> Floats:
    filled, known = np.nan_to_num(scores).astype(float), np.isfinite(scores).astype(float)
    profiles, squares = known.T @ known, (filled**2).T @ known
    measured = filled.T @ filled / np.sqrt(np.maximum(squares * squares.T, 1e-12))
    assumed = np.array([[_assumed_correlation(one, other) for one in columns] for other in columns])
    correlation: Floats = (profiles * measured + _ASSUMPTION_PROFILES * assumed) / (profiles + _ASSUMPTION_PROFILES)
    np.fill_diagonal(correlation, 1)
    return correlation


def _assumed_correlation(one: Column, other: Column) -> float:
    """Layers are alike by the ratio of their depths, texture fractions compete, and other properties are unrelated."""
    shallow, deep = sorted(layer.middle + 10 for _, layer in (one, other))
    between = 1 if one[0] == other[0] else -0.5 if {one[0], other[0]} <= set(TEXTURE) else 0
    return between * math.sqrt(max(shallow, 1) / max(deep, 1))
