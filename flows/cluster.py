"""Send tile tasks to a Dask cluster."""

import logging
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from flows.connection import OrchestrationError
from flows.steps import run_received
from irc_core.pipeline.execution import Addresses, Progress, Step
from irc_core.pipeline.options import ComputeOptions
from irc_core.release import RELEASE

CONNECT_SECONDS = 10
POLL_SECONDS = 0.2
RETRIES = 2


@dataclass(frozen=True)
class ClusterExecutor:
    """Dask itself gives a dead worker's tasks to the others."""

    compute: ComputeOptions
    progress: Progress

    def __call__(self, step: Step, calls: Sequence[Addresses]) -> list[str | None]:
        self.progress(step.__name__, 0, len(calls))
        with _connected(self.compute.tiles_on) as client:
            self._await_a_worker(client)
            if not all(client.run(_INSTALLED).values()):
                raise OrchestrationError(f"A Dask worker of {self.compute.tiles_on} lacks soil-irc. Install it there.")
            pending = client.map(
                run_received, calls, name=step.__name__, release=RELEASE, key=step.__name__, pure=False, retries=RETRIES
            )
            while pending:  # polled, because Dask's own `wait` goes through every pending future each time one ends
                time.sleep(POLL_SECONDS)
                statuses = {future: future.status for future in pending}
                for future in (future for future, status in statuses.items() if status in ("error", "cancelled")):
                    future.result()  # raises. A finished one's is never fetched, as its worker may be gone
                pending = [future for future, status in statuses.items() if status != "finished"]
                self.progress(step.__name__, len(calls) - len(pending), len(calls))
                if len(pending) == len(statuses):
                    self._await_a_worker(client)
        return [None] * len(calls)

    def _await_a_worker(self, client: Any) -> None:
        try:
            client.wait_for_workers(1, timeout=self.compute.patience_seconds)
        except TimeoutError:
            raise OrchestrationError(
                f"The Dask scheduler at {self.compute.tiles_on} had no worker for {self.compute.patience_seconds:g} s. "
                "Start some, or raise patience_seconds under [compute]."
            ) from None


# A lambda travels by value, so it runs on a worker that could not import this module.
_INSTALLED = lambda: bool(__import__("importlib.util").util.find_spec("irc_core"))  # noqa: E731


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise OrchestrationError("Sending tiles to Dask needs its package: pip install distributed") from None
    for handler in logging.getLogger("distributed").handlers:
        handler.setLevel(logging.CRITICAL)  # it prints a traceback when it loses its scheduler
    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, TypeError) as error:  # TypeError: tls:// without certificates in Dask's configuration
        raise OrchestrationError(
            f"Cannot reach the Dask scheduler at {address} ({type(error).__name__}). "
            "Start it, or change tiles_on under [compute]."
        ) from None
    try:
        with client:
            yield client
    except KilledWorker:
        raise OrchestrationError(
            "A tile killed several Dask workers, probably for lack of memory. Give them more, or lower tile_size."
        ) from None
    except (CancelledError, OSError):
        raise OrchestrationError(f"Lost the Dask scheduler at {address}. Run again: finished tiles are kept.") from None
