"""Files dropped in the store's inbox."""

from collections import defaultdict
from functools import partial
from pathlib import Path, PurePosixPath

from irc_core.errors import InputError, NotFoundError
from irc_core.observations.files.grouping import OPTIONS_SUFFIX, group_files
from irc_core.store import layout
from irc_core.store.downloads import MAX_DOWNLOAD_BYTES, Downloader
from irc_core.store.storage import Entry, Storage, digest, printable
from irc_core.watching.arrivals import Arrival, Memory, StillChangingError, entry_mark, is_hidden, place_of

_PREFIX = f"{layout.INBOX}/"


def look_in_inbox(storage: Storage, memory: Memory) -> list[Arrival]:
    """One arrival for each group of partner files that holds something new."""
    entries = _listing(storage, layout.INBOX)
    read_under = defaultdict(set)
    for source, marks in memory.marks.items():
        for place in map(place_of, marks):
            read_under[place].add(source)
    arrivals = []
    for names in group_files(entries):
        files = [entries[name] for name in names]
        source, marks = printable(files[0].key), frozenset(map(entry_mark, files))
        # A partner may have come first and been read alone. An options file can serve several batches, so it is no tie.
        tables = [file for file in files if not file.key.lower().endswith(OPTIONS_SUFFIX)]
        sources = {source}.union(*(read_under[digest(file.key)] for file in tables))
        if not any(memory.has_read(each, marks) for each in sources):
            fetch, earlier = partial(_copy, storage, files), tuple(sorted(sources - {source}))
            name, addresses = PurePosixPath(source).name, tuple(storage.address(file.key) for file in files)
            arrivals.append(Arrival(source, name, marks, fetch, addresses, earlier_sources=earlier))
    return arrivals


def _listing(storage: Storage, folder: str) -> dict[str, Entry]:
    return {entry.key.removeprefix(_PREFIX): entry for entry in storage.entries(folder) if not is_hidden(entry.key)}


def _copy(storage: Storage, files: list[Entry], folder: Path) -> list[Path]:
    if sum(file.size for file in files) > MAX_DOWNLOAD_BYTES:
        raise InputError(f"It is over {MAX_DOWNLOAD_BYTES // 2**30} GiB. Split it into batches.")
    download = Downloader().download
    try:
        paths = [
            download(storage.address(file.key), folder / printable(PurePosixPath(file.key).name)) for file in files
        ]
    except NotFoundError:
        raise StillChangingError from None
    now = _listing(storage, str(PurePosixPath(files[0].key).parent))
    if any(now.get(file.key.removeprefix(_PREFIX)) != file for file in files):
        raise StillChangingError
    return paths
