"""Write a class model's maps: the first two classes of each level, and each property's weighted values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from irc_core.arrays import Floats, Ints
from irc_core.priors.models.class_forests import ClassForests, two_likeliest
from irc_core.priors.models.class_values import ClassValues, prune, restrict
from irc_core.priors.models.features import Places
from irc_core.priors.routes.class_tables import MapUnits, PropertyTables
from irc_core.priors.routes.folder import PriorFolder
from irc_core.priors.routes.terrain import Terrain
from irc_core.soil.distribution import Distribution
from irc_core.soil.rounding import rounded
from irc_core.store.local import LocalStorage
from irc_core.store.weighted_zarr import WeightedZarr

_TILE_SIZE = 256  # a pixel holds a probability for every class, and there may be hundreds


@dataclass(frozen=True)
class ClassModel:
    forests: ClassForests
    levels: Sequence[str]
    tables: PropertyTables
    units: MapUnits | None
    prune_below: float

    def predict(self, places: Places, units: Floats) -> tuple[Ints, Floats, Floats]:
        """The two likeliest classes of each level, their probabilities, and the pruned probabilities of the finest."""
        taxonomy, probabilities = self.forests.taxonomy, self.forests.probabilities(places)
        if self.units:
            probabilities = restrict(taxonomy, probabilities, self.units.allowed(units))
        return *two_likeliest(taxonomy, probabilities), prune(probabilities[-1], self.prune_below)


def write_class_maps(folder: PriorFolder, terrain: Terrain, model: ClassModel) -> None:
    storage, grid, zarrs = LocalStorage(folder.root), terrain.grid, {}
    for tile, mapped, pixels in terrain.tiles(_TILE_SIZE):
        units = model.units.band.read(grid.window(tile))[mapped] if model.units else np.empty(0)
        classes, chances, probability = model.predict(pixels, units)
        for level, level_name in enumerate(model.levels):
            for rank, rank_name in enumerate(("first", "second")):
                name = f"classes/{re.sub(r'[^0-9A-Za-z]+', '_', level_name)}_{rank_name}"
                codes, legend = classes[:, level, rank], model.forests.taxonomy.legend(level)
                folder.write_pixels(name, tile, mapped, np.where(codes < 0, np.nan, codes + 1), legend=legend)
                folder.write_pixels(f"{name}_probability", tile, mapped, np.rint(chances[:, level, rank] * 1024) / 1024)
        for layers, table in model.tables:
            about, found = table.soil_property, table.distribution(probability)
            if about.name not in zarrs:
                zarrs[about.name] = WeightedZarr(
                    storage, f"{about.name}.zarr", grid, _TILE_SIZE, isinstance(table, ClassValues)
                )
                zarrs[about.name].create(about, layers)
            zarrs[about.name].write_tile(
                tile, mapped, Distribution(rounded(found.values, about, about.step), found.weights)
            )
            for layer, mean in zip(layers, rounded(found.mean(), about, about.step).T, strict=True):
                folder.write_pixels(f"means/{about.name}_{layer.label}_mean", tile, mapped, mean, about.unit)
