"""What the columns of a sheet say about each other: parts of an angle, columns of units, and false friends."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from irc_core.observations.files.sheets import Sheet
from irc_core.observations.headers.units import spelling_of
from irc_core.observations.headers.vocabulary import BY_LAYOUT, BY_SYNONYM, DEPTH_ROLES, Meaning, Vocabulary
from irc_core.observations.parsing.cells import distinct, is_blank, matches
from irc_core.observations.text import compact, tidy

_DMS_LETTERS = {"latd": "lat", "lond": "lon", "longd": "lon", "lats": "latsec"}  # beside lat_m, lat_s is not south
_MINUTES, _SECONDS = r"'|min(s|utes?|utos|uten)?\.?", r"\"|''|s|se[cgk](s|onds?|undos|unden)?\.?"
_NEXT_PART = {
    f"{angle}{part}": (f"{angle}_{following}", pattern)
    for angle in ("longitude", "latitude")
    for part, following, pattern in (("", "minutes", _MINUTES), ("_minutes", "seconds", _SECONDS))
}
_BESIDE_ANOTHER_MO = frozenset(["YR", "DAY", "DY", "ZN", "CU", "MN"])  # in capitals, a month or molybdenum is MO too
_UNIT_HEADER = re.compile(r"(.+?)(?:units?|uom|unidade?|einheit)|(?:units?|uom)(?:of)?(.+)")


def meanings_in(headers: Sequence[str], vocabulary: Vocabulary) -> list[Meaning | None]:
    is_dms = "latm" in map(compact, headers)
    meanings: list[Meaning | None] = []
    for header in headers:
        meaning = vocabulary.meaning(_DMS_LETTERS.get(compact(header), header) if is_dms else header)
        if not meaning and meanings and meanings[-1] and meanings[-1].role in _NEXT_PART:
            role, pattern = _NEXT_PART[meanings[-1].role]
            if re.fullmatch(pattern, tidy(header).lower()):
                meaning = Meaning(role, None, (BY_SYNONYM, 0))
        if header == "MO" and meaning and meaning.tier > BY_LAYOUT and _BESIDE_ANOTHER_MO.intersection(headers):
            meaning = None
        meanings.append(meaning)
    return meanings


def unit_columns(sheet: Sheet, meanings: Sequence[Meaning | None], vocabulary: Vocabulary) -> dict[int, int]:
    """For each column whose unit stands in another, such as `depth_unit`, the index of that other."""
    roles = [meaning.role if meaning else "" for meaning in meanings]
    found = {}
    for index, header in enumerate(sheet.headers):
        role = ""
        if roles[index] == "value_unit" and "value" not in roles and index:  # a bare `unit` may be a map unit
            if all(spelling_of(text) in vocabulary.units.get(roles[index - 1], ()) for text in _filled(sheet, index)):
                role = roles[index - 1]
        elif not roles[index] and not vocabulary.ignores(header) and (named := _UNIT_HEADER.fullmatch(compact(header))):
            base = named[1] or named[2]
            same = [other for text, other in zip(sheet.headers, roles, strict=True) if compact(text) == base]
            meaning = vocabulary.meaning(base)
            role = same[0] if same else meaning.role if meaning else ""
        if role in (*DEPTH_ROLES, *vocabulary.properties) and _filled(sheet, index):
            for target, other in enumerate(roles):
                if other == role:
                    found[target] = index
                elif role in DEPTH_ROLES and other in DEPTH_ROLES:
                    found.setdefault(target, index)
    return found


def with_units(
    sheet: Sheet, index: int, units_at: int, meaning: Meaning, vocabulary: Vocabulary
) -> tuple[pa.Array, Meaning]:
    """One unit for all rows is as good as a header's. Otherwise each number is followed by its own."""
    cells, stated = sheet.columns[index], _filled(sheet, units_at)
    units = {vocabulary.units[meaning.role].get(spelling_of(text)) for text in stated}
    if len(units) == 1 and (unit := units.pop()) and meaning.unit in (None, unit):
        return cells, meaning._replace(unit=unit)
    suffixes = sheet.columns[units_at]
    wanted = matches(cells, "[0-9]$") & pc.is_in(suffixes, pa.array(stated, suffixes.type)).to_numpy(False)
    joined = pc.binary_join_element_wise(cells, suffixes, pa.scalar(" ", cells.type))
    return pc.if_else(wanted, joined, cells), meaning


def _filled(sheet: Sheet, index: int) -> list[str]:
    return [
        text
        for text in distinct(sheet.columns[index])[0].to_pylist()
        if spelling_of(text) and not is_blank(spelling_of(text))
    ]
