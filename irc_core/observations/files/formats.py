"""Opening the files of a batch. The format is told by a file's first bytes, since names are often wrong."""

from collections.abc import Sequence
from pathlib import Path

from irc_core.errors import InputError
from irc_core.observations.files.archives import ZIP, Allowance, blaming, first_bytes
from irc_core.observations.files.delimited import read_delimited
from irc_core.observations.files.grouping import OPTIONS_SUFFIX, SHAPEFILE_PARTS
from irc_core.observations.files.sheets import Chooser, Sheet
from irc_core.observations.files.typed_tables import read_parquet, read_vector
from irc_core.observations.files.workbooks import read_workbook
from irc_core.observations.headers.vocabulary import Vocabulary
from irc_core.observations.options import ReadOptions
from irc_core.observations.text import compact, quoted

_XLS, _SHAPEFILE = b"\xd0\xcf\x11\xe0", b"\x00\x00\x27\x0a"


def options_beside(paths: Sequence[Path], options: ReadOptions) -> ReadOptions:
    """An options file speaks of its own batch, so it goes before `options`, which may be a store's defaults."""
    for path in sorted(paths):
        if path.suffix.lower() == OPTIONS_SUFFIX:
            options = ReadOptions.from_file(path).over(options)
    return options


def read_sheets(
    paths: Sequence[Path], options: ReadOptions, vocabulary: Vocabulary, allowance: Allowance
) -> list[Sheet]:
    def choose(names: list[str], usual: list[str]) -> list[str]:
        chosen = [name for name in names if compact(name) in map(compact, options.sheets)]
        if len(chosen) < len(options.sheets):
            raise InputError(f"It does not have the sheets {quoted(list(options.sheets))}; it has {quoted(names)}.")
        return chosen or usual

    sheets = []
    for path in paths:
        if path.suffix.lower() not in (OPTIONS_SUFFIX, *SHAPEFILE_PARTS):
            with blaming(path):
                sheets += _read(path, options, vocabulary, allowance, choose)
    if not sheets:
        raise InputError(
            f"There is no table among {quoted([path.name for path in paths]) or 'the files'}. Is a .shp missing?"
        )
    return sheets


def _read(
    path: Path, options: ReadOptions, vocabulary: Vocabulary, allowance: Allowance, choose: Chooser
) -> list[Sheet]:
    opening = first_bytes(path)
    if not opening.strip() and path.stat().st_size == len(opening):
        raise InputError("The file is empty. Was it still being written?")
    if opening.startswith((ZIP, _XLS)):
        return read_workbook(path, choose, vocabulary)
    if opening.startswith(b"PAR1"):
        allowance.spend(-path.stat().st_size)  # its unpacked size counts instead
        return [read_parquet(path, allowance.spend)]
    if opening.startswith(b"SQLite format 3"):
        return read_vector(path, "GPKG", choose)
    if opening.startswith(_SHAPEFILE):
        beside = {other.suffix.lower(): other for other in path.parent.iterdir() if other.stem == path.stem}
        if lacking := [suffix for suffix in (".shx", ".dbf") if suffix not in beside]:
            raise InputError(f"A shapefile needs its {' and '.join(lacking)} beside it, and its .prj for the CRS.")
        allowance.spend(beside[".dbf"].stat().st_size)
        return read_vector(path, "ESRI Shapefile", choose)
    if opening.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"{"):
        return read_vector(path, "GeoJSON", choose)
    return [read_delimited(path, options.encoding, vocabulary)]
