"""Which measurements a fit learns from, which it is scored on, and which layers have too few."""

from dataclasses import dataclass

import numpy as np

from irc_core.arrays import Bools, Floats
from irc_core.correction.folds import FOLD_COUNT
from irc_core.correction.model import Problem

_ENOUGH_LAB_PROFILES = 30


@dataclass(frozen=True)
class Evidence:
    """One property's usable measurements, ``(n, layers)``."""

    value: Floats  # NaN where unmeasured or unmapped, and throughout a layer that keeps its prior
    error_sd: Floats
    scored: Bools  # laboratory values if the layer has enough of them, otherwise all values
    kept_prior: dict[int, str]

    @classmethod
    def of(cls, problem: Problem, name: str, min_profiles: int) -> "Evidence":
        measured = problem.measurements[name]
        usable = np.isfinite(measured.value) & np.isfinite(problem.profiles.prior_summary[name][..., 0])
        location = np.unique(problem.profiles.position, axis=0, return_inverse=True)[1].reshape(-1)
        kept_prior = {}
        for layer, column in enumerate(usable.T):
            if reason := _shortage(int(column.sum()), len(np.unique(location[column])), min_profiles):
                kept_prior[layer], usable[:, layer] = reason, False
        lab = usable & measured.is_lab
        scored = np.where(lab.sum(axis=0) >= _ENOUGH_LAB_PROFILES, lab, usable)
        return cls(np.where(usable, measured.value, np.nan), np.nan_to_num(measured.error_sd), scored, kept_prior)

    @property
    def layers(self) -> list[int]:
        """The layers to correct."""
        return [layer for layer in range(self.value.shape[1]) if layer not in self.kept_prior]

    @property
    def observed(self) -> Floats:
        """The values to score against."""
        return np.where(self.scored, self.value, np.nan)


def _shortage(profiles: int, locations: int, min_profiles: int) -> str | None:
    if profiles < min_profiles:
        return f"{profiles or 'no'} profile{'s' * (profiles != 1)}, and {min_profiles} are needed"
    if locations < FOLD_COUNT:
        return (
            f"its {profiles:,} profiles lie in {locations} pixel{'s' * (locations != 1)}, and {FOLD_COUNT} are needed"
        )
    return None
