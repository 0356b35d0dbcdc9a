"""What the scores, the area of applicability and the report add to an update, in CPU time.

python -m benchmarks.evidence [--pixels N --profiles N | --store FOLDER]
"""

import argparse
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from benchmarks.jobs import REFERENCE, Job, prepare_store
from irc_core.pipeline import tiles
from irc_core.pipeline.evidence import gathering
from irc_core.pipeline.evidence.report import Report
from irc_core.pipeline.update import update

_HOOKS = (
    ("Scores and diagnostics", gathering, "assess"),
    ("Area of applicability", tiles, "applicability"),
    ("Report and history", Report, "draw"),
    ("Report and history", Report, "attachments"),
)


def measure(store: Path) -> None:
    """Update the store one step at a time, so that each second belongs to one step."""
    seconds: dict[str, float] = {}

    def timed(name: str, hook: Callable[..., Any]) -> Callable[..., Any]:
        def run(*arguments: Any) -> Any:
            start = time.process_time()
            result = hook(*arguments)
            seconds[name] = seconds.get(name, 0) + time.process_time() - start
            return result

        return run

    def in_turn(step: Callable[..., Any], calls: Sequence[tuple[Any, ...]]) -> list[Any]:
        return [step(*call) for call in calls]

    with ExitStack() as stack:
        for label, owner, name in _HOOKS:
            stack.enter_context(patch.object(owner, name, timed(label, getattr(owner, name))))
        update(store, in_turn)
    rest = time.process_time() - sum(seconds.values())
    print("| Part | CPU seconds | Added to the rest of the update |\n|---|---|---|")
    for label, spent in (seconds | {"Together": sum(seconds.values())}).items():
        print(f"| {label} | {spent:.1f} | {100 * spent / rest:.0f} % |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pixels", type=int, default=REFERENCE.pixels)
    parser.add_argument("--profiles", type=int, default=REFERENCE.profiles)
    parser.add_argument("--store", type=Path, help="update this store instead of a simulated one")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        store = arguments.store or Path(scratch, "store")
        if not arguments.store:
            Job(arguments.pixels, arguments.profiles).write(Path(scratch))
            prepare_store(Path(scratch), store)
        measure(store)


if __name__ == "__main__":
    main()
