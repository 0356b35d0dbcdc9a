"""A group's maps at a coarse resolution, pieced together from its tiles: for the report, and to draw a large map."""

from threading import Lock

import numpy as np
from affine import Affine

from irc_core.arrays import Bools, Floats, Ints
from irc_core.pipeline.run import Run
from irc_core.pipeline.tile_record import TileRecord
from irc_core.soil.grid import Grid, Tile


def prior_of(name: str) -> str:
    return f"prior/{name}"


class Overview:
    """``images`` has ``(4, layers, y, x)`` under each property's name and its ``prior_of``, and the applicability."""

    def __init__(self, run: Run) -> None:
        self.run, self.images, self.counts = run, dict[str, Floats](), dict[str, Ints]()
        self._shape, self._adding = coarse_grid(run).shape, Lock()

    def add(self, tile: Tile, record: TileRecord) -> None:
        rows, columns = (picked // self.run.coarse_stride for picked in _coarse_pixels_in(self.run, tile))
        with self._adding:
            for key, counts in record.counts.items():
                self.counts[key] = np.add(self.counts.get(key, 0), counts)
            for key, part in record.coarse.items():
                if key not in self.images:
                    self.images[key] = np.full((*part.shape[:-2], *self._shape), np.nan, np.float32)
                if part.size:
                    self.images[key][..., rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1] = part


def coarse_grid(run: Run) -> Grid:
    grid, stride = run.store.manifest.grid, run.coarse_stride
    rows, columns = _coarse_pixels_in(run, grid.whole)
    return Grid.from_affine(grid.crs, grid.affine @ Affine.scale(stride), len(rows), len(columns))


def coarse_part(run: Run, tile: Tile, mapped: Bools, values: Floats) -> Floats:
    """A tile's share ``(..., y, x)`` of the overview, from the ``(..., pixels)`` where it is mapped.

    Pixels are picked, because percentiles cannot be averaged.
    """
    rows, columns = _coarse_pixels_in(run, tile)
    picked = np.ix_(rows - tile.row, columns - tile.column)
    numbers = np.cumsum(mapped).reshape(mapped.shape)[picked] - 1
    return np.where(mapped[picked], values[..., numbers], np.float32(np.nan))


def _coarse_pixels_in(run: Run, tile: Tile) -> tuple[Ints, Ints]:
    def picked(side: int, span: slice) -> Ints:
        every = np.arange(min(run.coarse_stride // 2, side - 1), side, run.coarse_stride)
        return every[slice(*np.searchsorted(every, [span.start, span.stop]))]

    grid, (rows, columns) = run.store.manifest.grid, tile.slices
    return picked(grid.height, rows), picked(grid.width, columns)
