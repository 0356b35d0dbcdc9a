"""The measured properties of a sheet, each in its canonical unit and within its physical bounds."""

import re
from collections.abc import Collection

import numpy as np

from irc_core.arrays import Bools, Floats
from irc_core.errors import InputError
from irc_core.observations.findings import is_systematic
from irc_core.observations.headers.units import Unit
from irc_core.observations.headers.vocabulary import BY_LAYOUT, BY_VAGUE_NAME, NOT_IN_WATER, NOT_OVEN_DRY
from irc_core.observations.parsing.cells import each_cell
from irc_core.observations.parsing.columns import Column, Columns
from irc_core.observations.parsing.numbers import Numbers
from irc_core.observations.parsing.unstated_units import UnitClues
from irc_core.observations.text import compact

_NEVER_ZERO = ("ph", "bd", "cec")
# Where a column is about the solution alone, a short word for a salt is enough.
_SALT = re.compile(rf"{NOT_IN_WATER.pattern}|^(ph)?(in)?\d*m?(ca|k)\d*m?$|salt|calcium|potassium|smp|sikora")
_OTHER_METHODS = {
    "ph": ({"ph_method": _SALT, "extractant": _SALT, "method": NOT_IN_WATER}, "not pH in water"),
    "bd": ({"bd_method": NOT_OVEN_DRY, "method": NOT_OVEN_DRY}, "not oven-dry density"),
}


def read_values(columns: Columns, wanted: Collection[str], is_topsoil: Bools) -> dict[str, Floats]:
    """Doubt about a `wanted` property is an error. Any other doubtful one is left out, and so is nitrogen."""
    parsed = {
        name: [(column, _parse(columns, column)) for column in columns.rivals(name)]
        for name in columns.vocabulary.properties
    }
    values: dict[str, Floats] = {}
    clues = UnitClues(columns, parsed, values, is_topsoil)
    for name, candidates in parsed.items():
        if not candidates:
            continue
        try:
            units = [columns.stated_unit(column) or clues.unit_of(column, found) for column, found in candidates]
            read = [_checked(columns, *candidate, unit) for candidate, unit in zip(candidates, units, strict=True)]
            values[name] = _coalesced([column for column, _ in candidates], read)
            if f"{name}_sd" in columns:
                values[f"{name}_sd"] = _errors(columns, name, units[0])
        except InputError as doubt:
            if name in wanted and name != "nitrogen":
                raise
            columns.findings.note(f"{name} is left out. {str(doubt).removesuffix('.')}")
            for column, _ in candidates:
                columns.mark(column.header, None, "ambiguous")
    return values


def _parse(columns: Columns, column: Column) -> Numbers:
    unit = columns.stated_unit(column)
    upper = columns.vocabulary.properties[column.meaning.role.removesuffix("_sd")].upper
    return columns.numbers(column, may_be_large=upper / (unit.factor if unit else 1) >= 1000)


def _checked(columns: Columns, column: Column, found: Numbers, unit: Unit) -> Floats:
    name = column.meaning.role
    soil_property, values = columns.vocabulary.properties[name], found.converted(unit.factor)
    is_stated = columns.stated_unit(column) or np.isfinite(found.factors).any()
    columns.use(column, unit.name if is_stated or unit.factor == 1 else f"{unit.name}, told by its values")
    if unit.factor != 1 and not is_stated:
        columns.findings.note(f"{column.header!r} states no unit; its values can only be in {unit.name}")

    def drop(rows: Bools, reason: str) -> None:
        columns.reject(column, rows & ~np.isnan(values), reason)
        values[rows] = np.nan

    if name in _NEVER_ZERO or name in map(columns.vocabulary.role, columns.options.zero_is_missing):
        drop(values == 0, "0 stands for not measured")
    if name in _OTHER_METHODS:
        patterns, reason = _OTHER_METHODS[name]
        for role, pattern in patterns.items():
            if role in columns and (column.meaning.tier == BY_VAGUE_NAME or (name == "bd" and role != "method")):
                drop(_mentions(columns[role], pattern), reason)
                columns.use(columns[role])

    outside = (values < soil_property.lower) | (values > soil_property.upper)
    bounds = f"{soil_property.lower:.3g} to {soil_property.upper:.3g}"
    positive = values > 0  # a negative number is usually somebody's code for a missing value
    if is_systematic(int((outside & positive).sum()), int(positive.sum())):
        columns.findings.doubts.append(
            f"{(outside & positive).sum():,} of {positive.sum():,} values in {column.header!r} are outside {bounds}, "
            f"with a median of {np.median(values[positive]):.3g}, so the column is left out. The likely cause is a "
            f"wrong unit or a factor of ten; correct it{'' if name == 'ph' else f', or give --unit {name}=UNIT'}."
        )
        drop(~outside, "much of its column is out of range")
    drop(outside, f"outside {bounds}")
    return values


def _mentions(column: Column, pattern: re.Pattern[str]) -> Bools:
    return each_cell(column.cells, lambda text: bool(pattern.search(compact(text))), bool)


def _coalesced(rivals: list[Column], read: list[Floats]) -> Floats:
    """Later columns fill the gaps of the first. Unless a mapping put them in order, they must agree."""
    values = read[0]
    for column, other in zip(rivals[1:], read[1:], strict=True):
        both = ~np.isnan(values) & ~np.isnan(other)
        if column.meaning.tier > BY_LAYOUT and not np.allclose(values[both], other[both], rtol=0.02, atol=0.011):
            name = column.meaning.role
            cure = (
                "Rename one of them" if column.header == rivals[0].header else f"Choose one with --column {name}=HEADER"
            )
            raise InputError(
                f"{rivals[0].header!r} and {column.header!r} could both be {name}, and they differ. {cure}."
            )
        values = np.where(np.isnan(values), other, values)
    return values


def _errors(columns: Columns, name: str, unit_of_values: Unit) -> Floats:
    errors = np.full(len(columns.sheet), np.nan)
    for column in columns.rivals(f"{name}_sd"):
        unit = columns.stated_unit(column) or unit_of_values
        found = _parse(columns, column).converted(unit.factor)
        columns.reject(column, found < 0, "a negative standard deviation")
        columns.use(column, unit.name)
        errors = np.where(found >= 0, found, errors)
    return errors
