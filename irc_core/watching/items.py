"""A STAC item as a batch: its data assets are the files."""

import hashlib
import mimetypes
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import unquote

from irc_core.errors import InputError, NotFoundError
from irc_core.observations.files.grouping import OPTIONS_SUFFIX, SHAPEFILE_PARTS
from irc_core.observations.options import ReadOptions
from irc_core.store.downloads import WEB, DeniedError
from irc_core.store.storage import redact, scheme_of
from irc_core.store.versions import Document
from irc_core.watching.arrivals import Arrival, Marks, Memory, mark
from irc_core.watching.fence import Fence
from irc_core.watching.links import resolve

READING = "irc:reading"  # the property in which an item gives its reading options
MAX_ASSETS = 100
_NOT_DATA = {"thumbnail", "overview", "visual", "metadata", "license"}
_NOT_TABLES = ("image/", "video/", "text/html", "text/markdown", "application/pdf")
_SHA_256 = "1220"  # as a multihash starts


class Asset(NamedTuple):
    key: str
    address: str
    file_name: str
    checksum: str


@dataclass(frozen=True)
class ItemReader:
    """Turns the items of one place into arrivals."""

    fence: Fence
    memory: Memory
    options: ReadOptions = field(default_factory=ReadOptions)
    asset_keys: Sequence[str] = ()
    listed: Mapping[str, str] = field(default_factory=dict)  # by address, the marks that a listing has given already

    def arrival(self, source: str, item: Document, address: str, own: Marks = frozenset()) -> Arrival | None:
        """None if the item is as it was. ``own`` holds the mark of its file, if that covers what the item says."""
        name = str(item.get("id", source))[:200]
        try:
            assets, said = self._assets(item, address), as_mapping(item.get("properties")).get(READING, {})
            if not isinstance(said, dict):
                raise InputError(f"Its {READING} must be an object of reading options.")
            options = ReadOptions.from_mapping(said).over(self.options)
            stated = own or frozenset({mark(source, said, [(each.key, each.checksum) for each in assets])})
            is_told = all(asset.checksum for asset in assets) and not own and source not in self.memory.rejected
            if is_told and self.memory.has_read(source, stated):
                return None
            marks = stated | {self._mark(asset) for asset in assets}
        except InputError as error:
            return self.broken(source, name, error, own)
        if self.memory.has_read(source, marks):
            return None
        addresses = tuple(asset.address for asset in assets)
        return Arrival(source, name, marks, partial(self._download, assets), addresses, options)

    def broken(self, source: str, name: str, error: Exception, own: Marks = frozenset()) -> Arrival | None:
        """An arrival that will be rejected for this reason, unless it has been."""

        def refuse(_: Path) -> list[Path]:
            raise InputError(str(error))

        marks = own | {mark(source, str(error))}
        return None if self.memory.has_read(source, marks) else Arrival(source, name, marks, refuse)

    def _assets(self, item: Document, address: str) -> list[Asset]:
        given = {key: as_mapping(asset) for key, asset in sorted(as_mapping(item.get("assets")).items())}
        if absent := [key for key in self.asset_keys if key not in given]:
            raise InputError(f"It has no asset '{absent[0]}', which the settings name.")
        keys = list(self.asset_keys) or _data_keys(given)
        if not keys:
            raise InputError("It has no asset that could be a table of profiles. Give that asset the role 'data'.")
        if len(keys) > MAX_ASSETS:
            raise InputError(f"It has {len(keys):,} data assets, and a batch can have {MAX_ASSETS}. Split it.")
        assets = []
        for key in keys:
            if not isinstance(href := given[key].get("href"), str) or not href:
                raise InputError(f"Its asset '{key}' has no href.")
            self.fence.check(target := resolve(address, href))
            checksum = str(given[key].get("file:checksum") or "").lower()
            assets.append(Asset(key, target, _file_name(target, str(given[key].get("type"))), checksum))
        return assets

    def _mark(self, asset: Asset) -> str:
        if asset.address in self.listed:
            return self.listed[asset.address]
        try:
            return mark(asset.key, self.fence.version(asset.address))
        except (NotFoundError, DeniedError) as error:
            raise InputError(f"Its asset '{asset.key}' cannot be read. {error}") from None

    def _download(self, assets: list[Asset], folder: Path) -> list[Path]:
        paths: list[Path] = []
        for index, asset in enumerate(assets):
            path = folder / asset.file_name
            paths.append(self.fence.download(asset.address, folder / f"{index}-{path.name}" if path in paths else path))
            if asset.checksum.startswith(_SHA_256):
                with paths[-1].open("rb") as file:
                    if _SHA_256 + hashlib.file_digest(file, "sha256").hexdigest() != asset.checksum:
                        raise InputError(f"Its asset '{asset.key}' does not match the file:checksum that it states.")
        return paths


def is_item(document: Document) -> bool:
    """Plain GeoJSON, which may be a batch's own file, is not."""
    return document.get("type") == "Feature" and ("stac_version" in document or "assets" in document)


def _data_keys(assets: Mapping[str, Document]) -> list[str]:
    """Those with the role 'data', or failing that all that may be tables; and the files that go with them."""
    roles = {key: set(map(str, as_list(asset.get("roles")))) for key, asset in assets.items()}
    tables = [key for key, asset in assets.items() if not str(asset.get("type")).startswith(_NOT_TABLES)]
    paths = {key: str(assets[key].get("href")).partition("?")[0] for key in tables}
    companions = [key for key in tables if paths[key].endswith((OPTIONS_SUFFIX, *SHAPEFILE_PARTS))]
    tables = [key for key in tables if key not in companions]
    chosen = [key for key in tables if "data" in roles[key]] or [
        key for key in tables if not _NOT_DATA & {key, *roles[key]}
    ]
    return chosen and chosen + companions


def _file_name(address: str, media_type: str) -> str:
    path = PurePosixPath(unquote(redact(address)) if scheme_of(address) in WEB else address)
    name = "".join(filter(str.isprintable, path.name)).lstrip(".")[-60:] or "data"
    return name if "." in name else name + (mimetypes.guess_extension(media_type.partition(";")[0]) or "")


def as_mapping(value: Any) -> Document:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
