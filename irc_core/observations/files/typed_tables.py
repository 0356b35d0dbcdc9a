"""Sources whose columns have types: DataFrames, Parquet, and the vector formats of GDAL."""

import json
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from irc_core.arrays import Floats
from irc_core.errors import InputError
from irc_core.observations.files.sheets import Chooser, Sheet, trimmed

MOST_CELLS = 400_000_000


def read_frame(frame: pd.DataFrame) -> Sheet:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    columns = []
    for _, column in frame.items():
        try:
            columns.append(_as_text(pa.array(column, from_pandas=True)))
        except (pa.ArrowException, TypeError, ValueError):  # mixed types, or geometries, which print as WKT
            columns.append(_as_text(pa.array([str(cell) for cell in column], mask=column.isna().to_numpy())))
    headers = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns]
    crs = None if "crs" in frame.columns else getattr(frame, "crs", None)
    return Sheet("the table", headers, columns, np.arange(len(frame)) + 1, crs=str(crs) if crs else None)


def read_parquet(path: Path, check_size: Callable[[int], None]) -> Sheet:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        about = file.metadata
        check_size(sum(about.row_group(index).total_byte_size for index in range(about.num_row_groups)))
        if about.num_rows * about.num_columns > MOST_CELLS:
            raise InputError(
                f"It unpacks to more than the limit of {MOST_CELLS:,} cells. Split it into several batches."
            )
        table = file.read()
    if b"geo" not in (about.metadata or {}):
        return _from_arrow(path.name, table, None, None)
    geo = json.loads(about.metadata[b"geo"])
    crs = geo["columns"][geo["primary_column"]].get("crs", "OGC:CRS84")
    return _from_arrow(path.name, table, geo["primary_column"], json.dumps(crs) if isinstance(crs, dict) else crs)


def read_vector(path: Path, driver: str, choose: Chooser) -> list[Sheet]:
    import pyogrio

    address = f"GeoJSON:{path}" if driver == "GeoJSON" else str(path)
    sheets = []
    with warnings.catch_warnings(action="ignore"):  # GDAL remarks on file names, measures and repeated feature ids
        names = [str(name) for name, _ in pyogrio.list_layers(address)] if driver == "GPKG" else []
        for layer in choose(names, names) if names else [None]:
            about, table = pyogrio.read_arrow(address, layer=layer)
            geometry = (about["geometry_name"] or "wkb_geometry") if about["geometry_type"] else None
            crs = None if "undefined" in str(about["crs"]).lower()[:40] else about["crs"]
            sheets.append(_from_arrow(f"{path.name} [{layer}]" if layer else path.name, table, geometry, crs))
    return sheets


def point_coordinates(geometries: Any) -> Floats:
    """``(n, 2)``, NaN for anything but a single point."""
    import shapely

    points = np.full((len(geometries), 2), np.nan)
    single = shapely.get_num_coordinates(geometries) == 1
    points[single] = shapely.get_coordinates(geometries[single])
    return points


def _from_arrow(name: str, table: pa.Table, geometry: str | None, crs: str | None) -> Sheet:
    points = None
    if geometry is not None:
        import shapely

        shapes = table[geometry].combine_chunks()
        shapes = getattr(shapes, "storage", shapes)
        if pa.types.is_struct(shapes.type):
            points = np.column_stack([axis.to_numpy(zero_copy_only=False) for axis in shapes.flatten()[:2]])
        else:
            points = point_coordinates(shapely.from_wkb(shapes.to_numpy(zero_copy_only=False), on_invalid="ignore"))
        table = table.drop_columns(geometry)
    columns = [_as_text(column) for column in table.columns]
    return Sheet(name, table.column_names, columns, np.arange(len(table)) + 1, points=points, crs=crs)


def _as_text(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    try:
        text = column.cast(pa.large_string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, records and bytes
        text = pa.array([None if cell is None else str(cell) for cell in column.to_pylist()], pa.large_string())
    return trimmed(text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text)
