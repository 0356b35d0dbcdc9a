"""Numbers as people type them. Each distinct cell is parsed once, and plain ones in bulk."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from irc_core.arrays import Bools, Floats
from irc_core.errors import InputError
from irc_core.observations.headers.units import Units, spelling_of
from irc_core.observations.parsing.cells import BLANKS, Texts, distinct, matches
from irc_core.observations.text import compact, tidy

MISSING_CODE = "a code for a missing value"
_NOT_MEASURED = BLANKS | {"nd", "nm", "ns", "nr", "sd", "x", "notmeasured", "notavailable", "notdetermined", "unknown"}
_MISSING_CODES = (-999, -999.9, -999.99, -9999, -9999.9, -99999, -32768, 9999, 99999)
_PLAIN = r"^[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]{1,2})?$"
_EITHER = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"  # 1,234
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([ ',.])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_WITH_UNIT = re.compile(r"([-+]?[\d.,' ]*\d[.,]?(?:[eE][-+]?\d\d?)?)\s*(\D.*)?")
_CENSORED = re.compile(r"[<>≤≥]|(b?dl|lo[dq]|blo[dq]|tr|traces?|not detected)\.?$", re.IGNORECASE)


@dataclass(frozen=True)
class Notation:
    """How a sheet writes its numbers."""

    decimal: str | None
    missing: Collection[str] = ()
    is_stated: bool = False  # the decimal mark comes from an option


@dataclass(frozen=True)
class Numbers:
    values: Floats  # NaN where blank or faulty
    factors: Floats  # of the unit in the cell itself; NaN if it has none
    faults: Texts  # why a filled cell gave no number, or None

    def converted(self, factor: float) -> Floats:
        """In the canonical unit, without the noise of binary fractions."""
        return np.round(self.values * np.where(np.isnan(self.factors), factor, self.factors), 9) + 0.0

    @property
    def bare(self) -> Floats:
        """The values that came without a unit."""
        return self.values[np.isnan(self.factors) & ~np.isnan(self.values)]


def decimal_mark(cells: pa.Array) -> str | None:
    """The mark that most cells use, of those that cannot be read as thousands."""
    telling = matches(cells, _PLAIN) & ~matches(cells, _EITHER)
    points, commas = ((telling & matches(cells, mark)).sum() for mark in (r"\.", ","))
    return None if points == commas else "." if points > commas else ","


def parse_numbers(cells: pa.Array, notation: Notation, units: Units, *, may_be_large: bool, header: str) -> Numbers:
    """`may_be_large` says whether a thousand is a possible value: if not, 1,234 and 1.234 are the same number."""
    texts, index = distinct(cells)
    factors, faults = np.full(len(texts), np.nan), np.full(len(texts), None, object)
    declared = pc.is_in(texts, pa.array(list(notation.missing), texts.type)).to_numpy(zero_copy_only=False)
    irregular = ~matches(texts, _PLAIN)
    if irregular.any():
        plain, factors[irregular], faults[irregular] = zip(
            *(_regularise(text, units) for text in texts.filter(irregular).to_pylist()), strict=True
        )
        texts = pc.replace_with_mask(texts, irregular, pa.array(plain, texts.type))
    values = np.array(pc.replace_substring(texts, ",", ".").cast(pa.float64()).to_numpy(zero_copy_only=False))

    thousands = _marks_thousands(texts, values, notation, may_be_large, header)
    values[thousands] = np.round(values[thousands] * 1000)

    declared_numbers = [float(code.replace(",", ".")) for code in notation.missing if re.match(_PLAIN, code)]
    coded = declared | np.isin(values, [*_MISSING_CODES, *declared_numbers])
    values[coded], faults[coded] = np.nan, MISSING_CODE
    return Numbers(values[index], factors[index], faults[index])


def _marks_thousands(texts: pa.Array, values: Floats, notation: Notation, may_be_large: bool, header: str) -> Bools:
    """Which of the cells like 1,234 hold thousands. `values` are the cells with every mark taken as decimal."""
    either, none = matches(texts, _EITHER), np.zeros(len(texts), bool)
    if not either.any():
        return none
    mark = decimal_mark(texts) or (notation.decimal if may_be_large else None)
    commas = either & matches(texts, ",")
    if mark is None:
        if may_be_large and commas.any():
            raise InputError(
                f"In {header!r}, the comma of {texts.filter(commas)[0].as_py()} could mark thousands or decimals. "
                "Give --decimal '.' if it marks thousands, or --decimal ',' if not."
            )
        return none
    grouped = commas if mark == "." else either & ~commas
    others = np.abs(values[~grouped & np.isfinite(values) & ~np.isin(values, _MISSING_CODES)])
    among_small = len(others) > 0 and np.median(others) < 100
    if among_small and not may_be_large:
        return none
    if among_small and grouped.sum() > len(others):  # the mark may be a slip of the hand
        if not notation.is_stated:
            raise InputError(
                f"In {header!r}, the mark in {texts.filter(grouped)[0].as_py()} could be for thousands or "
                "decimals. Give the decimal mark with --decimal '.' or --decimal ','."
            )
        return grouped if notation.decimal == mark else none
    return grouped


def _regularise(cell: str, units: Units) -> tuple[str | None, float, str | None]:
    """A plain number, the factor of its unit, and the fault if there is no number."""
    text = tidy(cell).removeprefix("=").lstrip("'").strip()
    text = text[1:-1] if text[:1] == '"' == text[-1:] else text
    if _CENSORED.match(text):
        return None, np.nan, "beyond a limit of detection"
    if compact(text[:20]) in _NOT_MEASURED:
        return None, np.nan, None
    found = _WITH_UNIT.fullmatch(text) if len(text) < 60 else None
    if not found:
        return None, np.nan, "not a number"
    number, suffix = found[1], found[2] or ""
    unit = spelling_of(suffix)
    if unit not in units and suffix not in ("", "+", "°", "*"):
        return None, np.nan, "not a number, or in an unknown unit"
    if not re.match(_PLAIN, number) and (grouped := _GROUPED.fullmatch(number)):
        number = number.replace(grouped[1], "").replace(",", ".")
        number += "0" if re.match(_EITHER, number) else ""
    if not re.match(_PLAIN, number):
        return None, np.nan, "not a number"
    return number, units[unit].factor if unit and unit in units else np.nan, None
