"""Read an existing prior on any grid, and tell which profiles it has never seen."""

import io
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from irc_core.arrays import Floats
from irc_core.errors import InputError
from irc_core.pipeline.describe import MAX_SHARE_OUT_OF_BOUNDS
from irc_core.pipeline.problem import SAME_LOCATION_KM
from irc_core.priors.routes.points import Profiles
from irc_core.soil.depths import Layer
from irc_core.soil.distribution import Distribution
from irc_core.soil.grid import Grid
from irc_core.soil.mending import CENTRE_OUT_OF_BOUNDS, mend_statistics, mend_weighted
from irc_core.soil.properties import Property
from irc_core.soil.weighting import summarise
from irc_core.store.prior_notes import TRAINING_SITES_FILE, PriorNotes
from irc_core.store.prior_source import PriorSource


def read_summary(prior: PriorSource, soil_property: Property, layers: Sequence[Layer], target: Grid) -> Floats:
    """``(layers, 4, y, x)``: the mean, p05, p50 and p95, mended as ``init`` would. NaN in a layer that it lacks."""
    summary = np.full((len(layers), 4, *target.shape), np.nan, np.float32)
    given = prior.properties.get(soil_property.name)
    if given is None or not (shared := [layer for layer in layers if layer in given.layers]):
        return summary
    stack = given.read(target)[:, [given.layers.index(layer) for layer in shared]]
    if given.statistics:
        mended = mend_statistics(stack, given.statistics, soil_property)
        found = summarise(dict(zip(given.statistics, stack, strict=True)), soil_property)
    else:
        stack, mended = mend_weighted(stack, soil_property)
        found = Distribution(*np.moveaxis(stack, 2, -1)).summary()
    if mended[CENTRE_OUT_OF_BOUNDS] > max(MAX_SHARE_OUT_OF_BOUNDS * np.isfinite(found[..., 0]).sum(), 20):
        raise InputError(
            f"Much of the {soil_property.name} of '{prior.notes.title}' lies outside {soil_property.lower:g}-"
            f"{soil_property.upper:g} {soil_property.unit}. Convert it, or use `soil-irc prior import`."
        )
    summary[[layers.index(layer) for layer in shared]] = np.moveaxis(found, -1, 1)
    return summary


def training_sites(priors: Sequence[PriorSource]) -> Floats:
    files = [io.BytesIO(prior.training_sites) for prior in priors if prior.training_sites]
    try:
        tables = [pd.read_csv(file, dtype=str)[["longitude", "latitude"]].dropna().to_numpy(float) for file in files]
    except (KeyError, ValueError) as error:
        raise InputError(f"A map's {TRAINING_SITES_FILE} needs the columns longitude and latitude.") from error
    return np.concatenate([np.empty((0, 2)), *tables])


def require_independent(profiles: Profiles, notes: PriorNotes) -> None:
    if shared := sorted(profiles.databases & set(notes.trained_on)):
        raise InputError(
            f"The profiles come from {', '.join(shared)}, on which '{notes.title}' was trained, "
            "so they would flatter it. Give profiles that it has not seen."
        )


def unseen(profiles: Profiles, priors: Sequence[PriorSource]) -> Profiles:
    """A map fits its own profiles too well for them to say anything about its errors."""
    for prior in priors:
        require_independent(profiles, prior.notes)
    grid = profiles.grid
    sites, here = (grid.kilometres(*grid.project(*each.T)) for each in (training_sites(priors), profiles.lonlat))
    seen = KDTree(sites[np.isfinite(sites).all(axis=1)]).query(here)[0] <= SAME_LOCATION_KM
    if seen.all():
        raise InputError("Every profile lies where one of the maps was trained. Give profiles that none has seen.")
    if seen.any():
        profiles.findings.append(f"{np.count_nonzero(seen):,} profiles trained one of the maps and are left out")
    return profiles[~seen]
