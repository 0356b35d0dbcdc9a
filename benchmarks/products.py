"""Time point queries and exports: `python -m benchmarks.products STORE [--small]`, on the reference job's store."""

import argparse
import json
import os
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.jobs import Timing, peak_gb, time_command
from irc_core.arrays import Floats
from irc_core.soil.grid import transformer
from irc_core.store.published import PublishedMap


def mapped_points(store: str, count: int) -> Floats:
    published = PublishedMap.open(store)
    name = next(iter(published.properties))
    rows, columns = np.nonzero(np.isfinite(published.read(name, published.layers(name)[0].asset_key("mean"))))
    chosen = np.random.default_rng(0).integers(len(rows), size=count)
    x, y = published.grid.coordinates(rows[chosen], columns[chosen])
    return np.column_stack(transformer(published.grid.crs, "EPSG:4326").transform(x, y)).round(6)


def call_lambda(store: str, requests: list[tuple[Floats, str]]) -> list[Timing]:
    """In a process of its own. The first request pays for the imports that this module has not made."""
    os.environ["SOIL_IRC_MAPS"], timings = store, []
    for points, query in requests:
        start, cpu = time.perf_counter(), time.process_time()
        from lambdas.sample import handler

        response = handler({"rawQueryString": query, "body": json.dumps({"points": points.tolist()})})
        assert response["statusCode"] == 200, response["body"]
        peak = peak_gb(resource.getrusage(resource.RUSAGE_SELF))
        timings.append(Timing(time.perf_counter() - start, time.process_time() - cpu, peak))
    return timings


def time_products(store: str, scratch: Path, small: bool) -> None:
    count, members = (200, "2") if small else (10_000, "20")
    points = mapped_points(store, count)
    for name, rows in {"one.csv": points[:1], "many.csv": points}.items():
        np.savetxt(scratch / name, rows, "%.6f", ",", header="longitude,latitude", comments="")
    clm, ensemble = ("--preset", "clm", "--resolution", "0.25", "--extend-depth"), ("--realisations", members)
    time_command("export", store, scratch / "compile.nc", *clm, "--realisations", "1")  # fills numba's cache
    jobs: dict[str, tuple[str, tuple[str | Path, ...]]] = {
        "`sample`, one point": ("2 s", ("sample", store, scratch / "one.csv")),
        f"`sample`, {count:,} points": ("5 s", ("sample", store, scratch / "many.csv")),
        "`export`, every mean on the map's grid": ("", ("export", store, scratch / "means.nc")),
        "`export`, CLM at 0.25°": ("20 s", ("export", store, scratch / "clm.nc", *clm)),
        f"`export`, CLM at 0.25°, {members} members": (
            "120 s",
            ("export", store, scratch / "clms.nc", *clm, *ensemble),
        ),
        f"`export`, {members} members of the whole map": ("120 s", ("export", store, scratch / "all.nc", *ensemble)),
        "The same, as Zarr": ("120 s", ("export", store, scratch / "all.zarr", *ensemble)),
    }

    def show(label: str, target: str, timing: Timing) -> None:
        figures = f"{timing.seconds:.2f} s | {timing.cpu_seconds:.2f} s | {timing.peak_gb:.2f} GB"
        print(f"| {label} | {target} | {figures} |", flush=True)

    print("| Job | Target | Time | CPU time | Peak memory |\n|---|--:|--:|--:|--:|")
    for label, (target, arguments) in jobs.items():
        show(label, target, time_command(*arguments))
    requests = {
        "Lambda, one point, first call": (points[:1], "format=csv"),
        "Lambda, one point": (points[1:2], "format=csv"),
        f"Lambda, {len(points[:2000]):,} points": (points[:2000], "format=csv"),
    }
    with ProcessPoolExecutor(1, get_context("spawn")) as worker:
        timings = worker.submit(call_lambda, store, list(requests.values())).result()
    for label, timing in zip(requests, timings, strict=True):
        show(label, "", timing)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store")
    parser.add_argument("--small", action="store_true")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        time_products(arguments.store, Path(scratch), arguments.small)


if __name__ == "__main__":
    main()
