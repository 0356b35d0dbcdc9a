"""The calibrated method's feature space.

A group's *columns* are the layers that it corrects, property after property. Arrays are ``(columns, sites)``, so
that arithmetic runs along memory.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from irc_core.arrays import Floats, Ints
from irc_core.correction.encoding import Encoding, oblique_coordinates
from irc_core.forest.binning import Binning, Codes, Ranks
from irc_core.soil.properties import Property

_AXES = 12
_BINS, _COORDINATE_BINS = 48, 128


@dataclass(frozen=True)
class Target:
    """A property that is corrected, in these of its layers."""

    soil_property: Property
    layers: tuple[int, ...]
    first_column: int

    @property
    def name(self) -> str:
        return self.soil_property.name

    @property
    def columns(self) -> slice:
        return slice(self.first_column, self.first_column + len(self.layers))


def prior_columns(targets: tuple[Target, ...], summaries: Mapping[str, Floats], rows: slice = slice(None)) -> Floats:
    """The prior's mean, p05, p50 and p95, ``(4, columns, sites)``."""
    parts = [summaries[target.name][rows].T[:, list(target.layers)] for target in targets]
    return np.ascontiguousarray(np.concatenate(parts, axis=1), np.float32)


@dataclass(frozen=True)
class Features:
    """The static features of some sites."""

    position: Floats
    codes: Codes  # for the forests
    scores: Floats  # (sites, features), for kriging
    prior: Floats  # (4, columns, sites), with a typical value where a layer is unmapped

    def __getitem__(self, rows: Ints) -> "Features":
        return Features(self.position[rows], self.codes[rows], self.scores[rows], self.prior[..., rows])


@dataclass(frozen=True)
class FeatureSpace:
    """The covariates; each property's prior at three depths, and its width; and coordinates along oblique axes."""

    targets: tuple[Target, ...]
    encoding: Encoding
    typical_prior: Floats  # (4, columns, 1)
    binning: Binning
    ranks: Ranks  # of all but the coordinates

    @classmethod
    def fit(
        cls,
        targets: tuple[Target, ...],
        categorical: tuple[bool, ...],
        position: Floats,
        covariates: Floats,
        prior: Floats,
    ) -> "FeatureSpace":
        distinct = np.unique(position, axis=0, return_index=True)[1]
        encoding, typical = Encoding.fit(covariates[distinct], categorical), np.nanmedian(prior, axis=2, keepdims=True)
        filled = np.where(np.isnan(prior), typical, prior)[..., distinct]
        table = _table(targets, encoding.features(covariates[distinct]), filled, position[distinct])
        count = table.shape[1] - _AXES
        binning = Binning.fit(table, np.repeat([_BINS, _COORDINATE_BINS], [count, _AXES]))
        return cls(targets, encoding, typical, binning, Ranks.fit(binning.codes(table)[:, :count]))

    def at(self, position: Floats, covariates: Floats, prior: Floats) -> Features:
        prior = np.where(np.isnan(prior), self.typical_prior, prior)
        codes = self.binning.codes(_table(self.targets, self.encoding.features(covariates), prior, position))
        return Features(position, codes, self.ranks.of(codes), prior)


def _table(targets: tuple[Target, ...], covariates: Floats, prior: Floats, position: Floats) -> Floats:
    parts = [covariates.T]
    for target in targets:
        mean, low, _, high = prior[:, target.columns]
        parts += [mean[sorted({0, len(mean) // 2, len(mean) - 1})], sum(high - low, np.zeros_like(mean[:1]))]
    return np.concatenate([*parts, oblique_coordinates(position, _AXES).T]).T


def dynamic_features(mean: Floats, prior_mean: Floats, layer: int) -> Floats:
    """What changes as the loop runs, from one property's ``(layers, sites)``: the layer's current value, how far it
    has moved, and its differences from the other layers."""
    others = np.delete(mean, layer, axis=0)
    return np.vstack([mean[layer], mean[layer] - prior_mean[layer], mean[layer] - others]).T
