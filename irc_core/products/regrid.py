"""The exact overlaps of a map's pixels with the cells of another grid, in any CRS."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from pyproj import CRS

from irc_core.arrays import Bools, Floats, Ints
from irc_core.products.clipping import clip_to_cells
from irc_core.soil.grid import Grid, Tile, transformer
from irc_core.store.rasters import window_of

_COARSE_STEP = 16  # pixels between the points that show roughly where a tile falls
_MOST_PATCHES = 128  # along the map, in the search for the tiles near the target
_SNAP = 1e-6  # of a cell: edges that close are one edge, and leave no sliver in the next cell
_EARTH_RADIUS_M, _ECCENTRICITY_SQUARED = 6378137.0, 0.00669437999014


class Overlaps(NamedTuple):
    """Each piece of a pixel that lies in a cell. The pieces of cell ``cells[i]`` are ``starts[i]:starts[i + 1]``."""

    cells: Ints
    starts: Ints
    pixel: Ints
    area: Floats  # on the ground, in any one unit
    share: Floats  # of the cell


class Regridder:
    def __init__(self, source: Grid, tiles_in: Callable[[Tile], list[Tile]], target: Grid) -> None:
        """``tiles_in`` gives the map's tiles within a window of the source."""
        self.source, self.target = source, target
        self.is_native = window_of(source, target.with_rows_running(northward=source.transform[4] > 0)) is not None
        self.is_reprojected = CRS(source.crs) != CRS(target.crs)
        # The columns that make a full circle, where the target is in degrees and so may be in any turn of longitude.
        self.period = 360 / abs(target.transform[0]) if CRS(target.crs).is_geographic else 0.0
        near = self._window_near_target()
        self.tiles = tiles_in(near) if near else []

    @cached_property
    def tile_side(self) -> int:
        """About how many cells a tile of the map is across."""
        left, top, right, bottom = self._tile_boxes
        return math.ceil(float(np.nan_to_num(np.maximum(right - left, bottom - top), nan=1, neginf=1).max(initial=1)))

    def windows_under(self, block: Tile) -> list[Tile]:
        """The parts of the map's tiles that reach into a block of the target."""
        windows = []
        for tile in (self.tiles[index] for index in np.flatnonzero(self._touch(self._tile_boxes, block))):
            rows, columns = _coarse_edges(tile)
            if window := _around(self._touch(self._boxes(rows, columns), block), rows, columns):
                windows.append(window)
        return windows

    def overlaps(self, window: Tile, mapped: Bools, block: Tile) -> Overlaps:
        """Of a window's mapped pixels, numbered in order of row, with a block's cells, numbered likewise."""
        rows, columns = (np.arange(part.start, part.stop + 1) for part in window.slices)
        x, y = (np.ascontiguousarray(axis[:, mapped].T) for axis in self._quadrilaterals(rows, columns))
        if self.is_reprojected and not self.period:
            width = np.ptp(x, axis=1)
            x[width > 2 + 100 * np.nanmedian(width)] = np.nan  # torn in two by the edge of the projection
        cell, pixel, part, share = clip_to_cells(
            x - block.column, y - block.row, block.height, block.width, self.period
        )
        area = np.ones(len(pixel)) if self.is_native else part * self._ground_areas(rows, columns)[mapped][pixel]
        order = np.argsort(cell, kind="stable")
        starts = np.flatnonzero(np.diff(cell[order], prepend=-1))
        return Overlaps(cell[order][starts], np.append(starts, len(cell)), pixel[order], area[order], share[order])

    def _window_near_target(self) -> Tile | None:
        """So that a small export of a large map need not place every tile."""
        step = max(_COARSE_STEP, max(self.source.shape) // _MOST_PATCHES)
        rows, columns = _coarse_edges(self.source.whole, step)
        boxes = self._boxes(rows, columns)
        # A patch with a corner past the edge of a projection has no box, but may hold tiles that have one.
        return _around(self._touch(boxes, self.target.whole) | np.isnan(boxes).any(axis=0), rows, columns)

    @cached_property
    def _tile_boxes(self) -> Floats:
        boxes = []
        for tile in self.tiles:
            box = self._boxes(*_coarse_edges(tile)).reshape(4, -1)
            box = box[:, np.isfinite(box).all(axis=0)]
            boxes.append([*box[:2].min(axis=1, initial=np.inf), *box[2:].max(axis=1, initial=-np.inf)])
        return np.array(boxes).reshape(-1, 4).T

    def _boxes(self, rows: Ints, columns: Ints) -> Floats:
        """The left, top, right and bottom, in cells, of each patch between these edges."""
        x, y = self._quadrilaterals(rows, columns)
        # A patch's sides are straight only where the CRS is the same.
        margin = 0.1 * (np.ptp(x, axis=0) + np.ptp(y, axis=0)) * self.is_reprojected
        return np.array(
            [x.min(axis=0) - margin, y.min(axis=0) - margin, x.max(axis=0) + margin, y.max(axis=0) + margin]
        )

    def _touch(self, boxes: Floats, block: Tile) -> Bools:
        left, top, right, bottom = boxes
        across = np.zeros(left.shape, bool)
        for turn in {-self.period, 0, self.period}:
            across |= (right + turn > block.column) & (left + turn < block.column + block.width)
        touches: Bools = across & (bottom > block.row) & (top < block.row + block.height)
        return touches

    def _quadrilaterals(self, rows: Ints, columns: Ints) -> tuple[Floats, Floats]:
        """``(4, rows - 1, columns - 1)`` twice: the corners of the patches between these edges, in cells."""
        x, y = np.meshgrid(*self.source.coordinates(rows, columns, offset=0))
        if self.is_reprojected:
            x, y = transformer(self.source.crs, self.target.crs).transform(x, y)
            x, y = (np.where(np.isfinite(axis), axis, np.nan) for axis in (x, y))
        x_step, _, x_origin, _, y_step, y_origin = self.target.transform
        x, y = _corners((x - x_origin) / x_step), _corners((y - y_origin) / y_step)
        if self.period:
            x -= self.period * np.rint((x - x[0]) / self.period)
            x -= self.period * np.rint((x[0] - self.target.width / 2) / self.period)
        for axis in (x, y):
            np.rint(axis, out=axis, where=self.is_native or np.abs(axis - np.rint(axis)) < _SNAP)
        return x, y

    def _ground_areas(self, rows: Ints, columns: Ints) -> Floats:
        """In m², from the corners' places in space, which holds for any projection, at the poles too."""
        edges = np.meshgrid(*self.source.coordinates(rows, columns, offset=0))
        with np.errstate(invalid="ignore"):
            longitude, latitude = np.radians(transformer(self.source.crs, "EPSG:4326").transform(*edges))
            sine = np.sin(latitude)
            radius = _EARTH_RADIUS_M / np.sqrt(1 - _ECCENTRICITY_SQUARED * sine**2)
            from_axis, height = radius * np.cos(latitude), radius * (1 - _ECCENTRICITY_SQUARED) * sine
            space = np.stack([from_axis * np.cos(longitude), from_axis * np.sin(longitude), height], axis=-1)
        diagonals = space[1:, 1:] - space[:-1, :-1], space[1:, :-1] - space[:-1, 1:]
        areas: Floats = np.nan_to_num(np.linalg.norm(np.cross(*diagonals), axis=-1) / 2)
        return areas


def _coarse_edges(tile: Tile, step: int = _COARSE_STEP) -> tuple[Ints, Ints]:
    rows, columns = (np.append(np.arange(part.start, part.stop, step), part.stop) for part in tile.slices)
    return rows, columns


def _around(patches: Bools, rows: Ints, columns: Ints) -> Tile | None:
    """The least window that holds the chosen patches between these edges."""
    down, across = np.nonzero(patches)
    if not len(down):
        return None
    top, bottom = rows[[down.min(), down.max() + 1]].tolist()
    left, right = columns[[across.min(), across.max() + 1]].tolist()
    return Tile(top, left, bottom - top, right - left)


def _corners(edges: Floats) -> Floats:
    """In order around each patch."""
    return np.array([edges[:-1, :-1], edges[:-1, 1:], edges[1:, 1:], edges[1:, :-1]])
