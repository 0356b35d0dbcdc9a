"""The first correction, over all depths at once: several opinions of the value at each site, for the blend to weigh."""

from dataclasses import dataclass

import numpy as np

from irc_core.arrays import Floats
from irc_core.correction.features import Features, Target
from irc_core.correction.kriging_model import Kriging
from irc_core.correction.pockets import Pockets
from irc_core.correction.scales import to_model_scale, to_physical
from irc_core.forest.quantiles import LeafQuantiles
from irc_core.forest.trees import Forest
from irc_core.soil.distribution import PUBLISHED_LEVELS

# The members are the bias, the forest on residuals and on values, and kriging of residuals and of values.
# A log-scaled property has the last four again, fitted to the logs.
BIAS, FOREST_ON_RESIDUALS, FIRST_ON_LOGS = 0, 1, 5


@dataclass(frozen=True)
class Opinions:
    members: Floats  # (members, columns, sites), in physical units
    distance: Floats  # (sites,), km to the nearest profile


@dataclass(frozen=True)
class FirstPass:
    """A forest and kriging, each of which predicts both the value and the residual from the prior.

    Correcting residuals keeps the prior's detail, and its noise. Predicting values afresh loses both.
    """

    targets: tuple[Target, ...]
    bias: Floats  # (2, columns, 1): the factor and the shift that match the prior's mean to the profiles'
    forest: Forest
    kriging: Kriging
    leaf_quantiles: LeafQuantiles
    pockets: Pockets

    def opinions(self, features: Features) -> Opinions:
        prior = features.prior[0]
        kriged, distance = self.kriging.predict_with_distance(features.position, features.scores)
        shape = (-1, 2, *prior.shape)  # scale; residual or value; columns; sites
        learned = np.concatenate([self.forest.predict(features.codes).T.reshape(shape), kriged.reshape(shape)], axis=1)
        members = [prior * self.bias[0] + self.bias[1]]
        for scale, predicted in enumerate(learned):
            predicted[::2] += rescaled(prior, self.targets) if scale else prior
            members += [rescaled(member, self.targets, back=True) if scale else member for member in predicted]
        return Opinions(np.array(members), distance)

    def quantiles(self, features: Features) -> Floats:
        """The p05, p50 and p95 of the profiles that share each site's leaves, ``(3, columns, sites)``."""
        return self.leaf_quantiles.predict(features.codes, PUBLISHED_LEVELS)


def rescaled(values: Floats, targets: tuple[Target, ...], back: bool = False) -> Floats:
    """``(columns, sites)`` on each property's model scale, or back from it."""
    convert = to_physical if back else to_model_scale
    return np.concatenate([convert(values[target.columns], target.soil_property) for target in targets])
