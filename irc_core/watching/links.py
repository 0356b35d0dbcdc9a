"""Where a link leads, and whether that is within a prefix."""

import os
import posixpath
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

from irc_core.errors import InputError
from irc_core.store.downloads import WEB
from irc_core.store.storage import scheme_of


def resolve(base: str, href: str) -> str:
    """Where a link in the document at ``base`` leads."""
    try:
        if scheme_of(base) in WEB:
            return urljoin(base, href)
        urlsplit(href)
    except ValueError:
        raise InputError("One of its links is not a valid URL.") from None
    if scheme_of(href) or href.startswith("/"):
        return href
    scheme, separator, path = base.rpartition("://") if scheme_of(base) else ("", "", base)
    return scheme + separator + posixpath.normpath(posixpath.join(posixpath.dirname(path), href))


def is_within(address: str, prefix: str) -> bool:
    scheme = scheme_of(address)
    if scheme != scheme_of(prefix) or "\0" in address:
        return False
    if not scheme:
        return Path(os.path.realpath(address)).is_relative_to(os.path.realpath(prefix))
    if scheme not in WEB:
        return f"{address}/".startswith(f"{prefix.rstrip('/')}/") and ".." not in address.split("/")
    try:
        (host, path), (own_host, own_path) = _host_and_path(address), _host_and_path(prefix)
    except ValueError:
        return False
    return host == own_host and path[: len(own_path)] == own_path


def _host_and_path(url: str) -> tuple[tuple[str | None, int], list[str]]:
    parts = urlsplit(url)
    path = unquote(unquote(parts.path))
    segments = [segment for segment in path.split("/") if segment not in ("", ".")]
    if "\\" in parts.netloc + path or any(segment.partition(";")[0] == ".." for segment in segments):
        raise ValueError("servers differ on where such a path leads")
    return (parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)), segments
