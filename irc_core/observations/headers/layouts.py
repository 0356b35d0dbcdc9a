"""The layouts of public soil databases, kept in `layouts.toml`."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from irc_core.errors import InputError
from irc_core.observations.options import NO_OPTIONS, ReadOptions
from irc_core.observations.text import compact

_MENTIONS = {"wosis": "wosis", "ncss": "ncss|kssl|nrcs", "iscn": "iscn", "lucas": "lucas", "febr": "febr"}


class Layout(NamedTuple):
    name: str | None
    signatures: list[frozenset[str]]
    options: ReadOptions


@cache
def known_layouts() -> dict[str, Layout]:
    described = tomllib.loads(files(__package__).joinpath("layouts.toml").read_text("utf-8"))
    return {
        name: Layout(
            name, [frozenset(map(compact, headers)) for headers in fields.pop("signatures")], ReadOptions(**fields)
        )
        for name, fields in described.items()
    }


def find_layout(stated: str | None, tables: Iterable[Iterable[str]]) -> Layout:
    """The layout that the user named, or the one that the headers of any of the tables show."""
    layouts = known_layouts()
    if stated is None:
        present = [set(map(compact, headers)) for headers in tables]
        for layout in layouts.values():
            if any(signature <= headers for signature in layout.signatures for headers in present):
                return layout
    elif named := databases_named([stated]):
        return layouts[min(named)]
    elif compact(stated) != "none":
        raise InputError(f"There is no layout {stated!r}. The known ones are {', '.join(layouts)}; or give 'none'.")
    return Layout(None, [], NO_OPTIONS)


def databases_named(texts: Iterable[str]) -> set[str]:
    """The public databases that cells such as `{US-NCSS}` refer to."""
    words = " ".join(texts).lower()
    return {name for name, pattern in _MENTIONS.items() if re.search(rf"(?<![a-z])({pattern})(?![a-z])", words)}
