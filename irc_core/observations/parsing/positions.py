"""From whatever says where a row was sampled to longitude and latitude on WGS 84."""

import re

import numpy as np
import pandas as pd

from irc_core.arrays import Bools, Floats
from irc_core.errors import InputError
from irc_core.observations.files.typed_tables import point_coordinates
from irc_core.observations.parsing.angles import HEMISPHERES, read_axis
from irc_core.observations.parsing.cells import distinct
from irc_core.observations.parsing.columns import Columns
from irc_core.observations.parsing.position_checks import refuse_local_grid, refuse_other_zone, refuse_unread_parts
from irc_core.observations.parsing.projections import WGS84, rows_by_crs, to_wgs84
from irc_core.observations.text import compact


def has_positions(columns: Columns) -> bool:
    return _axes(columns) is not None or "geometry" in columns or columns.sheet.points is not None


def read_positions(columns: Columns) -> tuple[Floats, Floats]:
    """NaN where a row has no usable position."""
    sheet, axes = columns.sheet, _axes(columns)
    points = sheet.points if sheet.points is not None else _from_one_column(columns) if "geometry" in columns else None
    is_named = axes is not None and (columns.is_mapped(axes[0]) or (axes[0] == "longitude" and not sheet.crs))
    if points is not None and not (axes and (is_named or np.isnan(points).all())):
        (x, y), own_crs, says_degrees = points.T, sheet.crs, False
        header = columns["geometry"].header if "geometry" in columns else "(geometry)"
        name = repr(header) if "geometry" in columns else "the geometry"
        columns.mark(header, "longitude, latitude")
    else:
        assert axes is not None
        _refuse_twin_columns(columns, axes)
        x, y = (read_axis(columns, role, angle) for role, angle in zip(axes, HEMISPHERES, strict=True))
        refuse_unread_parts(columns, axes, x, y)
        own_crs, says_degrees = None, axes[0] == "longitude"
        name = f"{columns[axes[0]].header!r} and {columns[axes[1]].header!r}"
    if columns.options.swap_coordinates:
        x, y = y, x
    x, y = (np.where((x == 0) & (y == 0), np.nan, axis) for axis in (x, y))
    known = np.isfinite(x) & np.isfinite(y)
    says_metres = re.search(r"easting|utm|\(m\)", name.lower())
    in_degrees = not says_metres and _most((np.abs(x) <= 360) & (np.abs(y) <= 360), known)

    longitude, latitude = np.full(len(x), np.nan), np.full(len(x), np.nan)
    for crs, rows in rows_by_crs(columns, own_crs, in_degrees, says_degrees, known).items():
        if crs is None and not in_degrees:
            raise InputError(
                f"The coordinates in {name}, such as {x[rows][0]:.10g}, {y[rows][0]:.10g}, are not degrees, and "
                "the file does not name their projection. Give it with --crs, as in --crs EPSG:32633."
            )
        if crs is None and not says_degrees:
            refuse_local_grid(name, x[rows], y[rows])
        if crs and crs == columns.options.crs and not in_degrees:
            refuse_other_zone(columns, crs, rows)
        longitude[rows], latitude[rows] = (
            (x[rows], y[rows]) if crs in (None, WGS84) else to_wgs84(x[rows], y[rows], crs)
        )

    if (np.abs(latitude) > 90).sum() * 2 > known.sum() and _most(np.abs(longitude) <= 90, known):
        raise InputError(
            f"The latitudes in {name} pass 90°, so the two are likely swapped. If so, give --swap-coordinates."
        )
    if (longitude > 180).sum() * 5 > known.sum():
        longitude = np.where((longitude > 180) & (longitude <= 360), longitude - 360, longitude)
    possible = (np.abs(longitude) <= 180) & (np.abs(latitude) <= 90)
    impossible = known & ~possible
    pairs = [f"{east:.10g} {north:.10g}" for east, north in zip(x[impossible], y[impossible], strict=True)]
    columns.findings.drop_values(sheet.origins[impossible], "position", pairs, "not a place on Earth")
    return np.where(possible, longitude.round(9), np.nan), np.where(possible, latitude.round(9), np.nan)


def _axes(columns: Columns) -> tuple[str, str] | None:
    pairs = [pair for pair in (("longitude", "latitude"), ("x", "y")) if pair[0] in columns and pair[1] in columns]
    return min(
        pairs,
        key=lambda pair: (not columns.is_mapped(pair[0]), columns[pair[0]].cells.null_count == len(columns.sheet)),
        default=None,
    )


def _most(true: Bools, among: Bools) -> bool:
    return bool((true & among).sum() * 2 >= among.sum())


def _refuse_twin_columns(columns: Columns, axes: tuple[str, str]) -> None:
    for first, *others in map(columns.rivals, axes):
        if any(other.header == first.header and not other.cells.equals(first.cells) for other in others):
            raise InputError(f"Two columns are headed {first.header!r}, and they differ. Rename or remove one.")


def _from_one_column(columns: Columns) -> Floats:
    """WKT, or two numbers in the order that the header gives."""
    import shapely

    column = columns["geometry"]
    cells, index = distinct(column.cells)
    texts = pd.Series(cells.to_pylist(), dtype=object)
    if compact(column.header).startswith(("lat", "lon")):
        pairs = texts.str.extract(r"^\(?(-?\d+\.\d+)[,; ]+(-?\d+\.\d+)\)?$").to_numpy(float)
        return pairs[index, ::-1] if compact(column.header).startswith("lat") else pairs[index]
    return point_coordinates(shapely.from_wkt(texts.to_numpy(), on_invalid="ignore"))[index]
