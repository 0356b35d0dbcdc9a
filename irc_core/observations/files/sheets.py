"""A table as it was found, whatever its file format: headers, cells as text, and the line of each row."""

import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from irc_core.arrays import Floats, Ints
from irc_core.errors import InputError
from irc_core.observations.files.header_rows import MOST_COLUMNS, find_header, header_score
from irc_core.observations.headers.vocabulary import Vocabulary
from irc_core.observations.text import compact

Row = tuple[int, list[str]]  # its line, and its cells
Chooser = Callable[[list[str], list[str]], list[str]]  # the sheets to read, from all and from the visible ones
HEADER_SEARCH_ROWS = 100
_CELLS_AT_ONCE = 200_000
_PADDING = " \t\r\n\0\xa0\u2007\u2009\u200b\u202f\u3000\ufeff\x1a"


@dataclass
class Sheet:
    name: str  # the file, and the sheet or layer if it has several
    headers: list[str]
    columns: list[pa.Array]  # trimmed text, null where empty
    lines: Ints
    malformed: dict[int, str] = field(default_factory=dict)  # rows whose cells cannot be trusted, and why
    points: Floats | None = None  # (rows, 2), from a geometry
    crs: str | None = None
    title: str = ""  # whatever stands above the first row of data
    first_origin: int = 0  # rows are numbered through all the sheets of a batch

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def origins(self) -> Ints:
        return np.arange(len(self)) + self.first_origin

    def named_columns(self) -> dict[str, pa.Array]:
        """A blank or repeated header gains the number of its column."""
        named: dict[str, pa.Array] = {}
        for number, (header, cells) in enumerate(zip(self.headers, self.columns, strict=True), 1):
            if header or cells.null_count < len(cells):
                named[header if header and header not in named else f"{header or 'column'}_{number}"] = cells
        return named


def trimmed(cells: pa.Array) -> pa.Array:
    cells = pc.utf8_trim(cells, _PADDING)
    return pc.if_else(pc.equal(cells, ""), None, cells)


def sheet_from_rows(name: str, rows: Iterator[Row], vocabulary: Vocabulary) -> Sheet:
    """Find the header among the first rows, and gather what lies below it."""
    head = list(itertools.islice((row for row in rows if any(map(str.strip, row[1]))), HEADER_SEARCH_ROWS))
    if not head:
        return Sheet(name, [], [], np.empty(0, np.int64))
    headers, first = find_header([[cell.strip(_PADDING) for cell in cells] for _, cells in head], vocabulary)
    width = len(headers)
    if width > MOST_COLUMNS:
        raise InputError(f"It has {width:,} columns, and the limit is {MOST_COLUMNS:,}.")

    body = itertools.chain(head[first:], rows)
    pieces: list[list[pa.Array]] = [[pa.array([], pa.large_string())] for _ in headers]
    lines, overflowing = [np.empty(0, np.int64)], [np.empty(0, bool)]
    while chunk := list(itertools.islice(body, _CELLS_AT_ONCE // width)):
        nested = pa.array([cells for _, cells in chunk], pa.list_(pa.large_string()))
        cells, offsets = trimmed(nested.values), nested.offsets.to_numpy()
        filled_before = np.concatenate([[0], np.cumsum(cells.is_valid().to_numpy(zero_copy_only=False))])
        used = filled_before[offsets[1:]] > filled_before[offsets[:-1]]
        starts, ends = offsets[:-1][used], offsets[1:][used]
        for index, piece in enumerate(pieces):
            piece.append(cells.take(pa.array(starts + index, mask=starts + index >= ends)))
        lines.append(np.array([line for line, _ in chunk])[used])
        overflowing.append(filled_before[ends] > filled_before[np.minimum(starts + width, ends)])
    columns = [pa.concat_arrays(pieces.pop(0)) for _ in headers]
    malformed = dict.fromkeys(np.flatnonzero(np.concatenate(overflowing)).tolist(), "more cells than the header has")
    sheet = Sheet(name, headers, columns, np.concatenate(lines), malformed)
    sheet.title = " | ".join(cell for _, cells in head[:first] for cell in cells if cell)
    _refuse_second_header(sheet, [cells for _, cells in head[:first]], vocabulary)
    return sheet


def _refuse_second_header(sheet: Sheet, header_rows: list[list[str]], vocabulary: Vocabulary) -> None:
    """A block pasted below may repeat the header, but not change it."""
    meanings = [vocabulary.meaning(header) for header in sheet.headers]
    numeric = [
        cells
        for cells, meaning in zip(sheet.columns, meanings, strict=True)
        if meaning and meaning.role in (*vocabulary.units, "x", "y")
    ]
    repeats = {tuple(filter(None, map(compact, row))) for row in header_rows}
    for cells in numeric[:2]:
        words = cells.filter(pc.greater_equal(cells, "A")).unique().to_pylist()  # letters sort after digits
        names = [word for word in words if not re.search(r"\d\d", word) and vocabulary.meaning(word)]
        for row in pc.indices_nonzero(pc.is_in(cells, pa.array(names, cells.type))).to_pylist() if names else ():
            texts = [column[row].as_py() or "" for column in sheet.columns]
            if tuple(filter(None, map(compact, texts))) in repeats or header_score(texts, vocabulary) < 2:
                continue
            for header, meaning, text in zip(sheet.headers, meanings, texts, strict=True):
                if text and meaning and (vocabulary.meaning(text) or ())[:2] != meaning[:2]:
                    raise InputError(
                        f"Line {sheet.lines[row]} is a second header, with {text[:60]!r} under {header[:60]!r}. "
                        "Put each table in a sheet or a file of its own."
                    )
