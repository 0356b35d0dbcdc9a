"""Look for new batches, and wait for them to stop changing."""

from dataclasses import replace
from time import sleep

from irc_core.store.ledger import Ledger, read_ledger
from irc_core.store.store import Store
from irc_core.watching.arrivals import Found, Memory
from irc_core.watching.collection import look_in_collection
from irc_core.watching.inbox import look_in_inbox
from irc_core.watching.outside import look_in_source
from irc_core.watching.unfinished import without_unfinished

# A burst is waited out for this many settling times. After that, what is still is read without the rest.
MAX_SETTLING_ROUNDS = 20


def look_in_store(store: Store, ledger: Ledger | None = None) -> Found:
    """New files in the inbox and new items in the observations collection. No batch is downloaded."""
    memory = Memory(ledger or read_ledger(store.storage), store.settings)
    found = look_in_collection(store, memory)
    found.arrivals = look_in_inbox(store.storage, memory) + found.arrivals
    return without_unfinished(found, store.settings.watch.settle_seconds)


def look_outside(store: Store) -> Found:
    memory, found = Memory(read_ledger(store.storage), store.settings), Found()
    for source in store.settings.watch.sources:
        each = look_in_source(source, store.settings.watch, memory)
        found.arrivals += each.arrivals
        found.troubles |= each.troubles
    return without_unfinished(found, store.settings.watch.settle_seconds)


def settled_in_store(store: Store) -> Found:
    """What is new in the store, once two looks a settling time apart agree. A file's own time is not to be trusted."""
    found = look_in_store(store)
    for round_number in range(1, MAX_SETTLING_ROUNDS + 1):
        if not found.arrivals:
            break
        before = {(arrival.source, arrival.marks) for arrival in found.arrivals}
        sleep(store.settings.watch.settle_seconds)
        found = look_in_store(store)
        still = [arrival for arrival in found.arrivals if (arrival.source, arrival.marks) in before]
        if len(still) == len(found.arrivals) or round_number == MAX_SETTLING_ROUNDS:
            return replace(found, arrivals=still)
    return found
