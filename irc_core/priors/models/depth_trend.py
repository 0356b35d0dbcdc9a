"""The change with depth that all profiles share.

A leaf holds rows of several layers. With this trend taken out first, they neither bias nor widen each other.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from irc_core.arrays import Floats, Ints
from irc_core.correction.scales import to_model_scale
from irc_core.soil.properties import Property


@dataclass(frozen=True)
class DepthTrend:
    """A shift for each layer, or for a log-scaled property a factor. Both carry means and quantiles over exactly."""

    modelled: Floats  # (layers,): each one's departure on the model's scale
    soil_property: Property

    @classmethod
    def fit(cls, values: Floats, layer: Ints, layer_count: int, properties: Sequence[Property]) -> "DepthTrend":
        """``values`` is ``(rows, properties)``. Texture gets none: fractions lie too near their bounds to be moved."""
        if len(properties) > 1:
            return cls(np.zeros(layer_count, np.float32), properties[0])
        modelled = to_model_scale(values[:, 0], properties[0])
        totals = np.bincount(layer, modelled - modelled.mean(), layer_count)
        return cls((totals / (np.bincount(layer, minlength=layer_count) + 1)).astype(np.float32), properties[0])

    def remove(self, values: Floats, layer: Ints) -> Floats:
        """From ``(rows, properties)``."""
        return self._moved(values, -self.modelled[layer, None])

    def restore(self, summary: Floats) -> Floats:
        """To ``(places, layers, properties, 4)``."""
        restored = self._moved(summary, self.modelled[:, None, None])
        return restored.clip(self.soil_property.lower, self.soil_property.upper)

    def _moved(self, values: Floats, by: Floats) -> Floats:
        lower = self.soil_property.lower
        moved: Floats = lower + (values - lower) * np.exp(by) if self.soil_property.transform == "log" else values + by
        return moved
