"""Time and memory of an update as the map, and separately the profiles, grow past the reference job."""

import argparse
import json
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.jobs import REFERENCE, Job, prepare_store, time_command

JOBS = {
    "reference": REFERENCE,
    "pixels": replace(REFERENCE, pixels=20 * REFERENCE.pixels, seed=1),
    "profiles": replace(REFERENCE, profiles=100_000, seed=2),
}


def measure(job: Job) -> str:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        job.write(folder)
        init, submit = prepare_store(folder, folder / "store")
        update = time_command("update", folder / "store")
        size = sum(path.stat().st_size for path in folder.glob("store/maps/versions/0001-*/**/*") if path.is_file())
        tiles = len(json.loads((folder / "store/maps/catalog.json").read_bytes())["irc:tiles"])
        time_command("submit", folder / "store", folder / "later.csv")
        later = time_command("update", folder / "store")
    timings = f"{init} | {submit} | {update} | {update.cpu_seconds:,.0f} s"
    return f"| {job.pixels:,} | {tiles} | {job.profiles:,} | {timings} | {size / 1e9:.2f} GB | {later} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=JOBS, action="append")
    parser.add_argument("--share", type=float, default=1, help="of each job's pixels and profiles")
    arguments = parser.parse_args()
    print("| Pixels | Tiles | Profiles | `init` | `submit` | `update` | Its CPU time | Its size | Next `update` |")
    print("|--:" * 9 + "|")
    for job in (JOBS[name] for name in arguments.only or JOBS):
        pixels, profiles = int(job.pixels * arguments.share), int(job.profiles * arguments.share)
        print(measure(replace(job, pixels=pixels, profiles=profiles)), flush=True)


if __name__ == "__main__":
    main()
