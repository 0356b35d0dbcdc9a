"""The spatial ensemble: krige each map's error, and choose or weight the maps pixel by pixel.

Maps are ``(places, layers, maps, properties, 4)``: one property or all three texture fractions, NaN where a map has
no value. Observations are ``(profiles, layers, properties)``.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from irc_core.arrays import Bools, Floats, Ints
from irc_core.correction.kriging import krige
from irc_core.correction.kriging_model import Kriging
from irc_core.evaluation.scores import FEWEST_PROFILES
from irc_core.priors.models.splits import is_clear_gain
from irc_core.priors.models.stack import convex_weights
from irc_core.priors.models.widening import Widening, cross_widened
from irc_core.soil.properties import Property

Rule = Literal["single", "constant", "weight", "choose"]
RULES: tuple[Rule, ...] = get_args(Rule)
_SHARPNESS = 4  # a map whose error is locally a quarter of the usual error above another's gets 1/e of its weight
_LEAST_WEIGHT = 0.05
_NORMAL_SCORES = np.array([0, -1.645, 0, 1.645], np.float32)


@dataclass(frozen=True)
class Record:
    """How the maps did over all the profiles, wherever those lie."""

    rank: Ints  # (maps,), 0 for the best
    constant: Floats  # (layers, maps): the weights of least squared error
    rmse: Floats  # (maps, properties)

    @classmethod
    def of(cls, maps: Floats, observed: Floats) -> "Record":
        errors = maps[..., 0] - observed[:, :, None]
        squared = np.square(errors).mean(axis=-1)
        # Maps may cover different profiles, so each is measured against the others at the same profiles.
        excess = _mean(squared - _mean(squared, 2)[..., None], (0, 1))
        constant = np.ones(squared.shape[1:])
        for layer, weights in enumerate(constant):
            present = np.isfinite(squared[:, layer]).sum(axis=0) >= FEWEST_PROFILES
            shared = errors[:, layer, present][np.isfinite(squared[:, layer, present]).all(axis=1)]
            if present.any() and len(shared) >= FEWEST_PROFILES:
                weights[~present] = 0
                weights[present] = convex_weights(shared.swapaxes(1, 2).reshape(-1, present.sum()))
        rmse = np.sqrt(_mean(np.square(errors), (0, 1)))
        return cls(
            np.argsort(np.argsort(excess, kind="stable")),
            constant,
            np.where(np.isnan(rmse), np.fmax.reduce(rmse), rmse),
        )

    def weights(self, rule: Rule, present: Bools, excess_error: Floats) -> Floats:
        """``(places, layers, maps)``, as the arguments are. A map without a value leaves its weight to the others."""
        if rule in ("single", "choose"):
            cost = np.where(present, self.rank if rule == "single" else excess_error + 1e-6 * self.rank, np.inf)
            wanted = np.arange(len(self.rank)) == cost.argmin(axis=-1)[..., None]
        elif rule == "constant":
            wanted = self.constant + 1e-6
        else:
            wanted = (self.constant + _LEAST_WEIGHT) * np.exp(-_SHARPNESS * excess_error.clip(-10, 10))
        weights = np.where(present, wanted, 0).astype(np.float32)
        with np.errstate(invalid="ignore"):
            shares: Floats = weights / weights.sum(axis=-1, keepdims=True)
        return shares

    def combine(self, rule: Rule, maps: Floats, excess_error: Floats) -> tuple[Floats, Floats]:
        """The blended summary ``(places, layers, properties, 4)``, and the weights."""
        weights = self.weights(rule, np.isfinite(maps[..., 0].sum(axis=-1)), excess_error)
        summary = np.zeros_like(maps[:, :, 0])
        for index, rmse in enumerate(self.rmse):
            own = np.nan_to_num(maps[:, :, index])
            lacks_interval = own[..., 3:] <= own[..., 1:2]
            summary += weights[..., index, None, None] * (
                own + lacks_interval * np.nan_to_num(rmse)[:, None] * _NORMAL_SCORES
            )
        if summary.shape[2] == 3:
            self._close(summary)
        return summary, weights

    def _close(self, texture: Floats) -> None:
        """Make the means sum to 100. The less sure a fraction is, the more of a surplus or a shortfall it takes."""
        variance = np.square(np.nan_to_num(self.rmse)).min(axis=0)[:, None] + 1e-6
        shortfall = 100 - texture[..., :1].sum(axis=2, keepdims=True)
        np.maximum(texture + shortfall * variance / variance.sum(), 0, out=texture)
        texture *= 100 / np.maximum(texture[..., :1].sum(axis=2, keepdims=True), 1e-6)


@dataclass(frozen=True)
class Blend:
    rule: Rule
    record: Record
    kriging: Kriging
    widening: Widening

    def predict(self, position: Floats, maps: Floats) -> tuple[Floats, Floats]:
        """The blended summary, and each map's weight."""
        excess_error: Floats = np.zeros(maps.shape[:3], np.float32)
        if self.rule in ("weight", "choose"):
            excess_error = self.kriging.predict(position).reshape(maps.shape[:3])
        summary, weights = self.record.combine(self.rule, maps, excess_error)
        return self.widening.apply(summary), weights


def fit_blend(
    properties: Sequence[Property],
    position: Floats,
    maps: Floats,
    observed: Floats,
    fold: Ints,
    rule: Rule | None = None,
) -> tuple[Blend, Floats]:
    """The blend, and each profile's summary under the weights and the rule that the other folds chose."""
    kriging, kriged = krige(position, _excess_error(maps, observed).reshape(len(maps), -1), fold)
    held_sets = [fold == number for number in np.unique(fold)]
    candidates = np.empty((len(RULES), *observed.shape, 4), np.float32)
    for held in held_sets:
        record, excess_error = Record.of(maps[~held], observed[~held]), kriged[held].reshape(-1, *maps.shape[1:3])
        candidates[:, held] = [record.combine(each, maps[held], excess_error)[0] for each in RULES]
    losses = np.nansum(np.square(candidates[..., 0] - observed), axis=2)

    held_out = np.empty_like(candidates[0])
    for held in held_sets:
        held_out[held] = candidates[RULES.index(rule or _proven_rule(losses[:, ~held])), held]
    excess = np.nansum(np.square(held_out[..., 0] - observed), axis=1) - losses[0]
    if not rule and (excess.sum(axis=0) > 0).any():
        rule, held_out = "single", candidates[0]
    widening = Widening.fit(properties, observed, held_out)
    blend = Blend(rule or _proven_rule(losses), Record.of(maps, observed), kriging, widening)
    return blend, cross_widened(properties, observed, held_out, fold)


def _proven_rule(losses: Floats) -> Rule:
    """The best rule of those that clearly beat the single best map, and lose to it in no texture fraction.

    ``losses`` is ``(rules, profiles, properties)``.
    """
    gains = dict(zip(RULES, losses[0] - losses, strict=True))
    proven = [rule for rule, gain in gains.items() if is_clear_gain(gain.sum(axis=1)) and gain.sum(axis=0).min() >= 0]
    return max(proven, key=lambda rule: gains[rule].sum()) if proven else "single"


def _excess_error(maps: Floats, observed: Floats) -> Floats:
    """Each map's absolute error, less what all the maps share at that profile, in units of the usual error."""
    error = np.abs(maps[..., 0] - observed[:, :, None]).mean(axis=-1)
    excess = (error - _mean(error, 2)[..., None]) / np.fmax(_mean(error, (0, 2)), 1e-9)[:, None]
    return np.where(np.isnan(excess).all(axis=0), 0 * np.fmax.reduce(error, axis=(1, 2), keepdims=True), excess)


def _mean(values: Floats, axis: int | tuple[int, ...]) -> Floats:
    """NaN, and no warning, where there is nothing to average."""
    with np.errstate(invalid="ignore"):
        mean: Floats = np.nansum(values, axis=axis) / np.isfinite(values).sum(axis=axis)
    return mean
