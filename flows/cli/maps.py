"""Commands that make a store, update it, and tell where it stands."""

import json
from enum import StrEnum
from typing import Annotated

import typer

from flows.cli.arguments import StoreArgument

commands = typer.Typer()
PANEL = "Make and update a map"


class Method(StrEnum):
    calibrated = "calibrated"
    published = "published"


@commands.command(rich_help_panel=PANEL)
def init(
    store: StoreArgument,
    prior: Annotated[str, typer.Option(metavar="SRC", help="A prior folder, a Zarr, or another store's catalog.")],
    covariates: Annotated[str | None, typer.Option(metavar="SRC", help="A folder of rasters, or a Zarr.")] = None,
    tile_size: Annotated[
        int | None, typer.Option(metavar="N", help="Pixels along a tile's side; 512 by default.")
    ] = None,
    method: Annotated[
        Method | None, typer.Option(help="How to correct: calibrated, the default, or published.")
    ] = None,
    categorical: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A covariate that holds classes.")
    ] = None,
    settings: Annotated[str | None, typer.Option(metavar="FILE", help="A settings.toml to start from.")] = None,
) -> None:
    """Align a prior and its covariates, and publish the prior as version 0."""
    from flows.cli.console import out, progress_bars
    from flows.launch import executor_for
    from irc_core.pipeline.create import create_store
    from irc_core.settings import Settings

    values = Settings.from_file(settings).model_dump()
    values["tile_size"] = values["tile_size"] if tile_size is None else tile_size
    values["correction"]["method"] = method.value if method else values["correction"]["method"]
    values["covariates"]["categorical"] += tuple(categorical or ())
    chosen = Settings.from_values(values)
    with progress_bars() as progress:
        made = create_store(store, prior, covariates, chosen, executor_for(chosen, progress))
    manifest = made.manifest
    out.print(
        f"Published version 0 in {made.url}: {', '.join(manifest.properties)} on {manifest.mapped_pixels:,} pixels, "
        f"with {len(manifest.covariate_names)} covariates."
    )
    for note in manifest.notes:
        out.print(f"  {note}")


@commands.command(rich_help_panel=PANEL)
def update(store: StoreArgument) -> None:
    """Publish the next version, if the batches or the settings have changed."""
    from flows.cli.console import out, progress_bars
    from flows.cli.status_tables import show_skill
    from flows.launch import run_update
    from irc_core.pipeline.status import is_up_to_date, status
    from irc_core.store.store import Store

    if is_up_to_date(Store(store)):
        out.print(f"Nothing to do: version {status(Store(store))['version']} is up to date.")
        return
    with progress_bars() as progress:
        published = run_update(store, progress)
    now = status(Store(store))
    out.print(f"{'Published' if published else 'Another update published'} version {now['version']}: {now['catalog']}")
    show_skill(now)
    out.print(f"Report: {now['report']}")


@commands.command(rich_help_panel=PANEL)
def status(store: StoreArgument, as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False) -> None:
    """Show the current version, the batches and the map's skill."""
    from flows.cli.status_tables import show_status
    from irc_core.pipeline.status import status
    from irc_core.store.store import Store

    now = status(Store(store))
    if as_json:
        typer.echo(json.dumps(now, indent=2))
    else:
        show_status(now)
