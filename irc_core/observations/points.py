"""Tables of points at which to sample a map."""

import numpy as np
import pandas as pd

from irc_core.errors import InputError
from irc_core.observations.findings import Findings
from irc_core.observations.opening import Source, names_of, naming, open_tables, require_columns
from irc_core.observations.options import NO_OPTIONS, ReadOptions
from irc_core.observations.parsing.other_columns import numbers_or_text, unaltered
from irc_core.observations.parsing.positions import has_positions, read_positions
from irc_core.soil.properties import PROPERTIES


def read_points(source: Source, options: ReadOptions = NO_OPTIONS) -> pd.DataFrame:
    """Every row of a table in order, with its own columns and `longitude` and `latitude`, NaN where unusable."""
    tables, _ = open_tables(source, options, PROPERTIES, Findings())
    require_columns(tables, need_values=False)
    placed = [table for table in tables if has_positions(table)]
    if len(placed) > 1:
        raise InputError(
            f"{names_of([table.sheet for table in placed])} all hold points. Give one, or choose with --sheet."
        )
    sheet = placed[0].sheet
    with naming(sheet):
        longitude, latitude = read_positions(placed[0])
    longitude[list(sheet.malformed)] = latitude[list(sheet.malformed)] = np.nan
    if isinstance(source, pd.DataFrame):
        return pd.DataFrame(source).assign(longitude=longitude, latitude=latitude)
    own = {}
    for name, cells in sheet.named_columns().items():
        meaning = placed[0].vocabulary.meaning(name)
        is_quantity = meaning and meaning.role in (*placed[0].vocabulary.units, "x", "y")
        own[name] = numbers_or_text(cells, placed[0]) if is_quantity else unaltered(cells)
    return pd.DataFrame(own | {"longitude": longitude, "latitude": latitude})
