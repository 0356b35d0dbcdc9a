"""The unit of a property whose column states none: told by its values where they leave no doubt, else refused."""

import numpy as np

from irc_core.arrays import Floats
from irc_core.errors import InputError
from irc_core.observations.findings import is_systematic
from irc_core.observations.headers.units import Unit
from irc_core.observations.headers.vocabulary import BY_OWN_NAME
from irc_core.observations.parsing.columns import Column, Columns
from irc_core.observations.parsing.numbers import Numbers
from irc_core.soil.properties import ORGANIC_MATTER_PER_CARBON, TEXTURE

_HIGHEST_USUAL_MEDIAN = {"soc": 10, "som": 8}  # in %; above it, the table is either peat or in g/kg
_USUAL_CARBON_TO_NITROGEN = (4, 35)


def evident_unit(
    columns: Columns,
    column: Column,
    found: Numbers,
    parsed: dict[str, list[tuple[Column, Numbers]]],
    read: dict[str, Floats],
) -> Unit:
    """The unit of a column that states none: the only one that its values allow, or the one that everybody uses."""
    name, bare = column.meaning.role, found.bare[found.bare > 0]
    units = columns.vocabulary.units[name]
    own = next(unit for unit in units.values() if unit.factor == 1)
    in_cells = np.unique(found.factors[np.isfinite(found.factors)])
    if len(in_cells) == 1 and np.isfinite(found.factors).sum() > len(bare):
        return next(unit for unit in units.values() if unit.factor == in_cells[0])
    if not len(bare):
        return own
    median, other = float(np.median(bare)), "g/kg"
    is_canonical = columns.is_canonical and column.meaning.rank[0] == BY_OWN_NAME
    if name in TEXTURE:
        total = _texture_total([parsed[fraction][0][1].values for fraction in TEXTURE if parsed[fraction]])
        for spelling, expected in (("gkg", 1000), ("fraction", 1), ("pct", 100)):
            if abs(total / expected - 1) < 0.03:
                return units[spelling]
        if bare.max() > 1 or len(bare) < 3:
            return own
        other = "fraction"
    elif name == "cfvo" and len(bare) >= 3 and bare.max() < 1:
        other = "fraction"
    elif name == "bd":
        return units["kgm3"] if 500 < median < 2650 else own
    elif name in _HIGHEST_USUAL_MEDIAN:
        if median <= _HIGHEST_USUAL_MEDIAN[name] and (name == "som" or is_canonical):
            return own
        if name == "som" and is_canonical:
            return own  # the guard compares it with the prior
        impossible = int((bare > columns.vocabulary.properties[name].upper * 1.05).sum())
        if not is_canonical and is_systematic(impossible, len(bare)) and median < 150 and bare.max() <= 1000:
            return units["gkg"]
    elif name == "nitrogen":
        carbon = read["soc"] if "soc" in read else read.get("som", np.empty(0)) / ORGANIC_MATTER_PER_CARBON
        ratio = np.median(carbon[carbon > 0]) / median if (carbon > 0).any() else np.nan
        low, high = _USUAL_CARBON_TO_NITROGEN
        if is_canonical and not 10 * ratio > 2 * high:  # its name says g/kg, and C:N does not rule that out
            return own
        for spelling, scale in (("pct", 1), ("gkg", 10)):
            if not is_canonical and low <= ratio * scale <= high:
                return units[spelling]
    else:
        return own
    raise InputError(
        f"{column.header!r} has no unit, and values such as {median:.3g} could be in % or {other}. "
        f"Give --unit {name}=% or --unit {name}={other}, or put the unit in the header."
    )


def _texture_total(fractions: list[Floats]) -> float:
    if len(fractions) < len(TEXTURE) or not all((fraction > 0).any() for fraction in fractions):
        return np.nan
    totals = np.sum(fractions, axis=0)
    return float(np.median(totals[totals > 0]) if (totals > 0).any() else np.nanmean(fractions, axis=1).sum())
