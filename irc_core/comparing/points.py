"""``compare``, from a user's table and covariates."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa

from irc_core.arrays import Floats
from irc_core.comparing.table import PointTable
from irc_core.errors import InputError
from irc_core.evaluation.comparison import FOLDS, Points, compare_learners
from irc_core.evaluation.report.wording import counted
from irc_core.evaluation.scorecard import Json
from irc_core.observations.harmonise import harmonise
from irc_core.observations.opening import Source
from irc_core.observations.options import NO_OPTIONS, ReadOptions
from irc_core.observations.reader import read_profiles
from irc_core.pipeline.execution import Progress, no_progress
from irc_core.soil.depths import Layer
from irc_core.soil.grid import Grid, transformer
from irc_core.soil.properties import PROPERTIES
from irc_core.store.bands import Band
from irc_core.store.covariates import Covariates
from irc_core.store.storage import concurrently

TOPSOIL = Layer(0, 30)
_WINDOW = 512


@dataclass
class _Data:
    east: Floats
    north: Floats
    targets: dict[str, Floats]
    predictors: dict[str, Floats]
    notes: list[str] = field(default_factory=list)


def compare(
    source: Source,
    covariates: str | None = None,
    *,
    targets: Sequence[str] = (),
    predictors: Sequence[str] = (),
    categorical: Sequence[str] = (),
    layer: Layer = TOPSOIL,
    folds: int = FOLDS,
    options: ReadOptions = NO_OPTIONS,
    progress: Progress = no_progress,
) -> Json:
    """Six learners on each target: ``variables`` by name, the ``covariates`` that they had, and ``notes``.

    ``covariates`` are rasters and ``predictors`` are the table's own columns. Horizons are averaged over ``layer``.
    """
    table = PointTable(source, options, categorical)
    targets, predictors = table.choose(targets, predictors, default_predictors=not covariates)
    is_planar = table.is_planar and not covariates
    if table.has_depths and all(map(table.property_of, targets)) and not is_planar:
        data = _from_horizons(source, table, targets, predictors, layer)
    else:
        wanted, given = ({name: table.column(name) for name in names} for names in (targets, predictors))
        data = _Data(*table.coordinates(is_planar), wanted, given)
        data.notes += ["Depths are not used: the rows at one place are averaged."] * table.has_depths
    is_class = {name: table.is_class(name) for name in predictors}
    rasters = [name for name in categorical if not table.has(name)]
    if covariates:
        for band in Covariates.open(covariates, rasters).bands:
            data.predictors[band.name], is_class[band.name] = _sample(band, data.east, data.north), band.categorical
    elif rasters:
        table.find(rasters[0])

    stack = np.column_stack(list(data.predictors.values()))
    usable = np.isfinite(stack).any(axis=1) & np.isfinite(data.east + data.north)
    if not usable.any():
        raise InputError("No covariate has a value at any point. Check the coordinates and the covariates' CRS.")
    if not usable.all():
        data.notes.append(f"Left out: {counted(int((~usable).sum()), 'point')} without a position or any covariate.")
    east, north = data.east[usable], data.north[usable]
    position = np.column_stack([east, north] if is_planar else _flattened(east, north))
    points = Points(position, stack[usable], tuple(is_class), tuple(is_class.values()))
    variables: Json = {}
    for name, values in data.targets.items():
        progress("Comparing", len(variables), len(data.targets))
        variables[name] = compare_learners(points, values[usable], folds)
    progress("Comparing", len(variables), len(data.targets))
    return {"covariates": list(is_class), "variables": variables, "notes": data.notes + table.notes}


def _from_horizons(source: Source, table: PointTable, targets: list[str], predictors: list[str], layer: Layer) -> _Data:
    """Soil properties, checked and splined as an update would. A profile takes the predictors of its top horizon."""
    as_property = {name: own for name in predictors if (own := table.property_of(name))}
    reading = read_profiles(source, table.options, keep=[name for name in predictors if name not in as_property])
    horizons = reading.table
    tops = (
        horizons.sort_values("top_cm", kind="stable").groupby("profile_id").first().loc[horizons["profile_id"].unique()]
    )

    def averaged(name: str) -> Floats:
        return harmonise(horizons, PROPERTIES[name], [layer]).value[:, 0]

    def predictor(name: str) -> Floats:
        if name in as_property:
            return averaged(as_property[name])
        kept = pd.Series(tops[name])
        if pd.api.types.is_numeric_dtype(kept):
            return kept.to_numpy(float)
        return table.as_numbers(name, pa.array(kept.to_numpy(object), pa.large_string(), from_pandas=True))

    return _Data(
        tops["longitude"].to_numpy(float),
        tops["latitude"].to_numpy(float),
        {own: averaged(own) for name in targets if (own := table.property_of(name))},
        {name: predictor(name) for name in predictors},
        [f"Values are means over {layer.label}.", *reading.summary(), *filter(None, [reading.hold])],
    )


def _flattened(longitude: Floats, latitude: Floats) -> tuple[Floats, Floats]:
    """Kilometres on a plane that touches the globe among the points."""
    middle = np.argsort(latitude, kind="stable")[len(latitude) // 2]
    plane = f"+proj=aeqd +lat_0={latitude[middle]:.0f} +lon_0={longitude[middle]:.0f} +units=km +datum=WGS84"
    east, north = transformer("EPSG:4326", plane).transform(longitude.tolist(), latitude.tolist())
    return np.array(east), np.array(north)


def _sample(band: Band, longitude: Floats, latitude: Floats) -> Floats:
    """The band's own pixel at each point, reading only the windows that hold one."""
    grid: Grid = band.grid
    rows, columns, inside = grid.locate(longitude, latitude)
    windows = np.where(inside, rows // _WINDOW * grid.width + columns // _WINDOW, -1)
    values = np.full(len(rows), np.nan, np.float32)

    def read(window: int) -> None:
        here = np.flatnonzero(windows == window)
        tile = grid.tile_at(int(rows[here[0]]), int(columns[here[0]]), _WINDOW)
        values[here] = Covariates((band,)).read(grid.window(tile))[
            0, rows[here] - tile.row, columns[here] - tile.column
        ]

    concurrently(read, np.unique(windows[inside]).tolist())
    return values
