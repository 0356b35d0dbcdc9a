"""Step 3: replay a group's fitted corrections over one tile, and write its COGs and Zarr chunks."""

from collections.abc import Mapping

import numpy as np

from irc_core.arrays import Bools, Floats
from irc_core.correction.model import Correction
from irc_core.parallel import on_all_cores
from irc_core.pipeline.evidence.gathering import APPLICABILITY, APPLICABILITY_TITLE, applicability
from irc_core.pipeline.evidence.maps import count_by_region
from irc_core.pipeline.overview import coarse_part, prior_of
from irc_core.pipeline.run import MODEL, Run
from irc_core.pipeline.tile_record import AssetRecord, TileRecord, is_finished, mark_finished
from irc_core.soil.distribution import Distribution
from irc_core.soil.grid import Tile
from irc_core.soil.properties import TEXTURE
from irc_core.soil.rounding import keep_sum, rounded
from irc_core.soil.sites import Sites
from irc_core.soil.statistics import STATISTIC_TITLES, STATISTICS
from irc_core.store import layout
from irc_core.store.packing import Arrays
from irc_core.store.rasters import encode_cog
from irc_core.store.stac_fields import file_fields
from irc_core.store.storage import concurrently
from irc_core.store.thumbnails import encode_thumbnail


def correct_tile(store: str, run_name: str, tile_id: str, group: str) -> None:
    run = Run.open(store, run_name)
    tile = run.store.manifest.grid.tile_named(tile_id, run.plan.settings.tile_size)
    if is_finished(run, tile, group):
        return
    mapped, sites = run.store.inputs.in_tile(tile)
    distributions, corrected = _replay(run, group, sites)
    summaries = _summaries(run, sites, distributions, corrected)
    record, inside = TileRecord({}, {}, {}), None
    if run.version > 0:
        verdicts = applicability(run, group, sites)
        inside = _as_images(verdicts, mapped)
        record.coarse[APPLICABILITY] = coarse_part(run, tile, mapped, verdicts)
        record.counts[APPLICABILITY] = count_by_region(run.store.manifest.grid, tile, inside).tolist()
        record.coarse.update({prior_of(name): _coarse_prior(run, tile, mapped, sites, name) for name in summaries})
    for name, summary in summaries.items():
        soil_property, distribution = run.store.properties[name], distributions.pop(name)
        # A prior is given back almost exactly.
        step = soil_property.step if corrected[name] else soil_property.step / 16
        run.weighted_zarr(name).write_tile(
            tile, mapped, Distribution(rounded(distribution.values, soil_property, step), distribution.weights)
        )
        record.assets[name] = _write_assets(run, tile, name, _as_images(summary.T, mapped), inside)
        record.coarse[name] = coarse_part(run, tile, mapped, summary.T)
    mark_finished(run, tile, group, record)


def _replay(run: Run, group: str, sites: Sites) -> tuple[dict[str, Distribution], dict[str, list[int]]]:
    """By property, the weighted values and the layers that were corrected."""
    names = run.plan.groups[group].properties
    if run.version == 0:
        return {name: sites.prior[name] for name in names}, {name: [] for name in names}
    correction = run.load(group, MODEL, _correction)
    layers = {name: range(len(run.store.manifest.properties[name].layers)) for name in names}
    corrected = {name: [at for at in layers[name] if at not in correction.kept_prior.get(name, {})] for name in names}
    return correction.apply(sites), corrected


def _correction(arrays: Arrays) -> Correction:
    from irc_core.correction.methods import load_correction  # slow to import, and `init` has no need of it

    return load_correction(arrays)


def _summaries(
    run: Run, sites: Sites, distributions: Mapping[str, Distribution], corrected: Mapping[str, list[int]]
) -> dict[str, Floats]:
    """The published statistics ``(pixels, layers, 4)``. An untouched layer is the prior's, to the last bit."""
    priors = run.store.manifest.properties
    has_texture = run.version > 0 and set(TEXTURE) <= set(distributions)
    closed = set.intersection(*(set(priors[name].layers) for name in TEXTURE)) if has_texture else set()
    summaries = {}
    for name, distribution in distributions.items():
        soil_property = run.store.properties[name]
        summary = summaries[name] = rounded(distribution.summary(), soil_property, soil_property.step)
        for index, layer in enumerate(priors[name].layers):
            if index not in corrected[name] and layer not in closed:
                summary[:, index] = sites.prior_summary[name][:, index]
            if index not in corrected[name] and not priors[name].has_interval[index]:
                summary[:, index, 1::2] = np.nan  # unknown, where an interval of no width would claim certainty
    for layer in closed:
        keep_sum([summaries[name][:, priors[name].layers.index(layer), 0] for name in TEXTURE])
    return summaries


def _coarse_prior(run: Run, tile: Tile, mapped: Bools, sites: Sites, name: str) -> Floats:
    """For the report, which draws what has changed."""
    soil_property, prior = run.store.properties[name], coarse_part(run, tile, mapped, sites.prior_summary[name].T)
    prior[1::2, np.logical_not(run.store.manifest.properties[name].has_interval)] = np.nan
    return rounded(prior, soil_property, soil_property.step)


def _as_images(values: Floats, mapped: Bools) -> Floats:
    """From ``(..., pixels)`` to ``(..., y, x)``."""
    images = np.full((*values.shape[:-1], *mapped.shape), np.nan, np.float32)
    for index in np.ndindex(values.shape[:-1]):
        images[index][mapped] = values[index]
    return images


def _write_assets(run: Run, tile: Tile, name: str, images: Floats, inside: Floats | None) -> dict[str, AssetRecord]:
    soil_property, prior = run.store.properties[name], run.store.manifest.properties[name]
    grid, folder = run.store.manifest.grid.window(tile), f"{layout.MAPS}/{layout.data_folder(run.name, name)}/{tile.id}"
    rasters = {
        layer.asset_key(statistic): (
            f"{soil_property.title}, {layer.label}, {STATISTIC_TITLES[statistic]}",
            soil_property.unit,
            images[at, index],
        )
        for index, layer in enumerate(prior.layers)
        for at, statistic in enumerate(STATISTICS)
    }
    if inside is not None:
        rasters[APPLICABILITY] = APPLICABILITY_TITLE, "", inside

    def encode(key: str) -> tuple[str, str, str, bytes]:
        title, unit, image = rasters[key]
        return f"{key}.tif", title, unit, encode_cog(image, grid, title, unit)

    def write(encoded: tuple[str, str, str, bytes]) -> AssetRecord:
        file, title, unit, content = encoded
        return AssetRecord(file, title, unit, file_fields(run.store.storage.write_once(f"{folder}/{file}", content)))

    # Encoded first and written after, so that no core waits for the disk or the network.
    files = dict(zip(rasters, on_all_cores(encode, rasters), strict=True))
    thumbnail = encode_thumbnail(images[0, 0], prior.usual_range)
    files["thumbnail"] = layout.THUMBNAIL, f"{soil_property.title}, {prior.layers[0].label}", "", thumbnail
    return dict(zip(files, concurrently(write, files.values()), strict=True))
