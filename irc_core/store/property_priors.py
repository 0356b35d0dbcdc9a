"""One property's prior: rasters of its statistics, or a Zarr of weighted values."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from irc_core.arrays import Floats
from irc_core.errors import InputError
from irc_core.parallel import on_all_cores
from irc_core.soil.depths import Layer
from irc_core.soil.grid import Grid
from irc_core.soil.weighting import percentile_level
from irc_core.store import zarrs
from irc_core.store.bands import Band, ZarrBand, open_bands
from irc_core.store.sources import file_name
from irc_core.store.storage import redact
from irc_core.store.weighted_zarr import DIMENSIONS

_NAME = re.compile(
    r"(?P<property>[a-z]\w*)_(?P<top>\d+(\.\d+)?)[-_](?P<bottom>\d+(\.\d+)?)cm_(?P<statistic>mean|sd|p[\d.]+)"
)


class PropertyPrior(Protocol):
    @property
    def grid(self) -> Grid: ...

    @property
    def layers(self) -> tuple[Layer, ...]: ...

    @property
    def statistics(self) -> tuple[str, ...]:
        """The statistics given in any layer; none for weighted values."""

    def read(self, target: Grid) -> Floats:
        """Shape ``(statistics, layers, y, x)``; for weighted values ``(2, layers, members, y, x)``, values first."""


@dataclass(frozen=True)
class StatisticsPrior:
    bands: Mapping[tuple[str, Layer], Band]

    @property
    def grid(self) -> Grid:
        top = self.layers[0]
        return self.bands[("mean", top) if ("mean", top) in self.bands else ("p50", top)].grid

    @property
    def layers(self) -> tuple[Layer, ...]:
        return tuple(sorted({layer for _, layer in self.bands}))

    @property
    def statistics(self) -> tuple[str, ...]:
        return tuple(sorted({name for name, _ in self.bands}, key=lambda name: (percentile_level(name) or 0, name)))

    def read(self, target: Grid) -> Floats:
        statistics, layers = self.statistics, self.layers
        stack = np.full((len(statistics), len(layers), *target.shape), np.nan, np.float32)

        def read_band(key: tuple[str, Layer]) -> None:
            stack[statistics.index(key[0]), layers.index(key[1])] = self.bands[key].read(target)

        on_all_cores(read_band, self.bands)
        return stack


@dataclass(frozen=True)
class WeightedPrior:
    grid: Grid
    layers: tuple[Layer, ...]
    values: ZarrBand
    weights: ZarrBand
    statistics: tuple[str, ...] = ()

    def read(self, target: Grid) -> Floats:
        return np.stack([self.values.read(target), self.weights.read(target)])


def parse_name(band_name: str) -> tuple[str, str, Layer] | None:
    if not (match := _NAME.fullmatch(band_name.lower())):
        return None
    statistic = match["statistic"]
    if statistic.startswith("p"):
        if not (level := percentile_level(statistic)):
            raise InputError(f"{band_name}: {statistic} is not a percentile. Write it like p05, p50 or p97.5.")
        statistic = f"p{level * 100:02g}"
    return match["property"], statistic, Layer(float(match["top"]), float(match["bottom"]))


def from_bands(bands: list[Band]) -> dict[str, PropertyPrior]:
    by_property: dict[str, dict[tuple[str, Layer], Band]] = defaultdict(dict)
    for band in bands:
        if parsed := parse_name(band.name):
            name, statistic, layer = parsed
            if (statistic, layer) in by_property[name]:
                raise InputError(f"The prior has two files for {name} {statistic} at {layer.label}. Remove one.")
            by_property[name][statistic, layer] = band
    for name, found in by_property.items():
        for _, layer in found:
            if ("mean", layer) not in found and ("p50", layer) not in found:
                raise InputError(f"The prior has no centre for {name} at {layer.label}. Add its mean or its p50.")
    return {name: StatisticsPrior(found) for name, found in by_property.items()}


def from_zarr(address: str) -> dict[str, PropertyPrior]:
    dataset = zarrs.open_dataset(address)
    if "value" not in dataset:
        return from_bands(open_bands(address))
    if (
        "weight" not in dataset
        or set(dataset["value"].dims) != set(DIMENSIONS)
        or not {"top_cm", "bottom_cm"} <= set(dataset.variables)
    ):
        raise InputError(
            f"{redact(address)} is not a Zarr of weighted values. That holds `value` and `weight` "
            f"over {', '.join(DIMENSIONS)}, with top_cm and bottom_cm along depth."
        )
    dataset = dataset.isel(depth=np.argsort(dataset["top_cm"].to_numpy()))
    name = str(dataset.attrs.get("property", file_name(address).removesuffix(".zarr")))
    grid = zarrs.dataset_grid(dataset, address)
    layers = tuple(map(Layer, dataset["top_cm"].to_numpy().tolist(), dataset["bottom_cm"].to_numpy().tolist()))
    weight = dataset["weight"]
    arrays = dataset["value"], weight if weight.ndim == len(DIMENSIONS) else weight.broadcast_like(dataset["value"])
    # A pixel's values and weights belong together, so like classes they are never averaged.
    values, weights = (ZarrBand(name, grid, True, address, array.transpose(*DIMENSIONS)) for array in arrays)
    return {name: WeightedPrior(grid, layers, values, weights)}
