"""A whole published map in memory, for xarray."""

import numpy as np
import rioxarray  # noqa: F401  (adds the .rio accessor)
import xarray as xr

from irc_core.soil.depths import Layer
from irc_core.soil.statistics import STATISTICS
from irc_core.store.published import PublishedMap
from irc_core.store.storage import concurrently

_DIMENSIONS = ("statistic", "depth", "y", "x")


def read_dataset(published: PublishedMap, names: list[str] | None = None) -> xr.Dataset:
    """A variable per property, which is NaN at the depths that only other properties have."""
    grid, names = published.grid, names or list(published.properties)
    layers = sorted({layer for name in names for layer in published.layers(name)})
    cubes = {name: np.full((len(STATISTICS), len(layers), *grid.shape), np.nan, np.float32) for name in names}

    def load(job: tuple[str, str, Layer]) -> None:
        name, statistic, layer = job
        cubes[name][STATISTICS.index(statistic), layers.index(layer)] = published.read(name, layer.asset_key(statistic))

    concurrently(
        load, [(name, each, layer) for name in cubes for each in STATISTICS for layer in published.layers(name)]
    )
    x, y = grid.coordinates(np.arange(grid.height), np.arange(grid.width))
    attributes = {name: {"long_name": each.title, "units": each.unit} for name, each in published.properties.items()}
    dataset = xr.Dataset(
        {name: (_DIMENSIONS, cube, attributes[name]) for name, cube in cubes.items()},
        coords={
            "statistic": list(STATISTICS),
            "depth": [layer.label for layer in layers],
            "top_cm": ("depth", [layer.top for layer in layers]),
            "bottom_cm": ("depth", [layer.bottom for layer in layers]),
            "y": y,
            "x": x,
        },
        attrs={"version": published.version, "run": published.run, "citation": published.citation},
    )
    placed: xr.Dataset = dataset.rio.write_crs(grid.crs).rio.write_transform(grid.affine)
    return placed
