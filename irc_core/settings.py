"""A store's ``settings.toml``."""

import tomllib
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

import tomli_w
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from irc_core.correction.options import CorrectionOptions
from irc_core.errors import InputError
from irc_core.observations.options import ReadOptions
from irc_core.pipeline.options import ComputeOptions
from irc_core.soil.properties import PROPERTIES, Property
from irc_core.store.sources import local_copies
from irc_core.watching.options import WatchOptions


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)


class CatalogSettings(Section):
    title: str = Field("Soil map", min_length=1, description="The catalog's title")
    description: str = Field("", description="Shown above the generated description")
    license: str = Field("other", pattern=r"^[\w\-.+]+$", description="An SPDX identifier, such as CC-BY-4.0, or other")
    provider: str = Field("", description="Who publishes the map")
    provider_url: str = Field("", pattern=r"^(https?://\S+)?$", description="The publisher's web page")
    citation: str = Field("", description="How to cite the map; the version and its date are added")
    prior_attribution: str = Field("", description="The credit for a prior that does not bring its own")


class CovariateSettings(Section):
    categorical: tuple[str, ...] = Field((), description="Class rasters, by file name without its ending; read by init")


class PropertySettings(Section):
    """A further property, or changes to a built-in one."""

    title: str | None = None
    unit: str | None = None
    lower: float | None = None
    upper: float | None = None
    transform: Literal["none", "log"] | None = None
    max_age_years: float | None = Field(None, gt=0)


class Settings(Section):
    tile_size: int = Field(512, ge=16, le=2048, description="Pixels along a tile's side; memory grows with its square")
    correction: CorrectionOptions = CorrectionOptions()
    catalog: CatalogSettings = CatalogSettings()
    covariates: CovariateSettings = CovariateSettings()
    properties: dict[Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")], PropertySettings] = {}
    reading: ReadOptions = ReadOptions()
    watch: WatchOptions = WatchOptions()
    compute: ComputeOptions = ComputeOptions()

    @classmethod
    def from_file(cls, location: str | None) -> "Settings":
        """From a path or URL; with none, the defaults."""
        with local_copies([location] if location else []) as files:
            return cls.from_toml(files[0].read_bytes(), files[0].name) if files else cls()

    @classmethod
    def from_toml(cls, content: bytes, name: str) -> "Settings":
        try:
            return cls.from_values(tomllib.loads(content.decode("utf-8-sig")), name)
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise InputError(f"{name} is not valid TOML in UTF-8: {error}.") from error

    @classmethod
    def from_values(cls, values: dict[str, Any], name: str = "The settings") -> "Settings":
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            faults = [f"{'.'.join(map(str, fault['loc']))}: {_explain(fault)}".lstrip(": ") for fault in error.errors()]
            raise InputError(f"{name} cannot be used. {'; '.join(faults)}.") from error

    def to_toml(self) -> bytes:
        """The settings, each under a comment that says what it is for."""
        return "\n".join([*_commented(self, ()), ""]).encode()

    @property
    def known_properties(self) -> dict[str, Property]:
        """The built-in properties, with those that these settings define or change."""
        known = dict(PROPERTIES)
        for name, given in self.properties.items():
            base = vars(PROPERTIES[name]) if name in PROPERTIES else {"name": name, "title": name}
            known[name] = Property(**base | given.model_dump(exclude_none=True, exclude={"max_age_years"}))
        return known

    def max_age_years(self, name: str) -> float | None:
        return self.properties[name].max_age_years if name in self.properties else None

    def shaping_the_maps(self) -> dict[str, Any]:
        """The part whose change calls for a new version. It is all that a run keeps: the rest can hold passwords."""
        return self.model_dump(mode="json", include={"tile_size", "correction", "catalog", "properties"})

    @model_validator(mode="after")
    def _properties_are_complete(self) -> Self:
        for name, given in self.properties.items():
            if name not in PROPERTIES and None in (given.unit, given.lower, given.upper):
                raise ValueError(f"[properties.{name}] needs a unit, a lower and an upper bound")
            if name in PROPERTIES and given.unit not in (None, PROPERTIES[name].unit):
                raise ValueError(f"{name} is always in {PROPERTIES[name].unit}; give a file's units under [reading]")
        for name, known in self.known_properties.items():
            if known.lower >= known.upper or (known.transform == "log" and known.lower < 0):
                raise ValueError(f"[properties.{name}] needs lower under upper, and no negative bound on a log scale")
        return self


def _explain(fault: Any) -> str:
    return (
        "there is no such setting"
        if fault["type"] == "extra_forbidden"
        else str(fault["msg"]).removeprefix("Value error, ")
    )


def _commented(section: BaseModel, path: tuple[str, ...]) -> Iterator[str]:
    values = section.model_dump(mode="json", exclude_none=True)
    tables: list[str] = []  # TOML wants a section's own keys before the tables inside it
    for name, field in type(section).model_fields.items():
        value = values.get(name)
        if isinstance(getattr(section, name), BaseModel):
            tables += ["", f"[{'.'.join([*path, name])}]", *_commented(getattr(section, name), (*path, name))]
        elif isinstance(value, dict):
            nested: dict[str, Any] = {name: value}
            for part in reversed(path):
                nested = {part: nested}
            tables += ["", tomli_w.dumps(nested).rstrip()] if value else []
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            for item in getattr(section, name):
                tables += ["", f"[[{'.'.join([*path, name])}]]", *_commented(item, (*path, name))]
        elif value not in (None, []):
            yield from [f"# {field.description}"] if field.description else []
            yield tomli_w.dumps({name: value}).rstrip()
    yield from tables
