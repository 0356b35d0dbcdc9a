"""The map viewer, on this machine."""

from typing import Annotated

import typer

from flows.cli.products import PANEL, MapsArgument

commands = typer.Typer()

USUAL_PORT = 8645


@commands.command(rich_help_panel=PANEL)
def serve(
    store: MapsArgument,
    version: Annotated[int | None, typer.Option(metavar="N", help="Open this version, not the current one.")] = None,
    port: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=65535, help=f"By default {USUAL_PORT}, or if that is taken, a free one."),
    ] = None,
    browser: Annotated[
        bool | None,
        typer.Option(
            "--open/--no-open", help="Open a browser. By default, when run in a terminal.", show_default=False
        ),
    ] = None,
    allow_origin: Annotated[
        list[str] | None,
        typer.Option(metavar="URL", help="A site whose pages may read the maps, besides STAC Browser. Repeatable."),
    ] = None,
) -> None:
    """Show the maps in a browser, and serve their catalog to this machine. Nothing outside maps/ is served."""
    import sys
    import time
    import webbrowser
    from contextlib import ExitStack, suppress

    from irc_core.store import layout
    from irc_core.store.published import PublishedMap
    from irc_core.viewer.server import PortError, serving

    shown = PublishedMap.open(store, version)
    is_chosen = version is not None or shown.run != PublishedMap.open(shown.maps.url).run
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        try:
            url = stack.enter_context(serving(store, USUAL_PORT if port is None else port, allow_origin or ()))
        except PortError:
            if port is not None:
                raise
            url = stack.enter_context(serving(store, 0, allow_origin or ()))
        page = f"{url}/#version={shown.version}" if is_chosen else f"{url}/"
        catalog = shown.key_of(layout.CATALOG) if is_chosen else layout.CATALOG
        typer.echo(f"Viewer:       {page}\nSTAC catalog: {url}/{catalog}\nPress Ctrl+C to stop.")
        if sys.stdout.isatty() if browser is None else browser:
            webbrowser.open(page)
        while True:
            time.sleep(3600)
