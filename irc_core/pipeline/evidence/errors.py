"""The error model that each version publishes, from which ``export --realisations`` draws its members."""

from collections.abc import Mapping

import numpy as np

from irc_core.correction.model import HeldOut, Problem
from irc_core.errors import NotFoundError
from irc_core.pipeline.run import Run
from irc_core.products.error_fit import GroupErrors, fit_error_model, group_errors
from irc_core.products.error_model import ERROR_MODEL_FILE, Column
from irc_core.products.margins import knots_of, scores_of
from irc_core.store.packing import SUFFIX, pack, unpack
from irc_core.store.stac_fields import Attachment
from irc_core.store.storage import to_json

ERRORS = f"errors{SUFFIX}"


def record_errors(run: Run, group: str, problem: Problem, held_out: Mapping[str, HeldOut]) -> None:
    """During the fit: keep the group's held-out errors among the run's private files."""
    names = run.plan.groups[group].properties
    if not (scored := [held_out[name] for name in names if name in held_out]):
        return
    scores = [
        scores_of(knots_of(held_out[name].posterior), held_out[name].observed)
        if name in held_out
        else np.full((len(problem.profiles), len(problem.layers[name])), np.nan, np.float32)
        for name in names
    ]
    errors = group_errors(run.store.manifest.grid, problem.profiles.position, np.hstack(scores), scored[0].fold)
    run.store.storage.write_once(run.group_key(group, ERRORS), pack(errors._asdict()))


def attachments(run: Run) -> list[Attachment]:
    """During publishing: the model of all groups together, whichever runs fitted them."""
    priors = run.store.manifest.properties
    groups = [
        ([(name, layer) for name in planned.properties for layer in priors[name].layers], _recorded(run, group))
        for group, planned in run.plan.groups.items()
    ]
    model = fit_error_model(run.store.manifest.grid, groups)
    document = model.model_copy(update={"without_interval": _without_interval(run)}).model_dump(mode="json")
    title = "How the map's errors are correlated in space, over depth and between properties"
    return [Attachment(ERROR_MODEL_FILE, to_json(document), "application/json", title)]


def _recorded(run: Run, group: str) -> GroupErrors | None:
    try:
        return GroupErrors(**unpack(run.store.storage.read(run.group_key(group, ERRORS))))
    except NotFoundError:
        return None


def _without_interval(run: Run) -> list[Column]:
    return [
        (name, layer)
        for name, prior in run.store.manifest.properties.items()
        for layer, has_interval in zip(prior.layers, prior.has_interval, strict=True)
        if not has_interval and (not run.outcomes[name]["profiles"] or layer.label in run.outcomes[name]["kept_prior"])
    ]
