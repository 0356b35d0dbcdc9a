"""The Zarr of one property's weighted values, as a version publishes it and as a prior may supply it.

``value`` has the dimensions ``(depth, member, y, x)``; ``weight`` has the same, or only ``member``.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numcodecs import Blosc

from irc_core.arrays import Bools, Floats
from irc_core.parallel import on_all_cores
from irc_core.soil.depths import Layer
from irc_core.soil.distribution import VALUE_COUNT, WEIGHTS, Distribution
from irc_core.soil.grid import Grid, Tile
from irc_core.soil.properties import Property
from irc_core.store.storage import Storage

DIMENSIONS = ("depth", "member", "y", "x")
_CODEC = Blosc("zstd", clevel=1, shuffle=Blosc.SHUFFLE, blocksize=2**20)


@dataclass(frozen=True)
class WeightedZarr:
    """A Zarr under ``key`` with one chunk per layer and tile, so that tile tasks never share a chunk.

    It is format 2, whose consolidated metadata lets every client open it from a plain web server.
    """

    storage: Storage
    key: str
    grid: Grid
    tile_size: int
    weights_vary: bool

    @property
    def _chunk(self) -> tuple[int, int, int]:
        return VALUE_COUNT, min(self.tile_size, self.grid.height), min(self.tile_size, self.grid.width)

    def create(self, soil_property: Property, layers: Sequence[Layer]) -> None:
        """Write the metadata and coordinates. Tiles that are already there stay."""
        import zarr
        from pyproj import CRS

        objects: dict[str, Any] = {}
        about = {"property": soil_property.name, "title": f"{soil_property.title}: weighted values"}
        group = zarr.create_group(objects, zarr_format=2, attributes=about)
        x, y = self.grid.coordinates(np.arange(self.grid.height), np.arange(self.grid.width))
        bounds = np.array(layers, dtype=float)
        placement = CRS(self.grid.crs).to_cf() | {"GeoTransform": " ".join(map(str, self.grid.affine.to_gdal()))}
        small: dict[str, tuple[Any, list[str], dict[str, Any]]] = {
            "x": (x, ["x"], {"axis": "X"}),
            "y": (y, ["y"], {"axis": "Y"}),
            "depth": (bounds.mean(axis=1), ["depth"], {"units": "cm", "positive": "down"}),
            "top_cm": (bounds[:, 0], ["depth"], {"units": "cm"}),
            "bottom_cm": (bounds[:, 1], ["depth"], {"units": "cm"}),
            "spatial_ref": (np.array(0), [], placement),
        }
        if not self.weights_vary:
            small["weight"] = (WEIGHTS, ["member"], {"units": "1"})
        for name, (data, dimensions, attributes) in small.items():
            group.create_array(
                name, data=data, fill_value=None, attributes=attributes | {"_ARRAY_DIMENSIONS": dimensions}
            )
        shared = {
            "_ARRAY_DIMENSIONS": list(DIMENSIONS),
            "grid_mapping": "spatial_ref",
            "coordinates": "top_cm bottom_cm spatial_ref",
        }
        for name, unit in {"value": soil_property.unit, **({"weight": "1"} if self.weights_vary else {})}.items():
            group.create_array(
                name,
                shape=(len(layers), VALUE_COUNT, *self.grid.shape),
                chunks=(1, *self._chunk),
                dtype="<f4",
                fill_value=np.nan,
                compressors=_CODEC,
                attributes=shared | {"units": unit},
            )
        zarr.consolidate_metadata(objects, zarr_format=2)
        self.storage.write_each_once({f"{self.key}/{name}": buffer.to_bytes() for name, buffer in objects.items()})

    def write_tile(self, tile: Tile, mapped: Bools, distribution: Distribution) -> None:
        """Write the ``(pixels, layers, 12)`` distribution of a tile's mapped pixels."""
        arrays = {"value": distribution.values}
        if self.weights_vary:
            arrays["weight"] = np.broadcast_to(distribution.weights, distribution.values.shape)
        rows, columns = np.nonzero(mapped)
        pixels = rows * self._chunk[2] + columns
        place = f"{tile.row // self.tile_size}.{tile.column // self.tile_size}"

        # Chunks are encoded here because a tile's outputs must be written once, which zarr's own writer cannot promise.
        def encode_chunk(job: tuple[str, int]) -> tuple[str, bytes]:
            name, layer = job
            chunk: Floats = np.full(self._chunk, np.nan, "<f4")
            chunk.reshape(VALUE_COUNT, -1)[:, pixels] = arrays[name][:, layer].T
            return f"{self.key}/{name}/{layer}.0.{place}", _CODEC.encode(chunk)

        jobs = [(name, layer) for name in arrays for layer in range(distribution.values.shape[1])]
        self.storage.write_each_once(dict(on_all_cores(encode_chunk, jobs)))
