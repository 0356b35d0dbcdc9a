"""A published map's statistics at points, from only the blocks that hold them."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from irc_core.arrays import Floats, Ints
from irc_core.soil.grid import Tile
from irc_core.soil.statistics import STATISTICS
from irc_core.store.published import PublishedMap
from irc_core.store.rasters import COG_BLOCK
from irc_core.store.storage import concurrently

_TILES_AT_ONCE = 64  # each queued read takes memory, and there is one for every tile and raster

Blocks = list[tuple[Tile, Ints]]  # windows of the grid, each with the indices of its points


def statistics_at(
    published: PublishedMap, longitude: Floats, latitude: Floats, names: Sequence[str] | None = None
) -> dict[str, Floats]:
    """By property, ``(points, layers, 4)`` in the order of ``STATISTICS``, and NaN off the map."""
    layers = {name: published.layers(name) for name in names or published.properties}
    assets = [(name, layer.asset_key(each)) for name in layers for layer in layers[name] for each in STATISTICS]
    columns = iter(PointQuery(published, longitude, latitude).read(assets))
    return {
        name: np.array([[next(columns) for _ in STATISTICS] for _ in layers[name]]).transpose(2, 0, 1)
        for name in layers
    }


class PointQuery:
    """Points in WGS 84, sorted into the tiles and COG blocks that hold them."""

    def __init__(self, published: PublishedMap, longitude: Floats, latitude: Floats) -> None:
        self.published = published
        self.rows, self.columns, inside = published.grid.locate(
            np.asarray(longitude, float), np.asarray(latitude, float)
        )
        self.blocks = self._sort_into_blocks(np.flatnonzero(inside))

    def read(self, assets: Sequence[tuple[str, str]]) -> Floats:
        """``(assets, points)`` for assets such as ``("clay", "mean_0_5cm")``. Each takes the pixel that holds it."""
        values = np.full((len(assets), len(self.rows)), np.nan, np.float32)

        def read_cog(job: tuple[Tile, int]) -> None:
            tile, asset = job
            windows = [block for block, _ in self.blocks[tile]]
            images = self.published.read_windows(*assets[asset], tile, windows)
            for (block, points), image in zip(self.blocks[tile], images, strict=True):
                values[asset, points] = image[self.rows[points] - block.row, self.columns[points] - block.column]

        tiles = list(self.blocks)
        for first in range(0, len(tiles), _TILES_AT_ONCE):
            concurrently(read_cog, product(tiles[first : first + _TILES_AT_ONCE], range(len(assets))))
        return values

    def _sort_into_blocks(self, points: Ints) -> dict[Tile, Blocks]:
        grid, size = self.published.grid, self.published.tile_size
        # Blocks are counted from the corner of their tile, whose size need not be a multiple of theirs.
        top, left = (index[points] - index[points] % size % COG_BLOCK for index in (self.rows, self.columns))
        corners = top * grid.width + left
        order = np.argsort(corners, kind="stable")
        distinct, starts = np.unique(corners[order], return_index=True)
        blocks: dict[Tile, Blocks] = {}
        for corner, held in zip(distinct.tolist(), np.split(points[order], starts[1:]), strict=False):
            row, column = divmod(corner, grid.width)
            for tile in self.published.tiles_in(Tile(row, column, 1, 1)):
                block = tile.intersection(Tile(row, column, COG_BLOCK, COG_BLOCK)) or tile
                blocks.setdefault(tile, []).append((block, held))
        return blocks
