"""From covariates and positions to the columns that the trees read."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from irc_core.arrays import Floats, Ints
from irc_core.correction.encoding import Encoding, oblique_coordinates
from irc_core.forest.binning import Binning, Codes

_AXES = 4


@dataclass(frozen=True)
class Places:
    """What is known at profiles or pixels."""

    position: Floats  # (n, 2), km
    covariates: Floats  # (n, covariates), NaN in gaps

    def __len__(self) -> int:
        return len(self.position)

    def __getitem__(self, rows: slice | np.ndarray) -> "Places":
        return Places(self.position[rows], self.covariates[rows])

    @property
    def location(self) -> Ints:
        """Numbers the distinct positions. Profiles that share one are held out together."""
        return np.unique(self.position, axis=0, return_inverse=True)[1].reshape(-1)

    @property
    def columns(self) -> Floats:
        return np.concatenate([self.covariates.T, oblique_coordinates(self.position, _AXES).T]).T


@dataclass(frozen=True)
class Features:
    """Position counts as one more covariate, numbered after the last."""

    encoding: Encoding
    binning: Binning
    covariate: Ints  # (features,): where each comes from

    @classmethod
    def fit(cls, places: Places, categorical: Sequence[bool]) -> "Features":
        encoding = Encoding.fit(places.columns, [*categorical, *[False] * _AXES])
        binning = Binning.fit(encoding.features(places.columns))
        return cls(encoding, binning, np.minimum(encoding.source, len(categorical)))

    def keeping(self, covariates: Ints) -> "Features":
        kept = np.isin(self.covariate, covariates)
        encoding = Encoding(self.encoding.source[kept], self.encoding.code[kept], self.encoding.fill[kept])
        return Features(encoding, Binning(self.binning.edges[kept]), self.covariate[kept])

    def without_position(self, places: Places, codes: Codes) -> Codes:
        """The columns of the places' codes that come from covariates."""
        return codes[:, self.covariate < places.covariates.shape[1]]

    def values(self, places: Places) -> Floats:
        return self.encoding.features(places.columns)

    def codes(self, places: Places) -> Codes:
        return self.binning.codes(self.values(places))


def at_every_layer(columns: np.ndarray, depths: np.ndarray) -> np.ndarray:
    """A row for each layer and place, layer after layer, with depth as the last column."""
    stacked = np.empty((columns.shape[1] + 1, len(depths), len(columns)), columns.dtype)
    stacked[:-1], stacked[-1] = columns.T[:, None], depths[:, None]
    return stacked.reshape(len(stacked), -1).T
