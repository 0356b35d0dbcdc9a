"""Spreadsheets: xlsx, xls and ods."""

import contextlib
import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from irc_core.errors import InputError
from irc_core.observations.files.sheets import Chooser, Row, Sheet, sheet_from_rows
from irc_core.observations.headers.vocabulary import Vocabulary

MOST_CELLS = 100_000_000
_BUILT_IN_PERCENT_FORMATS = {"9", "10"}


def read_workbook(path: Path, choose: Chooser, vocabulary: Vocabulary) -> list[Sheet]:
    raw = path.read_bytes()
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(raw))
    listed = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    visible = [sheet.name for sheet in listed if sheet.visible == SheetVisibleEnum.Visible]
    sheets = []
    for name in choose([sheet.name for sheet in listed], visible):
        percentages = _inspect_xlsx(raw, name)
        rows = _rows(
            workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False), percentages
        )
        sheets.append(sheet_from_rows(f"{path.name} [{name}]", rows, vocabulary))
    return sheets


def _rows(rows: list[list[Any]], percentages: dict[int, list[int]]) -> Iterator[Row]:
    rows.reverse()  # so that each row is freed once it is read
    for line in range(1, len(rows) + 1):
        cells = rows.pop()
        for column in percentages.get(line, ()):
            if column < len(cells) and isinstance(cells[column], int | float):
                cells[column] = f"{cells[column] * 100:.10f}%"
        yield line, [cell if isinstance(cell, str) else str(cell).removesuffix(".0") for cell in cells]


def _inspect_xlsx(raw: bytes, name: str) -> dict[int, list[int]]:
    """The columns, by line, that are formatted as percentages: such a cell shows 2.5% and holds 0.025."""
    with contextlib.suppress(zipfile.BadZipFile, KeyError, StopIteration), zipfile.ZipFile(io.BytesIO(raw)) as archive:

        def elements(member: str, path: str) -> list[ElementTree.Element]:
            return ElementTree.fromstring(archive.read(member)).findall(path)

        sheet = next(entry for entry in elements("xl/workbook.xml", "{*}sheets/*") if entry.get("name") == name)
        link = next(value for key, value in sheet.items() if key.endswith("}id"))
        target = next(
            entry.attrib["Target"] for entry in elements("xl/_rels/workbook.xml.rels", "*") if entry.get("Id") == link
        )
        member = target[1:] if target.startswith("/") else f"xl/{target}"
        with archive.open(member) as file:
            _refuse_sprawl(file.read(4096), name)

        formats = _BUILT_IN_PERCENT_FORMATS | {
            entry.attrib["numFmtId"]
            for entry in elements("xl/styles.xml", "{*}numFmts/*")
            if "%" in re.sub(r'"[^"]*"|\\.', "", entry.get("formatCode", ""))
        }
        styles = [
            str(index)
            for index, style in enumerate(elements("xl/styles.xml", "{*}cellXfs/*"))
            if style.get("numFmtId") in formats
        ]
        found: dict[int, list[int]] = {}
        if styles:
            pattern = rf'<(?:\w+:)?c (?=[^>]*\bs="(?:{"|".join(styles)})")[^>]*\br="([A-Z]+)(\d+)"'.encode()
            for cell in re.finditer(pattern, archive.read(member)):
                found.setdefault(int(cell[2]), []).append(_column_number(cell[1]) - 1)
        return found
    return {}


def _refuse_sprawl(opening: bytes, name: str) -> None:
    """A sheet is read as a full rectangle, so one stray cell in a far corner would exhaust the memory."""
    corner = re.search(rb'dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"', opening)
    if corner and _column_number(corner[1]) * int(corner[2]) > MOST_CELLS:
        raise InputError(
            f"The sheet {name!r} reaches to cell {(corner[1] + corner[2]).decode()}, past the limit of "
            f"{MOST_CELLS:,} cells. "
            "Delete the stray rows and columns, or save it as CSV."
        )


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = number * 26 + letter - ord("A") + 1
    return number
