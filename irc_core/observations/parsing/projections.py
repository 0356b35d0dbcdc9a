"""Which coordinate system each row is in, and the way from there to WGS 84."""

import re

import numpy as np
import pandas as pd

from irc_core.arrays import Bools, Floats
from irc_core.errors import InputError
from irc_core.observations.parsing.columns import Columns
from irc_core.observations.text import compact

WGS84 = "EPSG:4326"
_DATUMS = {"wgs84": 4326, "nad83": 4269, "nad27": 4267, "wgs72": 4322, "etrs89": 4258, "ed50": 4230, "sad69": 4618}
_DATUMS |= {"sirgas2000": 4674, "gda94": 4283, "gda2020": 7844, "agd66": 4202, "oldhawaiian": 4135}


def rows_by_crs(
    columns: Columns, own: str | None, in_degrees: bool, says_degrees: bool, known: Bools
) -> dict[str | None, Bools]:
    """The rows in each CRS. What a file says of itself goes before the option, which may be a store's default."""
    stated = columns.options.crs
    if stated and says_degrees and in_degrees and not _is_geographic(stated):
        stated = None
    if own and (in_degrees or not _is_geographic(own)):  # GeoJSON claims WGS 84 for whatever it holds
        stated = own
    if not in_degrees and stated and _is_geographic(stated):
        stated = None
    systems = {stated: known}
    if "crs" in columns and not own:
        codes, names = pd.factorize(columns.texts("crs"))
        for code, name in enumerate(names):
            number = _DATUMS.get(compact(name), compact(name).removeprefix("epsg"))
            if re.fullmatch(r"\d{4,5}", str(number)) and _is_geographic(f"EPSG:{number}") == in_degrees:
                systems[stated] = systems[stated] & (codes != code)
                systems[f"EPSG:{number}"] = systems.get(f"EPSG:{number}", False) | (known & (codes == code))
            elif in_degrees and not stated:
                columns.findings.note(f"Coordinates on an unknown datum, such as {name[:30]!r}, are taken as WGS 84")
    return {crs: rows for crs, rows in systems.items() if rows.any()}


def _is_geographic(crs: str) -> bool:
    import pyproj

    try:
        return pyproj.CRS(crs).is_geographic
    except pyproj.exceptions.CRSError as error:
        raise InputError(f"{crs[:80]!r} is not a known coordinate system. Give a code such as EPSG:32633.") from error


def to_wgs84(x: Floats, y: Floats, crs: str | None) -> tuple[Floats, Floats]:
    import pyproj

    try:
        transformer = pyproj.Transformer.from_crs(crs, WGS84, always_xy=True)
    except pyproj.exceptions.ProjError as error:
        raise InputError("The file's coordinate system is not tied to the Earth. Save it in one that is.") from error
    given, swapped = (
        np.array(transformer.transform(first.tolist(), second.tolist()))
        for first, second in ((x, y), (y[:200], x[:200]))
    )
    area = pyproj.CRS(crs).area_of_use
    if area and area.west < area.east and not _is_geographic(str(crs)):
        low, high = np.array([[area.west - 10], [area.south - 10]]), np.array([[area.east + 10], [area.north + 10]])
        fits, fits_swapped = (
            ((points >= low) & (points <= high)).all(axis=0).mean() > 0.5 for points in (given, swapped)
        )
        if not fits:
            cure = "They fit it when swapped: give --swap-coordinates." if fits_swapped else "Check --crs."
            raise InputError(
                f"The coordinates, such as {x[0]:.10g}, {y[0]:.10g}, lie far outside {pyproj.CRS(crs).name}. {cure}"
            )
    return given[0], given[1]
