"""Signs that a sheet's coordinates are not what they seem."""

import re

import numpy as np

from irc_core.arrays import Bools, Floats
from irc_core.errors import InputError
from irc_core.observations.parsing.cells import distinct, is_blank, matches
from irc_core.observations.parsing.columns import Columns
from irc_core.observations.text import compact

_UP_TO_SIXTY = r"^([0-5]?[0-9]([.,][0-9]*)?|60) ?[^0-9]?$"
_HINT_OF_DEGREES = re.compile(r"lon|lat|deg|°|wgs|dd\b", re.IGNORECASE)
_SMALLEST_PLOT = 10  # across, in metres or feet
_ZONE_HEADERS = ("zone", "utmzone", "zoneutm", "zona", "zonautm", "huso", "fuso", "mgazone")


def refuse_local_grid(name: str, x: Floats, y: Floats) -> None:
    """A bare x and y are degrees only if, as metres, they would be finer than a millimetre and all within 10 m."""
    thousandths = np.abs(np.concatenate([x, y])) * 1000
    is_fine = (np.abs(thousandths - thousandths.round()) > 1e-3).mean() >= 0.5
    if not _HINT_OF_DEGREES.search(name) and not (is_fine and max(np.ptp(x), np.ptp(y)) < _SMALLEST_PLOT):
        raise InputError(
            f"The coordinates in {name}, such as {x[0]:.10g}, {y[0]:.10g}, could be degrees or a local grid. "
            "If they are degrees, give --crs EPSG:4326. If not, give their --crs, or add longitude and latitude."
        )


def refuse_unread_parts(columns: Columns, axes: tuple[str, str], x: Floats, y: Floats) -> None:
    """Whole degrees or minutes, with a nameless column of numbers up to 60 after each, lack their finer part."""
    sheet, roles = columns.sheet, [meaning.role if meaning else None for meaning in columns.meanings]
    following = []
    for role, angle, values in zip(axes, ("longitude", "latitude"), (x, y), strict=True):
        has_minutes = f"{angle}_minutes" in roles
        index = roles.index(f"{angle}_minutes" if has_minutes else role) + 1
        if index == len(roles) or roles[index] not in (None, role) or columns.vocabulary.ignores(sheet.headers[index]):
            return
        steps, cells = values * (60 if has_minutes else 1), sheet.columns[index].drop_null()
        if (np.abs(steps - steps.round()) > 1e-6).any() or (np.abs(values) > 360).any():
            return
        if matches(cells, _UP_TO_SIXTY).sum() * 2 <= len(cells):
            return
        following.append(f"--column {angle}_{'seconds' if has_minutes else 'minutes'}=HEADER")
    raise InputError(
        "The columns after the coordinates look like their minutes or seconds. Give each a header of its own, such "
        f"as lon_min and lon_sec, or give {' '.join(following)}. If they are something else, give --ignore HEADER."
    )


def refuse_other_zone(columns: Columns, crs: str, rows: Bools) -> None:
    import pyproj

    name = pyproj.CRS(crs).name
    given = re.search(r"(?:UTM|MGA) zone (\d+)([NS]?)", name)
    for header, cells in zip(columns.sheet.headers, columns.sheet.columns, strict=True):
        if not given or compact(header) not in _ZONE_HEADERS or columns.vocabulary.ignores(header):
            continue
        for text in distinct(cells.filter(rows))[0].to_pylist():
            zone = re.fullmatch(r"(?:utm)?(?:zone)?(\d\d?)([c-x]?|north|south)", compact(text.removesuffix(".0")))
            if is_blank(text) or not zone:
                continue
            # S may be the southern hemisphere or a band of the northern.
            side = {"": "", "s": "", "south": "S"}.get(zone[2], "S" if zone[2] < "n" else "N")
            if int(zone[1]) != int(given[1]) or (side and side != (given[2] or "S")):
                raise InputError(
                    f"{header!r} holds {text!r}, but --crs is {name}. Correct --crs, or add a column of EPSG codes "
                    f"if the zones differ. If it is no UTM zone, give --ignore {header!r}."
                )
