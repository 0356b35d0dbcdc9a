"""``prior classes``: map soil classes, prune them, and give each pixel the properties of those that are left."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from irc_core.arrays import Ints
from irc_core.correction.folds import matched_folds
from irc_core.errors import InputError
from irc_core.observations.text import compact
from irc_core.priors.models.class_forests import ClassForests, choose_features, class_scores
from irc_core.priors.models.class_values import ClassSpreads
from irc_core.priors.models.features import Features, Places
from irc_core.priors.models.splits import kennard_stone, stratified_folds
from irc_core.priors.models.taxonomy import Taxonomy
from irc_core.priors.routes.class_maps import ClassModel, write_class_maps
from irc_core.priors.routes.class_tables import MapUnits, PropertyTables, label_text, read_class_properties
from irc_core.priors.routes.folder import MadePrior, new_prior, require_room
from irc_core.priors.routes.job import EVERYTHING, Job
from irc_core.priors.routes.points import (
    FEWEST_LOCATIONS,
    Profiles,
    ProfileSource,
    checked_layers,
    headers_of,
    mappable,
    measured_properties,
    scores_by_depth,
)
from irc_core.priors.routes.terrain import Terrain
from irc_core.soil.depths import GLOBAL_SOIL_MAP, Layer
from irc_core.store.prior_notes import PriorNotes

US_TAXONOMY = ("order", "suborder", "great_group", "subgroup")
_FOLD_COUNT, _TRAINING_SHARE, _TREES_IN_A_FOLD = 5, 0.75, 50


@dataclass(frozen=True)
class ClassOptions:
    levels: Sequence[str] = ()  # columns, from the broadest down; by default soil_class, or those of US taxonomy
    class_properties: str | None = None  # a table; by default derived from the profiles
    map_units: tuple[str, str] | None = None  # a raster of units, and a table of their classes
    prune_below: float = 0.05  # as a share of the first class's probability
    kennard_stone: bool = False
    trees: int = 200


def classes_prior(
    source: ProfileSource,
    out: str | Path,
    covariates: str | Path,
    job: Job = EVERYTHING,
    options: ClassOptions | None = None,
    *,
    layers: Sequence[Layer] = GLOBAL_SOIL_MAP,
    categorical: Sequence[str] = (),
) -> MadePrior:
    destination, layers, options = require_room(out), checked_layers(layers), options or ClassOptions()
    terrain = Terrain.open(str(covariates), categorical, job)
    levels = tuple(dict.fromkeys(options.levels)) or _usual_levels(source, job)
    profiles, places = terrain.at(Profiles.read(source, terrain.grid, job.reading, job.known, keep=levels))
    labels, remarks = _labels(profiles, levels)
    if profiles.count_locations(classified := (labels != "").any(axis=1)) < FEWEST_LOCATIONS:
        raise InputError(f"It takes profiles with a class in {FEWEST_LOCATIONS} different pixels, and there are fewer.")
    profiles, places = profiles[classified], places[classified]
    taxonomy = Taxonomy.of(labels[classified].tolist(), levels)
    remarks += taxonomy.remarks
    if len(taxonomy.leaves) == 1:
        raise InputError(f"The profiles give only one class that occurs twice or more in {', '.join(levels)}.")
    units = options.map_units and MapUnits.open(*options.map_units, taxonomy, levels, terrain.grid, job, remarks)
    if options.class_properties:
        tables = read_class_properties(options.class_properties, taxonomy, levels, layers, job, remarks)
    else:
        tables = _derived_tables(profiles, taxonomy, layers, job, remarks)

    with new_prior(destination, terrain.grid) as folder:
        job.progress("Fitting", 0, 1)
        fold, design = _split(places, terrain, options.kennard_stone)
        remarks += terrain.doubts("classes", places, fold)
        everyone = np.ones(len(profiles), bool)
        features = choose_features(
            taxonomy, places, terrain.covariates.categorical, fold < 0 if -1 in fold else everyone
        )
        forests = ClassForests.fit(taxonomy, features, places, everyone, options.trees)
        model = ClassModel(forests, levels, tables, units or None, options.prune_below)
        scores = _score(model, profiles, places, fold, design, options)
        for level, chosen in zip(levels, features, strict=True):
            scores["classes"][level]["covariates"] = [terrain.names[at] for at in np.unique(chosen.covariate)]
        job.progress("Fitting", 1, 1)
        write_class_maps(folder, terrain, model)
        folder.write_training_sites(profiles.lonlat)
        notes = PriorNotes(title=f"Soil classes of {len(profiles):,} profiles", scores=scores)
        return folder.finish(notes, remarks, profiles.findings)


def _usual_levels(source: ProfileSource, job: Job) -> tuple[str, ...]:
    headers = headers_of(source, job)
    for names in (US_TAXONOMY, ("soil_class",), ("class",)):
        if levels := tuple(name for name in names if compact(name) in map(compact, headers)):
            return levels
    raise InputError(
        f"The table has no column soil_class. Name its class columns with --level, the broadest first. "
        f"It has {', '.join(headers)}."
    )


def _labels(profiles: Profiles, levels: Sequence[str]) -> tuple[np.ndarray, list[str]]:
    by_profile = profiles.table.groupby("profile_id", sort=False)[list(levels)]
    labels = by_profile.first().map(label_text).to_numpy(object)
    counts = {
        "profiles name more than one class at a level, and count as the first": (by_profile.nunique() > 1).any(axis=1),
        "profiles name no class and are left out": (labels == "").all(axis=1),
    }
    return labels, [f"{found.sum():,} {what}" for what, found in counts.items() if found.any()]


def _derived_tables(
    profiles: Profiles, taxonomy: Taxonomy, layers: Sequence[Layer], job: Job, remarks: list[str]
) -> PropertyTables:
    tables: PropertyTables = []
    for name in measured_properties(profiles, job):
        mapped, observed = mappable(profiles, [job.known[name]], layers, remarks)
        if mapped:
            tables.append((mapped, ClassSpreads.from_profiles(job.known[name], taxonomy, observed[..., 0])))
    made = [table.soil_property.name for _, table in tables]
    job.require_made(made, "too few profiles measure it. Give a table with --class-properties")
    return tables


def _split(places: Places, terrain: Terrain, by_kennard_stone: bool) -> tuple[Ints, str]:
    """Each profile's fold, or -1 if it is never held out."""
    if by_kennard_stone:
        features = Features.fit(places, terrain.covariates.categorical).values(places)
        train = kennard_stone(features, places.location, _TRAINING_SHARE)
        return np.where(train, -1, 0), "a Kennard-Stone split of three locations to one"
    matched = matched_folds(places.position, terrain.sample_positions, _FOLD_COUNT)
    folds = matched if matched.clustered else stratified_folds(places.position, _FOLD_COUNT)
    return folds.fold, folds.design


def _score(
    model: ClassModel, profiles: Profiles, places: Places, fold: Ints, design: str, options: ClassOptions
) -> dict[str, Any]:
    """A held-out profile shapes neither the forests nor a derived table of properties."""
    taxonomy, features = model.forests.taxonomy, model.forests.features
    units = profiles.sample(model.units.band.read) if model.units else np.zeros(len(profiles))
    observed = [profiles.observed([table.soil_property], layers)[..., 0] for layers, table in model.tables]
    summaries = [np.full((*values.shape, 4), np.nan) for values in observed]
    classes = np.zeros((len(profiles), len(model.levels), 2), np.int64)
    for held in (fold == number for number in range(fold.max() + 1)):
        forests = ClassForests.fit(taxonomy, features, places, ~held, min(options.trees, _TREES_IN_A_FOLD))
        classes[held], _, probability = replace(model, forests=forests).predict(places[held], units[held])
        for (_, table), values, summary in zip(model.tables, observed, summaries, strict=True):
            if not options.class_properties:
                if not np.isfinite(values[~held]).any():
                    continue
                table = ClassSpreads.from_profiles(
                    table.soil_property, taxonomy, np.where(held[:, None], np.nan, values)
                )
            summary[held] = table.distribution(probability).summary()
    return {
        "classes": {
            level: class_scores(taxonomy, at, fold >= 0, classes[:, at]) | {"held_out": design}
            for at, level in enumerate(model.levels)
        },
        "properties": {
            table.soil_property.name: scores_by_depth(values, summary, layers) | {"held_out": design}
            for (layers, table), values, summary in zip(model.tables, observed, summaries, strict=True)
        },
    }
