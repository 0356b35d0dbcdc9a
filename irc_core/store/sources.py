"""Bring a user's files, wherever they are, to the local disk."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote

from irc_core.errors import NotFoundError
from irc_core.observations.files.grouping import SHAPEFILE_PARTS
from irc_core.store.storage import redact, scheme_of


def file_name(location: str | Path) -> str:
    address = redact(str(location))
    return Path(unquote(address) if scheme_of(address).startswith("http") else address).name


@contextmanager
def local_copies(locations: Sequence[str | Path]) -> Iterator[list[Path]]:
    """Paths to the files, under their own names, with a shapefile's other parts. Downloads last for the block."""
    with TemporaryDirectory(prefix="soil-irc-") as scratch:
        paths = [_fetch(str(location), Path(scratch, str(index))) for index, location in enumerate(locations)]
        named = {path.name for path in paths}
        parts = [
            part
            for path in paths
            if path.suffix.lower() == ".shp"
            for suffix in SHAPEFILE_PARTS
            if (part := path.with_suffix(suffix)).is_file() and part.name not in named
        ]
        yield paths + parts


def _fetch(location: str, folder: Path) -> Path:
    if not scheme_of(location):
        path = Path(location).expanduser()
        if not path.is_file():
            raise NotFoundError(
                f"{location} {'is a folder' if path.is_dir() else 'does not exist'}. Give a file's path."
            )
        return path
    from irc_core.store.downloads import DeniedError, Downloader  # slow to import

    folder.mkdir()
    downloader = Downloader()
    path = downloader.download(location, folder / (file_name(location) or "download"))
    if location.endswith(".shp"):
        for suffix in SHAPEFILE_PARTS:
            with suppress(NotFoundError, DeniedError):  # the reader says which parts it cannot do without
                downloader.download(location.removesuffix(".shp") + suffix, path.with_suffix(suffix))
    return path
