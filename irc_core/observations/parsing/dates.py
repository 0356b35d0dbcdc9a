"""Sampling dates. A year or a month alone becomes its first day."""

import datetime
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irc_core.errors import InputError
from irc_core.observations.parsing.cells import distinct
from irc_core.observations.parsing.columns import Columns
from irc_core.observations.text import compact, tidy

_MONTH_NAMES = (
    "jan|ene feb|fev mar apr|abr|avr may|mai jun|juin jul|juil aug|ago|aou sep|set oct|okt|out nov dec|dez|dic"
)
_TIME = re.compile(r"[T ,]+\d\d?:\d\d.*")
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/. ](\d\d?|\?\?|xx)(?:[-/. ](\d\d?|\?\?|xx))?)?|(\d{4})(\d\d)(\d\d)")
_YEAR_LAST = re.compile(r"(\d\d?|xx)([-/. ]) ?(\d\d?|xx)\2 ?(\d{4}|\d\d)\.?")
_YEARS = range(1850, 2100)
_SPREADSHEET_EPOCH, _UNIX_EPOCH = datetime.date(1899, 12, 30), datetime.date(1970, 1, 1)
_CENTURY_TURN = 45  # 44 is 2044 and 45 is 1945


def read_dates(columns: Columns) -> NDArray[Any]:
    column = columns["date"]
    cells, index = distinct(column.cells)
    texts = [_TIME.sub("", tidy(columns.label(cell) or "")).lower() for cell in cells.to_pylist()]
    day_first = _is_day_first(texts, columns)
    dates = np.array([_parse(text, day_first) for text in texts], "datetime64[D]")
    columns.reject(column, (np.isnat(dates) & np.array(texts, object).astype(bool))[index], "not a date")
    columns.use(column)
    return dates.astype("datetime64[ms]")[index]


def _is_day_first(texts: list[str], columns: Columns) -> bool:
    found = [match for text in texts if (match := _YEAR_LAST.fullmatch(text))]
    pairs = [(_number(match[1]), _number(match[3])) for match in found]
    day_first, month_first = any(first > 12 for first, _ in pairs), any(second > 12 for _, second in pairs)
    if day_first != month_first:
        return day_first
    if columns.options.date_order:
        return columns.options.date_order == "day-first"
    header = columns["date"].header
    if stated := re.search("ddmm|mmdd(?=y)", compact(header)):
        return stated.group() == "ddmm"
    for match, (first, second) in zip(found, pairs, strict=True):
        if first != second and max(first, second) <= 12 and match[2] != ".":  # with dots the day is always first
            raise InputError(
                f"In {header!r}, {match.group()} could have the day or the month first. "
                "Give --date-order day-first or --date-order month-first."
            )
    return True


def _parse(text: str, day_first: bool) -> datetime.date | None:
    try:
        date = _from_parts(text, day_first)
    except (ValueError, OverflowError):
        return None
    return date if date and date.year in _YEARS else None


def _from_parts(text: str, day_first: bool) -> datetime.date | None:
    if match := _YEAR_FIRST.fullmatch(text):
        year, month, day = match.groups()[:3] if match[1] else match.groups()[3:]
        return datetime.date(int(year), _number(month), _number(day))
    if match := _YEAR_LAST.fullmatch(text):
        first, second = _number(match[1]), _number(match[3])
        day_leads = first > 12 or (day_first and second <= 12)
        return datetime.date(_year(match[4]), *((second, first) if day_leads else (first, second)))
    if match := re.fullmatch(r"(\d\d?)[-/.](\d{4})", text):
        return datetime.date(int(match[2]), int(match[1]), 1)
    if match := re.fullmatch(r"([1-6]\d{4})([.,]\d+)?", text):
        return _SPREADSHEET_EPOCH + datetime.timedelta(int(match[1]))
    if re.fullmatch(r"-?\d{9,13}", text):
        return _UNIX_EPOCH + datetime.timedelta(seconds=int(text) / (1000 if len(text) > 10 else 1))
    words, digits = [compact(word) for word in re.findall(r"[^\W\d]{3,}", text)], re.findall(r"\d+", text)
    months = [
        number for number, names in enumerate(_MONTH_NAMES.split(), 1) if any(re.match(names, word) for word in words)
    ]
    if len(months) == 1 and (len(digits) == 2 or (len(digits) == 1 and len(digits[0]) == 4)):
        *days, year = sorted(digits, key=lambda part: len(part) == 4)
        return datetime.date(_year(year), months[0], int(days[0]) if days else 1)
    return None


def _number(part: str | None) -> int:
    return max(int(part), 1) if part and part.isdigit() else 1


def _year(part: str) -> int:
    return int(part) if len(part) == 4 else int(part) + (2000 if int(part) < _CENTURY_TURN else 1900)
