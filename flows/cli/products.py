"""Commands for the people who use the maps."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from flows.cli.console import err, out, progress_bars
from flows.cli.reading import with_reading_options
from irc_core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from irc_core.observations.options import ReadOptions

commands = typer.Typer()

PANEL = "Use the maps"
POINTS_AT_ONCE = 100_000


def _option(*names: str, metavar: str | None = None, text: str, panel: str | None = None) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


MapsArgument = Annotated[
    str, typer.Argument(metavar="STORE", help="A store, or its maps/ folder or URL.", show_default=False)
]
Version = Annotated[int | None, _option("--version", metavar="N", text="A version other than the current one.")]
Names = list[str] | None


@commands.command(rich_help_panel=PANEL)
@with_reading_options
def sample(
    store: MapsArgument,
    points: Annotated[str | None, typer.Argument(help="A table with coordinates.", show_default=False)] = None,
    at: Annotated[Names, _option("--at", metavar="LON,LAT", text="A point, in place of a table.")] = None,
    properties: Annotated[Names, _option("--property", "-p", metavar="NAME", text="Only these: clay,ph.")] = None,
    statistics: Annotated[Names, _option("--statistic", metavar="NAME", text="Only these: mean,p05,p50,p95.")] = None,
    depths: Annotated[Names, _option("--depth", metavar="LAYER", text="Only these: 0-5,5-15.")] = None,
    version: Version = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Print the map's statistics at points, as CSV."""
    from irc_core.products import sample as sampling
    from irc_core.products.selection import select
    from irc_core.products.targets import describe_extent
    from irc_core.store.published import PublishedMap

    if bool(points) == bool(at):
        raise InputError("Give either a table of points, or --at LONGITUDE,LATITUDE.")
    published = PublishedMap.open(store, version)
    selection = select(published, properties, statistics, depths)
    table = _points_in(points, reading) if points else _points_at(at or [], reading)
    off_map = unplaced = 0
    for first in range(0, max(len(table), 1), POINTS_AT_ONCE):
        part = sampling.sample(published, table.iloc[first : first + POINTS_AT_ONCE], selection)
        sampling.write_csv(part, sys.stdout.buffer, header=first == 0)
        gaps = sampling.count_gaps(part, list(selection))
        off_map, unplaced = off_map + gaps[0], unplaced + gaps[1]
    sys.stdout.buffer.flush()
    gaps_told = [f"{off_map:,} off the map", *([f"{unplaced:,} without a readable position"] if unplaced else [])]
    err.print(f"Version {published.version} at {len(table):,} point{'s' * (len(table) != 1)}: {', '.join(gaps_told)}.")
    if off_map and off_map + unplaced == len(table):
        err.print(f"The map covers {describe_extent(published.grid)}. Longitude comes before latitude.")


def _points_in(location: str, reading: "ReadOptions") -> "pd.DataFrame":
    from irc_core.observations.points import read_points
    from irc_core.store.sources import local_copies

    with local_copies([location]) as files:
        return read_points(files, reading)


def _points_at(pairs: list[str], reading: "ReadOptions") -> "pd.DataFrame":
    import pandas as pd

    from irc_core.observations.points import read_points
    from irc_core.products.targets import parse_numbers

    places = [parse_numbers(pair, "point", [2], "longitude,latitude, as in --at -96.5,39.2") for pair in pairs]
    return read_points(pd.DataFrame(places, columns=["x", "y"] if reading.crs else ["longitude", "latitude"]), reading)


_WHAT, _WHERE, _MEMBERS = "Variables and layers", "Grid", "Uncertainty"


@commands.command(rich_help_panel=PANEL)
def export(
    store: MapsArgument,
    target: Annotated[str, typer.Argument(metavar="OUT", help="NAME.nc, NAME.zarr, or a folder for COGs.")],
    preset: Annotated[
        str | None, _option("--preset", metavar="MODEL", text="clm, noah-mp, vic or jules.", panel=_WHAT)
    ] = None,
    variables: Annotated[
        Names,
        _option(
            *("--variable", "--property", "-v"),
            metavar="NAME",
            text="A property, clay_p05, texture_class, carbon_stock, available_water, cosby, saxton_rawls or "
            "van_genuchten. By default every property's mean.",
            panel=_WHAT,
        ),
    ] = None,
    layers: Annotated[str | None, _option("--layers", metavar="CM", text="Boundaries: 0,30,100.", panel=_WHAT)] = None,
    extend_depth: Annotated[
        bool, _option("--extend-depth", text="Carry the deepest layer down, and flag it.", panel=_WHAT)
    ] = False,
    bbox: Annotated[str | None, _option("--bbox", metavar="W,S,E,N", text="An area, in degrees.", panel=_WHERE)] = None,
    resolution: Annotated[
        str | None, _option("--resolution", metavar="SIZE", text="In the CRS's units: 1000, 1.25x0.9.", panel=_WHERE)
    ] = None,
    crs: Annotated[
        str | None,
        _option("--crs", metavar="CRS", text="By default the map's; EPSG:4326 for clm, vic and jules.", panel=_WHERE),
    ] = None,
    template: Annotated[
        str | None, _option("--template", metavar="FILE", text="A file on the model's grid.", panel=_WHERE)
    ] = None,
    fill_gaps: Annotated[
        int, _option("--fill-gaps", metavar="CELLS", text="Fill from cells this near, and flag it.", panel=_WHERE)
    ] = 0,
    realisations: Annotated[
        int, _option("--realisations", "--realizations", metavar="N", text="Ensemble members.", panel=_MEMBERS)
    ] = 0,
    seed: Annotated[int, _option("--seed", metavar="N", text="Of the members; 0 by default.", panel=_MEMBERS)] = 0,
    version: Version = None,
    format: Annotated[str | None, _option("--format", metavar="NAME", text="netcdf, zarr or cog.")] = None,
    overwrite: Annotated[bool, _option("--overwrite", text="Replace OUT if it exists.")] = False,
) -> None:
    """Write model-ready NetCDF, Zarr or COGs, on a model's grid and layers."""
    from irc_core.products.export import export
    from irc_core.products.request import ExportOptions
    from irc_core.store.published import PublishedMap

    options = ExportOptions(
        preset, variables or (), layers, bbox, resolution, crs, template, fill_gaps, extend_depth, realisations, seed
    )
    published = PublishedMap.open(store, version)
    with progress_bars() as show:
        result = export(published, target, options, format, overwrite, lambda *count: show("Exporting", *count))
    members = f", {realisations:,} members" if realisations else ""
    out.print(f"Wrote version {published.version} to {result.path}: {', '.join(result.variables)}.")
    out.print(
        f"{result.grid.width:,} by {result.grid.height:,} cells, {result.cells:,} with values; "
        f"layers {', '.join(layer.label for layer in result.layers)}{members}."
    )
    for count, how in ((result.filled, "filled from their nearest neighbour"), (result.extended, "extended downward")):
        if count:
            out.print(f"{count:,} cells were {how}, and are flagged.")
    for note in result.notes:
        err.print(note)
