"""Published soil maps, described as data: their file names, depths, statistics and units."""

import math
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib.resources import files
from itertools import pairwise, product
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from irc_core.arrays import Floats
from irc_core.errors import InputError
from irc_core.soil.depths import Layer
from irc_core.soil.distribution import Distribution
from irc_core.soil.properties import Property
from irc_core.soil.weighting import from_statistics

Bounds = tuple[float, float, float, float]
Statistic = Annotated[str, Field(pattern=r"^(mean|sd|p\d{1,2}(\.\d+)?)$")]
_ANY_TILE = dict.fromkeys(("west", "south", "east", "north"), "*")


class Variable(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    property: str
    release: str = Field("", description="For {release} in paths, where the variables were published apart")
    divisor: float = Field(1, gt=0, description="Gives the property's unit, after any logarithm is undone")
    stored_as: Literal["plain", "log10", "log1p"] = "plain"
    log_divisor: float = Field(1, gt=0, description="Gives the logarithm from the stored number")
    mean_of_logs: bool = Field(False, description="The stored mean is no logarithm of the mean, which is derived")

    def decode(self, stored: Mapping[str, Floats]) -> dict[str, Floats]:
        """One layer's statistics in the property's unit."""
        if self.stored_as == "plain":
            return {name: values / np.float32(self.divisor) for name, values in stored.items()}
        logs = dict(stored)
        if "sd" in logs:  # a deviation of logarithms means nothing once they are undone, but percentiles survive
            sd, centre = logs.pop("sd"), logs["mean" if "mean" in logs else "p50"]
            logs = {"p16": centre - sd, "p84": centre + sd} | logs
        decoded = {name: self._from_log(values) for name, values in logs.items()}
        if self.mean_of_logs and set(logs) == {"mean"}:
            return {"p50": decoded["mean"]}
        if self.mean_of_logs and set(logs) != {"p50"}:
            spread = from_statistics(logs, Property("log", "Logarithm", "", -1000, 1000))
            decoded["mean"] = Distribution(self._from_log(spread.values), spread.weights).mean()
        return decoded

    def _from_log(self, stored: Floats) -> Floats:
        logs = stored / np.float32(self.log_divisor)
        with np.errstate(over="ignore"):
            plain: Floats = np.float32(10) ** logs if self.stored_as == "log10" else np.expm1(logs)
        return plain / np.float32(self.divisor)


class Part(NamedTuple):
    """What one band of a product holds."""

    variable: str
    statistic: str
    depth: Layer  # without thickness, for a product of depth points
    band: int
    code: str  # the statistic as the product writes it


class Product(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    title: str
    attribution: str = ""
    license: str = ""
    url: str = ""
    trained_on: tuple[str, ...] = ()
    silt_limit_um: float | None = None
    remarks: tuple[str, ...] = ()
    names: tuple[str, ...] = Field(description="How a listed file's path ends, without its suffix; * is any text")
    paths: tuple[str, ...] = Field((), description="Where to look on a web server, which may list nothing")
    depths: tuple[tuple[int, int], ...] = ()
    depth_points: tuple[int, ...] = ()
    statistics: dict[str, Statistic] = {}
    bands: tuple[Statistic, ...] = Field((), description="For one file a variable: a band for each of these and depth")
    tile_degrees: int | None = Field(None, gt=0)
    crs: str | None = Field(None, description="For files that state no usable CRS")
    nodata: tuple[float, ...] = Field((), description="For files that declare none: the first of these that occurs")
    variables: dict[str, Variable]

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if bool(self.depths) == bool(self.depth_points) or bool(self.statistics) == bool(self.bands):
            raise ValueError("give either depths or depth_points, and either statistics or bands")
        try:
            for part in self.parts()[:1]:
                list(self.filled(self.names + self.paths, part))
        except (KeyError, IndexError) as error:
            raise ValueError(f"names and paths have no field {error}") from error
        return self

    @property
    def layers(self) -> dict[Layer, tuple[Layer, ...]]:
        """Each layer of the prior, and the product's depths whose average it is."""
        if self.depth_points:
            return {Layer(a, b): (Layer(a, a), Layer(b, b)) for a, b in pairwise(sorted(self.depth_points))}
        return {Layer(*depth): (Layer(*depth),) for depth in self.depths}

    def parts(self) -> list[Part]:
        depths = list(dict.fromkeys(depth for sources in self.layers.values() for depth in sources))
        kinds = enumerate(product(self.statistics or self.bands, depths), start=1)
        return [
            Part(variable, self.statistics.get(code, code), depth, band if self.bands else 1, code)
            for (band, (code, depth)), variable in product(kinds, self.variables)
        ]

    def filled(self, templates: Iterable[str], part: Part, window: Bounds | None = None) -> Iterator[str]:
        """The templates for one part: for each of the product's tiles that meets the window, or for any tile."""
        tiles: list[Mapping[str, object]] = [_ANY_TILE]
        if window and (size := self.tile_degrees):
            columns, rows = (
                range(math.floor(low / size) * size, math.ceil(high), size) for low, high in (window[::2], window[1::2])
            )
            tiles = [{"west": x, "south": y, "east": x + size, "north": y + size} for x in columns for y in rows]
        fields = {"variable": part.variable, "statistic": part.code, "top": part.depth.top, "bottom": part.depth.bottom}
        release = self.variables[part.variable].release
        return (template.format(release=release, **fields, **tile) for template in templates for tile in tiles)

    def match(self, paths: Iterable[str], window: Bounds | None = None) -> dict[Part, list[str]]:
        """The rasters among the paths that hold each part, the newest name first."""
        stems = {path: f"/{path.rpartition('.')[0].lower()}" for path in sorted(paths, key=_age, reverse=True)}
        by_variable = {name: [path for path in stems if name.lower() in stems[path]] for name in self.variables}
        found = {}
        for part in self.parts():
            if candidates := by_variable[part.variable]:
                endings = "|".join(re.escape(name.lower()) for name in self.filled(self.names, part, window))
                pattern = re.compile("/({})$".format(endings.replace(r"\*", "[^/]*")))
                if matching := [path for path in candidates if pattern.search(stems[path])]:
                    found[part] = matching
        return found


def _age(path: str) -> tuple[list[str], list[int], str]:
    """Sorts by the dates in a file's name, then by its version, whatever folder it lies in."""
    name = path.rpartition("/")[2]
    dates = sorted(re.findall(r"(?<!\d)(?:19|20)\d{6}(?!\d)", name), reverse=True)
    return dates, [int(number) for number in re.findall(r"(?i)(?<![a-z])v\.?(\d+)", name)], path


@cache
def known_products() -> dict[str, Product]:
    described = tomllib.loads(files(__package__).joinpath("products.toml").read_text("utf-8"))
    return {name: Product.model_validate(description) for name, description in described.items()}


def load_product(name: str) -> Product:
    """A known product, or one that a TOML file describes."""
    if name.lower() in known_products():
        return known_products()[name.lower()]
    if not name.lower().endswith(".toml"):
        raise InputError(
            f"'{name}' is no known product. Give {', '.join(known_products())}, or a TOML file of your own."
        )
    try:
        return Product.model_validate(tomllib.loads(Path(name).read_text("utf-8-sig")))
    except ValidationError as error:
        faults = "; ".join(
            f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}".lstrip(": ") for fault in error.errors()
        )
        raise InputError(f"{name} does not describe a product. {faults}.") from error
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the product description {name}: {error}.") from error
