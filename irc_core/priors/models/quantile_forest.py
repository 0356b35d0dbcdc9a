"""A quantile regression forest (Meinshausen 2006) that costs little more to evaluate than an ordinary one.

``irc_core.forest.quantiles`` visits each training row in a pixel's leaves, which pays when one visit serves many
columns. Here a row is one layer, so each leaf's distribution is summed beforehand.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from irc_core.arrays import Floats, Ints, compiled
from irc_core.forest.binning import Codes
from irc_core.forest.growing import with_leaf_means
from irc_core.forest.kernel import BLOCK
from irc_core.forest.trees import Forest
from irc_core.parallel import on_all_cores
from irc_core.priors.models.growing import Rows, TreeShape, grow_forest
from irc_core.priors.models.knots import WIDTH, Knots
from irc_core.soil.distribution import PUBLISHED_LEVELS

_WHOLE = 255  # shares are bytes, because fetching the leaves from memory is much of a pixel's cost
_TREES_AT_ONCE = 4  # so that their fetches overlap


@dataclass(frozen=True)
class QuantileForest:
    """Each leaf holds the distribution of all the training rows that reach it."""

    forest: Forest  # its values are the means
    knots: tuple[Knots, ...]  # of each output
    shares: NDArray[np.uint8]  # (leaves, outputs * WIDTH): at or below each knot

    @classmethod
    def fit(cls, rows: Rows, observed: Floats, shape: TreeShape, trees: int) -> "QuantileForest":
        """The trees split on ``rows.target``, and answer with ``observed`` (rows, outputs), in whatever units."""
        forest = grow_forest(rows, shape, trees + -trees % _TREES_AT_ONCE)
        knots = tuple(map(Knots.fit, observed.T))
        means = np.empty((len(forest.values), len(knots)), np.float32)
        shares = np.zeros((*means.shape, WIDTH), np.uint8)
        for index, each in enumerate(knots):
            mixtures = with_leaf_means(forest, rows.codes, each.encode(observed[:, index]), rows.chance).values
            means[:, index], shares[:, index, 1:] = mixtures[:, 0], np.rint(_WHOLE * mixtures[:, 1:])
        return cls(replace(forest, values=means), knots, shares.reshape(len(means), -1))

    def predict(self, codes: Codes) -> Floats:
        """``(rows, outputs, 4)``: the mean, p05, p50 and p95."""

        def predict_block(start: int) -> Floats:
            leaves = self.forest.leaves(codes[start : start + BLOCK])
            means, shares = _add_leaves(leaves, self.forest.values, self.shares)
            mixtures = shares.reshape(*means.shape, WIDTH).astype(np.float32) / (_WHOLE * len(leaves))
            mixtures[..., 0] = means / len(leaves)
            return np.stack([each.decode(mixtures[:, at], PUBLISHED_LEVELS) for at, each in enumerate(self.knots)], 1)

        return np.concatenate(on_all_cores(predict_block, range(0, len(codes), BLOCK)))


@compiled
def _add_leaves(leaves: Ints, means: Floats, shares: NDArray[np.uint8]) -> tuple[Floats, Ints]:
    mean_totals = np.zeros((leaves.shape[1], means.shape[1]), np.float32)
    share_totals = np.zeros((leaves.shape[1], shares.shape[1]), np.uint32)
    for tree in range(0, len(leaves), _TREES_AT_ONCE):
        for row in range(leaves.shape[1]):
            a, b = np.uint32(leaves[tree, row]), np.uint32(leaves[tree + 1, row])
            c, d = np.uint32(leaves[tree + 2, row]), np.uint32(leaves[tree + 3, row])
            for at in range(means.shape[1]):
                mean_totals[row, at] += means[a, at] + means[b, at] + means[c, at] + means[d, at]
            for at in range(shares.shape[1]):
                share_totals[row, at] += np.uint16(shares[a, at] + shares[b, at] + shares[c, at] + shares[d, at])
    return mean_totals, share_totals
