"""One sheet as a frame of canonical columns, still row for row."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from irc_core.arrays import Bools
from irc_core.observations.headers.vocabulary import ID_ROLES
from irc_core.observations.parsing.cells import each_cell
from irc_core.observations.parsing.columns import Columns
from irc_core.observations.parsing.dates import read_dates
from irc_core.observations.parsing.depths import has_depths, read_depths
from irc_core.observations.parsing.positions import has_positions, read_positions
from irc_core.observations.parsing.values import read_values
from irc_core.observations.text import compact

KEPT, KEY = "kept:", "key:"  # prefixes for a column that the caller asked for, and for one that may join two sheets

_TOPSOIL_CM = 10  # a horizon that starts above this
_TRUE = frozenset(["t", "true", "y", "yes", "1", "10"])  # 1.0 compacts to 10
_LITTER = frozenset(["l", "ol", "litter"])


def read_rows(columns: Columns, wanted: Collection[str], keep: Sequence[str], with_keys: bool) -> pd.DataFrame:
    sheet, findings = columns.sheet, columns.findings
    frame = pd.DataFrame({"origin": sheet.origins})
    for role in (*ID_ROLES, "dataset", "method"):
        if role in columns:
            frame[role] = pd.Series(columns.texts(role), dtype=object)
    if has_positions(columns):
        frame["longitude"], frame["latitude"] = read_positions(columns)
    if has_depths(columns):
        frame["top_cm"], frame["bottom_cm"] = read_depths(columns)
        for role, words in (("horizon", _LITTER), ("litter", _TRUE)):
            if role in columns:
                frame["litter"] = _is_one_of(columns[role].cells, words)
                columns.use(columns[role], "to find litter")
    if "date" in columns:
        frame["date"] = read_dates(columns)
    is_topsoil = (frame["top_cm"] < _TOPSOIL_CM).to_numpy() if "top_cm" in frame else np.ones(len(frame), bool)
    for name, values in read_values(columns, wanted, is_topsoil).items():
        frame[name] = values

    for header, cells in zip(sheet.headers, sheet.columns, strict=True):
        names = [KEPT + name for name in keep if compact(name) == compact(header)]
        if names:
            columns.mark(header, names[0].removeprefix(KEPT), "kept as it is")
        if with_keys and re.search(r"(id|key|code|no|nr|num|number)$", compact(header)):
            names.append(KEY + compact(header))
        for name in names:
            frame[name] = pd.Series(each_cell(cells, columns.label), dtype=object)

    for reason in set(sheet.malformed.values()):
        rows = [row + sheet.first_origin for row, fault in sheet.malformed.items() if fault == reason]
        frame = findings.drop_rows(frame, frame["origin"].isin(rows), reason)
    is_summary = frame["origin"].isin(sheet.origins[columns.is_summary])
    frame = findings.drop_rows(frame, is_summary, "a total or an average, not a sample")
    return _filled_down(frame, columns) if "top_cm" in frame else frame


def _is_one_of(cells: pa.Array, words: Collection[str]) -> Bools:
    return each_cell(cells, lambda text: compact(text) in words, bool)


def _filled_down(frame: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    """People write a profile's id and place once, on its first row. The rows that go on downward from it share them."""
    ids = [role for role in ID_ROLES[:2] if role in frame] or [role for role in ID_ROLES if role in frame]
    shared = [name for name in (*ids, "dataset", "longitude", "latitude", "date") if name in frame]
    blank = frame[ids].isna().all(axis=1)
    if "longitude" in frame:
        place = frame[["longitude", "latitude"]]
        typed = [columns[role].cells for role in ("longitude", "latitude", "x", "y") if role in columns]
        unwritten = (
            np.all([cells.is_null().to_numpy(zero_copy_only=False) for cells in typed], axis=0)
            if typed
            else np.ones(len(columns.sheet), bool)
        )
        is_empty = place.isna().all(axis=1) & unwritten[frame["origin"] - columns.sheet.first_origin]
        blank &= is_empty | ((place == place.shift()).all(axis=1) & bool(ids))
    continues = (blank & (frame["top_cm"] >= frame["bottom_cm"].shift())).to_numpy()
    if (ids or "longitude" in frame) and continues.any():
        heads = np.maximum.accumulate(np.where(continues, 0, np.arange(len(frame))))
        frame[shared] = frame[shared].where(frame[shared].notna(), frame[shared].iloc[heads].reset_index(drop=True))
        columns.findings.count(continues.sum(), "Rows without an id or a place that continue the profile above")
    return frame
