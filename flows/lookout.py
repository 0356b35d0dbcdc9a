"""Notice that a run is due, without paying for a flow run at every look."""

from collections.abc import Callable
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

from irc_core.pipeline.status import fingerprint
from irc_core.store import layout
from irc_core.store.ledger import read_ledger
from irc_core.store.store import Store
from irc_core.watching.arrivals import Found
from irc_core.watching.looking import look_in_store

FIRST_RETRY_SECONDS = 15
LAST_RETRY_SECONDS = 3600


@dataclass
class Lookout:
    """Looks at a store, and tells of each change once."""

    store: Store
    say: Callable[[str], None]
    _told: dict[str, set[str]] = field(default_factory=dict)

    def look(self) -> set[Any]:
        """Whatever calls for a run; empty when the store is at rest."""
        self.store = store = Store(self.store.url)
        root, ledger = store.root_catalog(), read_ledger(store.storage)
        version = f"Published version {layout.version_of(root['irc:run'])}."
        self._told.setdefault("state", {*(batch.outcome for batch in ledger.batches), version})
        self.tell("state", [*(batch.outcome for batch in ledger.batches), version])
        due = self.due_from("store", look_in_store(store, ledger)) | {batch.id for batch in ledger.unannounced}
        wanted = fingerprint(ledger, store.settings)
        return due if wanted == root["irc:fingerprint"] else due | {wanted, store.settings.compute}

    def due_from(self, topic: str, found: Found) -> set[Any]:
        troubles = [f"{source} was not read in full: {why}" for source, why in found.troubles.items()]
        self.tell(topic, troubles + [f"{source} waits: {why}" for source, why in found.waiting.items()])
        return {(arrival.source, arrival.marks) for arrival in found.arrivals}

    def tell(self, topic: str, lines: list[str]) -> None:
        """Say the lines that were not among the topic's last ones."""
        for line in lines:
            if line not in self._told.get(topic, ()):
                self.say(line)
        self._told[topic] = set(lines)


@dataclass
class Backoff:
    """Work that a run left undone is tried again ever more slowly. Anything new is tried at once."""

    _tried: set[Any] = field(default_factory=set)
    _pause: float = 0
    _not_before: float = 0

    def allows(self, due: set[Any]) -> bool:
        if not due:
            self._tried = set()
        return bool(due) and (not due <= self._tried or monotonic() >= self._not_before)

    def note_run(self, due: set[Any]) -> None:
        self._pause = min(2 * self._pause, LAST_RETRY_SECONDS) if due <= self._tried else FIRST_RETRY_SECONDS
        self._tried, self._not_before = due, monotonic() + self._pause
