"""Features as small integers, so that a forest has few distinct thresholds for the kernel to prepare."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from irc_core.arrays import Floats, Ints, compiled

Codes = NDArray[np.uint8]  # (rows, features), column by column in memory
MOST_BINS = 256


@dataclass(frozen=True)
class Binning:
    """A value's code is the number of its feature's edges that lie below it. NaN gets code 0."""

    edges: Floats  # (features, most edges), ascending, padded with infinity

    @classmethod
    def fit(cls, features: Floats, bins: int | Ints = 64) -> "Binning":
        """Bins that hold about as many rows each: at most ``bins`` for all features, or for each."""
        counts = np.minimum(np.broadcast_to(bins, features.shape[1]), MOST_BINS)
        edges = np.full((features.shape[1], counts.max(initial=2) - 1), np.inf, np.float32)
        for index, column in enumerate(features.T):
            ordered = np.sort(column[np.isfinite(column)].astype(np.float32))
            distinct = np.unique(ordered)
            above = np.arange(1, len(distinct))
            if len(distinct) > counts[index]:
                cuts = ordered[np.arange(1, counts[index]) * len(ordered) // counts[index]]
                above = np.unique(np.maximum(np.searchsorted(distinct, cuts), 1))
            edges[index, : len(above)] = distinct[above - 1] / 2 + distinct[above] / 2
        return cls(edges)

    def codes(self, features: Floats) -> Codes:
        return _count_edges_below(np.ascontiguousarray(features.T, np.float32), self.edges).T


@dataclass(frozen=True)
class Ranks:
    """Each bin's rank among the training rows, with unit spread. It tames outliers and extrapolation."""

    scores: Floats  # (features, bins)

    @classmethod
    def fit(cls, codes: Codes) -> "Ranks":
        counts = np.array([np.bincount(column, minlength=MOST_BINS) for column in codes.T]).reshape(-1, MOST_BINS)
        return cls((((counts.cumsum(axis=1) - counts / 2) / len(codes) - 0.5) * np.sqrt(12)).astype(np.float32))

    def of(self, codes: Codes) -> Floats:
        """``(rows, features)``. Columns past those that were fitted are left out."""
        columns = [scores.take(column) for scores, column in zip(self.scores, codes.T, strict=False)]
        return np.array(columns, np.float32).reshape(-1, len(codes)).T


@compiled
def _count_edges_below(columns: Floats, edges: Floats) -> Codes:
    # Comparing a run of values with every edge is vectorised, and so beats a binary search for each value.
    codes = np.empty(columns.shape, np.uint8)
    counts = np.empty(1024, np.float32)
    for feature in range(len(columns)):
        for start in range(0, columns.shape[1], len(counts)):
            run, run_codes = columns[feature, start : start + len(counts)], codes[feature, start:]
            counts[:] = 0
            for edge in edges[feature]:
                if edge == np.inf:
                    break
                for row in range(len(run)):
                    counts[row] += np.float32(run[row] > edge)
            for row in range(len(run)):
                run_codes[row] = np.uint8(counts[row])
    return codes
