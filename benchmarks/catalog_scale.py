"""Planning, publishing and reading a catalog of many tiles and versions. Tiles are tiny: only their number counts."""

import argparse
import math
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.jobs import time_command
from irc_core import init_store
from irc_core.pipeline.execution import Addresses, LocalExecutor, Step
from irc_core.pipeline.update import update
from irc_core.settings import CatalogSettings
from irc_core.simulation.landscape import Landscape
from irc_core.soil.depths import Layer
from irc_core.store.store import Store

TILE_SIZE = 16


def timed_update(store: str) -> dict[str, float]:
    seconds = {}

    def timing(step: Step, calls: Sequence[Addresses]) -> list[str | None]:
        start = time.perf_counter()
        results = LocalExecutor()(step, calls)
        seconds[step.__name__] = time.perf_counter() - start
        return results

    update(store, timing)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiles", type=int, default=5000)
    parser.add_argument("--versions", type=int, default=100)
    arguments = parser.parse_args()
    side = math.ceil(math.sqrt(arguments.tiles))
    landscape = Landscape.generate(side * TILE_SIZE, side * TILE_SIZE, land_share=1)
    print(f"{side**2:,} tiles of one property and layer. Versions after the first reuse its rasters.\n")
    print("| Version | Plan | Publish and commit | `status` | Root catalog |\n|--:|--:|--:|--:|--:|")
    with TemporaryDirectory() as scratch:
        landscape.write_prior(Path(scratch, "prior"), ["ph"], [Layer(0, 30)])
        store = init_store(Path(scratch, "store"), Path(scratch, "prior"), tile_size=TILE_SIZE)
        store.submit(landscape.profiles(500))
        for version in range(1, arguments.versions + 1):
            settings = Store(store.url).settings.model_copy(
                update={"catalog": CatalogSettings(title=f"Edition {version}")}
            )
            Path(store.url, "settings.toml").write_bytes(settings.to_toml())
            seconds = timed_update(store.url)
            if version in (1, 2, arguments.versions):
                status, size = time_command("status", store.url), Path(store.url, "maps/catalog.json").stat().st_size
                stages = f"{seconds['plan']:.2f} s | {seconds['publish']:.1f} s"
                print(f"| {version} | {stages} | {status.seconds:.2f} s | {size / 1e3:.0f} kB |", flush=True)
        print(f"\n`prune --keep 1` then takes {time_command('prune', store.url, '--keep', '1').seconds:.0f} s.")


if __name__ == "__main__":
    main()
