"""One axis of a position: a plain number, or degrees, minutes, seconds and a hemisphere in one cell or several."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from irc_core.arrays import Floats
from irc_core.errors import InputError
from irc_core.observations.parsing.cells import each_cell, matches
from irc_core.observations.parsing.columns import Column, Columns
from irc_core.observations.text import tidy

HEMISPHERES = {"longitude": {"e": 1, "w": -1}, "latitude": {"n": 1, "s": -1}}
_PART = r"(\d+(?:[.,]\d+)?)"
_ANGLE = re.compile(
    rf"([nsew])?\s*([-+])?\s*{_PART}(?:\s*(?:°|deg|d|:|-|\s)\s*(?:{_PART}(?:\s*(?:'|´|min|m|:|-|\s)\s*"
    rf"(?:{_PART}\s*(?:\"|''|´´|sec|s(?=\s*[nsew]))?)?)?)?)?\s*(n|s|e|w|north|south|east|west)?"
)


def read_axis(columns: Columns, role: str, angle: str) -> Floats:
    column = columns[role]
    cells = column.cells
    worded = matches(cells, r"(?i)[°º:'′’]|[0-9] ?[nsewd]|^[nsew] ?[0-9]|[0-9][ -][0-9][0-9]?([ .,-]|$)")
    if worded.any():
        cells = pc.replace_with_mask(
            cells, worded, pa.array(each_cell(cells.filter(worded), lambda text: _degrees(text, angle)), cells.type)
        )
    bare = Column(column.header, cells, column.meaning._replace(role="x"))
    is_large = role != angle or bool(columns.options.crs)
    values = columns.numbers(bare, may_be_large=is_large, blame=column).values
    columns.use(column)

    is_whole = not (values[np.isfinite(values)] % 1).any()
    for part, divisor in ((f"{angle}_minutes", 60), (f"{angle}_seconds", 3600)):
        if part in columns and is_whole:
            amount = columns.numbers(columns[part]).values
            wrong = (amount < 0) | (amount > 60)
            columns.reject(columns[part], wrong, "not between 0 and 60")
            amount = np.nan_to_num(amount) if divisor == 3600 else amount
            values = np.where(wrong, np.nan, values + np.copysign(amount / divisor, values))
            columns.use(columns[part])
    signs = np.zeros(len(values))
    if f"{angle}_direction" in columns:
        signs = np.array(
            [
                HEMISPHERES[angle].get((text or " ")[0].lower(), np.nan if text else 0)
                for text in columns.texts(f"{angle}_direction")
            ]
        )
        columns.reject(columns[f"{angle}_direction"], np.isnan(signs), "not a hemisphere")
    unit = columns.stated_unit(column) or columns.vocabulary.user_units.get(angle)
    signs = np.where((signs == 0) & (unit is not None and unit.factor < 0), -1, signs)
    return np.where((signs < 0) | np.isnan(signs), np.abs(values) * signs, values)


def _degrees(cell: str, angle: str) -> str:
    """Decimal degrees for a cell such as 41°20'15"N, or the cell itself if it is not an angle on this axis."""
    text = tidy(cell)
    if lettered := re.search(r"\d\s*(?:(m)\s*[\d.,]+\s*s|M\s*[\d.,]+\s*S)$", text[-40:]):
        if not lettered[1] and angle == "latitude" and not re.match(r"[-+NS]", text):
            raise InputError(f"In the latitude {cell[:40]!r}, S could be seconds or south. Write it like 41d20m15sN.")
        text = text[:-1].rstrip()  # after m for minutes, s is for seconds
    found = _ANGLE.fullmatch(text.lower()) if len(cell) < 40 else None
    if not found:
        return cell
    before, sign, *parts, after = found.groups()
    degrees, minutes, seconds = (float((part or "0").replace(",", ".")) for part in parts)
    letter = (before or after or "")[:1]
    if letter and letter not in HEMISPHERES[angle]:
        raise InputError(f"The {angle} column holds {cell!r}, which is not a {angle}. Exchange the two headers.")
    if max(minutes, seconds) > 60 or (parts[1] and degrees % 1) or (sign == "-" and letter in ("n", "e")):
        return cell
    is_negative = sign == "-" or letter in ("s", "w")
    return f"{(degrees + minutes / 60 + seconds / 3600) * (-1 if is_negative else 1):.10f}"
