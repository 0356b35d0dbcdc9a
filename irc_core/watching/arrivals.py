"""What a look at a watched place finds, and how it is told from what was read before.

Each thing that can change about a source (a file's version, a stated checksum) is boiled down to a *mark*. The ledger
keeps the marks of each source as it was last read. A source is new when it shows a mark that is not among them, so
something that vanishes is never a change.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from irc_core.observations.options import ReadOptions
from irc_core.release import RELEASE
from irc_core.settings import Settings
from irc_core.store.ledger import Ledger
from irc_core.store.storage import Entry, digest

Marks = frozenset[str]


class StillChangingError(Exception):
    """A file changed while it was being copied."""


@dataclass(frozen=True)
class Arrival:
    """A batch that is waiting to be read."""

    source: str
    name: str
    marks: Marks
    fetch: Callable[[Path], list[Path]]  # copies its files into a folder; InputError means that it is broken
    addresses: tuple[str, ...] = ()  # of its files
    options: ReadOptions = field(default_factory=ReadOptions)
    earlier_sources: tuple[str, ...] = ()  # under which some of its files were read before

    @property
    def stamp(self) -> str:
        return " ".join(sorted(self.marks))


@dataclass
class Found:
    arrivals: list[Arrival] = field(default_factory=list)
    troubles: dict[str, str] = field(default_factory=dict)  # by source, why it could not be read in full this time
    waiting: dict[str, str] = field(default_factory=dict)  # by source, why it seems to be unfinished


class Memory:
    """The marks that the ledger has seen."""

    def __init__(self, ledger: Ledger, settings: Settings) -> None:
        self.marks = {source: frozenset(stamp.split()) for source, stamp in ledger.seen.items()}
        self.rejected = {source for batch in ledger.batches if batch.state == "rejected" for source in batch.sources}
        self.settings_mark = settings_mark(settings)

    def has_read(self, source: str, marks: Marks) -> bool:
        """What was rejected gets another try under other settings, which may be the cure."""
        wanted = marks | {self.settings_mark} if source in self.rejected else marks
        return source in self.marks and wanted <= self.marks[source]

    def unchanged_within(self, standing: set[str]) -> set[str]:
        """The marks of each source whose every file is among these, as it was when read."""
        unchanged: set[str] = set()
        for source, marks in self.marks.items():
            files = frozenset(each for each in marks if ":" in each)
            if files <= standing and self.has_read(source, files):
                unchanged |= files
        return unchanged


def settings_mark(settings: Settings) -> str:
    values = settings.model_dump(mode="json")
    return digest(
        RELEASE, values["reading"], values["properties"], values["watch"]["allow"], values["watch"]["sources"]
    )


def mark(place: str, *version: Any) -> str:
    return f"{digest(place)}:{digest(*version)}"


def place_of(mark: str) -> str:
    return mark.partition(":")[0]


def entry_mark(entry: Entry) -> str:
    """With the time, so that uploading the same bytes again asks for another try."""
    return mark(entry.key, entry.stamp, entry.modified)


def is_hidden(key: str) -> bool:
    return any(part.startswith(".") or part == "__MACOSX" for part in key.split("/"))
