"""Signs that a file on a disk is still being written, though it has stopped growing. An upload to S3 appears whole."""

import os
import stat
from contextlib import suppress
from glob import glob
from pathlib import Path
from time import time

from irc_core.observations.files.grouping import SHAPEFILE_PARTS
from irc_core.store.storage import scheme_of
from irc_core.watching.arrivals import Found

# A table typed by hand may lack its last line break too, so this sign delays a file, by so many settling times.
MID_LINE_PATIENCE = 20
_LINE_ENDS = (b"\n", b"\r", b"\n\0", b"\r\0")  # the last two in UTF-16
# Part of one of these cannot be read at all, so it is rejected and then replaced.
_NOT_LINES = (
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet", ".geoparquet", ".gpkg", ".zip", ".gz"),
    *(".json", ".geojson", ".toml", ".shp", *SHAPEFILE_PARTS),
)


def without_unfinished(found: Found, settle_seconds: float) -> Found:
    """Move the arrivals whose writer may only have paused to those that are waiting."""
    on_disk = {
        arrival.source: paths
        for arrival in found.arrivals
        if (paths := [Path(address) for address in arrival.addresses if not scheme_of(address)])
    }
    being_written = _open_for_writing() if on_disk else set()
    patience, waiting = MID_LINE_PATIENCE * settle_seconds, {}
    for source, paths in on_disk.items():
        for path in paths:
            with suppress(OSError):  # fetching it will tell
                if str(path.resolve()) in being_written:
                    waiting[source] = f"a program has {path.name} open for writing. It is read once it is closed."
                elif time() - path.stat().st_ctime < patience and _ends_in_mid_line(path):
                    waiting[source] = f"{path.name} ends in mid-line. It is read if it stays so for {patience:g} s."
    return Found([arrival for arrival in found.arrivals if arrival.source not in waiting], found.troubles, waiting)


def _ends_in_mid_line(path: Path) -> bool:
    if path.suffix.lower() in _NOT_LINES or not path.is_file():
        return False
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 2, 0))
        return not file.read(2).endswith(_LINE_ENDS)


def _open_for_writing() -> set[str]:
    """As far as Linux shows: the files of this user's processes, or to root, of all."""
    paths = set()
    for descriptor in glob("/proc/[0-9]*/fd/*"):  # noqa: PTH207 (pathlib's glob raises when a process ends under it)
        with suppress(OSError):
            if os.lstat(descriptor).st_mode & stat.S_IWUSR:
                paths.add(str(Path(descriptor).readlink()))
    return paths
