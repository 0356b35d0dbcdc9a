"""``prior blend``: one prior from several, by where each agrees with the profiles."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from irc_core.arrays import Bools, Floats
from irc_core.correction.folds import matched_folds
from irc_core.errors import InputError
from irc_core.priors.models.ensemble import Blend, Rule, fit_blend
from irc_core.priors.routes.folder import MadePrior, PriorFolder, new_prior, require_room
from irc_core.priors.routes.job import EVERYTHING, Job
from irc_core.priors.routes.maps import read_summary, training_sites, unseen
from irc_core.priors.routes.points import (
    FEWEST_LOCATIONS,
    Profiles,
    ProfileSource,
    has_values,
    pixel_positions,
    scores_by_depth,
)
from irc_core.priors.routes.region import coarse_grid
from irc_core.soil.depths import Layer
from irc_core.soil.grid import Grid, Tile
from irc_core.soil.properties import TEXTURE, Property
from irc_core.store.bands import covering_window
from irc_core.store.prior_notes import PriorNotes
from irc_core.store.prior_source import PriorSource, open_prior
from irc_core.store.sources import file_name
from irc_core.store.storage import redact


@dataclass(frozen=True)
class _Group:
    """Properties that share their weights: one, or the three texture fractions."""

    name: str
    properties: tuple[Property, ...]
    layers: tuple[Layer, ...]
    priors: Mapping[str, PriorSource]

    def read(self, target: Grid) -> Floats:
        """``(layers, maps, properties, 4, y, x)``"""
        stack = np.empty((len(self.layers), len(self.priors), len(self.properties), 4, *target.shape), np.float32)
        for at, prior in enumerate(self.priors.values()):
            for index, each in enumerate(self.properties):
                stack[:, at, index] = read_summary(prior, each, self.layers, target)
        return stack


def blend_priors(
    source: ProfileSource, out: str | Path, maps: Sequence[str | Path], job: Job = EVERYTHING, rule: Rule | None = None
) -> MadePrior:
    """The first map sets the grid, and the first that has a property sets its layers."""
    destination, priors = require_room(out), _open_maps([str(each) for each in maps], job)
    grid = job.region.grid_over(next(iter(priors.values())).grid, "the first map")
    if away := [name for name, prior in priors.items() if not covering_window(prior.grid, grid, margin=0)]:
        raise InputError(f"The map {away[0]} lies off the blend's grid. Check its extent, or leave it out.")
    profiles = unseen(Profiles.read(source, grid, job.reading, job.known), list(priors.values()))
    remarks: list[str] = []
    groups = list(_groups(priors, job, remarks))
    if not any(len(group.priors) > 1 for group in groups):
        raise InputError("No two of the maps share a property and a depth, so there is nothing to blend.")

    with new_prior(destination, grid) as folder:
        blends = []
        scores: dict[str, Any] = {}
        for done, group in enumerate(groups):
            job.progress("Fitting", done, len(groups))
            if fitted := _fit(group, profiles, job, rule):
                blends.append((group, fitted[0]))
                scores |= fitted[1]
            else:
                remarks.append(f"{group.name}: left out, with profiles in fewer than {FEWEST_LOCATIONS} mapped pixels")
        job.progress("Fitting", len(groups), len(groups))
        job.require_made(list(scores), f"it takes a map of it, and profiles in {FEWEST_LOCATIONS} of that map's pixels")
        for tile, wanted in job.tiles(grid, size=256):  # every map's values are held at once
            for group, blend in blends:
                _write_tile(folder, group, blend, tile, wanted)
        folder.write_training_sites(np.concatenate([profiles.lonlat, training_sites(list(priors.values()))]))
        return folder.finish(_notes(priors, scores, remarks), remarks, profiles.findings)


def _open_maps(sources: Sequence[str], job: Job) -> dict[str, PriorSource]:
    """By the name of each one's folder, and its place in the list where names repeat."""
    if len(set(sources)) < 2:
        raise InputError("A blend takes two different maps or more. Give each with --map.")
    names = [file_name(source) or redact(source) for source in sources]
    labels = [name if names.count(name) == 1 else f"{name} ({number})" for number, name in enumerate(names, start=1)]
    return {label: open_prior(source, job.known) for label, source in zip(labels, sources, strict=True)}


def _groups(priors: Mapping[str, PriorSource], job: Job, remarks: list[str]) -> Iterator[_Group]:
    def layers_of(prior: PriorSource, names: Sequence[str]) -> set[Layer]:
        return set.intersection(
            *(set(prior.properties[name].layers if name in prior.properties else ()) for name in names)
        )

    groups: dict[str, tuple[str, ...]] = {name: (name,) for name in job.known if job.wants(name)}
    if set(TEXTURE) <= set(groups) and any(layers_of(prior, TEXTURE) for prior in priors.values()):
        groups = {"texture": TEXTURE} | {name: names for name, names in groups.items() if name not in TEXTURE}
    for group, names in groups.items():
        held = {label: layers_of(prior, names) for label, prior in priors.items()}
        if layers := next(filter(None, held.values()), None):
            if partly := [label for label, own in held.items() if not layers <= own]:
                remarks.append(f"{group}: {', '.join(partly)} lacks some or all of its layers, and has no say in those")
            members = {label: prior for label, prior in priors.items() if held[label] & layers}
            yield _Group(group, tuple(job.known[name] for name in names), tuple(sorted(layers)), members)


def _fit(group: _Group, profiles: Profiles, job: Job, rule: Rule | None) -> tuple[Blend, dict[str, Any]] | None:
    maps, observed = profiles.sample(group.read), profiles.observed(group.properties, group.layers)
    usable = has_values((maps[..., 0] + observed[:, :, None]).sum(axis=-1))
    if profiles.count_locations(usable) < FEWEST_LOCATIONS:
        return None
    maps, observed, position = maps[usable], observed[usable], profiles.position[usable]
    coarse, first = coarse_grid(profiles.grid), next(iter(group.priors.values()))
    mapped = np.isfinite(read_summary(first, group.properties[0], group.layers[:1], coarse)[0, 0])
    mapped &= job.region.mask_for(coarse)(coarse.whole)
    folds = matched_folds(position, pixel_positions(coarse, coarse.whole, mapped))
    blend, held_out = fit_blend(group.properties, position, maps, observed, folds.fold, rule)
    scores = {}
    for index, each in enumerate(group.properties):
        alone = {
            label: scores_by_depth(observed[..., index], maps[:, :, at, index], group.layers)
            for at, label in enumerate(group.priors)
        }
        found = scores_by_depth(observed[..., index], held_out[..., index, :], group.layers)
        scores[each.name] = found | {"held_out": folds.design, "rule": blend.rule, "maps": alone}
    return blend, scores


def _write_tile(folder: PriorFolder, group: _Group, blend: Blend, tile: Tile, wanted: Bools) -> None:
    stack = group.read(folder.grid.window(tile))
    if not (mapped := wanted & np.isfinite(stack[:, :, :, 0].sum(axis=2)).any(axis=(0, 1))).any():
        return
    summary, weights = blend.predict(pixel_positions(folder.grid, tile, mapped), np.moveaxis(stack[..., mapped], -1, 0))
    for index, each in enumerate(group.properties):
        folder.write_summary(each, group.layers, tile, mapped, summary[:, :, index])
    for layer, shares in zip(group.layers, weights.swapaxes(0, 1), strict=True):
        winner = np.where(np.isnan(shares[:, 0]), np.nan, shares.argmax(axis=1) + 1)
        folder.write_pixels(f"winners/{group.name}_{layer.label}", tile, mapped, winner, legend=list(group.priors))


def _notes(priors: Mapping[str, PriorSource], scores: dict[str, Any], remarks: list[str]) -> PriorNotes:
    given = [prior.notes for prior in priors.values()]
    licenses, limits = {each.license for each in given} - {""}, {each.silt_limit_um for each in given} - {None}
    if len(limits) > 1:
        remarks.append("The maps end silt at different sizes, so their sand and silt are not alike")
    return PriorNotes(
        title=f"A blend of {len(given)} maps",
        attribution=" ".join(dict.fromkeys(each.attribution for each in given if each.attribution)),
        license=" AND ".join(sorted(licenses)),
        trained_on=tuple(sorted({name for each in given for name in each.trained_on})),
        silt_limit_um=limits.pop() if len(limits) == 1 else None,
        scores={"properties": scores},
    )
