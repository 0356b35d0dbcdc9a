"""Simulated jobs of a stated size, and the timing of commands on them."""

import math
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from resource import struct_rusage
from tempfile import TemporaryFile

from irc_core.simulation.landscape import Landscape

LAND_SHARE = 0.45  # about California's share of its bounding box
LATER_PROFILES = 50


@dataclass(frozen=True)
class Job:
    pixels: int
    profiles: int
    covariates: int = 21
    seed: int = 0

    def write(self, folder: Path) -> None:
        """Six properties at six depths, on 1 km pixels: the prior, the covariates, a batch and a small later one."""
        # In a process of its own, because Linux counts a parent's peak memory against the commands that it starts.
        with ProcessPoolExecutor(1, get_context("spawn")) as worker:
            worker.submit(self._generate, folder).result()

    def _generate(self, folder: Path) -> None:
        width = round(math.sqrt(self.pixels / LAND_SHARE / 1.15))
        height = round(1.15 * width)
        landscape = Landscape.generate(height, width, 1000, self.pixels / (height * width), self.seed)
        landscape.write_prior(folder / "prior")
        landscape.write_covariates(folder / "covariates", self.covariates)
        landscape.profiles(self.profiles).to_csv(folder / "profiles.csv", index=False)
        landscape.profiles(LATER_PROFILES, seed=1).to_csv(folder / "later.csv", index=False)


REFERENCE = Job(pixels=424_000, profiles=3_500)


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    peak_gb: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.peak_gb:.2f} GB"


def peak_gb(usage: struct_rusage) -> float:
    return usage.ru_maxrss * 1024 / 1e9  # Linux counts in KiB


def time_command(*arguments: str | Path) -> Timing:
    """Run ``soil-irc`` in a new process, as a user would."""
    start = time.perf_counter()
    with TemporaryFile("w+") as errors:
        command = [sys.executable, "-m", "flows.cli", *map(str, arguments)]
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors).pid, 0)
        if status:
            errors.seek(0)
            raise SystemExit(f"soil-irc {' '.join(command[3:])} failed:\n{errors.read()}")
    return Timing(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak_gb(usage))


def prepare_store(inputs: Path, store: Path | str, *options: str) -> tuple[Timing, Timing]:
    """A store that is due an update, and how long ``init`` and ``submit`` took."""
    init = time_command("init", store, "--prior", inputs / "prior", "--covariates", inputs / "covariates", *options)
    return init, time_command("submit", store, inputs / "profiles.csv")
