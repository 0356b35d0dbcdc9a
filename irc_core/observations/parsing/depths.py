"""The top and bottom of each row, in centimetres."""

import re

import numpy as np
import pyarrow as pa

from irc_core.arrays import Floats
from irc_core.errors import InputError
from irc_core.observations.headers.units import LENGTH
from irc_core.observations.parsing.cells import distinct, is_blank
from irc_core.observations.parsing.columns import Column, Columns
from irc_core.observations.parsing.numbers import Notation, Numbers, parse_numbers
from irc_core.observations.text import compact, tidy

_RANGE = re.compile(r'(-?[\d.,]+)\s*([a-z]*?|")\s*(?:-+|to|bis|a|à|_|/|\.\.)\s*([\d.,]+)\+?\s*([a-z]*|"|\'\')\.?\+?')
_UNIT_IN_TITLE = re.compile(r"\bdepths (?:are |given |measured )*in (\w+)", re.IGNORECASE)
_UNKNOWN_BOTTOM = 999


def has_depths(columns: Columns) -> bool:
    return _has_ends(columns) or _has_ranges(columns)


def _has_ends(columns: Columns) -> bool:
    if "top_cm" not in columns or "bottom_cm" not in columns:
        return False
    # Beside a column of depth ranges, "start" and "end" are more likely times.
    is_vague = compact(columns["top_cm"].header) == "start" and not columns.is_mapped("top_cm")
    return not (is_vague and _has_ranges(columns))


def _has_ranges(columns: Columns) -> bool:
    return "depth" in columns and any(_split(cell)[0] for cell in columns["depth"].cells.drop_null()[:200].to_pylist())


def stated_depth(text: str) -> tuple[float, float]:
    """The option for a table without depths."""
    ends = parse_numbers(
        pa.array(_split(text), pa.large_string()), Notation("."), LENGTH, may_be_large=False, header="depth"
    )
    top, bottom = ends.converted(1)
    if not 0 <= top < bottom:
        raise InputError(f"The depth {text!r} is not a range such as 0-20 cm.")
    return top, bottom


def read_depths(columns: Columns) -> tuple[Floats, Floats]:
    ends = [columns["top_cm"], columns["bottom_cm"]] if _has_ends(columns) else _range_ends(columns)
    units = [columns.stated_unit(end) for end in ends]
    in_title = LENGTH.get(compact(said[1])) if (said := _UNIT_IN_TITLE.search(columns.sheet.title)) else None
    units = [units[0] or units[1] or in_title, units[1] or units[0] or in_title]
    found = [columns.numbers(end, may_be_large=unit == LENGTH["mm"]) for end, unit in zip(ends, units, strict=True)]
    if not any(end.meaning.unit for end in ends):
        _share_units(ends[1].header, found[0], found[1], has_default=units[0] is not None)
    if units[0] is None:
        _require_centimetres(ends[1].header, *found)
    for end, unit in zip(ends, units, strict=True):
        columns.use(end, unit.name if unit else "cm")
    top, bottom = (numbers.converted(unit.factor if unit else 1) for numbers, unit in zip(found, units, strict=True))
    bottom[found[1].values == _UNKNOWN_BOTTOM] = np.nan

    inverted, upright = (top > bottom).sum(), (top < bottom).sum()
    if inverted > upright and not (np.fmax(top, bottom) > 0).any():
        columns.findings.note("Depths are all negative, and are read as distances below the surface")
        return 0 - top, 0 - bottom
    if inverted > max(4 * upright, 1):
        raise InputError(
            f"{ends[0].header!r} is deeper than {ends[1].header!r} in most rows. "
            "If they are swapped, give --column top_cm=HEADER --column bottom_cm=HEADER."
        )
    return top, bottom


def _split(cell: str) -> tuple[str | None, str | None]:
    found = _RANGE.fullmatch(tidy(cell).lower().strip("'()[] ")) if len(cell) < 40 else None
    return (f"{found[1]} {found[2] or found[4]}".strip(), f"{found[3]} {found[4]}".strip()) if found else (None, None)


def _range_ends(columns: Columns) -> list[Column]:
    column = columns["depth"]
    cells, index = distinct(column.cells)
    texts = cells.to_pylist()
    tops, bottoms = zip(*map(_split, texts), strict=True)
    faulty = np.array([top is None and not is_blank(text) for top, text in zip(tops, texts, strict=True)])
    columns.reject(column, faulty[index], "not a range such as 0-20 (a spreadsheet turns 5-15 into a date)")
    return [column._replace(cells=pa.array(end, cells.type).take(index)) for end in (tops, bottoms)]


def _share_units(header: str, tops: Numbers, bottoms: Numbers, has_default: bool) -> None:
    """A bare depth takes the unit written at its row's other end, or else the one that most rows have."""
    written = np.concatenate([end.factors[np.isfinite(end.factors)] for end in (tops, bottoms)])
    if not len(written):
        return
    for end, other in ((tops, bottoms), (bottoms, tops)):
        np.copyto(end.factors, other.factors, where=np.isnan(end.factors) & (tops.values < bottoms.values))
    bare = sum(np.count_nonzero(end.bare) for end in (tops, bottoms))
    if has_default or not bare or (written == 1).all():
        return
    if (written != written[0]).any() or bare > len(written):
        raise InputError(
            f"Some depths in {header!r} have a unit and others have none. "
            "Give the unit of the others, as in --unit depth=cm or --unit depth=inches."
        )
    for end in (tops, bottoms):
        end.factors[np.isnan(end.factors)] = written[0]


def _require_centimetres(header: str, tops: Numbers, bottoms: Numbers) -> None:
    """Depths without a unit are centimetres, unless no survey would sample like that."""
    depths = bottoms.bare[bottoms.bare > 0]
    if not len(depths):
        return
    thickness = (bottoms.values - tops.values)[bottoms.values > tops.values]
    if np.median(depths) <= 2:
        other = "m"
    elif len(thickness) and np.median(thickness) >= 100 and (depths.max() > 200 or depths.min() > 100):
        other = "mm"
    else:
        return
    raise InputError(
        f"{header!r} has no unit, and depths such as {np.sort(depths)[len(depths) // 2]:g} could be in cm or {other}. "
        f"Give --unit depth={other} or --unit depth=cm."
    )
