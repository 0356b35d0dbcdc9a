"""The reference job, from ``soil-irc update`` to published COGs, against the plain baselines in the same run."""

import argparse
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.jobs import REFERENCE, Job, Timing, prepare_store, time_command

PUBLISHED_TREES, PUBLISHED_PIXELS = 4, 40_000  # enough pixels that the fixed cost of a call is not scaled up
QUANTILE_FOREST_PIXELS = 8_000


def time_update(inputs: Path, method: str) -> Timing:
    prepare_store(inputs, inputs / method, "--method", method)
    return time_command("update", inputs / method)


def time_baselines(location: Path) -> tuple[float, float]:
    """Seconds for the plain published procedure and for quantile-forest, scaled up from a share of the map."""
    from benchmarks.baselines import time_published, time_quantile_forest
    from irc_core.pipeline.problem import accepted_profiles, build_problem
    from irc_core.store.ledger import read_ledger
    from irc_core.store.store import Store

    store = Store(location)
    table, _ = accepted_profiles(store, read_ledger(store.storage).accepted)
    problem = build_problem(store, table, list(store.properties))
    whole = store.manifest.grid.whole
    rows, columns = np.nonzero(store.inputs.mask(whole))
    many, few = (
        store.inputs.at_pixels(rows[:count], columns[:count]) for count in (PUBLISHED_PIXELS, QUANTILE_FOREST_PIXELS)
    )
    pixels = store.manifest.mapped_pixels
    return time_published(problem, many, pixels, PUBLISHED_TREES), time_quantile_forest(problem, few, pixels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--share", type=float, default=1, help="of the job's pixels and profiles")
    share = parser.parse_args().share
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        Job(1_000, 100, 7).write(folder / "tiny")
        for method in ("calibrated", "published"):
            time_update(folder / "tiny", method)  # compiles the kernels, which happens once after an install
        replace(REFERENCE, pixels=int(REFERENCE.pixels * share), profiles=int(REFERENCE.profiles * share)).write(folder)
        ours = {method: time_update(folder, method) for method in ("calibrated", "published")}
        plain, forest = time_baselines(folder / "calibrated")
    print("| | Seconds | Peak memory | Speed-up on the first | On the second |\n|---|--:|--:|--:|--:|")
    print(f"| The published procedure in plain scikit-learn | {plain:,.0f} | | | |")
    print(f"| `quantile-forest` | {forest:,.0f} | | | |")
    for method, timing in ours.items():
        ratios = f"{plain / timing.seconds:.0f} | {forest / timing.seconds:.1f}"
        print(f"| `soil-irc update`, {method} | {timing.seconds:.1f} | {timing.peak_gb:.2f} GB | {ratios} |")


if __name__ == "__main__":
    main()
