"""Batches in outside STAC sources: static catalogs, and APIs with paging.

Change is told by id and checksum. An item's datetime is when the soil was sampled, and servers differ on `updated`.
"""

import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from irc_core.errors import SoilIrcError
from irc_core.observations.options import ReadOptions
from irc_core.store.storage import concurrently, digest, redact
from irc_core.store.versions import Document
from irc_core.watching.arrivals import Arrival, Found, Memory
from irc_core.watching.fence import Fence
from irc_core.watching.items import ItemReader, as_list, as_mapping, is_item
from irc_core.watching.links import resolve
from irc_core.watching.options import SourceOptions, WatchOptions

MAX_DOCUMENTS = 100_000
MAX_BARREN_PAGES = 3  # in a row that bring no new item; a server that pages for ever is left there
PAGE_SIZE = 100
_API_PATH = re.compile(r"/(search|collections(/[^/.]+|/[^/]+/items(/[^/]+)?)?)/?$")


class Request(NamedTuple):
    address: str
    body: Any = None
    barren_pages: int = 0


def look_in_source(source: SourceOptions, watch: WatchOptions, memory: Memory) -> Found:
    """Whatever can be read. What cannot is a trouble, and leaves the ledger as it is."""
    found, label = Found(), redact(source.url)
    token = os.environ.get(source.token_variable or "", "").strip()
    if source.token_variable and not token:
        return Found([], {label: f"The variable {source.token_variable}, which should hold its token, is not set."})
    fence = Fence(own_prefix(source.url), watch.allow, token)
    reader = ItemReader(fence, memory, source.reading or ReadOptions(), source.assets)

    def examine(located: tuple[str, Document, str]) -> Arrival | None:
        name, item, address = located
        try:
            return reader.arrival(f"{redact(fence.own)}#{name}", item, address)
        except SoilIrcError as error:
            found.troubles.setdefault(label, str(error))
            return None

    errors: list[str] = []
    found.arrivals = [arrival for arrival in concurrently(examine, _walk(fence, source.url, errors)) if arrival]
    if errors:
        found.troubles[label] = errors[0] + (f" And {len(errors) - 1:,} more such." if errors[1:] else "")
    return found


def own_prefix(url: str) -> str:
    """An API's root, or the folder of a static catalog."""
    place = url.partition("?")[0]
    return place.rpartition("/")[0] if place.lower().endswith("json") else _API_PATH.sub("", place)


def _walk(fence: Fence, url: str, errors: list[str]) -> Iterator[tuple[str, Document, str]]:
    """Each item's name, content and address, breadth first."""

    def fetch(request: Request) -> Document:
        try:
            document = fence.document(request.address, request.body)
        except SoilIrcError as error:
            errors.append(str(error))
            return {}
        if not (is_item(document) or "links" in document or "features" in document):
            errors.append(f"{redact(request.address)} is not a STAC catalog, collection, item or page of items.")
        return document

    level, asked = [Request(url)], {digest(url, None)}
    names: set[str] = set()
    while level:
        onward = []
        for request, document in zip(level, concurrently(fetch, level), strict=True):
            known = len(names)
            for item in map(as_mapping, [document] if is_item(document) else as_list(document.get("features"))):
                name = "/".join(str(item[part]) for part in ("collection", "id") if item.get(part) is not None)
                if is_item(document) and not item.get("collection"):  # an id is unique only within a collection
                    name = redact(request.address).removeprefix(f"{redact(fence.own)}/")
                if name and name not in names:
                    names.add(name)
                    yield name, item, request.address if item is document else _own_address(item, request.address)
            try:
                barren = request.barren_pages + 1 if "features" in document and len(names) == known else 0
                onward += _onward(document, request, barren) if barren < MAX_BARREN_PAGES else []
            except SoilIrcError as error:
                errors.append(f"{redact(request.address)}: {error}")
        unasked = {key: request for request in onward if (key := digest(request.address, request.body)) not in asked}
        asked.update(unasked)
        level = list(unasked.values())
        if max(len(asked), len(names)) > MAX_DOCUMENTS:
            errors.append(f"It has over {MAX_DOCUMENTS:,} documents. Name the collection that holds the profiles.")
            return


def _links(document: Document, *relations: str) -> list[Document]:
    links = map(as_mapping, as_list(document.get("links")))
    return [link for link in links if link.get("rel") in relations and isinstance(link.get("href"), str)]


def _own_address(item: Document, page: str) -> str:
    """What the relative links of an item on a page are relative to."""
    return next((link["href"] for link in _links(item, "self") if link["href"].startswith("http")), page)


def _onward(document: Document, request: Request, barren_pages: int) -> list[Request]:
    if is_item(document):
        return []
    pages = [
        Request(resolve(request.address, link["href"]), _body(link, request.body), barren_pages)
        for link in _links(document, "next")
    ]
    if "features" in document:
        return pages
    for holder in as_list(document.get("collections")):
        pages += _onward(as_mapping(holder), request, 0)
    for link in _links(document, "items") + _links(document, "search"):
        if link.get("method", "GET") == "GET" and "json" in str(link.get("type", "json")):
            address = resolve(request.address, link["href"])
            return [Request(address if "?" in address else f"{address}?limit={PAGE_SIZE}")]
    # Another store's observations collection says which of its batches it has accepted.
    links = [link for link in _links(document, "child", "item") if link.get("irc:state", "accepted") == "accepted"]
    return pages + [Request(resolve(request.address, link["href"])) for link in links or _links(document, "data")]


def _body(link: Document, previous: Any) -> Any:
    if link.get("method") != "POST":
        return None
    return (as_mapping(previous) if link.get("merge") else {}) | as_mapping(link.get("body"))
