"""Unpacking zip and gzip archives, within the limit on the size of a batch."""

import gzip
import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from irc_core.errors import InputError, NotFoundError, SoilIrcError
from irc_core.observations.files.grouping import SHAPEFILE_PARTS, is_clutter

MOST_BYTES = 2_000_000_000
ZIP = b"PK\x03\x04"
_GZIP = b"\x1f\x8b"
_DOCUMENTS = (".pdf", ".md", ".html", ".htm", ".xml", ".doc", ".docx", ".png", ".jpg", ".qml", ".qgz")


class Allowance:
    """What is left of the limit on a batch's unpacked size."""

    def __init__(self) -> None:
        self.left = MOST_BYTES

    def spend(self, size: int) -> None:
        self.left -= size
        if self.left < 0:
            raise InputError(
                f"The batch is past the limit of {MOST_BYTES / 1e9:g} GB, unpacked. Split it into several."
            )


@contextmanager
def unpacked(paths: Sequence[Path], allowance: Allowance) -> Iterator[list[Path]]:
    """The files, with each zip or gzip archive replaced by its contents."""
    with tempfile.TemporaryDirectory(prefix="soil-irc-") as scratch:
        found = []
        for number, path in enumerate(dict.fromkeys(map(Path, paths))):
            if not path.is_file():
                raise NotFoundError(
                    f"{path} is a folder: name the files in it." if path.is_dir() else f"There is no file {path}."
                )
            with blaming(path):
                found += _unpack(path, Path(scratch, str(number)), allowance)
        yield found


def _unpack(path: Path, folder: Path, allowance: Allowance) -> list[Path]:
    opening = first_bytes(path)
    folder.mkdir()
    if opening.startswith(_GZIP):
        with path.open("rb") as packed:  # the trailer states the size, modulo 4 GB: enough to refuse most at once
            packed.seek(-4, 2)
            if (stated := int.from_bytes(packed.read(), "little")) > allowance.left and stated < 1100 * packed.tell():
                allowance.spend(stated)
        with gzip.open(path) as source, (folder / path.stem).open("wb") as copy:
            while block := source.read(1 << 24):
                allowance.spend(len(block))
                copy.write(block)
        return [folder / path.stem]
    if not opening.startswith(ZIP):
        allowance.spend(0 if path.suffix.lower() in SHAPEFILE_PARTS else path.stat().st_size)
        return [path]
    with zipfile.ZipFile(path) as archive:
        allowance.spend(sum(member.file_size for member in archive.infolist()))
        if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            return [path]
        copies = []
        for member in archive.infolist():
            name = PurePosixPath(member.filename.replace("\\", "/")).name
            if not (member.is_dir() or is_clutter(name) or name.lower().endswith(_DOCUMENTS)):
                if (folder / name).exists():
                    raise InputError(f"It holds two files named {name!r}. Pack each batch by itself.")
                with archive.open(member) as content, (folder / name).open("wb") as copy:
                    shutil.copyfileobj(content, copy)
                copies.append(folder / name)
    for workbook in (copy for copy in copies if first_bytes(copy).startswith(ZIP)):
        with zipfile.ZipFile(workbook) as inner:
            allowance.spend(sum(member.file_size for member in inner.infolist()))
    return copies


def first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(512)


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except SoilIrcError as error:
        raise type(error)(f"{path.name}: {error}") from error
    except PermissionError as error:
        raise InputError(f"{path.name}: There is no permission to read it.") from error
    except Exception as error:  # five parsing libraries, each with its own errors for a damaged file
        raise InputError(
            f"{path.name}: It cannot be read; it may be damaged, cut short or locked by a password ({error})."
        ) from error
