"""The small maps that a report shows: the area of applicability and the density of profiles."""

import numpy as np

from irc_core.arrays import Floats, Ints
from irc_core.evaluation.report.pictures import DENSITY_STEPS
from irc_core.evaluation.scorecard import Json, as_json
from irc_core.pipeline.overview import coarse_grid
from irc_core.pipeline.run import Run
from irc_core.soil.grid import Grid, Tile

_MOST_CELLS, _FEWEST_PIXELS_ACROSS = 16, 8
_REGIONS = ("north-west", "north", "north-east", "west", "centre", "east", "south-west", "south", "south-east")


def extent_km(grid: Grid) -> tuple[float, float]:
    """The map's width and height."""
    _, _, east, north = grid.bounds
    width, height = 2 * grid.kilometres(np.array([east]), np.array([north]))[0]
    return float(width), float(height)


def profile_density(grid: Grid, position: Floats) -> Json:
    """For coarse cells from the north-west corner, the step of ``DENSITY_STEPS`` that each one's profiles reach.

    Exact counts are withheld: two versions' counts would differ by a new batch's very profiles.
    """
    width, height = extent_km(grid)
    cell_km = as_json(max(max(width, height) / _MOST_CELLS, _FEWEST_PIXELS_ACROSS * height / grid.height))
    shape, cells = _cells(grid, cell_km, position)
    counts = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
    steps = np.array(DENSITY_STEPS)
    return {"cell_km": cell_km, "at_least": steps[np.searchsorted(steps, counts, side="right") - 1].tolist()}


def density_image(run: Run, density: Json) -> Floats:
    """``profile_density`` on the coarse grid."""
    grid, coarse = run.store.manifest.grid, coarse_grid(run)
    rows, columns = np.indices(coarse.shape).reshape(2, -1)
    cells = _cells(grid, density["cell_km"], grid.kilometres(*coarse.coordinates(rows, columns)))[1]
    return np.array(density["at_least"], np.float32).ravel()[cells].reshape(coarse.shape)


def _cells(grid: Grid, cell_km: float, position: Floats) -> tuple[tuple[int, int], Ints]:
    width, height = extent_km(grid)
    shape = max(round(height / cell_km), 1), max(round(width / cell_km), 1)  # so that no edge cell is a sliver
    rows, columns = (height / 2 - position[:, 1]) // cell_km, (position[:, 0] + width / 2) // cell_km
    return shape, np.ravel_multi_index((rows.astype(int), columns.astype(int)), shape, mode="clip")


def count_by_region(grid: Grid, tile: Tile, inside: Floats) -> Ints:
    """A tile's mapped pixels, and those outside the area of applicability, in each ninth of the map: ``(2, 9)``."""
    rows, columns = (
        3 * np.arange(span.start, span.stop) // side for span, side in zip(tile.slices, grid.shape, strict=True)
    )
    region = 3 * rows[:, None] + columns
    return np.array(
        [np.bincount(region[pixels], minlength=len(_REGIONS)) for pixels in (~np.isnan(inside), inside == 0)]
    )


def describe_applicability(counts: Ints) -> Json:
    """The share of the map that is outside, and the ninth of the map that holds the most of it, if one stands out."""
    mapped, outside = counts
    share, most = outside.sum() / mapped.sum(), int(outside.argmax())
    stands_out = outside[most] > 1.5 * share * mapped[most]
    return {"outside_share": as_json(share), "outside_mostly": _REGIONS[most] if stands_out else None}
