"""Make a store: align the inputs, and publish the prior as version 0."""

import io
import shutil
import uuid
from contextlib import suppress
from pathlib import Path

import pandas as pd

from irc_core.errors import InputError, SoilIrcError, StoreError
from irc_core.pipeline import align
from irc_core.pipeline.describe import describe_inputs
from irc_core.pipeline.execution import Executor
from irc_core.pipeline.plan import plan_prior
from irc_core.pipeline.update import carry_out
from irc_core.settings import Settings
from irc_core.store import layout
from irc_core.store.ledger import change_ledger
from irc_core.store.local import LOCK, LocalStorage
from irc_core.store.manifest import MANIFEST
from irc_core.store.prior_notes import TRAINING_SITES_FILE
from irc_core.store.storage import Storage, digest, open_storage, require_conditional_writes, scheme_of, to_json
from irc_core.store.store import Store
from irc_core.store.versions import ROOT

_FOLDERS = (layout.MAPS, layout.RUNS, layout.INPUTS, layout.OBSERVATIONS)


def create_store(
    location: str | Path, prior: str | Path, covariates: str | Path | None, settings: Settings, execute: Executor
) -> Store:
    """On failure nothing is left behind. After a crash, the same call takes up where it stopped."""
    storage = open_storage(location)
    _require_room(storage)
    sources = _absolute(prior), _absolute(covariates) if covariates else None
    request = align.Request(id=uuid.uuid4().hex, prior=sources[0], covariates=sources[1], settings=settings)
    request.open()
    is_new_folder = isinstance(storage, LocalStorage) and not storage.root.exists()
    is_resumed = storage.exists(layout.FORMAT_FILE)
    _claim(storage, request)
    try:
        require_conditional_writes(storage)
        _build(storage, request, execute)
    except BaseException:
        if not is_resumed:  # what was there before is never ours to delete
            with suppress(SoilIrcError):  # the first error is the one to tell
                _remove_unfinished(storage, is_new_folder)
        raise
    return Store(storage.url)


def _build(storage: Storage, request: align.Request, execute: Executor) -> None:
    if not storage.exists(MANIFEST):
        request = align.Request.model_validate_json(
            storage.write_once(align.REQUEST, request.model_dump_json().encode())
        )
        prior, _ = request.open()
        align.create_arrays(storage, request)
        execute(align.align_block, [(storage.url, block.id) for block in prior.grid.tiles(align.BLOCK)])
        if prior.training_sites:
            storage.write(f"{layout.INPUTS}/{TRAINING_SITES_FILE}", _coordinates(prior.training_sites))
        storage.write_once(MANIFEST, describe_inputs(storage, request).model_dump_json().encode())
    storage.delete_folder(align.WORK_FOLDER)
    storage.write_once(layout.SETTINGS, request.settings.to_toml())
    change_ledger(storage, lambda ledger: None)
    if isinstance(storage, LocalStorage):
        (storage.root / layout.INBOX).mkdir(exist_ok=True)
    carry_out(storage.url, plan_prior(Store(storage.url)), execute)


def _require_room(storage: Storage) -> None:
    names = storage.names()
    if storage.exists(ROOT):
        raise StoreError(f"{storage.url} is already a store, and init never overwrites one. Choose another place.")
    if layout.FORMAT_FILE not in names and (
        taken := [name for name in names if name.lower() in (*_FOLDERS, layout.SETTINGS)]
    ):
        raise StoreError(
            f"{storage.url} already holds {', '.join(taken)}, which a store needs for itself. Choose another place."
        )


def _claim(storage: Storage, request: align.Request) -> None:
    """Of two inits with different inputs, only the first goes on."""
    folders = [
        source for source in (request.prior, request.covariates) if source and not scheme_of(source).startswith("http")
    ]
    stamps = [
        (entry.key, entry.stamp)
        for folder in folders
        for entry in open_storage(folder).entries()
        if not f"{folder}/{entry.key}".startswith(f"{storage.url}/")
    ]
    claim = to_json(
        {"format": layout.FORMAT, "made_from": digest(request.model_dump(mode="json", exclude={"id"}), stamps)}
    )
    if storage.write_once(layout.FORMAT_FILE, claim) != claim:
        raise StoreError(
            f"{storage.url} holds an unfinished init from other inputs. Delete it, or choose another place."
        )


def _remove_unfinished(storage: Storage, is_new_folder: bool) -> None:
    if storage.exists(ROOT):
        return
    for folder in _FOLDERS:
        storage.delete_folder(folder)
    storage.delete([layout.SETTINGS, layout.FORMAT_FILE, LOCK])
    if is_new_folder and not storage.entries():
        shutil.rmtree(storage.url)


def _absolute(source: str | Path) -> str:
    return str(source).rstrip("/") if scheme_of(source) else open_storage(source).url


def _coordinates(training_sites: bytes) -> bytes:
    try:
        table = pd.read_csv(io.BytesIO(training_sites), usecols=["longitude", "latitude"], dtype=float)
    except ValueError as error:
        raise InputError(
            f"The prior's {TRAINING_SITES_FILE} needs the columns longitude and latitude, in degrees."
        ) from error
    return table[["longitude", "latitude"]].dropna().to_csv(index=False).encode()
