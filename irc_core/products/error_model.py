"""How a version's errors hang together: in space, over depth and between properties.

It is a Gaussian copula. An error is the normal score of the true value in its pixel's distribution, and the model gives
the correlation of those scores. The distributions themselves stay as published.
"""

from typing import Literal

import numpy as np
from pydantic import BaseModel

from irc_core.arrays import Floats
from irc_core.soil.depths import Layer
from irc_core.soil.grid import Grid

ERROR_MODEL_FILE = "error-model.json"
ABOUT = (
    "Correlation of the normal scores of the map's errors. Two pixels h km apart have map_wide + "
    "sum(shares * exp(-(h / ranges_km) ** 2)); the nugget is the rest, and is independent from pixel to pixel. "
    "'correlation' is between the columns at one pixel."
)

Column = tuple[str, Layer]  # a property at a depth


class SpatialShares(BaseModel):
    """How one property's error variance divides among scales. The parts sum to 1."""

    source: Literal["held-out errors", "assumed"]
    profiles: int
    nugget: float
    shares: list[float]  # one for each of the model's ranges
    map_wide: float

    @property
    def parts(self) -> Floats:
        """From the finest to the widest."""
        return np.array([self.nugget, *self.shares, self.map_wide])


class ErrorModel(BaseModel):
    about: str = ABOUT
    ranges_km: list[float]
    properties: dict[str, SpatialShares]
    columns: list[Column]
    correlation: list[list[float]]
    without_interval: list[Column] = []  # a prior that came as a mean alone, and that no update has replaced

    def amplitudes(self) -> Floats:
        """``(scales, columns)``: the standard deviation that each scale gives to each column."""
        parts = np.array([self.properties[name].parts for name, _ in self.columns]).T
        amplitudes: Floats = np.sqrt(parts / parts.sum(axis=0))
        return amplitudes

    def mixing(self) -> Floats:
        """The matrix that makes each scale's independent noise correlated, so that their sum has ``correlation``."""
        amplitudes = self.amplitudes()
        spread, axes = np.linalg.eigh(np.array(self.correlation) / (amplitudes.T @ amplitudes))
        # The symmetric root is unique, where eigenvectors' signs differ from machine to machine.
        root = axes * np.sqrt(np.maximum(spread, 0)) @ axes.T
        mixing: Floats = root / np.linalg.norm(root, axis=1, keepdims=True)
        return mixing


def pixel_km(grid: Grid) -> Floats:
    """A pixel's width and height, on the plane where the model's distances are measured."""
    first, second = grid.kilometres(*grid.coordinates(np.arange(2), np.arange(2)))
    sides: Floats = np.abs(second - first)
    return sides


def scale_correlations(distance_km: Floats, ranges_km: list[float]) -> Floats:
    """``(distances, ranges + 1)``: the correlation within each scale, the map-wide one last."""
    correlations: Floats = np.exp(-((np.asarray(distance_km)[..., None] / [*ranges_km, np.inf]) ** 2))
    return correlations
