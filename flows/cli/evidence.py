"""Commands that score maps and learners."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from flows.cli.products import MapsArgument
from flows.cli.reading import with_reading_options

if TYPE_CHECKING:
    from irc_core.observations.options import ReadOptions

commands = typer.Typer()
PANEL = "Evidence"
JsonFlag = Annotated[bool, typer.Option("--json", help="Print every figure as JSON.")]


@commands.command(rich_help_panel=PANEL)
@with_reading_options
def evaluate(
    store: MapsArgument,
    against: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE", help="Score on these profiles, without taking them in. Repeat for a second table."
        ),
    ] = None,
    version: Annotated[int | None, typer.Option(metavar="N", help="The current version by default.")] = None,
    by_depth: Annotated[bool, typer.Option("--by-depth", help="Show each depth, too.")] = False,
    as_json: JsonFlag = False,
    *,
    reading: "ReadOptions",
) -> None:
    """Show how good a version is: on held-out profiles, or on your own."""
    from flows.cli import score_tables
    from irc_core.store.published import PublishedMap
    from irc_core.store.storage import redact

    if against:
        from irc_core.pipeline.evidence.against import evaluate_against
        from irc_core.store.sources import local_copies

        with local_copies(against) as files:
            found = evaluate_against(store, files, version, reading)
    else:
        published = PublishedMap.open(store, version)
        found = published.document("report.json")
    if as_json:
        typer.echo(json.dumps(found, indent=2))
    elif against:
        score_tables.show_test(found, by_depth)
    else:
        page = published.maps.address(published.key_of("report.html"))
        score_tables.show_report(found, by_depth, redact(page))


@commands.command(rich_help_panel=PANEL)
@with_reading_options
def compare(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="A table of points or of profiles.")],
    covariates: Annotated[
        str | None, typer.Option(metavar="SRC", help="A folder of rasters, or a Zarr. Without it, the table's own.")
    ] = None,
    target: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A column to predict. By default, each soil property.")
    ] = None,
    predictor: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A column to predict from. By default, the other numbers.")
    ] = None,
    categorical: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A covariate whose numbers are classes.")
    ] = None,
    depth: Annotated[str, typer.Option(metavar="RANGE", help="The layer to average horizons over.")] = "0-30cm",
    folds: Annotated[int, typer.Option(metavar="N", min=2, max=20, help="Folds of cross-validation.")] = 10,
    as_json: JsonFlag = False,
    *,
    reading: "ReadOptions",
) -> None:
    """Compare six learners on your points, and see which one their spatial structure calls for."""
    from flows.cli.console import progress_bars
    from flows.cli.score_tables import show_comparison
    from irc_core.comparing.points import compare
    from irc_core.observations.parsing.depths import stated_depth
    from irc_core.soil.depths import Layer
    from irc_core.store.sources import local_copies

    with local_copies(files) as paths, progress_bars() as progress:
        found = compare(
            paths,
            covariates,
            targets=target or (),
            predictors=predictor or (),
            categorical=categorical or (),
            layer=Layer(*stated_depth(depth)),
            folds=folds,
            options=reading,
            progress=progress,
        )
    if as_json:
        typer.echo(json.dumps(found, indent=2))
    else:
        show_comparison(found)
