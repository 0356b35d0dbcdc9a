"""Every command and the Python API, on a small and a large simulated job."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.jobs import Job, time_command
from tests.support.prefect import in_background, prefect_server
from tests.support.servers import wait_until

JOBS = {
    "Small": Job(pixels=12_000, profiles=250, covariates=8, seed=11),
    "Large": Job(pixels=200_000, profiles=2_000, covariates=15, seed=12),
}
# In the order that they run. Words in capitals are files and folders of the job.
COMMANDS = {
    "`--help`": "--help",
    "`check`": "check PROFILES.CSV",
    "`init`": "init STORE --prior PRIOR --covariates COVARIATES",
    "`submit`": "submit STORE PROFILES.CSV",
    "`update`": "update STORE",
    "`update`, with nothing to do": "update STORE",
    "`status`": "status STORE",
    "`evaluate`": "evaluate STORE",
    "`evaluate --against`": "evaluate STORE --version 0 --against PROFILES.CSV",
    "`sample`, at every profile": "sample STORE PROFILES.CSV",
    "`export`": "export STORE SOIL.NC",
    "`compare`, pH": "compare PROFILES.CSV --covariates COVARIATES --target ph",
    "`prior import`, pH": "prior import SOILGRIDS IMPORTED --product soilgrids --property ph",
    "`prior build`, pH": "prior build PROFILES.CSV BUILT --covariates COVARIATES --property ph",
    "`prior classes`, pH": "prior classes CLASSES.CSV CLASSED --covariates COVARIATES --property ph",
    "`prior blend`, pH": "prior blend LATER.CSV BLENDED --map IMPORTED --map BUILT --property ph",
    "`withdraw`": "withdraw STORE profiles.csv",
    "`release`": "release STORE profiles.csv",
    "`pin`": "pin STORE 1",
    "`prune`": "prune STORE --keep 1",
}


def write_further_inputs(folder: Path) -> None:
    """The prior's pH in the files and units of SoilGrids, and the profiles with two levels of made-up classes."""
    import numpy as np
    import pandas as pd
    import rasterio

    (folder / "soilgrids").mkdir()
    for path in folder.glob("prior/ph_*.tif"):
        _, depth, statistic = path.stem.split("_")
        name = f"phh2o_{depth}_{ {'p05': 'Q0.05', 'p50': 'Q0.5', 'p95': 'Q0.95'}.get(statistic, statistic) }.tif"
        with rasterio.open(path) as source:
            profile, tenths = source.profile | {"dtype": "int16", "nodata": 0}, np.nan_to_num(10 * source.read())
        with rasterio.open(folder / "soilgrids" / name, "w", **profile) as copy:
            copy.write(tenths.round().astype(np.int16))
    table = pd.read_csv(folder / "profiles.csv")
    clay, ph = (pd.qcut(table.groupby("profile_id")[name].transform("mean"), 4, False) for name in ("clay", "ph"))
    order = "Order " + clay.astype(str)
    table.assign(order=order, suborder=order + ph.astype(str)).to_csv(folder / "classes.csv", index=False)


def time_commands(folder: Path) -> dict[str, float]:
    return {
        label: time_command(*(folder / word.lower() if word.isupper() else word for word in command.split())).seconds
        for label, command in COMMANDS.items()
    }


def time_servers(folder: Path, prefect_url: str) -> dict[str, float]:
    seconds, log = {}, folder / "server.log"
    for label, arguments, ready in (
        ("`serve`, until it listens", ("serve", "--port", "0"), "Viewer:"),
        ("`watch`, until it looks, with a Prefect server of its own", ("watch",), "Watching"),
    ):
        start = time.perf_counter()
        with in_background("flows.cli", *arguments, folder / "store", log=log):
            wait_until(lambda: ready in log.read_text(), 300)  # noqa: B023
            seconds[label] = time.perf_counter() - start
    os.environ["PREFECT_API_URL"] = prefect_url
    seconds["`deploy`"] = time_command("deploy", folder / "store", "--work-pool", "pool", "--type", "process").seconds
    del os.environ["PREFECT_API_URL"]
    return seconds


def time_api(folder: Path) -> dict[str, float]:
    import pandas as pd

    from irc_core import init_store, open_store

    table, location, seconds = pd.read_csv(folder / "profiles.csv"), folder / "notebook", {}
    calls: dict[str, Callable[[], object]] = {
        "init_store": lambda: init_store(location, folder / "prior", folder / "covariates"),
        "submit": lambda: open_store(location).submit(table),
        "update": lambda: open_store(location).update(),
        "status": lambda: open_store(location).status(),
        "evaluate": lambda: open_store(location).evaluate(table, version=0),
        "read": lambda: open_store(location).read(),
        "map().sample": lambda: open_store(location).map().sample(table),
    }
    for name, call in calls.items():
        start = time.perf_counter()
        call()
        seconds[f"Python: `{name}()`"] = time.perf_counter() - start
    return seconds


def main() -> None:
    os.environ.pop("PREFECT_API_URL", None)
    columns = []
    with TemporaryDirectory() as scratch:
        os.environ["PREFECT_HOME"] = str(Path(scratch, "prefect"))
        print(f"`demo` takes {time_command('demo', Path(scratch, 'demo')).seconds:.0f} s.\n")
        with prefect_server(Path(scratch)) as prefect_url:
            for name, job in JOBS.items():
                job.write(folder := Path(scratch, name))
                write_further_inputs(folder)
                columns.append(time_commands(folder) | time_servers(folder, prefect_url) | time_api(folder))
    sizes = [f"{job.pixels:,} pixels, {job.profiles:,} profiles" for job in JOBS.values()]
    print(f"| Seconds | {' | '.join(sizes)} |\n|---|--:|--:|")
    for name in columns[0]:
        print(f"| {name} | {' | '.join(f'{column[name]:.1f}' for column in columns)} |")


if __name__ == "__main__":
    main()
