"""Kriging in space and in covariates: a smooth second opinion of the mean, beside the forest's steps."""

from dataclasses import dataclass

import numpy as np

from irc_core.arrays import Floats
from irc_core.correction.kriging import fit_kriging, one_blas_thread
from irc_core.correction.kriging_model import Kriging
from irc_core.correction.locations import Locations, complete
from irc_core.forest.binning import Codes, Ranks
from irc_core.parallel import on_all_cores
from irc_core.priors.models.survey import Survey
from irc_core.priors.models.targets import closed
from irc_core.soil.properties import Property

_LIKELIHOOD_BLOCKS = 6
_PLACES_AT_ONCE = 4096


@dataclass(frozen=True)
class Surface:
    properties: tuple[Property, ...]
    centre: Floats  # (properties,), which is also the answer for a layer that no profile measures
    ranks: Ranks
    kriging: Kriging

    @classmethod
    def fit(cls, survey: Survey, codes: Codes) -> "Surface":
        """``codes`` are the covariates at the survey's profiles."""
        position, centre, ranks = survey.places.position, survey.values.mean(axis=0), Ranks.fit(codes)
        values = (survey.observed - centre).reshape(len(position), -1)
        places = Locations.of(position, values, np.zeros_like(values))
        with one_blas_thread():
            features = ranks.of(codes[places.row])
            kriging = fit_kriging(
                position[places.row], features, complete(places.value), places, blocks=_LIKELIHOOD_BLOCKS
            )
        return cls(survey.properties, centre.astype(np.float32), ranks, kriging)

    def predict(self, position: Floats, codes: Codes) -> Floats:
        """The means ``(places, layers, properties)``, within their bounds. Texture sums to 100."""
        runs = [slice(start, start + _PLACES_AT_ONCE) for start in range(0, len(position), _PLACES_AT_ONCE)]
        kriged = np.concatenate(
            on_all_cores(lambda run: self.kriging.predict(position[run], self.ranks.of(codes[run])), runs)
        )
        lower, upper = np.array([(each.lower, each.upper) for each in self.properties], np.float32).T
        means: Floats = np.clip(kriged.reshape(len(position), -1, len(self.centre)) + self.centre, lower, upper)
        return means if len(self.properties) == 1 else closed(means)
