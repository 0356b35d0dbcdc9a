"""Choose the grid of an export: the map's own, one of a given resolution and CRS, or a template's."""

import math
from collections.abc import Sequence

import numpy as np
from pyproj import CRS
from pyproj.exceptions import ProjError

from irc_core.errors import InputError
from irc_core.soil.grid import Grid, Tile, transformer

MAX_CELLS = 100_000_000  # or four times the map's own grid, if that is more
_ON_EDGE = 1e-6  # of a cell

Box = tuple[float, float, float, float]


def parse_numbers(given: str | float | Sequence[float], what: str, counts: Sequence[int], example: str) -> list[float]:
    try:
        words = given.lower().replace("x", " ").replace(",", " ").split() if isinstance(given, str) else given
        numbers: list[float] = np.array(words, float).ravel().tolist()
    except (TypeError, ValueError):
        numbers = []
    if len(numbers) not in counts or not np.isfinite(numbers).all():
        raise InputError(f"Cannot read the {what} {given!r}. Give {example}.")
    return numbers


def parse_box(given: str | Sequence[float]) -> Box:
    example = "west,south,east,north in degrees, as in -97.5,39,-96,40.25"
    west, south, east, north = parse_numbers(given, "bounding box", [4], example)
    if not (-90 <= south < north <= 90 and -180 <= west <= 360 and -180 <= east <= 360 and west != east):
        raise InputError(f"The bounding box {given!r} is not a box on the globe. Give {example}.")
    if west > east and east + 360 - west > 180:
        raise InputError(f"In the bounding box {given!r}, west lies east of east. Give {example}.")
    return west, south, east, north


def describe_extent(grid: Grid) -> str:
    """As ``--bbox`` takes it."""
    return ",".join(f"{degrees:.6g}" for degrees in grid.lonlat_bounds) + " (west,south,east,north)"


def regular_grid(
    source: Grid, crs: str | None, resolution: str | float | Sequence[float] | None, box: Box | None
) -> Grid:
    """Cells on whole multiples of the resolution, over the box or else the whole map."""
    try:
        target = CRS(crs or source.crs)
        if not (target.is_geographic or target.is_projected):
            raise ProjError(target.name)
        text = target.to_2d().to_wkt()
        west, south, east, north = (
            _bounds_in(text, box, "EPSG:4326") if box else _bounds_in(text, source.bounds, source.crs)
        )
    except ProjError:
        raise InputError(f"Cannot put the map in the CRS {crs!r}. Give a code such as EPSG:4326, or WKT.") from None
    if resolution is None:
        left, bottom, right, top = _bounds_in(text, source.bounds, source.crs)
        steps = [float(f"{math.sqrt((right - left) * (top - bottom) / (source.height * source.width)):.2g}")]
    else:
        steps = parse_numbers(resolution, "resolution", [1, 2], "a size in the CRS's units, as in 1000 or 1.25x0.9")
    x_step, y_step, unit = steps[0], steps[-1], target.axis_info[0].unit_name
    hint = "A resolution is in the units of the CRS: --crs EPSG:4326 for degrees, a projected one for metres."
    if min(steps) <= 0 or (target.is_geographic and max(steps) > 90):
        raise InputError(f"Cells cannot be {x_step:g} by {y_step:g} {unit}s. {hint}")
    if (east - west) / x_step * (north - south) / y_step > max(MAX_CELLS, 4 * source.height * source.width):
        raise InputError(f"Cells of {x_step:g} {unit}s are too many for this area. {hint} Or give a smaller --bbox.")
    (left, right), (bottom, top) = _outward(west / x_step, east / x_step), _outward(south / y_step, north / y_step)
    width = min(right - left, math.ceil(360 / x_step - _ON_EDGE)) if target.is_geographic else right - left
    fills_cell = box and (east - west) * (north - south) > x_step * y_step / 2
    if resolution is not None and top - bottom == width == 1 and not fills_cell:
        raise InputError(
            f"A resolution of {x_step:g} {unit}s leaves one cell. {hint} For that one cell, give its edges as --bbox."
        )
    return Grid(text, (x_step, 0, left * x_step, 0, -y_step, top * y_step), top - bottom, width)


def cropped(grid: Grid, box: Box) -> Grid:
    """The grid's cells that reach into a box in degrees."""
    west, south, east, north = _bounds_in(grid.crs, box, "EPSG:4326")
    x_step, _, x_origin, _, y_step, y_origin = grid.transform
    top, bottom = _outward((south - y_origin) / y_step, (north - y_origin) / y_step)
    windows = []
    for turn in (0, 360, -360) if CRS(grid.crs).is_geographic else (0,):
        left, right = _outward((west + turn - x_origin) / x_step, (east + turn - x_origin) / x_step)
        if window := Tile(top, left, bottom - top, right - left).intersection(grid.whole):
            windows.append(window)
    if not windows:
        raise InputError(f"The bounding box lies outside the grid, which covers {describe_extent(grid)}.")
    # A box across the seam of a global grid takes all the columns between its two parts.
    left, right = min(each.column for each in windows), max(each.column + each.width for each in windows)
    return grid.window(windows[0]._replace(column=left, width=right - left))


def _bounds_in(crs: str, bounds: Box, given_in: str) -> Box:
    if CRS(crs) != CRS(given_in):
        bounds = transformer(given_in, crs).transform_bounds(*bounds, densify_pts=200)
    if not np.isfinite(bounds).all():
        raise InputError(f"The area cannot be drawn in {CRS(crs).name}. Give a smaller --bbox, or another --crs.")
    west, south, east, north = bounds
    return west, south, east + 360 if east < west else east, north


def _outward(one: float, other: float) -> tuple[int, int]:
    first = math.floor(min(one, other) + _ON_EDGE)
    return first, max(math.ceil(max(one, other) - _ON_EDGE), first + 1)
