"""``prior build``: a prior from profiles and covariates."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from irc_core.arrays import Floats
from irc_core.priors.models.features import Places
from irc_core.priors.models.stack import LEARNERS
from irc_core.priors.models.survey import Survey
from irc_core.priors.models.targets import closed
from irc_core.priors.models.workflow import TREES, PropertyModel, fit_property
from irc_core.priors.routes.folder import MadePrior, new_prior, require_room
from irc_core.priors.routes.job import EVERYTHING, Job
from irc_core.priors.routes.points import (
    FEWEST_LOCATIONS,
    Profiles,
    ProfileSource,
    checked_layers,
    has_values,
    mappable,
    measured_properties,
    scores_by_depth,
)
from irc_core.priors.routes.terrain import Terrain
from irc_core.soil.depths import GLOBAL_SOIL_MAP, Layer
from irc_core.soil.properties import TEXTURE, property_groups
from irc_core.store.prior_notes import PriorNotes


def build_prior(
    source: ProfileSource,
    out: str | Path,
    covariates: str | Path,
    job: Job = EVERYTHING,
    *,
    layers: Sequence[Layer] = GLOBAL_SOIL_MAP,
    categorical: Sequence[str] = (),
    trees: int = TREES,
    stacked: bool = False,
) -> MadePrior:
    destination, layers = require_room(out), checked_layers(layers)
    terrain = Terrain.open(str(covariates), categorical, job)
    profiles, places = terrain.at(Profiles.read(source, terrain.grid, job.reading, job.known))
    remarks: list[str] = []
    surveys = list(surveys_of(profiles, places, layers, job, remarks))
    names = [each.name for survey in surveys for each in survey.properties]
    job.require_made(names, f"it takes profiles in {FEWEST_LOCATIONS} different pixels")

    with new_prior(destination, terrain.grid) as folder:
        models, scores, map_positions = [], {}, terrain.sample_positions
        for done, survey in enumerate(surveys):
            job.progress("Fitting", done, len(surveys))
            model, held_out, folds = fit_property(survey, terrain.covariates.categorical, map_positions, trees, stacked)
            models.append(model)
            remarks += terrain.doubts(", ".join(each.name for each in survey.properties), survey.places, folds.fold)
            for index, each in enumerate(survey.properties):
                found = scores_by_depth(survey.observed[..., index], held_out[..., index, :], survey.layers)
                scores[each.name] = found | {"held_out": folds.design, "model": _describe(model, terrain, index)}
        job.progress("Fitting", len(surveys), len(surveys))

        for tile, mapped, pixels in terrain.tiles():
            for survey, model in zip(surveys, models, strict=True):
                summary = model.predict(pixels)
                for index, each in enumerate(survey.properties):
                    folder.write_summary(each, survey.layers, tile, mapped, summary[:, :, index])
        folder.write_training_sites(profiles.lonlat)
        title = f"{'Stacked learners' if stacked else 'Quantile forest and kriging'} on {len(profiles):,} profiles"
        return folder.finish(PriorNotes(title=title, scores={"properties": scores}), remarks, profiles.findings)


def surveys_of(
    profiles: Profiles, places: Places, layers: tuple[Layer, ...], job: Job, remarks: list[str]
) -> Iterator[Survey]:
    """Texture is one composition if all of it is wanted and most samples give it; any other property stands alone."""
    for names in property_groups(measured_properties(profiles, job)).values():
        properties = tuple(job.known[name] for name in names)
        is_composition = names == TEXTURE and _mostly_whole(profiles.observed(properties, layers))
        for group in [properties] if is_composition else [(each,) for each in properties]:
            mapped, observed = mappable(profiles, group, layers, remarks)
            if mapped:
                yield Survey(group, mapped, places, observed)[has_values(observed)]


def _mostly_whole(fractions: Floats) -> bool:
    return bool(np.isfinite(closed(fractions)[..., 0]).sum() > np.isfinite(fractions).any(axis=-1).sum() / 2)


def _describe(model: PropertyModel, terrain: Terrain, index: int) -> dict[str, Any]:
    return {
        "covariates": [terrain.names[at] for at in np.unique(model.learners.features.covariate)],
        "mtry_multiple": model.shape.mtry,
        "leaf_size": model.shape.leaf,
        "widening": [round(factor, 3) for factor in model.widening.far.factors[index].tolist()],
        "weights": dict(zip(LEARNERS, model.weights.round(3).tolist(), strict=False)),
    }
