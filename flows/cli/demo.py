"""The whole job, on a simulated landscape."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from flows.cli.maps import PANEL

commands = typer.Typer()

_CATALOG = {"title": "Simulated soils: the soil-irc demo", "description": "A generated landscape. None of it is real."}


@commands.command(rich_help_panel=PANEL)
def demo(folder: Annotated[str, typer.Argument(metavar="DIR", help="Where to make the store.")] = "demo-store") -> None:
    """Run the whole job on a simulated landscape: a prior, two batches, two new versions."""
    from flows.embedded_server import prefect_server

    with prefect_server() as wait_for_server, TemporaryDirectory() as scratch:
        import numpy as np

        from flows.cli.console import out, progress_bars
        from flows.cli.status_tables import show_skill
        from flows.launch import run_update
        from irc_core.api import init_store
        from irc_core.simulation.landscape import Landscape

        out.print("Generating a landscape of 50 by 40 km. Its terrain, soils and profiles are all simulated.")
        landscape, inputs = Landscape.generate(), Path(scratch)
        landscape.write_prior(inputs / "prior")
        landscape.write_covariates(inputs / "covariates")
        store = init_store(folder, inputs / "prior", inputs / "covariates", tile_size=128, catalog=_CATALOG)
        out.print("Version 0 is the prior: a smooth and biased map.")
        north = np.indices(landscape.grid.shape)[0] < landscape.grid.height // 2
        campaigns = {
            "northern-survey.csv": landscape.profiles(120, seed=1, within=north, year=2024),
            "regional-survey.csv": landscape.profiles(280, seed=2, year=2025),
        }
        for name, profiles in campaigns.items():
            profiles.to_csv(inputs / name, index=False)
            batch = store.submit(inputs / name).batch
            out.print(f"\n{name} lands with {batch.profiles} profiles, and the Prefect flow runs.", style="bold")
            wait_for_server()
            with progress_bars() as progress:
                run_update(store.url, progress)
            out.print(f"Published version {store.status()['version']}.")
            show_skill(store.status())
    out.print(f"\nThe catalog is {store.url}/maps/catalog.json. To see the maps: soil-irc serve {folder}")
