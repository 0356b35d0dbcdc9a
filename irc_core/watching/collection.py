"""Items that outside writers add to the store's own observations collection."""

import json
from contextlib import suppress
from pathlib import PurePosixPath

from irc_core.errors import InputError, NotFoundError, StorageError
from irc_core.store import layout
from irc_core.store.batch_catalog import BATCH_ID, COLLECTION, added_links
from irc_core.store.downloads import DeniedError
from irc_core.store.storage import Entry, Storage, concurrently, redact
from irc_core.store.store import Store
from irc_core.watching.arrivals import Arrival, Found, Memory, entry_mark, is_hidden
from irc_core.watching.fence import Fence
from irc_core.watching.items import ItemReader, is_item
from irc_core.watching.links import resolve
from irc_core.watching.listing import entries_except

_BATCHES = layout.batch_folder("").rstrip("/")


def look_in_collection(store: Store, memory: Memory) -> Found:
    """Item files anywhere under ``observations/``, linked or not, and links to items elsewhere."""
    storage, found = store.storage, Found()
    entries, own_ids = _added_files(storage)
    listed = {storage.address(entry.key): entry_mark(entry) for entry in entries}
    reader = ItemReader(Fence(storage.address(layout.OBSERVATIONS), store.settings.watch.allow), memory, listed=listed)

    # The listing alone shows that an item and its assets are as they were, so an idle poll opens none of them.
    unchanged = memory.unchanged_within(set(listed.values()))
    sources = {
        storage.address(entry.key): entry.key
        for entry in entries
        if entry.key.lower().endswith((".json", ".geojson")) and entry_mark(entry) not in unchanged
    }
    for href in _added_hrefs(storage):
        with suppress(InputError):
            if (address := resolve(storage.address(COLLECTION), href)) not in listed:
                sources[address] = redact(address).removeprefix(f"{storage.url}/")

    def examine(address: str) -> Arrival | None:
        source, own = sources[address], frozenset([listed[address]] if address in listed else [])
        try:
            item = reader.fence.document(address)
            if is_item(item) and str(item.get("id")) not in own_ids:  # pystac moves our items when it saves
                return reader.arrival(source, item, address, own)
        except (InputError, NotFoundError, DeniedError) as error:
            return reader.broken(source, PurePosixPath(source).name, error, own)
        except StorageError as error:
            found.troubles[source] = str(error)
        return None

    found.arrivals = [arrival for arrival in concurrently(examine, sources) if arrival]
    return found


def _added_files(storage: Storage) -> tuple[list[Entry], set[str]]:
    """The files that are not the store's own, and the ids of its batches, whose many folders are never listed."""
    beside, _ = entries_except(storage, layout.OBSERVATIONS, lambda folder: folder == _BATCHES or is_hidden(folder))
    among, own = entries_except(storage, _BATCHES, lambda folder: bool(BATCH_ID.fullmatch(folder.rpartition("/")[2])))
    added = [each for each in beside + among if each.key not in (COLLECTION, layout.LEDGER) and not is_hidden(each.key)]
    return added, {folder.rpartition("/")[2] for folder in own}


def _added_hrefs(storage: Storage) -> list[str]:
    try:
        return [link["href"] for link in added_links(json.loads(storage.read(COLLECTION)))]
    except (NotFoundError, ValueError):  # the next change of the ledger writes it anew
        return []
