"""How often the members' 90 % interval of a coarse cell holds the simulated truth.

python -m benchmarks.intervals [--small]
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import xarray as xr

from irc_core import init_store, open_map
from irc_core.simulation.landscape import Landscape
from irc_core.soil.depths import Layer

MAPPED_LAYERS = (Layer(0, 10), Layer(10, 30), Layer(30, 60))
MERGED_LAYERS = (Layer(0, 30), Layer(30, 60))
CELLS_KM = (1, 2.5, 5, 10)
PIXEL_M = 250


def coverages(seed: int, profiles: int) -> Iterator[tuple[float, float]]:
    """For each property of one landscape and each size of cell: the size, and the share of intervals that hold."""
    landscape = Landscape.generate(160, 200, PIXEL_M, seed=seed)
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        landscape.write_prior(scratch / "prior", layers=MAPPED_LAYERS)
        landscape.write_covariates(scratch / "covariates")
        store = init_store(scratch / "store", scratch / "prior", scratch / "covariates")
        store.submit(landscape.profiles(profiles))
        store.update()
        open_map(store.url).export(scratch / "members.zarr", realisations=39, layers=MERGED_LAYERS, seed=seed)
        members = xr.open_zarr(scratch / "members.zarr", chunks=None).load()
    truths = [landscape.truth(layer) for layer in MERGED_LAYERS]
    for name in truths[0]:
        true = members[name][:1].copy(data=[[each[name] for each in truths]])
        both = xr.concat([members[name], true], "realization")
        for size in CELLS_KM:
            side = round(1000 * size / PIXEL_M)
            *drawn, truth = both.coarsen(x=side, y=side).mean().to_numpy()  # type: ignore[attr-defined, unused-ignore]
            low, high = np.quantile(drawn, [0.05, 0.95], axis=0, method="weibull")
            yield size, float(((low <= truth) & (truth <= high))[np.isfinite(truth)].mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--small", action="store_true", help="one landscape, not nine")
    counts, landscapes = ((400,), 1) if parser.parse_args().small else ((100, 400, 1500), 3)
    print("The mean over landscapes and properties, and in brackets the lowest for one property of one landscape.\n")
    print("| Profiles |", " | ".join(f"{size:g} km cells" for size in CELLS_KM), "|")
    print("|--:" * (1 + len(CELLS_KM)) + "|")
    for profiles in counts:
        found = [each for number in range(landscapes) for each in coverages(profiles + number, profiles)]
        by_size = pd.DataFrame(found, columns=["size", "held"]).groupby("size")["held"]
        cells = (f"{100 * held.mean():.0f} % ({100 * held.min():.0f})" for _, held in by_size)
        print(f"| {profiles:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
