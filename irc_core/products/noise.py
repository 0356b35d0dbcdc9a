"""Gaussian fields with the error model's correlations. A pixel's value depends on its place alone, so tiles join."""

import numpy as np
from scipy.special import ndtri

from irc_core.arrays import Floats, Ints, compiled
from irc_core.products.error_model import ErrorModel, pixel_km
from irc_core.soil.grid import Grid

_NORMALS = ndtri((np.arange(2**16) + 0.5) / 2**16).astype(np.float32)
# Each scale is white noise on a lattice, smoothed by a Gaussian kernel. With nodes this many of the kernel's
# deviations apart, the lattice changes the correlations by well under 1 %.
_SPACING, _TAPS = 1.25, 6


class ScoreFields:
    """Standard normal scores for some of the model's columns, the same whichever others are asked for."""

    def __init__(self, model: ErrorModel, grid: Grid, columns: list[int], seed: int) -> None:
        self.seed, self.ranges_km = seed, model.ranges_km
        mixing = model.mixing()[columns].T
        self.mixings = [np.ascontiguousarray(mixing * scale[columns], np.float32) for scale in model.amplitudes()]
        self.pixel_km = pixel_km(grid)

    def at(self, rows: Ints, columns: Ints, member: int) -> Floats:
        """``(pixels, columns)`` for pixels of the whole grid, in order of row."""
        keys = np.random.SeedSequence([self.seed, member]).generate_state(len(self.mixings), np.uint64)
        nugget, *ranged, map_wide = zip(keys, self.mixings, strict=True)
        scores = _mixed_noise(*nugget, rows, columns)
        scores += _mixed_noise(*map_wide, np.zeros(1, np.int64), np.zeros(1, np.int64))
        top, left = rows.min(), columns.min()
        local = rows - top, columns - left
        for (key, mixing), range_km in zip(ranged, self.ranges_km, strict=True):
            across, down = self.pixel_km / (_SPACING * range_km / 2)
            row_nodes, first_rows, row_weights = _kernel(np.arange(top, rows.max() + 1) * down)
            column_nodes, first_columns, column_weights = _kernel(np.arange(left, columns.max() + 1) * across)
            nodes = (axis.ravel() for axis in np.meshgrid(row_nodes, column_nodes, indexing="ij"))
            lattice = _mixed_noise(key, mixing, *nodes).reshape(len(row_nodes), -1)
            _add_smoothed(scores, lattice, *local, first_rows, row_weights, first_columns, column_weights)
        return scores


def _kernel(places: Floats) -> tuple[Ints, Ints, Floats]:
    """Along one axis: the nodes in reach, each place's first node among them, and its weights, of unit variance."""
    first = np.floor(places).astype(np.int64) - (_TAPS // 2 - 1)
    weights = np.exp(-(((first[:, None] + np.arange(_TAPS) - places[:, None]) * _SPACING) ** 2) / 2)
    weights /= np.sqrt((weights**2).sum(axis=1, keepdims=True))
    return np.arange(first[0], first[-1] + _TAPS), first - first[0], weights.astype(np.float32)


@compiled
def _scramble(bits: np.uint64) -> np.uint64:
    """The output function of the SplitMix64 generator."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@compiled
def _mixed_noise(key: np.uint64, mixing: Floats, rows: Ints, columns: Ints) -> Floats:
    # Not a matrix product, whose last bit would depend on the number of pixels.
    mixed = np.zeros((len(rows), mixing.shape[1]), np.float32)
    for site in range(len(rows)):
        bits = state = _scramble(_scramble(key + np.uint64(rows[site])) + np.uint64(columns[site]))
        into = mixed[site]
        for source in range(len(mixing)):
            if source % 4 == 0:
                state += np.uint64(0x9E3779B97F4A7C15)
                bits = _scramble(state)
            draw, weights = _NORMALS[bits & np.uint64(0xFFFF)], mixing[source]
            bits >>= np.uint64(16)
            for column in range(len(into)):
                into[column] += draw * weights[column]
    return mixed


@compiled
def _add_smoothed(
    scores: Floats,
    lattice: Floats,
    rows: Ints,
    columns: Ints,
    first_rows: Ints,
    row_weights: Floats,
    first_columns: Ints,
    column_weights: Floats,
) -> None:
    """``lattice`` is ``(node rows, node columns × scores)``. Smooth down once for each row, then across."""
    line, count = np.empty(lattice.shape[1], np.float32), scores.shape[1]
    for site in range(len(rows)):
        row, column, into = rows[site], columns[site], scores[site]
        if site == 0 or row != rows[site - 1]:
            line[:] = 0
            for tap in range(_TAPS):
                nodes, weight = lattice[first_rows[row] + tap], row_weights[row, tap]
                for index in range(len(line)):
                    line[index] += weight * nodes[index]
        near, weights = line[first_columns[column] * count :], column_weights[column]
        for index in range(np.uint64(count)):
            total = np.float32(0)
            for tap in range(_TAPS):
                total += weights[tap] * near[np.uint64(tap * count) + index]
            into[index] += total
