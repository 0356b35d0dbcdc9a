"""The one interface through which a folder, a bucket prefix or a web address is read and written."""

import hashlib
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from irc_core.errors import InputError, NotFoundError, StorageError
from irc_core.store.layout import FORMAT_FILE

Item = TypeVar("Item")
Result = TypeVar("Result")

CONCURRENT_REQUESTS = 16
_USER_AND_PASSWORD = re.compile(r"^[^/?#:\[]*:(?!\d+[/?#])[^@]*@([^?#]*@)?")  # as typed, so perhaps with / or @ in it


class Entry(NamedTuple):
    key: str
    size: int
    modified: float  # seconds since 1970
    stamp: str  # changes whenever the content does


class Storage(ABC):
    """Objects under one root, by ``/``-separated keys. A write is all or nothing."""

    def __init__(self, url: str) -> None:
        self.url = url.rstrip("/")

    def address(self, key: str = "") -> str:
        return f"{self.url}/{key}" if key else self.url

    @abstractmethod
    def read_tagged(self, key: str) -> tuple[bytes, str]:
        """The content, and the tag that ``swap`` compares. Raises ``NotFoundError``."""

    @abstractmethod
    def exists(self, key: str) -> bool: ...

    @abstractmethod
    def entries(self, folder: str = "") -> list[Entry]:
        """Every object below a folder, at any depth, in order of key."""

    @abstractmethod
    def names(self, folder: str = "") -> list[str]:
        """The objects and folders directly in a folder, in order."""

    @abstractmethod
    def write(self, key: str, content: bytes) -> None: ...

    @abstractmethod
    def swap(self, key: str, content: bytes, tag: str | None) -> bool:
        """Write only if the object still has this tag, or with None, only if it is absent.

        False is no proof of losing: a retried request can meet its own first attempt. Read again to know.
        """

    @abstractmethod
    def delete(self, keys: Iterable[str]) -> None: ...

    def read(self, key: str) -> bytes:
        return self.read_tagged(key)[0]

    def read_json(self, key: str) -> Any:
        try:
            return json.loads(self.read(key))
        except ValueError as error:
            raise StorageError(f"{redact(self.address(key))} is not valid JSON ({error}).") from error

    def write_once(self, key: str, content: bytes) -> bytes:
        """Create the object unless it exists, and return the content that stands."""
        for _ in range(5):
            if self.swap(key, content, None):
                return content
            try:
                return self.read(key)
            except NotFoundError:
                continue  # a rival write was in flight, and then failed
        raise StorageError(f"{self.address(key)} can be neither created nor read. Check the storage server.")

    def write_each_once(self, objects: Mapping[str, bytes]) -> None:
        concurrently(lambda key: self.write_once(key, objects[key]), objects)

    def delete_folder(self, folder: str) -> None:
        self.delete(entry.key for entry in self.entries(folder))


def open_storage(location: str | Path) -> Storage:
    """The storage at a local path, an ``s3://`` URL or, for reading only, an ``https://`` URL."""
    scheme = scheme_of(location)
    if scheme == "s3":
        from irc_core.store.s3 import S3Storage

        if (place := redact(str(location))).lower() != str(location).lower():
            raise InputError(f"Give {place} without keys, and set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.")
        return S3Storage(str(location))
    if scheme in ("http", "https"):
        from irc_core.store.web import WebStorage

        return WebStorage(str(location))
    if scheme:
        raise InputError(f"{redact(str(location))} is not a place that can be read. Give a path, s3:// or https://.")
    from irc_core.store.local import LocalStorage

    return LocalStorage(Path(location))


def scheme_of(location: str | Path) -> str:
    scheme, separator, _ = str(location).partition("://")
    return scheme.lower() if separator else ""


def redact(address: str) -> str:
    """An address without its password or signed query, fit for a message or a record."""
    if not (scheme := scheme_of(address)):
        return address
    place = _USER_AND_PASSWORD.sub("", address.partition("://")[2])
    host, slash, path = (place if scheme == "s3" else re.split("[?#]", place)[0]).partition("/")
    return f"{scheme}://{host.rpartition('@')[2]}{slash}{path}"


def printable(text: str) -> str:
    """Text that can be stored, though it hold a file name that is not UTF-8."""
    return text.encode(errors="backslashreplace").decode()


def to_json(document: Any) -> bytes:
    return json.dumps(document, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode()


def digest(*parts: Any) -> str:
    """A short, stable name for anything that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]


def concurrently(request: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map over many small reads or writes, whose time is latency and not work."""
    with ThreadPoolExecutor(CONCURRENT_REQUESTS) as pool:
        return list(pool.map(request, items))


def require_conditional_writes(storage: Storage) -> None:
    """Refuse a server that would let two racing writers both win. The probe can only write what is there already."""
    content = storage.read(FORMAT_FILE)
    if storage.swap(FORMAT_FILE, content, None) or storage.swap(FORMAT_FILE, content, f'"{"0" * 32}"'):
        raise StorageError(
            f"The server of {storage.url} ignores conditional writes, so racing updates could lose data. "
            "Use AWS S3, MinIO or a local folder."
        )
