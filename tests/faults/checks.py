"""What must hold of a store after any fault."""

import hashlib
import json
import posixpath

from irc_core.store import layout
from irc_core.store.ledger import read_ledger
from irc_core.store.packing import SUFFIX
from irc_core.store.storage import open_storage
from irc_core.store.versions import ROOT, listed_versions


def _checksum(content):
    return f"1220{hashlib.sha256(content).hexdigest()}"


def _target(key, href):
    return posixpath.normpath(posixpath.join(posixpath.dirname(key), href))


def _chunks(storage, zarr):
    """Without a killed writer's temporary files."""
    keys = [entry.key for entry in storage.entries(zarr) if not entry.key.endswith((".part", ".partial"))]
    assert keys, f"{zarr} has no chunks"
    return {key.removeprefix(zarr): _checksum(storage.read(key)) for key in keys}


def _verify(storage, key, checksums):
    """Follow a document's children, and match each asset with its checksum."""
    document = json.loads(storage.read(key))
    for name, asset in document.get("assets", {}).items():
        target = _target(key, asset["href"])
        if target.endswith(".zarr"):
            if (owner := (document.get("collection", document["id"]), name)) not in checksums:
                checksums[owner] = _chunks(storage, target)
        else:
            assert _checksum(storage.read(target)) == asset["file:checksum"], f"{target} does not match its checksum"
            if target.endswith(".tif"):
                checksums[document.get("collection"), document["id"], name] = asset["file:checksum"]
    for link in document["links"]:
        if link["rel"] in ("child", "item"):
            _verify(storage, _target(key, link["href"]), checksums)
        elif "://" not in link["href"] and "#" not in link["href"]:
            assert storage.exists(_target(key, link["href"])), f"{key} links to {link['href']}, which is absent"


def whole_catalog(url):
    """The current version's number and the checksums of its rasters, once everything linked is found to be sound."""
    storage, rasters = open_storage(url), {}
    versions = [version.number for version in listed_versions(storage.read_json(ROOT))]
    assert versions == list(range(len(versions))), f"the versions are {versions}"
    _verify(storage, ROOT, rasters)
    assert rasters
    return versions[-1], rasters


def accepted_batches(url):
    """Their ids, once each one's files are found to be sound."""
    storage = open_storage(url)
    ledger = read_ledger(storage)
    assert len(ledger.accepted) == len(ledger.batches), [batch.outcome for batch in ledger.batches]
    for batch in ledger.accepted:
        _verify(storage, f"{layout.batch_folder(batch)}/item.json", {})
    return ledger.accepted


def finished_tiles(url, version):
    """By tile and group, the stamp of the marker that the version's run has left."""
    entries = open_storage(url).entries(layout.RUNS)
    parts = [(entry.key.split("/"), entry) for entry in entries if entry.key.endswith(SUFFIX)]
    return {
        (key[4].removesuffix(SUFFIX), key[2]): (entry.stamp, entry.modified)
        for key, entry in parts
        if layout.version_of(key[1]) == version and key[3] == "tiles"
    }
