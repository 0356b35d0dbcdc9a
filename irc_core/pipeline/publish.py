"""Step 4: write the version's catalog, and make it current with one compare-and-swap."""

from collections.abc import Mapping

from irc_core.arrays import Floats
from irc_core.parallel import on_all_cores
from irc_core.pipeline.catalog import VersionCatalog
from irc_core.pipeline.evidence import errors
from irc_core.pipeline.evidence.report import Report
from irc_core.pipeline.overview import Overview, coarse_grid
from irc_core.pipeline.run import Run
from irc_core.pipeline.tile_record import AssetRecord, read_record
from irc_core.soil.grid import Tile
from irc_core.soil.statistics import STATISTICS
from irc_core.store import layout
from irc_core.store.mosaics import encode_vrt
from irc_core.store.rasters import encode_cog
from irc_core.store.stac_fields import file_fields
from irc_core.store.storage import concurrently, to_json
from irc_core.store.versions import Version, commit_version
from irc_core.viewer.files import publish_viewer

Assets = dict[str, AssetRecord]


def publish(store: str, run_name: str) -> None:
    run = Run.open(store, run_name)
    catalog, report = VersionCatalog(run), Report(run)
    assets: dict[str, tuple[Assets, Assets]] = {}
    for group in run.plan.groups:
        overview = _write_items(run, catalog, group)
        report.draw(group, overview)
        for name, of_a_tile in read_record(run, run.tiles[0], group).assets.items():
            assets[name] = of_a_tile, _write_whole_map(run, catalog.uses[name], name, of_a_tile, overview.images)
        del overview  # before the next group's is gathered
    attachments = [
        attachment._replace(content=_write(run, attachment.file, attachment.content))
        for attachment in [*report.attachments(), *errors.attachments(run)]
    ]
    for name, (of_a_tile, whole_map) in assets.items():
        _write(run, f"{name}/collection.json", to_json(catalog.collection(name, of_a_tile, whole_map, attachments)))
    _write(run, layout.CATALOG, to_json(catalog.own_root(attachments)))
    publish_viewer(run.store.storage)
    version = Version(run_name, run.plan.datetime, catalog.uses)
    commit_version(run.store.storage, catalog.store_root(attachments), version, run.plan.parent)


def _write(run: Run, file: str, content: bytes) -> bytes:
    return run.store.storage.write_once(f"{layout.MAPS}/{layout.version_folder(run.name)}/{file}", content)


def _write_items(run: Run, catalog: VersionCatalog, group: str) -> Overview:
    """Read each tile's record once, and keep only its share of the overview."""
    overview = Overview(run)

    def add(tile: Tile) -> None:
        record = read_record(run, tile, group)
        overview.add(tile, record)
        for name, assets in record.assets.items():
            _write(run, f"{name}/{tile.id}.json", to_json(catalog.item(name, tile, assets)))

    concurrently(add, run.tiles)
    return overview


def _write_whole_map(run: Run, data_run: str, name: str, of_a_tile: Assets, images: Mapping[str, Floats]) -> Assets:
    """For a map of several tiles, a VRT per raster; for a large one, also a coarse COG."""
    if len(run.tiles) == 1:
        return {}
    rasters = {key: record for key, record in of_a_tile.items() if record.file.endswith(".tif")}
    coarse = dict(images) | {
        layer.asset_key(statistic): images[name][at, depth]
        for depth, layer in enumerate(run.store.manifest.properties[name].layers)
        for at, statistic in enumerate(STATISTICS)
    }

    def write(record: AssetRecord, file: str, content: bytes) -> AssetRecord:
        stored = run.store.storage.write_once(f"{layout.MAPS}/{layout.data_folder(data_run, name)}/{file}", content)
        return record._replace(file=file, file_fields=file_fields(stored))

    def write_raster(key: str) -> dict[str, AssetRecord]:
        record, written = rasters[key], {}
        overview = f"coarse/{record.file}" if run.is_large else None
        if overview:
            written[f"coarse_{key}"] = write(
                record, overview, encode_cog(coarse[key], coarse_grid(run), record.title, record.unit)
            )
        vrt = encode_vrt(run.store.manifest.grid, run.tiles, record.file, record.unit, overview)
        return written | {f"mosaic_{key}": write(record, f"{key}.vrt", vrt)}

    return {key: record for written in on_all_cores(write_raster, rasters) for key, record in written.items()}
