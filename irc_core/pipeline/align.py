"""Align a prior and its covariates to one grid, block by block."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from irc_core.arrays import Floats
from irc_core.errors import InputError
from irc_core.settings import Settings
from irc_core.soil.distribution import VALUE_COUNT
from irc_core.soil.mending import mend_statistics, mend_weighted
from irc_core.soil.properties import Property
from irc_core.store import layout
from irc_core.store.aligned import COVARIATES, MASK, SHARD, Aligned, prior_array
from irc_core.store.covariates import Covariates
from irc_core.store.inputs import centre_of
from irc_core.store.packing import SUFFIX, pack
from irc_core.store.prior_source import PriorSource, open_prior
from irc_core.store.property_priors import PropertyPrior
from irc_core.store.storage import Storage, open_storage

# Fixed, and not the tile size, because GDAL's resampling depends slightly on the window.
BLOCK = 2 * SHARD
SAMPLE_PIXELS = 4000
WORK_FOLDER = f"{layout.INPUTS}/aligning"
REQUEST = f"{WORK_FOLDER}/request.json"


class Request(BaseModel):
    """What ``init`` was asked for, left where tasks on other machines can read it."""

    id: str
    prior: str
    covariates: str | None
    settings: Settings

    def open(self) -> tuple[PriorSource, Covariates]:
        return _open_sources(self.model_dump_json())


@lru_cache(maxsize=1)
def _open_sources(request_json: str) -> tuple[PriorSource, Covariates]:
    request = Request.model_validate_json(request_json)
    prior = open_prior(request.prior, request.settings.known_properties)
    classes = request.settings.covariates.categorical
    if classes and not request.covariates:
        raise InputError(f"{', '.join(classes)} is named as a class covariate, but there are none. Give --covariates.")
    covariates = Covariates.open(request.covariates, classes) if request.covariates else Covariates()
    covariates.require_overlap(prior.grid)
    return prior, covariates


class PropertyTally(BaseModel):
    """Sums over a block, by layer."""

    centres: list[int]
    intervals: list[int]
    spread_sums: dict[str, list[float]]
    spread_counts: dict[str, list[int]]
    mended: dict[str, int]
    sample: list[float]


class BlockTally(BaseModel):
    mapped: int
    properties: dict[str, PropertyTally]
    covariate_counts: list[int]


def create_arrays(storage: Storage, request: Request) -> None:
    prior, covariates = request.open()
    leading: dict[str, dict[str, int]] = {MASK: {}, COVARIATES: {"covariate": len(covariates.names)}}
    for name, given in prior.properties.items():
        depth = {f"{name}_depth": len(given.layers)}
        as_statistics = {f"{name}_statistic": len(given.statistics), **depth}
        leading[prior_array(name)] = (
            as_statistics if given.statistics else {"value_or_weight": 2, **depth, "member": VALUE_COUNT}
        )
    Aligned(storage, prior.grid).create(leading)


def align_block(store: str, block_id: str) -> None:
    """Read, mend and store one block of the prior and the covariates."""
    storage = open_storage(store)
    if storage.exists(f"{WORK_FOLDER}/{block_id}.json"):
        return
    request = Request.model_validate_json(storage.read(REQUEST))
    prior, covariates = request.open()
    block = prior.grid.tile_named(block_id, BLOCK)
    target, aligned = prior.grid.window(block), Aligned(storage, prior.grid)
    mapped, tallies = np.zeros(target.shape, bool), {}
    for name, given in prior.properties.items():
        stack, centre, tallies[name] = _mend(given.read(target), given, request.settings.known_properties[name])
        mapped |= ~np.isnan(centre).all(axis=0)
        aligned.write(prior_array(name), block, stack)
    aligned.write(MASK, block, mapped)
    counts = [0] * len(covariates.names)
    if covariates.names and mapped.any():
        stack = covariates.read(target)
        stack[:, ~mapped] = np.nan
        counts = np.count_nonzero(~np.isnan(stack), axis=(1, 2)).tolist()
        aligned.write(COVARIATES, block, stack)
    pixels = sampled(np.argwhere(mapped), SAMPLE_PIXELS) + np.array([block.row, block.column])
    storage.write(f"{WORK_FOLDER}/{block_id}{SUFFIX}", pack({"pixels": pixels}))  # apart, since they are many
    tally = BlockTally(mapped=int(mapped.sum()), properties=tallies, covariate_counts=counts)
    storage.write(f"{WORK_FOLDER}/{block_id}.json", tally.model_dump_json().encode())


def _mend(stack: Floats, given: PropertyPrior, soil_property: Property) -> tuple[Floats, Floats, PropertyTally]:
    spreads: dict[str, Floats] = {}
    if given.statistics:
        mended = mend_statistics(stack, given.statistics, soil_property)
        statistics = dict(zip(given.statistics, stack, strict=True))
        centre = centre_of(statistics)
        spreads = {
            name: values - (name != "sd") * centre for name, values in statistics.items() if name not in ("mean", "p50")
        }
        has_interval = np.any(
            [np.zeros(centre.shape, bool), *(np.abs(spread) > 0 for spread in spreads.values())], axis=0
        )
    else:
        stack, mended = mend_weighted(stack, soil_property)
        centre, has_interval = (stack[0] * stack[1]).sum(axis=1), np.ptp(stack[0], axis=1) > 0
    tally = PropertyTally(
        centres=np.count_nonzero(~np.isnan(centre), axis=(1, 2)).tolist(),
        intervals=np.count_nonzero(has_interval, axis=(1, 2)).tolist(),
        spread_sums={name: np.nansum(spread, axis=(1, 2), dtype=float).tolist() for name, spread in spreads.items()},
        spread_counts={
            name: np.count_nonzero(~np.isnan(spread), axis=(1, 2)).tolist() for name, spread in spreads.items()
        },
        mended=mended,
        sample=sampled(centre[~np.isnan(centre)], 200).tolist(),
    )
    return stack, centre, tally


def sampled(rows: NDArray[Any], count: int) -> NDArray[Any]:
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), min(count, len(rows)), replace=False))]
