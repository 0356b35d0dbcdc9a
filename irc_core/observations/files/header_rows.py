"""Finding the header among titles, and joining it to rows of groups above and of units below."""

import itertools
import re
from collections.abc import Sequence

import numpy as np

from irc_core.observations.headers.units import SPELLINGS
from irc_core.observations.headers.vocabulary import NOT_IN_WATER, NOT_OVEN_DRY, Vocabulary
from irc_core.observations.text import compact

MOST_COLUMNS = 5_000


def header_score(cells: Sequence[str], vocabulary: Vocabulary) -> int:
    """How many different columns the row names."""
    meanings = (vocabulary.meaning(cell) for cell in cells[:MOST_COLUMNS] if cell and not _starts_as_number(cell))
    return len({meaning.role for meaning in meanings if meaning})


def find_header(rows: list[list[str]], vocabulary: Vocabulary) -> tuple[list[str], int]:
    """The headers, completed by a row of groups above or of units below, and the index of the first row of data."""
    scores = [header_score(row, vocabulary) for row in rows]
    at = int(np.argmax(scores if max(scores) > 1 else [sum(map(bool, row)) for row in rows]))
    headers, first = rows[at], at + 1
    while first < len(rows) and _continues_header(headers, rows[first], vocabulary):
        headers, first = _stacked(headers, rows[first], vocabulary), first + 1
    if at > 0 and (sum(map(bool, rows[at - 1])) > 1 or any(map(_is_unit_or_salt, rows[at - 1][1:]))):
        headers = _stacked(rows[at - 1], headers, vocabulary)[: len(headers)]
    return headers, first


def _is_unit_or_salt(cell: str) -> bool:
    """Alone above a header, such a cell is no title."""
    return compact(cell) in SPELLINGS or bool(len(cell) < 16 and NOT_IN_WATER.search(compact(cell)))


def _continues_header(headers: list[str], row: list[str], vocabulary: Vocabulary) -> bool:
    if sum(map(_starts_as_number, row)) > 1 or any(re.fullmatch(r"[-+]?[\d.,]+", cell) for cell in row):
        return False
    if any(key in SPELLINGS or NOT_IN_WATER.search(key) or NOT_OVEN_DRY.search(key) for key in map(compact, row)):
        return True
    return header_score(_stacked(headers, row, vocabulary), vocabulary) > header_score(headers, vocabulary)


def _stacked(upper: list[str], lower: list[str], vocabulary: Vocabulary) -> list[str]:
    headers, group = [], ""
    for above, below in itertools.zip_longest(upper, lower, fillvalue=""):
        above = above or (group if below else "")  # a merged cell has its text in the first column only
        group = above if below and compact(above) not in SPELLINGS else ""
        if above and re.fullmatch(r"""\(?['"′″’”]{1,2}\)?""", below):  # minutes, seconds, feet or inches
            headers.append(f"{above} {below}")
        else:
            headers.append(_joined(above, below, vocabulary) if above and compact(below) else above or below)
    return headers


def _joined(above: str, below: str, vocabulary: Vocabulary) -> str:
    both = f"{above} {below}"
    if known := next((text for text in (both, f"{below} {above}") if vocabulary.meaning(text)), None):
        return known
    own = vocabulary.meaning(below)
    is_extracted = not own or own.role in ("ph", "ph_sd", "cec", "nitrogen")  # a salt above says nothing of the rest
    if (is_extracted and NOT_IN_WATER.search(compact(both))) or NOT_OVEN_DRY.search(compact(both)):
        return both
    if own:
        return below
    # An unknown word under a property may be a unit or a method, so it cannot be passed over.
    meaning = vocabulary.meaning(above)
    return above if meaning and meaning.role not in vocabulary.properties else both


def _starts_as_number(cell: str) -> bool:
    return bool(re.match(r"[-+<−]?\d", cell))
