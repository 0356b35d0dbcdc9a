"""Tables with a row for each property and value, or with a file for each property."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from irc_core.arrays import Bools
from irc_core.observations.headers.vocabulary import BY_VAGUE_NAME, DEPTH_ROLES
from irc_core.observations.parsing.cells import distinct
from irc_core.observations.parsing.columns import Column, Columns

_HORIZON_ROLES = ("profile_id", "site_id", "longitude", "latitude", "x", "y", *DEPTH_ROLES)


def widen(columns: Columns) -> None:
    """From a row for each property and value to a column for each property, empty in the others' rows."""
    if "property" in columns:
        names = columns["property"].cells
    elif any(role in columns for role in columns.vocabulary.properties):
        return
    else:  # a file or sheet for each property, whose name ends in it
        name = re.split(r"[\W_]+", re.sub(r"\.\w+$|\]$", "", columns.sheet.name))[-1]
        names = pa.repeat(pa.scalar(name, pa.large_string()), len(columns.sheet))
    if "value_unit" in columns:
        stated = pa.array(columns.texts("value_unit"), names.type).fill_null("")
        names = pc.utf8_trim_whitespace(pc.binary_join_element_wise(names, stated, pa.scalar(" ", names.type)))
    variables, index = distinct(names)
    unknown = np.ones(len(variables), bool)
    for code, variable in enumerate(variables.to_pylist()):
        columns.headers.append(variable)
        meaning = columns.vocabulary.meaning(variable)
        if meaning and meaning.role.removesuffix("_sd") in columns.vocabulary.properties:
            unknown[code] = False
            for source, suffix in (("value", ""), ("value_sd", "_sd")):
                if source in columns:
                    role, cells = meaning.role + suffix, pc.if_else(index == code, columns[source].cells, None)
                    columns.claims[role].append(Column(variable + suffix, cells, meaning._replace(role=role)))
    for role in columns.vocabulary.properties:
        if role in columns:
            _pool(columns, role)
    columns.reject(columns["value"], unknown[index], "not a known property, or in an unknown unit")
    for role in ("property", "value", "value_sd"):
        if role in columns:
            columns.use(columns[role])


def _pool(columns: Columns, role: str) -> None:
    """Read every name that a long table has for a property, unless some horizon has a better name as well."""
    best = columns.rivals(role)
    lesser = [column for column in columns.claims[role] if column.meaning.tier > best[0].meaning.tier]
    if not lesser or columns.is_mapped(role):
        return
    keys = [columns[name].cells.fill_null("") for name in _HORIZON_ROLES if name in columns]
    keys = keys or [columns["sample_id" if "sample_id" in columns else "value"].cells.fill_null("")]
    _, horizons = distinct(pc.binary_join_element_wise(*keys, pa.scalar("|", keys[0].type)))
    has_best = np.isin(horizons, horizons[np.any([_is_filled(column) for column in best], axis=0)])
    columns.claims[role] = best
    for column in lesser:
        beaten = has_best & _is_filled(column)
        if beaten.any() and column.meaning.tier == BY_VAGUE_NAME:  # it is then some other measurement
            beaten = _is_filled(column)
        columns.reject(column, beaten, f"{best[0].header!r} is preferred")
        if (beaten != _is_filled(column)).any():
            columns.claims[role].append(column._replace(cells=pc.if_else(beaten, None, column.cells)))
    columns.pooled |= {role, f"{role}_sd"}


def _is_filled(column: Column) -> Bools:
    filled: Bools = column.cells.is_valid().to_numpy(zero_copy_only=False)
    return filled
