"""The one reader of users' tables."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from irc_core.arrays import Ints
from irc_core.errors import InputError
from irc_core.observations.cleaning.horizons import clean_horizons
from irc_core.observations.cleaning.joining import Part, join
from irc_core.observations.cleaning.on_map import OnMap, keep_on_map
from irc_core.observations.cleaning.profiles import identify_profiles
from irc_core.observations.files.sheets import Sheet
from irc_core.observations.findings import Findings
from irc_core.observations.headers.layouts import databases_named
from irc_core.observations.opening import Source, names_of, naming, open_tables, require_columns
from irc_core.observations.options import NO_OPTIONS, ReadOptions
from irc_core.observations.parsing.depths import stated_depth
from irc_core.observations.parsing.other_columns import numbers_or_text
from irc_core.observations.parsing.rows import KEPT, read_rows
from irc_core.observations.reading import Reading, count_dropped
from irc_core.soil.properties import PROPERTIES, Property

_LEADING = ["profile_id", "longitude", "latitude", "top_cm", "bottom_cm"]


def read_profiles(
    source: Source,
    options: ReadOptions = NO_OPTIONS,
    properties: Mapping[str, Property] = PROPERTIES,
    on_map: OnMap | None = None,
    *,
    keep: Sequence[str] = (),
) -> Reading:
    """Read the files of one batch, or a DataFrame, as the canonical table.

    `properties` are those that matter to the caller; the built-in ones are read as well. `on_map(longitude, latitude)`
    says which points are on the map. `keep` names further columns to carry along: a row that has one needs no depth
    and no property.
    """
    findings = Findings()
    tables, layout = open_tables(source, options, properties, findings)
    sheets, options, known = [table.sheet for table in tables], tables[0].options, tables[0].vocabulary.properties
    keep = [name for name in keep if name not in (*_LEADING, *known, "date", "method")]
    require_columns(tables, keep, need_values=not keep)
    wanted = {*properties, *(("soc", "som") if properties.keys() & {"soc", "som"} else ())}
    parts = []
    for columns in tables:
        with naming(columns.sheet):
            parts.append(Part(columns.sheet.name, read_rows(columns, wanted, keep, with_keys=len(tables) > 1)))
        columns.report()

    measured = [
        name + suffix for suffix in ("", "_sd") for name in known if any(name + suffix in part.frame for part in parts)
    ]
    frame = join(*_bases_and_lookups(parts, measured, options.depth), measured, findings)
    del parts
    if "longitude" not in frame:
        raise InputError(
            f"{names_of(sheets)}: The table that has the coordinates shares no id with the one that has the values."
        )
    measured = [name for name in measured if name in frame]
    datasets = frame["dataset"].dropna().unique() if "dataset" in frame else []
    if options.method:
        frame["method"] = frame["method"].fillna(options.method) if "method" in frame else options.method
    frame = clean_horizons(identify_profiles(frame, measured, findings), measured, findings)
    if frame.empty:
        causes = findings.doubts or [
            f"{line}." for line in count_dropped(findings.dropped(sheets))[:4] + findings.notes
        ]
        raise InputError(f"{names_of(sheets)}: No row is usable. {' '.join(causes)}")
    if on_map is not None:
        frame = keep_on_map(frame, on_map, findings)

    table = frame[[*_LEADING, *measured, *(name for name in ("date", "method") if name in frame)]].astype(
        {"profile_id": str}
    )
    for name in keep:
        table[name] = numbers_or_text(
            pa.array(frame.get(KEPT + name, [None] * len(frame)), pa.large_string(), from_pandas=True), tables[0]
        )
    table["line"] = np.concatenate([sheet.lines for sheet in sheets])[frame["origin"].to_numpy()]
    dropped = findings.dropped(sheets)
    originals = _originals(sheets, dropped.pop("origin").to_numpy())
    databases = {*map(str.lower, options.databases), *databases_named(datasets)}
    hold = " ".join(findings.doubts) or None
    return Reading(table, dropped, layout.name, frozenset(databases), hold, findings.uses, findings.notes, originals)


def _bases_and_lookups(parts: list[Part], measured: list[str], depth: str | None) -> tuple[list[Part], list[Part]]:
    """The parts whose rows are horizons, and the rest."""
    deep = {index for index, part in enumerate(parts) if "top_cm" in part.frame}
    valued = {index for index, part in enumerate(parts) if any(name in part.frame for name in measured)}
    kept = {index for index, part in enumerate(parts) if any(name.startswith(KEPT) for name in part.frame.columns)}
    bases = sorted((deep & valued) or deep or valued or kept or {0})
    for index in set(bases) - deep:
        parts[index].frame[["top_cm", "bottom_cm"]] = stated_depth(depth) if depth else (np.nan, np.nan)
    return [parts[index] for index in bases], [part for index, part in enumerate(parts) if index not in bases]


def _originals(sheets: list[Sheet], origins: Ints) -> pd.DataFrame:
    """The cells of those rows. `origins` is sorted."""
    pieces = [pd.DataFrame()]
    for sheet in sheets:
        rows = (
            origins[(origins >= sheet.first_origin) & (origins < sheet.first_origin + len(sheet))] - sheet.first_origin
        )
        if len(rows):
            cells = pa.table({name: column.take(rows) for name, column in sheet.named_columns().items()})
            pieces.append(cells.to_pandas(types_mapper=pd.ArrowDtype))
    return pd.concat(pieces[1:] or pieces, ignore_index=True)
