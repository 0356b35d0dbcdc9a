"""One pool of threads for all number crunching, so that concurrent tasks never oversubscribe the cores."""

import sys
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_THREAD_NAME = "soil-irc-core"


@cache
def core_count() -> int:
    """The cores that this process may use, within its affinity and its container's quota."""
    from joblib import cpu_count

    return int(cpu_count())


@cache
def _pool() -> ThreadPoolExecutor:
    # A thread that returns from a kernel would otherwise wait 5 ms for the GIL, while its core stands idle.
    sys.setswitchinterval(min(sys.getswitchinterval(), 2e-4))
    return ThreadPoolExecutor(core_count(), thread_name_prefix=_THREAD_NAME)


def on_all_cores(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map work that releases the GIL over the items, in order. Nested calls run inline."""
    if threading.current_thread().name.startswith(_THREAD_NAME):
        return [work(item) for item in items]
    return list(_pool().map(work, items))
