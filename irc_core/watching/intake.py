"""Enter what has arrived in the ledger: as a batch, or set aside with the reason."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from irc_core.errors import InputError, NotFoundError, SoilIrcError, StorageError
from irc_core.observations.files.grouping import OPTIONS_SUFFIX
from irc_core.observations.options import ReadOptions
from irc_core.store import layout
from irc_core.store.downloads import DeniedError
from irc_core.store.ledger import Batch, Ledger, change_ledger
from irc_core.store.storage import digest, printable
from irc_core.store.store import Store
from irc_core.watching.arrivals import Arrival, StillChangingError, settings_mark
from irc_core.watching.looking import look_outside, settled_in_store

MAX_ATTEMPTS = 3
MAX_REASON_LENGTH = 1000
_ATTEMPTS = f"{layout.OBSERVATIONS}/.attempts"


class UnreachableError(StorageError):
    """A batch's files cannot be had just now."""


def take_in(location: str, outside: bool = True) -> tuple[list[Batch], dict[str, str]]:
    """Read everything that is new. Returns the batches, and by source, what could not be reached this time."""
    store = Store(location)
    batches: list[Batch] = []
    troubles: dict[str, str] = {}
    # Outside sources come first, because they can be slow, and the inbox may fill meanwhile.
    for look in (look_outside, settled_in_store) if outside else (settled_in_store,):
        found = look(store)
        troubles |= found.troubles
        for arrival in found.arrivals:
            try:
                batches.append(take(store, arrival))
            except StillChangingError:
                continue  # the next look finds it again
            except UnreachableError as error:
                troubles[arrival.source] = str(error)
    return batches, troubles


def take(store: Store, arrival: Arrival) -> Batch:
    """Attempts are counted in the store, because a batch that kills the process leaves no other trace."""
    stamp = f"{arrival.stamp} {settings_mark(store.settings)}"
    counter, attempts = f"{_ATTEMPTS}/{digest(arrival.source, stamp)}", 0
    with suppress(NotFoundError):
        attempts = int(store.storage.read(counter))
    if arrival.earlier_sources:
        change_ledger(store.storage, lambda ledger: ledger.merge_sources(arrival.source, arrival.earlier_sources))
    with TemporaryDirectory(prefix="soil-irc-") as scratch:
        try:
            files = arrival.fetch(Path(scratch))
        except (InputError, NotFoundError, DeniedError) as error:
            return _reject(store, arrival, stamp, str(error))
        except StorageError as error:
            raise UnreachableError(str(error)) from None
        if attempts >= MAX_ATTEMPTS:
            reason = f"The process died {attempts} times while reading it, perhaps for lack of memory."
            batch = _reject(store, arrival, stamp, f"{reason} Split it, or upload it again to retry.")
        else:
            store.storage.write(counter, str(attempts + 1).encode())
            try:
                batch = _submit(store, arrival, files, stamp)
            except (StorageError, KeyboardInterrupt):  # not the batch's fault
                with suppress(StorageError):
                    store.storage.delete([counter])
                raise
    store.storage.delete([counter])
    inboxed = [source for source in batch.sources if source.startswith(f"{layout.INBOX}/") and source != arrival.source]
    if gone := [source for source in inboxed if not store.storage.exists(source)]:
        change_ledger(store.storage, lambda ledger: ledger.forget_renamed(gone))
    return batch


def _submit(store: Store, arrival: Arrival, files: list[Path], stamp: str) -> Batch:
    from irc_core.pipeline.submit import submit  # slow to import, and most polls have nothing to read

    tables = [file for file in files if file.suffix.lower() != OPTIONS_SUFFIX]
    _ = store.inputs  # a fault of the store or its settings must not be blamed on the batch
    try:
        options = arrival.options
        for file in files:
            options = options if file in tables else ReadOptions.from_file(file).over(options)
        return submit(store, tables or files, options, arrival.source, stamp).batch
    except StorageError:
        raise
    except SoilIrcError as error:
        reason = str(error)
    except Exception as error:  # whatever a file does to the reader, it must not block the others
        reason = f"It could not be read ({type(error).__name__}: {error}). Try `soil-irc check` on it."
    return _reject(store, arrival, stamp, reason.replace(f"{files[0].parent}/", ""))


def _reject(store: Store, arrival: Arrival, stamp: str, reason: str) -> Batch:
    identity = digest("rejected", arrival.source, stamp)
    batch = Batch(
        id=identity,
        checksum=identity,
        state="rejected",
        name=arrival.name,
        sources=[arrival.source],
        received=datetime.now(UTC).isoformat(timespec="seconds"),
        reason=printable(reason[:MAX_REASON_LENGTH]),
    )

    def record(ledger: Ledger) -> None:
        if ledger.seen.get(arrival.source) != stamp:  # or else a racing run has dealt with it
            ledger.record(batch, stamp)

    change_ledger(store.storage, record)
    return batch
