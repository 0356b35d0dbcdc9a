"""Profiles as the rows that a forest learns from: one for each measured layer."""

from dataclasses import dataclass, replace

import numpy as np

from irc_core.arrays import Bools, Floats, Ints
from irc_core.priors.models.depth_trend import DepthTrend
from irc_core.priors.models.features import Features, Places, at_every_layer
from irc_core.priors.models.growing import ALWAYS_KEPT, Rows
from irc_core.priors.models.targets import to_target
from irc_core.soil.depths import Layer
from irc_core.soil.properties import Property


@dataclass(frozen=True)
class Survey:
    """Profiles that measure one property, or all three texture fractions."""

    properties: tuple[Property, ...]
    layers: tuple[Layer, ...]
    places: Places
    observed: Floats  # (profiles, layers, properties), NaN where a profile misses a layer

    def __getitem__(self, profiles: Bools) -> "Survey":
        return replace(self, places=self.places[profiles], observed=self.observed[profiles])

    @property
    def measured(self) -> Bools:
        """Over the rows of ``at_every_layer``."""
        return np.isfinite(self.observed[..., 0].T).reshape(-1)

    @property
    def values(self) -> Floats:
        return self.observed.transpose(1, 0, 2).reshape(-1, len(self.properties))[self.measured]

    @property
    def layer(self) -> Ints:
        return np.flatnonzero(self.measured) // len(self.places)

    @property
    def trend(self) -> DepthTrend:
        return DepthTrend.fit(self.values, self.layer, len(self.layers), self.properties)

    @property
    def detrended(self) -> Floats:
        return self.trend.remove(self.values, self.layer)

    def by_row(self, by_profile: np.ndarray) -> np.ndarray:
        return np.tile(by_profile, len(self.layers))[self.measured]

    def rows(self, features: Features) -> Rows:
        codes = at_every_layer(features.codes(self.places), np.arange(len(self.layers)))[self.measured]
        covariate, location = np.append(features.covariate, ALWAYS_KEPT), self.by_row(self.places.location)
        return Rows(codes, covariate, to_target(self.detrended, self.properties), location, np.ones(len(codes)))
