"""Read, check, merge and spline simulated horizons: time and peak memory at two sizes."""

import argparse
import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.jobs import peak_gb
from irc_core.observations.harmonise import harmonise
from irc_core.observations.merging import merge_batches
from irc_core.observations.reader import read_profiles
from irc_core.soil.depths import GLOBAL_SOIL_MAP
from irc_core.soil.properties import PROPERTIES

HORIZONS_PER_PROFILE = 5
MAPPED = ("sand", "silt", "clay", "ph", "bd", "som")


def write_table(path: Path, horizons: int) -> None:
    """With dates, missing values, and one impossible pH in a hundred."""
    random = np.random.default_rng(0)
    profiles = horizons // HORIZONS_PER_PROFILE
    owner = np.repeat(np.arange(profiles), HORIZONS_PER_PROFILE)
    thickness = random.integers(5, 40, (profiles, HORIZONS_PER_PROFILE))
    texture = (100 * random.dirichlet([3, 3, 2], len(owner))).round(1)
    table = {
        "Profile": np.char.add("P", owner.astype(str)),
        "Lon": random.uniform(-120, 140, profiles).round(6)[owner],
        "Lat": random.uniform(-40, 65, profiles).round(6)[owner],
        "Date": (np.datetime64("1960-01-01") + random.integers(0, 22_000, profiles))[owner],
        "Top (cm)": (thickness.cumsum(axis=1) - thickness).ravel(),
        "Bottom (cm)": thickness.cumsum(axis=1).ravel(),
        **dict(zip(("Sand", "Silt", "Clay"), texture.T, strict=True)),
        "pH H2O": np.where(random.random(len(owner)) < 0.01, 66, random.uniform(4, 9, len(owner)).round(2)),
        "BD": np.where(random.random(len(owner)) < 0.6, np.nan, random.uniform(1, 1.8, len(owner)).round(2)),
        "OC (g/kg)": random.lognormal(2, 0.8, len(owner)).round(1),
    }
    pd.DataFrame(table).to_csv(path, index=False, na_rep="NA")


def measure(path: Path) -> str:
    """The cells of one row of the report."""
    marks, started = [time.perf_counter()], time.process_time()
    table = read_profiles([path]).table
    marks.append(time.perf_counter())
    table, _ = merge_batches({"batch": table})
    marks.append(time.perf_counter())
    for name in MAPPED:
        harmonise(table, PROPERTIES[name], GLOBAL_SOIL_MAP)
    marks.append(time.perf_counter())
    seconds = [*np.diff(marks), marks[-1] - marks[0], time.process_time() - started]
    peak = peak_gb(resource.getrusage(resource.RUSAGE_SELF))
    return " | ".join([f"{len(table):,}", *(f"{part:.1f}" for part in seconds), f"{peak:.2f}"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--horizons", type=int, default=1_000_000)
    largest = parser.parse_args().horizons
    print("| Horizons | Read and check, s | Duplicates, s | Spline, s | Total, s | CPU, s | Peak memory, GB |")
    print("|---:" * 7 + "|")
    # A process for each step, so that the peak memory is that step's own.
    context = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        for horizons in (largest // 4, largest):
            path = Path(folder, f"{horizons}.csv")
            pool.submit(write_table, path, horizons).result()
            print(f"| {pool.submit(measure, path).result()} |", flush=True)


if __name__ == "__main__":
    main()
