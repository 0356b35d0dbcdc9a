"""List a folder without walking the many folders in it that are of no interest."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import groupby, takewhile
from typing import Any

from irc_core.store.local import disk_stamp
from irc_core.store.storage import Entry, Storage, concurrently, scheme_of

_FEW_FOLDERS = 16


def entries_except(storage: Storage, folder: str, is_skipped: Callable[[str], bool]) -> tuple[list[Entry], list[str]]:
    """The files below a folder, but for those in the subfolders that are skipped; and those subfolders' keys."""
    entries, folders = _level_in_bucket(storage, folder) if scheme_of(storage.url) else _level_on_disk(storage, folder)
    for skip, group in groupby(sorted(folders, key=lambda each: f"{each}/"), is_skipped):
        neighbours = [] if skip else list(group)
        if scheme_of(storage.url) and len(neighbours) > _FEW_FOLDERS:
            entries += _span_in_bucket(storage, folder, neighbours)
        elif neighbours:
            entries += [entry for below in concurrently(storage.entries, neighbours) for entry in below]
    return entries, list(filter(is_skipped, folders))


def _level_on_disk(storage: Storage, folder: str) -> tuple[list[Entry], list[str]]:
    files, folders = [], []
    with suppress(FileNotFoundError), os.scandir(storage.address(folder)) as children:
        for child in children:
            with suppress(FileNotFoundError):  # renamed since the listing
                if child.is_dir():
                    folders.append(f"{folder}/{child.name}")
                else:
                    status = child.stat()
                    files.append(Entry(f"{folder}/{child.name}", status.st_size, status.st_mtime, disk_stamp(status)))
    return files, folders


def _level_in_bucket(storage: Storage, folder: str) -> tuple[list[Entry], list[str]]:
    listed = list(_list(storage, folder, Delimiter="/"))
    return [each for each in listed if isinstance(each, Entry)], [each for each in listed if isinstance(each, str)]


def _span_in_bucket(storage: Storage, folder: str, neighbours: list[str]) -> list[Entry]:
    """Keys come in order, so neighbouring folders take one listing, and not one each."""
    listed = (each for each in _list(storage, folder, neighbours[0] + "/") if isinstance(each, Entry))
    within = takewhile(lambda entry: entry.key < neighbours[-1] + "0", listed)  # "0" follows "/"
    return [entry for entry in within if "/" in entry.key.removeprefix(f"{folder}/")]


def _list(storage: Storage, folder: str, after: str = "", **options: Any) -> Iterator[Entry | str]:
    """Files as entries, and folders as keys. A page is fetched only when it is reached."""
    from irc_core.store import s3

    assert isinstance(storage, s3.S3Storage)
    root, paginator = storage.prefix, storage.client.get_paginator("list_objects_v2")
    options |= {"StartAfter": root + after} if after else {}
    with s3.explained(storage.address(folder)):
        for page in paginator.paginate(Bucket=storage.bucket, Prefix=f"{root}{folder}/", **options):
            yield from (item["Prefix"].removeprefix(root).rstrip("/") for item in page.get("CommonPrefixes", []))
            for item in page.get("Contents", []):
                if not item["Key"].endswith("/"):
                    key = item["Key"].removeprefix(root)
                    yield Entry(key, item["Size"], item["LastModified"].timestamp(), item["ETag"])
