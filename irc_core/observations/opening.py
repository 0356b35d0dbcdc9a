"""From a source to its sheets with their columns recognised, or to a message that says what it lacks."""

import difflib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from irc_core.errors import InputError
from irc_core.observations.files.archives import Allowance, unpacked
from irc_core.observations.files.formats import options_beside, read_sheets
from irc_core.observations.files.sheets import Sheet
from irc_core.observations.files.typed_tables import read_frame
from irc_core.observations.findings import Findings
from irc_core.observations.headers.layouts import Layout, find_layout
from irc_core.observations.headers.vocabulary import BY_USER, Vocabulary, why_unused
from irc_core.observations.options import ReadOptions
from irc_core.observations.parsing.columns import Columns
from irc_core.observations.parsing.depths import has_depths
from irc_core.observations.parsing.long_tables import widen
from irc_core.observations.parsing.positions import has_positions
from irc_core.observations.text import compact, quoted
from irc_core.soil.properties import Property

Source = Sequence[Path] | pd.DataFrame


def open_tables(
    source: Source, options: ReadOptions, properties: Mapping[str, Property], findings: Findings
) -> tuple[list[Columns], Layout]:
    if isinstance(source, pd.DataFrame):
        sheets = [read_frame(source)]
    else:
        allowance = Allowance()
        with unpacked(source, allowance) as paths:
            options = options_beside(paths, options)
            sheets = read_sheets(paths, options, Vocabulary(properties, options), allowance)
    filled = [sheet for sheet in sheets if len(sheet)]
    if not filled:
        state = "has a header but no rows" if any(sheet.headers for sheet in sheets) else "is empty"
        raise InputError(f"{names_of(sheets)}: The table {state}.")
    for previous, sheet in itertools.pairwise(filled):
        sheet.first_origin = previous.first_origin + len(previous)
    layout = find_layout(options.layout, [sheet.headers for sheet in filled])
    vocabulary = Vocabulary(properties, options, layout.options)
    tables = [Columns(sheet, vocabulary, options.over(layout.options), findings) for sheet in filled]
    for table in tables:
        if "value" in table:
            widen(table)
    _check_mapping(tables, options, findings)
    return tables, layout


def _check_mapping(tables: list[Columns], options: ReadOptions, findings: Findings) -> None:
    """A store's mapping may name columns that this batch lacks. One that nearly matches is a typing error."""
    vocabulary = tables[0].vocabulary
    unknown = {
        compact(header): header for table in tables for header in table.sheet.headers if not vocabulary.meaning(header)
    }
    for name, headers in options.columns.items():
        role = vocabulary.role(name)
        if not any(role in table and table[role].meaning.tier == BY_USER for table in tables):
            lack = f"There is no column {quoted(list(headers))} for {name}"
            if near := [
                key for header in headers for key in difflib.get_close_matches(compact(header), unknown, cutoff=0.8)
            ]:
                raise InputError(f"{lack}. Did you mean {unknown[near[0]]!r}?")
            findings.note(lack)


def require_columns(tables: list[Columns], keep: Sequence[str] = (), *, need_values: bool = True) -> None:
    headers = [header for table in tables for header in table.sheet.headers if header]
    properties = tables[0].vocabulary.properties
    lacks = [f"the column {name!r}" for name in keep if compact(name) not in map(compact, headers)]

    def has(role: str) -> bool:
        return any(role in table for table in tables)

    if not any(map(has_positions, tables)):
        absent = [role for role in ("longitude", "latitude") if not has(role)]
        lacks.append(f"{' and '.join(absent) or 'coordinates'} (give {_flags(absent)}, or add the table of sites)")
    if need_values and not any(map(has_depths, tables)):
        absent = [role for role in ("top_cm", "bottom_cm") if not has(role)]
        if len(absent) == 1:
            lacks.append(f"the depth {absent[0]} (give {_flags(absent)})")
        elif has("depth") or not tables[0].options.depth:
            cure = "write ranges such as 0-20" if has("depth") else "--sample-depth 0-20cm if all are alike"
            lacks.append(f"the depths top_cm and bottom_cm (give {_flags(absent)}, or {cure})")
    if need_values and not any(map(has, properties)):
        near = "".join(f"; {header!r}: {reason}" for header in headers[:200] if (reason := why_unused(header)))
        lacks.append(
            f"a soil property ({', '.join(properties)}; give --column clay=HEADER, or add the table of horizons{near})"
        )
    if lacks:
        sheets = [table.sheet for table in tables]
        raise InputError(f"{names_of(sheets)} lacks {'; and '.join(lacks)}. Its columns are {quoted(headers, 20)}.")


def _flags(roles: list[str]) -> str:
    return " ".join(f"--column {role}=HEADER" for role in roles)


def names_of(sheets: Sequence[Sheet]) -> str:
    return " with ".join(sheet.name for sheet in sheets[:4]) + (" and others" if len(sheets) > 4 else "")


@contextmanager
def naming(sheet: Sheet) -> Iterator[None]:
    """Put the sheet's name before any error."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{sheet.name}: {error}") from error
