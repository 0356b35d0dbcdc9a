"""Read a published version, given nothing but its ``maps/`` folder or URL."""

import posixpath
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from irc_core.arrays import Floats
from irc_core.errors import InputError, NotFoundError, StoreError
from irc_core.soil.depths import Layer
from irc_core.soil.grid import Grid, Tile
from irc_core.soil.properties import Property
from irc_core.store import layout
from irc_core.store.storage import Storage, open_storage, redact, scheme_of
from irc_core.store.versions import listed_versions, require_known_format

if TYPE_CHECKING:
    from irc_core.soil.distribution import Distribution


def find_catalog(location: str | Path) -> tuple[Storage, str] | None:
    """The ``maps/`` folder and the catalog's key in it, from a store, its ``maps/``, or any version's catalog."""
    address = str(location).rstrip("/").removesuffix(layout.CATALOG).rstrip("/") or "."
    # The likelier place first: a bucket that shares only maps/ answers for any other key with a refusal.
    folders = [address, f"{address}/{layout.MAPS}"]
    is_within_maps = address.rpartition("/")[2] == layout.MAPS or f"/{layout.VERSIONS}/" in address
    for folder in folders if is_within_maps or scheme_of(address) != "s3" else reversed(folders):
        storage = open_storage(folder)
        if storage.exists(layout.CATALOG):
            *above, parent, run = ["", *storage.url.rsplit("/", 2)]
            if parent == layout.VERSIONS and run.partition("-")[0].isdigit():
                return open_storage(above[-1]), f"{layout.version_folder(run)}/{layout.CATALOG}"
            return storage, layout.CATALOG
    return None


@dataclass(frozen=True)
class PublishedMap:
    maps: Storage
    catalog: dict[str, Any]

    @classmethod
    def open(cls, location: str | Path, version: int | None = None) -> "PublishedMap":
        """The current version, or the one asked for."""
        if not (found := find_catalog(location)):
            if scheme_of(location).startswith("http"):
                with suppress(NotFoundError):  # a server that is down or refuses is another matter, and says so
                    open_storage(location).read(layout.CATALOG)
            raise NotFoundError(
                f"{redact(str(location))} has no {layout.CATALOG}. Give a store, or its maps/ folder or URL."
            )
        maps, key = found
        catalog = maps.read_json(key if version is None else layout.CATALOG)
        if not isinstance(catalog, dict) or "irc:format" not in catalog:
            raise StoreError(f"{redact(maps.address(key))} was not published by soil-irc.")
        require_known_format(catalog["irc:format"], redact(maps.url))
        if version is not None:
            runs = {entry.number: entry.run for entry in listed_versions(catalog)}
            if version not in runs:
                raise InputError(f"There is no version {version}. The versions are {', '.join(map(str, runs))}.")
            catalog = maps.read_json(f"{layout.version_folder(runs[version])}/{layout.CATALOG}")
        return cls(maps, catalog)

    @property
    def run(self) -> str:
        return str(self.catalog["irc:run"])

    @property
    def version(self) -> int:
        return layout.version_of(self.run)

    @property
    def citation(self) -> str:
        return str(self.catalog["irc:citation"])

    @property
    def tile_size(self) -> int:
        return int(self.catalog["irc:tile_size"])

    @cached_property
    def grid(self) -> Grid:
        grid = self.catalog["irc:grid"]
        return Grid(grid["crs"], tuple(grid["transform"]), grid["height"], grid["width"])

    @property
    def tiles(self) -> list[Tile]:
        """The tiles that hold a mapped pixel. No others are published."""
        return self.tiles_in(self.grid.whole)

    def tiles_in(self, window: Tile) -> list[Tile]:
        """Found by their corners, so that the time follows the window and not the map."""
        size = self.tile_size
        corners = product(*(range(span.start - span.start % size, span.stop, size) for span in window.slices))
        return [self.grid.tile_at(row, column, size) for row, column in corners if (row, column) in self._corners]

    @cached_property
    def properties(self) -> dict[str, Property]:
        return {name: Property(**entry["definition"]) for name, entry in self.catalog["irc:properties"].items()}

    def layers(self, name: str) -> tuple[Layer, ...]:
        return tuple(Layer(*bounds) for bounds in self._entry(name)["layers"])

    def document(self, file: str) -> Any:
        """A JSON file published with this version, such as ``report.json``."""
        return self.maps.read_json(self.key_of(file))

    def key_of(self, file: str) -> str:
        """Where a file published with this version is, under ``maps/``."""
        return f"{layout.version_folder(self.run)}/{file}"

    def cog_address(self, name: str, asset_key: str, tile: Tile) -> str:
        return self.maps.address(posixpath.join(self._data_folder(name), tile.id, f"{asset_key}.tif"))

    def values_address(self, name: str) -> str:
        return self.maps.address(f"{self._data_folder(name)}/{layout.VALUES_ZARR}")

    def read(self, name: str, asset_key: str, window: Tile | None = None) -> Floats:
        """One asset, such as ``mean_0_5cm``, over a window of the grid: the whole map unless given."""
        window = window or self.grid.whole
        values = np.full((window.height, window.width), np.nan, np.float32)
        for tile in self.tiles_in(window):
            if shared := tile.intersection(window):
                (values[shared.relative_to(window).slices],) = self.read_windows(name, asset_key, tile, [shared])
        return values

    def read_windows(self, name: str, asset_key: str, tile: Tile, windows: Iterable[Tile]) -> list[Floats]:
        """Windows of the grid that lie within one published tile, with its COG opened once."""
        from rasterio.windows import Window

        from irc_core.store.rasters import open_raster

        # The catalog has the grid, and looking up each file's CRS would take longer than reading its block.
        with open_raster(self.cog_address(name, asset_key, tile), GEOREF_SOURCES="NONE") as cog:
            return [cog.read(1, window=Window.from_slices(*window.relative_to(tile).slices)) for window in windows]

    def distribution(self, name: str, window: Tile, layer: Layer | None = None) -> "Distribution":
        """The weighted values over a window, of shape ``(y, x, layers, 12)``: all layers, unless one is given."""
        import zarr

        from irc_core.soil.distribution import Distribution
        from irc_core.store import zarrs

        address, index = self.values_address(name), self.layers(name).index(layer) if layer else 0
        selection = (slice(index, index + 1 if layer else None), slice(None), *window.slices)
        with zarrs.explained(address):
            group = zarr.open_consolidated(zarrs.zarr_store(address), mode="r", zarr_format=2)
            arrays: list[Any] = [group["value"], group["weight"]]
            values, weights = (
                array[:] if array.ndim == 1 else array[selection].transpose(2, 3, 0, 1) for array in arrays
            )
        return Distribution(values, weights)

    @cached_property
    def _corners(self) -> set[tuple[int, ...]]:
        return set(map(tuple, self.catalog["irc:tiles"]))

    def _entry(self, name: str) -> dict[str, Any]:
        if name not in self.properties:
            raise InputError(f"The map has no property '{name}'. It has {', '.join(self.properties)}.")
        entry: dict[str, Any] = self.catalog["irc:properties"][name]
        return entry

    def _data_folder(self, name: str) -> str:
        return layout.data_folder(self._entry(name)["run"], name)
