"""Stream a whole file from a disk, a bucket or the web, within limits of size and time."""

import hashlib
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

import requests

from irc_core.errors import InputError, NotFoundError, StorageError
from irc_core.store.local import disk_stamp
from irc_core.store.storage import CONCURRENT_REQUESTS, open_storage, redact, scheme_of

WEB = ("http", "https")
MAX_DOWNLOAD_BYTES = 4 * 2**30
MAX_DOWNLOAD_SECONDS = 3600
MAX_REDIRECTS = 10
TIMEOUT_SECONDS = (10, 30)  # to connect, and between bytes
_BLOCK = 2**20

Stream = tuple[Iterable[bytes], int]  # the blocks, and the size that was stated or else 0


class DeniedError(StorageError):
    """The server answered, and will not give this file."""


class Downloader:
    """Goes wherever it is sent, which suits an address that the user typed. Other people's links need a ``Fence``."""

    def __init__(self) -> None:
        self.session = requests.Session()
        for scheme in WEB:
            self.session.mount(f"{scheme}://", requests.adapters.HTTPAdapter(pool_maxsize=CONCURRENT_REQUESTS))

    def check(self, address: str) -> None:
        """Raise if this address, or a redirect to it, is not to be followed."""
        if scheme_of(address) not in ("", "s3", *WEB):
            raise InputError(f"{redact(address)} is not a place that can be read. Give a path, s3:// or https://.")

    def credentials(self, url: str) -> dict[str, Any]:
        """Further arguments of a request to this URL."""
        return {}

    def download(self, address: str, path: Path) -> Path:
        with self.blocks(address) as blocks, path.open("wb") as file:
            file.writelines(blocks)
        return path

    @contextmanager
    def blocks(self, address: str, limit: int = MAX_DOWNLOAD_BYTES, body: Any = None) -> Iterator[Iterable[bytes]]:
        """With a body, a request to the web is a POST."""
        self.check(address)
        if scheme_of(address) in WEB:
            with self._request("GET" if body is None else "POST", address, body) as response:
                yield _limited(_from_web(response), limit, address)
        else:
            with (_from_bucket if scheme_of(address) else _from_disk)(address) as stream:
                yield _limited(stream, limit, address)

    def version(self, address: str) -> str:
        """Something that changes with the file, without a download wherever the server allows."""
        self.check(address)
        if not scheme_of(address):
            with _on_disk(address):
                return disk_stamp(Path(address).stat())
        if scheme_of(address) == "s3":
            with _in_bucket(address) as (client, key):
                return str(client.head_object(**key)["ETag"])
        try:
            with self._request("HEAD", address) as response:
                if version := _stated_version(response):
                    return version
        except DeniedError:
            pass  # signed URLs, and some servers, take GET alone
        with self._request("GET", address) as response:
            if version := _stated_version(response):
                return version
            checksum = hashlib.sha256()
            for block in _limited(_from_web(response), MAX_DOWNLOAD_BYTES, address):
                checksum.update(block)
            return checksum.hexdigest()

    @contextmanager
    def _request(self, method: str, url: str, body: Any = None) -> Iterator[requests.Response]:
        options: dict[str, Any] = {"json": body, "stream": True, "allow_redirects": False, "timeout": TIMEOUT_SECONDS}
        try:
            for _ in range(MAX_REDIRECTS + 1):
                self.check(url)
                with self.session.request(method, url, **options, **self.credentials(url)) as response:
                    if not response.is_redirect:
                        _require_success(response.status_code, url)
                        yield response
                        return
                    url = urljoin(url, self.session.get_redirect_target(response))
        except (requests.RequestException, ValueError) as error:  # their messages would repeat any signature in the URL
            raise StorageError(f"Cannot reach {redact(url)} ({type(error).__name__}).") from None
        raise DeniedError(f"{redact(url)} redirects more than {MAX_REDIRECTS} times.")


def _limited(stream: Stream, limit: int, address: str) -> Iterator[bytes]:
    (blocks, stated_size), size, deadline = stream, 0, time.monotonic() + MAX_DOWNLOAD_SECONDS
    for block in blocks:
        if max(stated_size, size := size + len(block)) > limit:
            raise InputError(f"{redact(address)} is over {limit // 2**20:,} MiB. Split it.")
        if time.monotonic() > deadline:
            raise StorageError(f"{redact(address)} did not arrive within {MAX_DOWNLOAD_SECONDS // 60} minutes.")
        yield block


def _from_web(response: requests.Response) -> Stream:
    return response.iter_content(_BLOCK), response.raw.length_remaining or 0


def _require_success(status: int, url: str) -> None:
    if status in (404, 410):
        raise NotFoundError(f"{redact(url)} does not exist.")
    if status >= 300:
        may_pass = status in (408, 429) or (status >= 500 and status != 501)
        raise (StorageError if may_pass else DeniedError)(f"{redact(url)} answered {status}.")


def _stated_version(response: requests.Response) -> str | None:
    headers = response.headers
    if "etag" in headers or "last-modified" in headers:
        return " ".join(headers.get(name, "") for name in ("etag", "last-modified", "content-length"))
    return None


@contextmanager
def _from_bucket(address: str) -> Iterator[Stream]:
    with _in_bucket(address) as (client, key):
        response = client.get_object(**key)
        yield response["Body"].iter_chunks(_BLOCK), response["ContentLength"]


@contextmanager
def _in_bucket(address: str) -> Iterator[tuple[Any, dict[str, str]]]:
    from irc_core.store import s3

    bucket = open_storage(address)
    assert isinstance(bucket, s3.S3Storage)
    with s3.explained(address):
        yield bucket.client, {"Bucket": bucket.bucket, "Key": bucket.prefix.removesuffix("/")}


@contextmanager
def _from_disk(address: str) -> Iterator[Stream]:
    with _on_disk(address):
        if Path(address).exists() and not Path(address).is_file():
            raise DeniedError(f"{address} is not a file.")
        file = Path(address).open("rb")  # noqa: SIM115 (a full scratch disk must not be blamed on this file)
    with file:
        yield iter(partial(file.read, _BLOCK), b""), os.fstat(file.fileno()).st_size


@contextmanager
def _on_disk(address: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise NotFoundError(f"{address} does not exist.") from None
    except OSError as error:
        raise DeniedError(f"Cannot read {address}: {error.strerror}.") from None
