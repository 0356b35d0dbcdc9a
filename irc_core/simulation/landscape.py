"""Generate terrain, climate and rock, the covariates that show them, an old map of the soils, and new profiles."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import fft, ndimage

from irc_core.arrays import Bools, Floats
from irc_core.parallel import on_all_cores
from irc_core.simulation.soils import HIDDEN_FACTORS, soils_at, soils_between
from irc_core.soil.depths import GLOBAL_SOIL_MAP, Layer
from irc_core.soil.grid import Grid, transformer
from irc_core.soil.properties import PROPERTIES
from irc_core.soil.rounding import rounded
from irc_core.store.prior_notes import NOTES_FILE, PriorNotes
from irc_core.store.rasters import encode_cog

USUAL_PROPERTIES = ("sand", "silt", "clay", "ph", "bd", "som")
_ROCK_EFFECTS = np.array([0.9, -1.2, 0.1, 1.4, -0.5], np.float32)
_PRIOR_BIAS = {"grain": -0.9, "silting": 0.3, "lime": 1.0, "humus": -1.0, "packing": 0.8}
# Half the width of the old map's 90 % interval: in the property's units, or for the skewed ones as a log ratio.
_PRIOR_HALF_WIDTH = {"sand": 0.4, "silt": 0.3, "clay": 0.45, "ph": 0.9, "bd": 0.14, "som": 0.6}
_LABORATORY_SD = {"sand": 1.0, "silt": 1.0, "clay": 1.0, "ph": 0.08, "bd": 0.03, "som": 0.05}


@dataclass(frozen=True)
class Landscape:
    grid: Grid
    land: Bools
    factors: dict[str, Floats]
    rock_type: Floats
    seed: int

    @classmethod
    def generate(
        cls, height: int = 160, width: int = 200, pixel_m: float = 250, land_share: float = 0.88, seed: int = 0
    ) -> "Landscape":
        random, shape = np.random.default_rng(seed), (height, width)
        ramp = np.linspace(-1.7, 1.7, width, dtype=np.float32)  # a coast in the west
        valleys = np.abs(_noise(random, shape, 22, 2.3)) ** 0.8
        elevation = _standardised(_noise(random, shape, 45, 1.9) + 1.3 * valleys + 0.8 * ramp)
        downhill = np.gradient(elevation)
        rock_type = np.digitize(_noise(random, shape, 20, 2.1), [-0.9, -0.3, 0.3, 0.9])
        factors = {
            "elevation": elevation,
            "slope": _standardised(np.sqrt(np.hypot(*downhill))),
            "wetness": _standardised(ndimage.gaussian_filter(elevation, 5) - elevation),
            "rain": _standardised(
                ndimage.gaussian_filter(elevation + 14 * downhill[1], 6) + 0.8 * _noise(random, shape, 60, 2.5)
            ),
            "rock": _ROCK_EFFECTS[rock_type],
        } | {name: _noise(random, shape, 14, 1.7) for name in HIDDEN_FACTORS}
        grid = Grid(
            "EPSG:5070",
            (pixel_m, 0, -width * pixel_m / 2, 0, -pixel_m, 1_800_000 + height * pixel_m / 2),
            height,
            width,
        )
        return cls(
            grid, elevation >= np.quantile(elevation, 1 - land_share), factors, (rock_type + 1).astype(np.float32), seed
        )

    def truth(self, layer: Layer) -> dict[str, Floats]:
        """Each property's mean over a layer, without the variation within a pixel that a profile meets."""
        soils = soils_between(self.factors, layer.top, layer.bottom)
        return {name: np.where(self.land, values, np.nan) for name, values in soils.items()}

    def write_covariates(self, folder: Path, count: int = 7) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name, values in islice(self._covariates(), count):
            tags = {"KIND": "categorical" if name == "rock_type" else "continuous"}
            (folder / f"{name}.tif").write_bytes(
                encode_cog(np.where(self.land, values, np.nan).astype(np.float32), self.grid, name, tags=tags)
            )

    def write_prior(
        self, folder: Path, properties: Sequence[str] = USUAL_PROPERTIES, layers: Sequence[Layer] = GLOBAL_SOIL_MAP
    ) -> None:
        """A map as an old survey would draw it: smooth, shy of extremes, and biased."""
        folder.mkdir(parents=True, exist_ok=True)
        seen = {
            name: 0.7 * ndimage.gaussian_filter(values, 4)[self.land]
            for name, values in self.factors.items()
            if name not in HIDDEN_FACTORS
        }
        seen |= {name: bias + 0.3 * seen["elevation"] for name, bias in _PRIOR_BIAS.items()}

        def write_layer(layer: Layer) -> None:
            soils, image = soils_at(seen, layer.middle), np.full(self.grid.shape, np.nan, np.float32)
            for name in properties:
                for statistic, values in _prior_statistics(name, soils[name]).items():
                    image[self.land] = rounded(values, PROPERTIES[name], PROPERTIES[name].step)
                    (folder / f"{name}_{layer.label}_{statistic}.tif").write_bytes(encode_cog(image, self.grid))

        on_all_cores(write_layer, layers)
        notes = PriorNotes(title="A simulated survey", attribution="Simulated by soil-irc; not real soil data.")
        (folder / NOTES_FILE).write_text(notes.model_dump_json(exclude_defaults=True))

    def profiles(self, count: int, seed: int = 0, within: Bools | None = None, year: int = 2024) -> pd.DataFrame:
        """A canonical table of pits, dug at random on the land or within a part of it."""
        random = np.random.default_rng([self.seed, seed])
        rows, columns = np.divmod(
            random.choice(np.flatnonzero(self.land if within is None else self.land & within), count), self.grid.width
        )
        x, y = self.grid.coordinates(
            rows + random.uniform(-0.45, 0.45, count), columns + random.uniform(-0.45, 0.45, count)
        )
        longitude, latitude = transformer(self.grid.crs, "EPSG:4326").transform(x, y)
        bottoms = np.cumsum(random.integers([8, 12, 18, 25, 40], [22, 30, 40, 50, 80], (count, 5)), axis=1)
        tops = np.column_stack([np.zeros(count, int), bottoms[:, :-1]])
        factors = {name: values[rows, columns][:, None] for name, values in self.factors.items()}
        for name in HIDDEN_FACTORS:  # a pit differs from its pixel, and a horizon from its pit
            factors[name] = factors[name] + random.normal(0, 0.45, (count, 1)) + random.normal(0, 0.25, tops.shape)
        soils = soils_between(factors, tops.astype(float), bottoms.astype(float))
        measured = {
            name: np.maximum(values + random.normal(0, _LABORATORY_SD[name], tops.shape), 0.01).round(2)
            for name, values in soils.items()
        }
        measured["sand"] = np.maximum(100 - measured["silt"] - measured["clay"], 0).round(2)
        pits = {
            "profile_id": [f"pit-{seed}-{number}" for number in range(count)],
            "longitude": np.round(longitude, 6),
            "latitude": np.round(latitude, 6),
        }
        dates = np.datetime64(f"{year}-03-01") + random.integers(0, 240, count)
        table = pd.DataFrame(
            {name: np.repeat(values, 5) for name, values in pits.items()}
            | {name: values.ravel() for name, values in {"top_cm": tops, "bottom_cm": bottoms, **measured}.items()}
            | {"date": np.repeat(dates, 5).astype(str)}
        )
        return table[(np.arange(5) < random.integers(3, 6, (count, 1))).ravel()].reset_index(drop=True)

    def _covariates(self) -> Iterator[tuple[str, Floats]]:
        random, factors = np.random.default_rng([self.seed, 2**31]), self.factors
        yield "elevation", 620 + 310 * factors["elevation"]
        yield "rock_type", self.rock_type
        yield "wetness_index", 8 + 1.5 * factors["wetness"]
        yield "rainfall", 780 + 170 * factors["rain"]
        yield "slope", (2.6 + 0.7 * factors["slope"]) ** 2
        yield "temperature", 12 - 2 * factors["elevation"] + 0.4 * _noise(random, self.grid.shape, 50, 2.5)
        names = list(factors)
        for band in range(1, 100):  # satellite bands: each a faint, noisy sign of one factor
            yield (
                f"band_{band:02d}",
                0.35 * factors[names[-band % len(names)]] + _noise(random, self.grid.shape, 8, 1.3),
            )


def _prior_statistics(name: str, mean: Floats) -> dict[str, Floats]:
    half = _PRIOR_HALF_WIDTH[name]
    if name in ("ph", "bd"):
        return {"mean": mean, "p05": mean - half, "p50": mean, "p95": mean + half}
    median = mean * np.exp(-((half / 1.645) ** 2) / 2)
    return {"mean": mean, "p05": median * np.exp(-half), "p50": median, "p95": median * np.exp(half)}


def _noise(random: np.random.Generator, shape: tuple[int, int], scale: float, smoothness: float) -> Floats:
    """A random field with unit spread, whose features are about ``scale`` pixels across."""
    frequency = np.hypot(fft.fftfreq(shape[0])[:, None], fft.rfftfreq(shape[1])).astype(np.float32)
    spectrum = fft.rfft2(random.standard_normal(shape, np.float32)) * (1 + (2 * np.pi * scale * frequency) ** 2) ** (
        -smoothness / 2
    )
    return _standardised(fft.irfft2(spectrum, shape))


def _standardised(field: Floats) -> Floats:
    return np.asarray((field - field.mean()) / field.std(), np.float32)
