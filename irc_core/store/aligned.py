"""``inputs/aligned.zarr``: the mask, the covariates and each property's prior, on the map's grid."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np
import zarr
from numpy.typing import NDArray
from zarr.codecs import BloscCodec

from irc_core.arrays import Ints
from irc_core.parallel import on_all_cores
from irc_core.soil.grid import Grid, Tile
from irc_core.store import layout, zarrs
from irc_core.store.storage import Storage, concurrently

MASK = "mask"
COVARIATES = "covariates"
# A tile reads a shard with one request, unless the map's edge cuts it. A lone profile reads only its chunk.
SHARD, CHUNK = 256, 64
_MOST_CHUNKS_READ_SINGLY = 3
_KEY = f"{layout.INPUTS}/aligned.zarr"


def prior_array(name: str) -> str:
    return f"prior_{name}"


class Aligned:
    """Every array ends in the dimensions ``(y, x)``."""

    def __init__(self, storage: Storage, grid: Grid) -> None:
        self.storage, self.grid, self._address = storage, grid, storage.address(_KEY)
        self._array: Callable[[str], Any] = cache(self._open)

    def create(self, leading: Mapping[str, Mapping[str, int]]) -> None:
        """Write the metadata, given each array's leading dimensions and their sizes."""
        objects: dict[str, Any] = {}
        group = zarr.create_group(objects, zarr_format=3)
        for name, sizes in leading.items():
            stack = [max(size, 1) for size in sizes.values()]
            group.create_array(
                name,
                shape=(*sizes.values(), *self.grid.shape),
                chunks=(SHARD, SHARD) if name == MASK else (*stack, CHUNK, CHUNK),
                shards=None if name == MASK else (*stack, SHARD, SHARD),
                dtype=bool if name == MASK else "float32",
                fill_value=False if name == MASK else np.nan,
                compressors=BloscCodec(cname="lz4", shuffle="shuffle"),
                dimension_names=[*sizes, "y", "x"],
            )
        self.storage.write_each_once({f"{_KEY}/{name}": buffer.to_bytes() for name, buffer in objects.items()})

    def write(self, array: str, window: Tile, values: NDArray[Any]) -> None:
        with zarrs.explained(self._address):
            self._open(array, writable=True)[(..., *window.slices)] = values

    def read(self, array: str, window: Tile) -> Any:
        with zarrs.explained(self._address):
            return self._array(array)[(..., *window.slices)]

    def gather(self, array: str, rows: Ints, columns: Ints) -> Any:
        """An array's values at pixels, as ``(pixels, ...)``. Nothing is read twice."""
        stored = self._array(array)
        values = np.empty((len(rows), *stored.shape[:-2]), stored.dtype)

        def by_square(pixels: Ints, size: int) -> list[tuple[Tile, Ints]]:
            squares = (rows[pixels] // size) * self.grid.width + columns[pixels] // size
            order = np.argsort(squares, kind="stable")
            parts = np.split(pixels[order], np.flatnonzero(np.diff(squares[order])) + 1) if len(pixels) else []
            return [(self.grid.tile_at(int(rows[part[0]]), int(columns[part[0]]), size), part) for part in parts]

        def gather_shard(shard: tuple[Tile, Ints]) -> None:
            chunks = by_square(shard[1], stored.chunks[-1])
            for window, pixels in chunks if len(chunks) <= _MOST_CHUNKS_READ_SINGLY else [shard]:
                block = np.moveaxis(self.read(array, window), (-2, -1), (0, 1))
                values[pixels] = block[rows[pixels] - window.row, columns[pixels] - window.column]

        shards = by_square(np.arange(len(rows)), SHARD)
        is_scattered = len(rows) < CHUNK * len(shards)  # so the time goes into waiting, and not into copying
        (concurrently if is_scattered else on_all_cores)(gather_shard, shards)
        return values

    def _open(self, array: str, writable: bool = False) -> Any:
        with zarrs.explained(self._address):
            store = zarrs.zarr_store(self._address, read_only=not writable)
            return zarr.open_array(store, path=array, mode="r+" if writable else "r", zarr_format=3)
