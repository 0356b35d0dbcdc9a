"""The flags that every ``prior`` command takes, and what each prints."""

import functools
import inspect
import re
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from flows.cli.console import out, progress_bars
from flows.cli.reading import with_reading_options
from irc_core.errors import InputError

if TYPE_CHECKING:
    from irc_core.observations.options import ReadOptions
    from irc_core.priors.routes.folder import MadePrior
    from irc_core.priors.routes.job import Job
    from irc_core.soil.depths import Layer


def _where(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel="What to map", show_default=False)


Out = Annotated[str, typer.Argument(metavar="OUT", help="A new local folder or s3:// URL.", show_default=False)]
Files = Annotated[list[str], typer.Argument(metavar="FILE...", help="A table of profiles.", show_default=False)]
Covariates = Annotated[str, typer.Option(metavar="SRC", help="A folder of rasters, or a Zarr.", show_default=False)]
Categorical = Annotated[list[str] | None, typer.Option(metavar="NAME", help="A covariate that holds classes.")]
Trees = Annotated[int, typer.Option(metavar="N", min=10, max=2000, help="Trees in a forest.")]
Depths = Annotated[str | None, _where("--depths", "LIST", "As in 0-30,30-100; by default the six of GlobalSoilMap.")]


def _job_from_flags(
    bbox: Annotated[str | None, _where("--bbox", "W,S,E,N", "A window, in degrees.")] = None,
    boundary: Annotated[str | None, _where("--boundary", "FILE", "Polygons: GeoJSON, GeoPackage or shapefile.")] = None,
    like: Annotated[str | None, _where("--grid", "FILE", "A raster whose grid to take.")] = None,
    to_crs: Annotated[str | None, _where("--to-crs", "CRS", "Reproject, as to EPSG:4326.")] = None,
    resolution: Annotated[float | None, _where("--resolution", "SIZE", "A pixel's side, in the CRS's unit.")] = None,
    properties: Annotated[list[str] | None, _where("--property", "NAME", "Only this one; may be repeated.")] = None,
    settings: Annotated[str | None, _where("--settings", "FILE", "A settings.toml with further properties.")] = None,
    *,
    reading: "ReadOptions",
) -> "Job":
    from irc_core.priors.routes.job import Job
    from irc_core.priors.routes.region import Region
    from irc_core.settings import Settings

    given = Settings.from_file(settings)
    region = Region(_bounds(bbox) if bbox else None, boundary, like, to_crs, resolution)
    return Job(region, listed(properties, lower=True), given.known_properties, reading.over(given.reading))


def makes_a_prior(command: Callable[..., "MadePrior"]) -> Callable[..., None]:
    """Give the flags above, and those for reading, to a command that takes ``job``. Show its progress and result."""
    signature, shared = inspect.signature(command), inspect.signature(_job_from_flags).parameters

    @functools.wraps(command)
    def with_flags(**named: Any) -> None:
        job = _job_from_flags(**{name: named.pop(name) for name in shared})
        with progress_bars() as progress:
            made = command(**named, job=replace(job, progress=progress))
        _report(made)

    own = [parameter for name, parameter in signature.parameters.items() if name != "job"]
    vars(with_flags)["__signature__"] = inspect.Signature([*own, *shared.values()])
    return with_reading_options(with_flags)


def listed(given: list[str] | None, lower: bool = False) -> list[str]:
    """A repeated flag may also be one list with commas."""
    names = [name.strip() for text in given or () for name in text.split(",") if name.strip()]
    return list(dict.fromkeys(name.lower() if lower else name for name in names))


def layers_from(depths: str | None) -> "tuple[Layer, ...]":
    from irc_core.soil.depths import GLOBAL_SOIL_MAP, Layer

    if not depths:
        return GLOBAL_SOIL_MAP
    try:
        return tuple(Layer(*map(float, re.split("[-–]", text.removesuffix("cm")))) for text in listed([depths]))
    except (TypeError, ValueError) as error:
        raise InputError(f"--depths {depths} is not a list of intervals in cm, as in 0-30,30-100.") from error


def _bounds(text: str) -> tuple[float, float, float, float]:
    try:
        west, south, east, north = map(float, re.split(r"[,;\s]+", text.strip("[]() ").replace("−", "-")))
    except ValueError as error:
        raise InputError(f"--bbox {text} is not four numbers, as in --bbox 20.4,40.8,23.1,42.4.") from error
    return west, south, east, north


def _report(made: "MadePrior") -> None:
    out.print(f"Wrote {made.url}: {made.notes.title}, {made.grid.width:,} × {made.grid.height:,} pixels.")
    for remark in made.remarks:
        out.print(f"  {remark}")
    if classes := made.notes.scores.get("classes"):
        _table("level", classes, {"accuracy": "accuracy", "kappa": "kappa", "second_class_accuracy": "second class"})
    if properties := made.notes.scores.get("properties"):
        columns = {
            "rmse": "RMSE",
            "r2": "efficiency",
            "coverage": "90 % coverage",
            "rule": "rule",
            "alone": "best alone",
        }
        _table("property", {name: row | _best_alone(row) for name, row in properties.items()}, columns)
        out.print("The scores are on held-out profiles. prior.json has them by depth, with their method.")


def _best_alone(row: dict[str, Any]) -> dict[str, str]:
    scored = {name: found["rmse"] for name, found in row.get("maps", {}).items() if "rmse" in found}
    best = min(scored, key=scored.__getitem__, default=None)
    return {"alone": f"{scored[best]:.3f} {best}"} if best else {}


def _table(subject: str, rows: dict[str, dict[str, Any]], columns: dict[str, str]) -> None:
    from rich.table import Table
    from rich.text import Text

    shown = {key: title for key, title in columns.items() if any(key in row for row in rows.values())}
    table = Table(subject, "profiles", *shown.values(), box=None)
    for name, row in rows.items():
        cells = [f"{cell:.3f}" if isinstance(cell := row.get(key), float) else cell or "–" for key in shown]
        table.add_row(*map(Text, [name, f"{row['profiles']:,}", *cells]))
    out.print(table)
