"""CSV, TSV and their relatives."""

import csv
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

from irc_core.errors import InputError
from irc_core.observations.files.header_rows import header_score
from irc_core.observations.files.sheets import HEADER_SEARCH_ROWS, Row, Sheet, sheet_from_rows
from irc_core.observations.headers.vocabulary import Vocabulary
from irc_core.observations.text import encoding_of

_SEPARATORS = ",;\t| "


def read_delimited(path: Path, encoding: str | None, vocabulary: Vocabulary) -> Sheet:
    with path.open(encoding=encoding_of(path.read_bytes(), encoding)) as file:
        head = [line.removeprefix("\ufeff") for line in itertools.islice(file, HEADER_SEARCH_ROWS)]
        if "".join(head).count("\0") > 5 * len(head):
            raise InputError("It is not a table. Save it as CSV, xlsx, Parquet, GeoPackage, GeoJSON or a shapefile.")
        separator = _separator(head, vocabulary)
        short: list[int] = []
        sheet = sheet_from_rows(path.name, _rows(itertools.chain(head, file), separator, short), vocabulary)
    if short:
        rows = sheet.lines.searchsorted(short)
        cut = [
            row for row, line in zip(rows.tolist(), short, strict=True) if row < len(sheet) and sheet.lines[row] == line
        ]
        sheet.malformed |= dict.fromkeys(cut, "fewer cells than the row above")
    if len(sheet.malformed) > max(len(sheet) / 2, 1) and header_score(sheet.headers, vocabulary) > 1:
        raise InputError(
            f"Most rows, from line {sheet.lines[min(sheet.malformed)]}, do not have the header's number of cells. "
            "Give every column a header; with decimal commas, separate cells by semicolons."
        )
    return sheet


def _separator(head: list[str], vocabulary: Vocabulary) -> str:
    """The one that splits some line into the most known headers, and failing that into the most cells."""

    def merit(separator: str) -> tuple[int, int]:
        rows = [
            cells for line in head if separator in line for cells in csv.reader([line[:100_000]], delimiter=separator)
        ]
        widths = sorted(map(len, rows))
        if len(rows) < min(2, len(head)):
            return 0, 0
        return max((header_score(row, vocabulary) for row in rows), default=0), widths[len(widths) // 2] if rows else 0

    merits = {separator: merit(separator) for separator in _SEPARATORS[:-1]}
    best = max(merits, key=merits.__getitem__)
    # Spaces also part the words of a header, so they are a last resort.
    return " " if merits[best][0] < 2 and merits[best][1] < 3 and merit(" ")[0] >= 2 else best


def _rows(lines: Iterable[str], separator: str, short: list[int]) -> Iterator[Row]:
    """Each record with its first line. `short` gains the lines whose missing cells are not just trailing blanks."""
    last_line = ""

    def remembered() -> Iterator[str]:
        nonlocal last_line
        for last_line in lines:
            yield last_line.strip() if separator == " " else last_line

    reader = csv.reader(remembered(), delimiter=separator, skipinitialspace=True)
    start, width = 1, 0
    try:
        for cells in reader:
            if reader.line_num > start and _swallowed_rows(cells, separator, width):
                raise csv.Error
            # Between spaces an empty cell leaves no trace, and a last line without its end was cut off.
            if 0 < len(cells) < width and (separator == " " or not last_line.endswith("\n")):
                short.append(start)
            elif cells:
                width = len(cells)
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f'Line {start} opens a quotation mark (") that is not closed, or has a huge cell.') from error


def _swallowed_rows(cells: list[str], separator: str, width: int) -> bool:
    inner_lines = (line for cell in cells for line in cell.split("\n")[1:])
    return any(line.count(separator) >= max(width - 1, 3) for line in inner_lines)
