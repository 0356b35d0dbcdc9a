"""The evidence that each step of an update gathers for its version."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from irc_core.arrays import Bools, Floats
from irc_core.correction.model import HeldOut, Problem
from irc_core.evaluation.applicability import Applicability
from irc_core.pipeline.run import Run
from irc_core.soil.sites import Sites
from irc_core.store.packing import SUFFIX, pack

APPLICABILITY = "applicability"
REPORT_JSON, REPORT_HTML = "report.json", "report.html"
APPLICABILITY_TITLE = "Area of applicability: 1 where the covariates resemble a profile's, otherwise 0"


def assess(run: Run, group: str, problem: Problem, held_out: Mapping[str, HeldOut]) -> dict[str, dict[str, Any]]:
    """During the fit: each property's evidence as JSON. Its ``skill`` goes into the catalog and the closing table."""
    from irc_core.evaluation.assessment import assess_property
    from irc_core.pipeline.evidence.maps import profile_density

    used = np.zeros(len(problem.profiles), bool)
    for name in held_out:
        used |= np.isfinite(problem.measurements[name].value).any(axis=1)
    arrays = vars(_fit_applicability(problem, held_out, used)) if used.any() else {}
    run.store.storage.write_once(run.group_key(group, APPLICABILITY + SUFFIX), pack(arrays))
    density = profile_density(run.store.manifest.grid, problem.profiles.position[used])
    return {
        each.name: {"density": density}
        | (assess_property(problem, each, held_out[each.name]) if each.name in held_out else {})
        for each in problem.properties
    }


def applicability(run: Run, group: str, sites: Sites) -> Floats:
    """During a tile task: 1 at each site that is inside the group's area of applicability, otherwise 0."""
    inside = np.zeros(len(sites), np.float32)
    # A group that too few profiles left uncorrected has none.
    if area := run.load(group, APPLICABILITY + SUFFIX, lambda kept: Applicability(**kept) if kept else None):
        inside[:] = area.contains(_features(sites, run.plan.groups[group].properties))
    return inside


def _features(sites: Sites, names: Sequence[str]) -> Floats:
    """The covariates or, in a store that has none, the prior's means."""
    if sites.covariates.shape[1]:
        return sites.covariates
    return np.hstack([sites.prior_summary[name][..., 0] for name in names])


def _fit_applicability(problem: Problem, held_out: Mapping[str, HeldOut], used: Bools) -> Applicability:
    features = _features(problem.profiles, [each.name for each in problem.properties])[used]
    categorical, importance = np.zeros(features.shape[1], bool), np.zeros(features.shape[1])
    for index, name in enumerate(problem.covariate_names):
        categorical[index] = problem.categorical[index]
        importance[index] = sum(held.importance.get(name, 0) for held in held_out.values())
    return Applicability.fit(features, categorical, importance, next(iter(held_out.values())).fold[used])
