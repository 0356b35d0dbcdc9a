"""The raster grid of a map, and its division into tiles."""

import math
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from affine import Affine
from pyproj import CRS, Transformer

from irc_core.arrays import Bools, Floats, Ints

KM_PER_DEGREE = 111.195


class Tile(NamedTuple):
    """A window of a grid, in pixels."""

    row: int
    column: int
    height: int
    width: int

    @property
    def id(self) -> str:
        return f"r{self.row:06d}-c{self.column:06d}"

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.row, self.row + self.height), slice(self.column, self.column + self.width)

    def intersection(self, other: "Tile") -> "Tile | None":
        top, left = max(self.row, other.row), max(self.column, other.column)
        bottom = min(self.row + self.height, other.row + other.height)
        right = min(self.column + self.width, other.column + other.width)
        return Tile(top, left, bottom - top, right - left) if bottom > top and right > left else None

    def relative_to(self, other: "Tile") -> "Tile":
        return Tile(self.row - other.row, self.column - other.column, self.height, self.width)


@cache
def transformer(source: str, target: str) -> Transformer:
    """Always x then y, so longitude before latitude."""
    return Transformer.from_crs(source, target, always_xy=True)


@cache
def _parsed(crs: str) -> CRS:
    return CRS(crs)


@dataclass(frozen=True)
class Grid:
    """An unrotated grid. ``crs`` is WKT or an authority code; ``transform`` is the six affine coefficients."""

    crs: str
    transform: tuple[float, float, float, float, float, float]
    height: int
    width: int

    @classmethod
    def from_affine(cls, crs: str, affine: Affine, height: int, width: int) -> "Grid":
        return cls(crs, (affine.a, affine.b, affine.c, affine.d, affine.e, affine.f), height, width)

    @property
    def affine(self) -> Affine:
        return Affine(*self.transform)

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def whole(self) -> Tile:
        return Tile(0, 0, self.height, self.width)

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """West, south, east and north, in the grid's own CRS."""
        x, y = self.coordinates(np.array([0, self.height]), np.array([0, self.width]), offset=0)
        return float(x.min()), float(y.min()), float(x.max()), float(y.max())

    @property
    def lonlat_bounds(self) -> tuple[float, float, float, float]:
        """West is above east where the grid crosses the antimeridian."""
        west, south, east, north = transformer(self.crs, "EPSG:4326").transform_bounds(*self.bounds)
        if not math.isfinite(west + south + east + north):  # a corner lies past the edge of a world projection
            return -180, -90, 180, 90
        if east - west >= 360:
            west, east = -180, 180
        return math.remainder(west, 360), max(south, -90), math.remainder(east, 360), min(north, 90)

    def north_up(self) -> "Grid":
        """The same pixels with the northern row first, as clients expect. Zarr and NetCDF often have it last."""
        return self.with_rows_running(northward=False)

    def with_rows_running(self, northward: bool) -> "Grid":
        x_step, _, x_origin, _, y_step, y_origin = self.transform
        if (y_step > 0) == northward:
            return self
        return Grid(self.crs, (x_step, 0, x_origin, 0, -y_step, y_origin + y_step * self.height), *self.shape)

    def extended_over(self, other: "Grid") -> "Grid":
        """This grid, with as many more rows and columns as it takes to cover the other."""
        west, south, east, north = transformer(other.crs, self.crs).transform_bounds(*other.bounds)
        (left, top), (right, bottom) = (map(round, ~self.affine @ corner) for corner in ((west, north), (east, south)))
        row, column = min(top, 0), min(left, 0)
        return self.window(Tile(row, column, max(bottom, self.height) - row, max(right, self.width) - column))

    def tiles(self, size: int) -> list[Tile]:
        return [
            self.tile_at(row, column, size)
            for row in range(0, self.height, size)
            for column in range(0, self.width, size)
        ]

    def tile_at(self, row: int, column: int, size: int) -> Tile:
        """The tile that holds a pixel."""
        top, left = row - row % size, column - column % size
        return Tile(top, left, min(size, self.height - top), min(size, self.width - left))

    def tile_named(self, tile_id: str, size: int) -> Tile:
        row, column = (int(part[1:]) for part in tile_id.split("-"))
        return self.tile_at(row, column, size)

    def window(self, tile: Tile) -> "Grid":
        return Grid.from_affine(
            self.crs, self.affine @ Affine.translation(tile.column, tile.row), tile.height, tile.width
        )

    def coordinates(self, rows: Ints | Floats, columns: Ints | Floats, offset: float = 0.5) -> tuple[Floats, Floats]:
        """The x of each column and the y of each row, at pixel centres."""
        x_step, _, x_origin, _, y_step, y_origin = self.transform
        return x_origin + x_step * (columns + offset), y_origin + y_step * (rows + offset)

    def project(self, longitude: Floats, latitude: Floats) -> tuple[Floats, Floats]:
        x, y = transformer("EPSG:4326", self.crs).transform(longitude.tolist(), latitude.tolist())
        x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
        if _parsed(self.crs).is_geographic:  # such a grid may run from 0 to 360, or across the antimeridian
            west, _, east, _ = self.bounds
            x = x - 360 * np.nan_to_num(np.round((x - (west + east) / 2) / 360))
        return x, y

    def locate(self, longitude: Floats, latitude: Floats) -> tuple[Ints, Ints, Bools]:
        """The row and column that hold each point, and whether it is on the grid at all (if not, both are 0)."""
        x, y = self.project(longitude, latitude)
        x_step, _, x_origin, _, y_step, y_origin = self.transform
        rows, columns = np.floor((y - y_origin) / y_step), np.floor((x - x_origin) / x_step)
        inside = (rows >= 0) & (rows < self.height) & (columns >= 0) & (columns < self.width)
        return np.where(inside, rows, 0).astype(np.int64), np.where(inside, columns, 0).astype(np.int64), inside

    def kilometres(self, x: Floats, y: Floats) -> Floats:
        """Positions ``(n, 2)`` on a plane, in km east and north of the grid's centre.

        A grid in degrees is flattened at its middle latitude, which is close enough for measuring neighbourhoods.
        """
        west, south, east, north = self.bounds
        middle_x, middle_y = (west + east) / 2, (south + north) / 2
        crs = _parsed(self.crs)
        if crs.is_geographic:
            east_scale, north_scale = KM_PER_DEGREE * math.cos(math.radians(middle_y)), KM_PER_DEGREE
        else:
            east_scale = north_scale = crs.axis_info[0].unit_conversion_factor / 1000
        return np.column_stack([(x - middle_x) * east_scale, (y - middle_y) * north_scale])
