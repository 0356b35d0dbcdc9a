"""A survey's two tables: the properties of each class, and the classes of each map unit."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from irc_core.arrays import Bools, Floats
from irc_core.errors import InputError
from irc_core.observations.findings import Findings
from irc_core.observations.harmonise import horizon_values
from irc_core.observations.opening import naming, open_tables
from irc_core.observations.options import NO_OPTIONS
from irc_core.observations.parsing.columns import Columns
from irc_core.observations.parsing.rows import KEPT, read_rows
from irc_core.observations.reading import count_dropped
from irc_core.observations.text import compact
from irc_core.priors.models.class_values import ClassSpreads, ClassValues
from irc_core.priors.models.taxonomy import OTHER, Path, Taxonomy, class_key
from irc_core.priors.routes.job import Job
from irc_core.soil.depths import Layer
from irc_core.soil.grid import Grid
from irc_core.store.bands import Band, covering_window, open_bands
from irc_core.store.sources import local_copies
from irc_core.store.storage import redact

PropertyTables = list[tuple[tuple[Layer, ...], ClassSpreads | ClassValues]]


def label_text(label: Any) -> str:
    """A class may be a number, and 3.0 is then the class 3."""
    return "" if pd.isna(label) else f"{label:.15g}" if isinstance(label, float) else str(label).strip()


def read_class_properties(
    source: str, taxonomy: Taxonomy, levels: Sequence[str], layers: Sequence[Layer], job: Job, remarks: list[str]
) -> PropertyTables:
    """Rows of class, top_cm, bottom_cm and properties, with an optional ``{property}_sd``."""
    findings = Findings()
    columns, (header,) = _open(source, job, findings, [_class_headers(levels)])
    with naming(columns.sheet):
        rows = read_rows(columns, set(job.known), [header], with_keys=False)
    if "top_cm" not in rows or findings.doubts:
        raise InputError(f"{redact(source)}: {' '.join(findings.doubts) or 'It lacks top_cm and bottom_cm.'}")
    remarks += [f"Class properties: {line}" for line in count_dropped(findings.dropped([columns.sheet]))]
    classes, names = pd.factorize(np.array([class_key(label_text(name)) for name in rows[KEPT + header]], object))
    tops, bottoms = np.array(layers, float).T
    overlap = np.minimum(rows[["bottom_cm"]].to_numpy(float), bottoms) - np.maximum(
        rows[["top_cm"]].to_numpy(float), tops
    )

    def by_class(values: Floats) -> dict[str, Floats]:
        """Averaged by thickness, in each layer that the class's rows cover at least half of."""
        thickness = np.nan_to_num(overlap).clip(0) * np.isfinite(values)[:, None]
        sums = np.zeros((len(names), 2, len(layers)))
        np.add.at(sums, classes, np.stack([thickness * np.nan_to_num(values)[:, None], thickness], axis=1))
        covered = np.where(2 * sums[:, 1] >= bottoms - tops, sums[:, 1], np.nan)
        return dict(zip(names, sums[:, 0] / covered, strict=True))

    tables: PropertyTables = []
    for name in job.properties or [name for name in job.known if name in rows]:
        (mean, lacking), (sd, _) = (
            _by_leaf(taxonomy, by_class(each), len(layers)) for each in horizon_values(rows, name)
        )
        if not (kept := np.isfinite(mean.sum(axis=0))).any():
            continue
        if classes_lacking := [taxonomy.leaves[at][-1] for at in np.flatnonzero(lacking[:, kept].any(axis=1))]:
            remarks.append(
                f"{name}: {len(classes_lacking):,} classes lack values and take their nearest relatives' mean "
                f"({', '.join(classes_lacking[:3])}{', …' * (len(classes_lacking) > 3)})"
            )
        mapped = tuple(layer for layer, is_kept in zip(layers, kept, strict=True) if is_kept)
        if np.isfinite(sd[:, kept]).any():
            tables.append((mapped, ClassSpreads.from_table(job.known[name], mean[:, kept], sd[:, kept])))
        else:
            tables.append((mapped, ClassValues(job.known[name], mean[:, kept])))
    job.require_made(
        [table.soil_property.name for _, table in tables],
        f"{redact(source)} has no values at these depths for the profiles' classes, such as {taxonomy.legend(-1)[-1]}",
    )
    return tables


def _names_of(path: Path) -> list[str]:
    """What a table may call a class or its ancestors, the most particular first."""
    lineage = (path[:depth] for depth in range(len(path), 0, -1))
    return [class_key(name) for each in lineage for name in (" / ".join(each), each[-1])]


def _by_leaf(taxonomy: Taxonomy, given: dict[str, Floats], layer_count: int) -> tuple[Floats, Bools]:
    """A class's own values, or an ancestor's, or else its nearest relatives' mean; and where it came to that."""
    values = np.full((len(taxonomy.leaves), layer_count), np.nan)
    for own, path in zip(values, taxonomy.leaves, strict=True):
        for name in _names_of(path):
            np.copyto(own, given.get(name, np.nan), where=np.isnan(own))
    table = pd.DataFrame(values.copy())
    for depth in range(len(taxonomy.classes) - 1, -1, -1):
        family = np.array([" / ".join(path[:depth]) for path in taxonomy.leaves])
        values = np.where(np.isnan(values), table.groupby(family).transform("mean").to_numpy(), values)
    return values, table.isna().to_numpy() & np.array([[path[-1] != OTHER] for path in taxonomy.leaves])


@dataclass(frozen=True)
class MapUnits:
    band: Band
    codes: Floats  # ascending
    allowed_by_unit: Bools  # (units + 1, leaves); the last row, for any other pixel, allows all

    @classmethod
    def open(
        cls,
        raster: str,
        table: str,
        taxonomy: Taxonomy,
        levels: Sequence[str],
        grid: Grid,
        job: Job,
        remarks: list[str],
    ) -> "MapUnits":
        """The table has a row for each unit and class. Naming a broad class allows all classes under it."""
        band = open_bands(raster, frozenset(each.name for each in open_bands(raster)))[0]
        if not covering_window(band.grid, grid, margin=0):
            raise InputError(f"The map units {redact(raster)} lie off the map. Check their CRS and extent.")
        columns, headers = _open(table, job, Findings(), [("unit", "map_unit", "mukey"), _class_headers(levels)])
        cells = [columns.sheet.columns[columns.sheet.headers.index(header)].to_pylist() for header in headers]
        listed = defaultdict(set)
        for unit, name in zip(*cells, strict=True):
            if unit and name:
                if not np.isfinite(code := pd.to_numeric(unit, errors="coerce")):
                    raise InputError(f"{redact(table)}: The unit '{unit}' is not a number of the raster.")
                listed[float(code)].add(class_key(name))
        codes, names = sorted(listed), [set(_names_of(path)) for path in taxonomy.leaves]
        allowed = np.array([[bool(listed[code] & each) for each in names] for code in [*codes, np.nan]])
        empty = allowed.sum(axis=1) == 0
        if empty.all():
            raise InputError(f"{redact(table)} names none of the profiles' classes, such as {taxonomy.legend(-1)[-1]}.")
        if count := empty[:-1].sum():
            remarks.append(f"{count:,} map units hold none of the profiles' classes, and prune nothing")
        return cls(band, np.array(codes, np.float32), allowed | empty[:, None])

    def allowed(self, units: Floats) -> Bools:
        """``(places, leaves)``"""
        rows = np.where(np.isin(units, self.codes), np.searchsorted(self.codes, units), -1)
        return self.allowed_by_unit[rows]


def _class_headers(levels: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(("class", "soil_class", *reversed(levels))))


def _open(source: str, job: Job, findings: Findings, wanted: Sequence[Sequence[str]]) -> tuple[Columns, list[str]]:
    """The table, and for each wanted column the first of its possible headers that is there."""
    with local_copies([source]) as paths:
        columns = open_tables(paths, NO_OPTIONS, job.known, findings)[0][0]
    present, headers = {compact(header): header for header in columns.sheet.headers}, []
    for names in wanted:
        if not (found := [present[compact(name)] for name in names if compact(name) in present]):
            raise InputError(f"{redact(source)} lacks the column '{names[0]}'. It has {', '.join(present.values())}.")
        headers.append(found[0])
    return columns, headers
