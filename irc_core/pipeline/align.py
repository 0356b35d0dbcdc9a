"""Align a prior and its covariates to one grid, block by block."""

from collections import Counter
from functools import lru_cache
from typing import Any

import numpy as np
from pydantic import BaseModel

from irc_core.arrays import Floats
from irc_core.errors import InputError
from irc_core.settings import Settings
from irc_core.soil.distribution import VALUE_COUNT
from irc_core.soil.mending import CENTRE_OUT_OF_BOUNDS, mend_statistics, mend_weighted
from irc_core.soil.properties import Property
from irc_core.store import layout
from irc_core.store.aligned import COVARIATES, MASK, SHARD, Aligned, prior_array
from irc_core.store.covariates import Covariates, refuse_missing
from irc_core.store.inputs import centre_of
from irc_core.store.manifest import Manifest, PriorLayers
from irc_core.store.prior_source import PriorSource, PropertyPrior, open_prior
from irc_core.store.storage import Storage, concurrently, open_storage

# Fixed, and not the tile size, because GDAL's resampling depends slightly on the window.
BLOCK = 2 * SHARD
SAMPLE_PIXELS = 4000
MAX_SHARE_OUT_OF_BOUNDS = 0.05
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
    sample_pixels: list[tuple[int, int]]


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
    pixels = _sample(np.argwhere(mapped), SAMPLE_PIXELS) + np.array([block.row, block.column])
    tally = BlockTally(
        mapped=int(mapped.sum()), properties=tallies, covariate_counts=counts, sample_pixels=pixels.tolist()
    )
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
        sample=_sample(centre[~np.isnan(centre)], 200).tolist(),
    )
    return stack, centre, tally


def _sample(rows: Any, count: int) -> Any:
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), min(count, len(rows)), replace=False))]


def describe_inputs(storage: Storage, request: Request) -> Manifest:
    """Add up the blocks, and refuse inputs that turn out to be unusable."""
    prior, covariates = request.open()
    keys = [f"{WORK_FOLDER}/{block.id}.json" for block in prior.grid.tiles(BLOCK)]
    blocks = concurrently(lambda key: BlockTally.model_validate_json(storage.read(key)), keys)
    properties, notes = {}, list(prior.cautions)
    for name, given in prior.properties.items():
        tallies = [block.properties[name] for block in blocks]
        properties[name], mended = _describe_property(tallies, given, request.settings.known_properties[name])
        notes += [f"{name}: {count:,} {what}" for what, count in mended.items()]
    covariate_counts = np.sum([block.covariate_counts for block in blocks], axis=0)
    if missing := [name for name, count in zip(covariates.names, covariate_counts, strict=True) if not count]:
        refuse_missing(missing)
    mapped = sum(block.mapped for block in blocks)
    shares = [int(np.ceil(SAMPLE_PIXELS * block.mapped / mapped)) for block in blocks]
    samples = [_sample(np.array(block.sample_pixels), share) for block, share in zip(blocks, shares, strict=True)]
    return Manifest(
        id=request.id,
        grid=prior.grid,
        properties=properties,
        covariate_names=covariates.names,
        categorical=covariates.categorical,
        prior=prior.notes,
        mapped_pixels=mapped,
        sample_pixels=[pixel for sample in samples for pixel in sample.tolist()],
        notes=notes,
    )


def _describe_property(
    tallies: list[PropertyTally], given: PropertyPrior, soil_property: Property
) -> tuple[PriorLayers, Counter[str]]:
    name = soil_property.name
    centres = np.sum([tally.centres for tally in tallies], axis=0)
    if not centres.all():
        raise InputError(
            f"The prior of {name} at {given.layers[centres.argmin()].label} holds no values. Remove or replace it."
        )
    mended: Counter[str] = sum((Counter(tally.mended) for tally in tallies), Counter())
    if (share := mended[CENTRE_OUT_OF_BOUNDS] / centres.sum()) > MAX_SHARE_OUT_OF_BOUNDS:
        raise InputError(
            f"{share:.0%} of the prior's {name} lies outside {soil_property.lower:g}-{soil_property.upper:g} "
            f"{soil_property.unit}, so it is in other units or its nodata is not declared. "
            "Convert it, or for a published product use `soil-irc prior import`."
        )
    usual_spread = {}
    for statistic in tallies[0].spread_sums:
        sums = np.sum([tally.spread_sums[statistic] for tally in tallies], axis=0)
        counts = np.sum([tally.spread_counts[statistic] for tally in tallies], axis=0)
        if lacking := int((centres - counts)[counts > 0].sum()):
            usual_spread[statistic] = [
                total / count if count else None for total, count in zip(sums, counts, strict=True)
            ]
            mended[f"missing values of {statistic} were filled with the layer's usual spread"] = lacking
    low, high = np.percentile(np.concatenate([tally.sample for tally in tallies]), [1, 99])
    layers = PriorLayers(
        layers=given.layers,
        statistics=given.statistics,
        usual_spread=usual_spread,
        has_interval=tuple((np.sum([tally.intervals for tally in tallies], axis=0) > 0).tolist()),
        bounds=(soil_property.lower, soil_property.upper),
        usual_range=(low, max(high, low + (abs(low) / 50 or soil_property.step))),
    )
    return layers, mended
