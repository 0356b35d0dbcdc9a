"""Columns that are carried along without being understood."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from irc_core.errors import InputError
from irc_core.observations.parsing.cells import each_cell, matches
from irc_core.observations.parsing.columns import Columns
from irc_core.observations.parsing.numbers import MISSING_CODE, Notation, parse_numbers


def numbers_or_text(cells: pa.Array, columns: Columns) -> Any:
    """Numbers if every cell is one, and otherwise text. Codes such as 007, and long ids, are text."""
    notation = Notation(columns.notation.decimal or ".", columns.options.missing, columns.notation.is_stated)
    try:
        found = parse_numbers(cells, notation, {}, may_be_large=True, header="")
    except InputError:  # a stray mark among what may be thousands
        found = parse_numbers(cells, notation, {}, may_be_large=False, header="")
    is_text = found.faults.astype(bool) & (found.faults != MISSING_CODE)
    if is_text.any() or np.isnan(found.values).all() or matches(cells, r"^(0[0-9]|[0-9]{16}|[0-9]+[eE][0-9]+$)").any():
        return each_cell(cells, lambda text: text or None)
    return (
        found.values.astype(np.int64)
        if matches(cells, r"^-?[0-9]+$").all() and np.isfinite(found.values).all()
        else found.values
    )


def unaltered(cells: pa.Array) -> Any:
    """Numbers only where they would be written back with the same digits, since any column may hold ids."""
    filled = cells.drop_null()
    if matches(cells, r"^(0|-?[1-9][0-9]{0,14})$").all():
        return cells.cast(pa.int64()).to_numpy(zero_copy_only=False, writable=True)
    is_number = matches(filled, r"^-?(0|[1-9][0-9]{0,8})([.,][0-9]{0,5}[1-9])?$") & ~matches(filled, ",[0-9]{3}$")
    if len(filled) and is_number.all():
        return pc.replace_substring(cells, ",", ".").cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)
    return each_cell(cells, lambda text: text or None)
