"""Which files of a folder form one batch, judged by their names alone."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath

SHAPEFILE_PARTS = (".shx", ".dbf", ".prj", ".cpg", ".qix", ".sbn", ".sbx", ".qmd")
OPTIONS_SUFFIX = ".toml"

_CLUTTER = re.compile(
    r"^[.~#]|[~#]$|^(thumbs\.db|desktop\.ini)$"
    r"|\.(te?mp|part|partial|filepart|crdownload|download|swp|bak|lock|gpkg-(wal|shm|journal)|shp\.xml|aux\.xml)$"
)
_SITE_WORDS = r"sites?|profiles?|pedons?|locations?|points?|pits?|observacao|observacoes"
_HORIZON_WORDS = r"horizons?|layers?|samples|camadas?"
_WOSIS = re.compile(r"wosis[_-]?(\d+|latest)")


def is_clutter(name: str) -> bool:
    """Hidden files, editors' lock files and downloads in progress."""
    return bool(_CLUTTER.search(PurePosixPath(name).name.lower()))


def group_files(names: Iterable[str]) -> list[tuple[str, ...]]:
    """The batches among `names`, sorted, each with its tables first.

    An options file or a part of a shapefile whose table has not arrived yet is in no batch.
    """
    present = sorted({name for name in names if not is_clutter(name)})
    tables = [name for name in present if _suffix(name) not in (*SHAPEFILE_PARTS, OPTIONS_SUFFIX)]
    companions = defaultdict(list)
    for name in sorted(set(present) - set(tables)):
        companions[_stem(name)].append(name)

    groups = []
    for family, members in _families(tables):
        stems = {family, *(_stem(name) for name in members), *(name.lower() for name in members)}
        shapefiles = {_stem(name) for name in members if _suffix(name) == ".shp"}
        beside = [name for stem in sorted(stems) for name in companions[stem]]
        groups.append(
            (*members, *(name for name in beside if _suffix(name) == OPTIONS_SUFFIX or _stem(name) in shapefiles))
        )
    return sorted(groups)


def _families(tables: list[str]) -> list[tuple[str, list[str]]]:
    """Tables that belong together, with the name that they share: `farm` for `farm_sites` and `farm_horizons`."""
    snapshots, horizons, sites = defaultdict(list), defaultdict(list), defaultdict(list)
    for name in tables:
        if snapshot := _WOSIS.match(_stem(name)):
            snapshots[snapshot.group()].append(name)
        elif (shared := _without(_HORIZON_WORDS, name)) is not None:
            horizons[shared].append(name)
        elif (shared := _without(_SITE_WORDS, name)) is not None:
            sites[shared].append(name)
    pairs = {shared: sites[shared] + horizons[shared] for shared in sites.keys() & horizons.keys()}
    families = [*snapshots.items(), *pairs.items()]
    joined = {name for _, members in families for name in members}
    return families + [(_stem(name), [name]) for name in tables if name not in joined]


def _without(words: str, name: str) -> str | None:
    rest, found = re.subn(rf"[ _.-]?(?<![a-z])({words})(?![a-z])", "", _stem(name), count=1)
    return rest.strip(" _.-") if found else None


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def _stem(name: str) -> str:
    return name.lower().removesuffix(_suffix(name))
