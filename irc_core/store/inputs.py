"""Read a store's aligned prior and covariates, at pixels or at points."""

import io
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, lru_cache
from threading import Lock
from typing import TypeVar

import numpy as np

from irc_core.arrays import Bools, Floats, Ints
from irc_core.errors import NotFoundError
from irc_core.parallel import on_all_cores
from irc_core.soil.distribution import Distribution
from irc_core.soil.grid import Tile, transformer
from irc_core.soil.properties import Property
from irc_core.soil.sites import Sites
from irc_core.soil.weighting import from_statistics, summarise
from irc_core.store import layout
from irc_core.store.aligned import COVARIATES, MASK, Aligned, prior_array
from irc_core.store.extract import Extract
from irc_core.store.manifest import Manifest
from irc_core.store.prior_notes import TRAINING_SITES_FILE
from irc_core.store.storage import Storage

Value = TypeVar("Value")

_NEIGHBOURS = np.array([(0, 0), (0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)])


def centre_of(statistics: Mapping[str, Floats]) -> Floats:
    """The median where there is one, otherwise the mean."""
    mean = statistics["mean" if "mean" in statistics else "p50"]
    median = statistics.get("p50", mean)
    return np.where(np.isnan(median), mean, median)


class _OnDemand(Mapping[str, Value]):
    def __init__(self, names: Iterable[str], load: Callable[[str], Value]) -> None:
        self._names, self._load = list(names), cache(load)

    def __getitem__(self, name: str) -> Value:
        return self._load(name)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


class Inputs:
    """The prior is kept as given. Making weighted values from it on reading is quicker than storing them."""

    def __init__(self, storage: Storage, manifest: Manifest, properties: Mapping[str, Property]) -> None:
        self.storage, self.manifest, self.properties = storage, manifest, properties
        self.grid = manifest.grid
        self.aligned = Aligned(storage, self.grid)
        self._recent_tiles, self._reading = lru_cache(maxsize=2)(self._mask_and_covariates), Lock()

    def mask(self, window: Tile) -> Bools:
        """Where any property is mapped."""
        mapped: Bools = self.aligned.read(MASK, window)
        return mapped

    def mapped_tiles(self, size: int) -> list[Tile]:
        tiles = self.grid.tiles(size)
        return [
            tile
            for tile, mapped in zip(tiles, on_all_cores(lambda tile: self.mask(tile).any(), tiles), strict=True)
            if mapped
        ]

    def in_tile(self, tile: Tile) -> tuple[Bools, Sites]:
        """Where a tile is mapped, and the inputs there, row by row. Its groups share one reading of the covariates."""
        with self._reading:
            mapped, covariates = self._recent_tiles(tile)
        return mapped, self._sites(self.aligned, *_pixels(tile, mapped), covariates)

    def at_pixels(self, rows: Ints, columns: Ints, source: Aligned | Extract | None = None) -> Sites:
        source = source or self.aligned
        return self._sites(source, rows, columns, self._covariates(source, rows, columns))

    def at_points(self, longitude: Floats, latitude: Floats, extract: Extract | None = None) -> Sites:
        """The inputs at points on the map. Each stands at its pixel's centre, which is where the map predicts."""
        rows, columns, _ = self._nearest_mapped_pixel(extract or self.aligned, longitude, latitude)
        return self.at_pixels(rows, columns, extract)

    def on_map(self, longitude: Floats, latitude: Floats) -> Bools:
        return self._nearest_mapped_pixel(self.aligned, longitude, latitude)[2]

    def moved_onto_map(self, longitude: Floats, latitude: Floats, extract: Extract) -> tuple[Floats, Floats]:
        """The longitude and latitude of the pixels that ``at_points`` reads."""
        x, y = self.grid.coordinates(*self._nearest_mapped_pixel(extract, longitude, latitude)[:2])
        longitudes, latitudes = transformer(self.grid.crs, "EPSG:4326").transform(x.tolist(), y.tolist())
        return np.array(longitudes), np.array(latitudes)

    def fill_extract(self, extract: Extract, longitude: Floats, latitude: Floats, earlier: Extract) -> None:
        """Keep all that ``at_points`` reads for these points, taking what it can from an earlier extract."""
        extract.keep(MASK, *self.grid.locate(longitude, latitude)[:2], earlier)
        rows, columns, _ = self._nearest_mapped_pixel(extract, longitude, latitude)
        for array in [*map(prior_array, self.properties), *([COVARIATES] if self.manifest.covariate_names else [])]:
            extract.keep(array, rows, columns, earlier)

    def sample_positions(self) -> Floats:
        rows, columns = np.array(self.manifest.sample_pixels).T
        return self.grid.kilometres(*self.grid.coordinates(rows, columns))

    def training_sites(self) -> Floats:
        """Longitude and latitude ``(n, 2)`` of the profiles that trained the prior, where it recorded them."""
        try:
            table = self.storage.read(f"{layout.INPUTS}/{TRAINING_SITES_FILE}")
        except NotFoundError:
            return np.empty((0, 2))
        return np.loadtxt(io.BytesIO(table), delimiter=",", skiprows=1, ndmin=2)

    def _nearest_mapped_pixel(
        self, source: Aligned | Extract, longitude: Floats, latitude: Floats
    ) -> tuple[Ints, Ints, Bools]:
        """A small position error can put a profile in a river, so a mapped neighbour may stand in for its pixel."""
        own_rows, own_columns, inside = self.grid.locate(longitude, latitude)
        rows, columns, found = own_rows.copy(), own_columns.copy(), np.zeros(len(inside), bool)
        for down, right in _NEIGHBOURS:
            if not len(pending := np.flatnonzero(inside & ~found)):
                break
            rows[pending] = np.clip(own_rows[pending] + down, 0, self.grid.height - 1)
            columns[pending] = np.clip(own_columns[pending] + right, 0, self.grid.width - 1)
            found[pending] = source.gather(MASK, rows[pending], columns[pending])
        return rows, columns, found

    def _mask_and_covariates(self, tile: Tile) -> tuple[Bools, Floats]:
        mapped = self.mask(tile)
        return mapped, self._covariates(self.aligned, *_pixels(tile, mapped))

    def _covariates(self, source: Aligned | Extract, rows: Ints, columns: Ints) -> Floats:
        if not self.manifest.covariate_names:
            return np.empty((len(rows), 0), np.float32)
        covariates: Floats = source.gather(COVARIATES, rows, columns)
        return covariates

    def _sites(self, source: Aligned | Extract, rows: Ints, columns: Ints, covariates: Floats) -> Sites:
        given = _OnDemand(self.manifest.properties, lambda name: source.gather(prior_array(name), rows, columns))

        def distribution(name: str) -> Distribution:
            if self.manifest.properties[name].is_weighted:
                return Distribution(given[name][:, 0], given[name][:, 1])
            return from_statistics(self._statistics(name, given[name]), self.properties[name])

        def summary(name: str) -> Floats:
            if self.manifest.properties[name].is_weighted:
                return distribution(name).summary()
            return summarise(self._statistics(name, given[name]), self.properties[name])

        position = self.grid.kilometres(*self.grid.coordinates(rows, columns))
        return Sites(position, covariates, _OnDemand(given, summary), _OnDemand(given, distribution))

    def _statistics(self, name: str, given: Floats) -> dict[str, Floats]:
        """The prior's statistics by name, with the layer's usual spread wherever a pixel lacks its own."""
        prior, bounds = self.manifest.properties[name], self.properties[name]
        statistics = {statistic: given[:, index] for index, statistic in enumerate(prior.statistics)}
        centre = centre_of(statistics)
        for statistic, usual in prior.usual_spread.items():
            spread = np.array(usual, np.float32)
            filled = spread + 0 * centre if statistic == "sd" else np.clip(centre + spread, bounds.lower, bounds.upper)
            statistics[statistic] = np.where(np.isnan(statistics[statistic]), filled, statistics[statistic])
        return statistics


def _pixels(tile: Tile, mapped: Bools) -> tuple[Ints, Ints]:
    rows, columns = np.nonzero(mapped)
    return rows + tile.row, columns + tile.column
