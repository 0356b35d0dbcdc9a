"""From the tallies of the aligned blocks to the store's manifest."""

import math
from collections import Counter

import numpy as np

from irc_core.arrays import Ints
from irc_core.errors import InputError
from irc_core.pipeline.align import BLOCK, SAMPLE_PIXELS, WORK_FOLDER, BlockTally, PropertyTally, Request, sampled
from irc_core.soil.mending import CENTRE_OUT_OF_BOUNDS
from irc_core.soil.properties import Property
from irc_core.store.covariates import refuse_missing
from irc_core.store.manifest import Manifest, PriorLayers
from irc_core.store.packing import SUFFIX, unpack
from irc_core.store.property_priors import PropertyPrior
from irc_core.store.storage import Storage, concurrently

MAX_SHARE_OUT_OF_BOUNDS = 0.05


def describe_inputs(storage: Storage, request: Request) -> Manifest:
    """Add up the blocks, and refuse inputs that turn out to be unusable."""
    prior, covariates = request.open()
    keys = [f"{WORK_FOLDER}/{block.id}" for block in prior.grid.tiles(BLOCK)]
    blocks = concurrently(lambda key: BlockTally.model_validate_json(storage.read(f"{key}.json")), keys)
    properties, notes = {}, list(prior.cautions)
    for name, given in prior.properties.items():
        tallies = [block.properties[name] for block in blocks]
        properties[name], mended = _describe_property(tallies, given, request.settings.known_properties[name])
        notes += [f"{name}: {count:,} {what}" for what, count in mended.items()]
    covariate_counts = np.sum([block.covariate_counts for block in blocks], axis=0)
    if missing := [name for name, count in zip(covariates.names, covariate_counts, strict=True) if not count]:
        refuse_missing(missing)
    mapped = sum(block.mapped for block in blocks)

    def sample_of(index: int) -> Ints:
        pixels = unpack(storage.read(f"{keys[index]}{SUFFIX}"))["pixels"]
        return sampled(pixels, math.ceil(SAMPLE_PIXELS * blocks[index].mapped / mapped))

    samples = concurrently(sample_of, [index for index, block in enumerate(blocks) if block.mapped])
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
