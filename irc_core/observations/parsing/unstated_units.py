"""The unit of a property whose column states none: told by its values where they leave no doubt, else refused."""

from dataclasses import dataclass

import numpy as np

from irc_core.arrays import Bools, Floats
from irc_core.errors import InputError
from irc_core.observations.findings import is_systematic
from irc_core.observations.headers.units import Unit
from irc_core.observations.headers.vocabulary import BY_OWN_NAME
from irc_core.observations.parsing.columns import Column, Columns
from irc_core.observations.parsing.numbers import Numbers
from irc_core.soil.properties import ORGANIC_MATTER_PER_CARBON, TEXTURE

_PEATY_PERCENT = 10  # a survey with a higher median is of peat, or is in g/kg
_DESERT_TOPSOIL_G_PER_KG = 3  # of organic matter: a lower median is all but surely in %
_USUAL_MATTER_TO_CARBON = (1.3, 2.6)
_USUAL_CARBON_TO_NITROGEN = (4, 35)


@dataclass(frozen=True)
class UnitClues:
    """What a sheet holds that can tell the unit of one of its columns."""

    columns: Columns
    parsed: dict[str, list[tuple[Column, Numbers]]]  # the rival columns of each property
    converted: dict[str, Floats]  # the properties whose unit is settled so far
    is_topsoil: Bools

    def unit_of(self, column: Column, found: Numbers) -> Unit:
        name, bare = column.meaning.role, found.bare[found.bare > 0]
        units = self.columns.vocabulary.units[name]
        by_factor = {unit.factor: unit for unit in reversed(list(units.values()))}
        in_cells = found.factors[np.isfinite(found.factors)]
        if len(in_cells) > len(bare) and (in_cells == in_cells[0]).all():
            return by_factor[in_cells[0]]
        if not len(bare):
            return by_factor[1]
        if name in TEXTURE:
            return units[self._texture(column, bare)]
        if name in ("som", "soc"):
            return units[self._organic(column, found, bare)]
        if name == "nitrogen":
            return units[self._nitrogen(column, bare)]
        if name == "bd" and 500 < np.median(bare) < 2650:
            return units["kgm3"]
        if name == "cfvo" and bare.max() < 1:
            raise _ambiguous(column, bare, "fraction")
        return by_factor[1]

    def _is_canonical(self, column: Column) -> bool:
        return self.columns.is_canonical and column.meaning.tier == BY_OWN_NAME

    def _texture(self, column: Column, bare: Floats) -> str:
        fractions = [self.parsed[name][0] for name in TEXTURE if self.parsed[name]]
        total = _texture_total([found.values for _, found in fractions])
        for spelling, expected in (("gkg", 1000), ("fraction", 1), ("pct", 100)):
            if abs(total / expected - 1) <= 0.1:
                return spelling
        unstated = [found.bare for other, found in fractions if not self.columns.stated_unit(other)]
        if np.quantile(np.concatenate([bare, *unstated]), 0.75) <= 1:
            raise _ambiguous(column, bare, "fraction")
        # In a longer table, that many impossible values hold the batch.
        if np.median(bare) > 100 and not is_systematic(int((bare > 100).sum()), len(bare)):
            raise _ambiguous(column, bare, "g/kg")
        return "pct"

    def _organic(self, column: Column, found: Numbers, bare: Floats) -> str:
        name, median = column.meaning.role, np.median(bare)
        if self._is_canonical(column):
            if median > _PEATY_PERCENT:
                if name == "soc":
                    raise _ambiguous(column, bare, "g/kg")
                self.columns.findings.note(
                    f"{column.header!r} is in % in a canonical table, so its median of {median:.3g} means peat. "
                    "If it is in g/kg, give --unit som=g/kg"
                )
            return "pct"
        impossible = int((bare > self.columns.vocabulary.properties[name].upper * 1.05).sum())
        if is_systematic(impossible, len(bare)) and median < 150 and bare.max() <= 1000:
            return "gkg"
        if name == "som" and (spelling := self._matter_by_carbon(found) or self._matter_by_topsoil(column, found)):
            return spelling
        raise _ambiguous(column, bare, "g/kg")

    def _matter_by_carbon(self, matter: Numbers) -> str | None:
        low, high = _USUAL_MATTER_TO_CARBON
        for column, found in self.parsed["soc"]:
            both = (matter.values > 0) & (found.values > 0)
            if both.any() and (unit := self.columns.stated_unit(column)):
                ratio = np.median(matter.values[both] / found.converted(unit.factor)[both])
                return "pct" if low <= ratio <= high else "gkg" if low <= ratio / 10 <= high else None
        return None

    def _matter_by_topsoil(self, column: Column, matter: Numbers) -> str | None:
        topsoil = matter.values[self.is_topsoil & (matter.values > 0)]
        if not len(topsoil) or (median := np.median(topsoil)) > _DESERT_TOPSOIL_G_PER_KG:
            return None
        if median < _DESERT_TOPSOIL_G_PER_KG / 10 and topsoil.max() < 1:  # too poor for % as well
            raise _ambiguous(column, topsoil, "fraction")
        self.columns.findings.note(
            f"{column.header!r} states no unit and is read in %, since only a desert's topsoil has {median:.3g} g/kg. "
            "To overrule that, give --unit som=g/kg"
        )
        return "pct"

    def _nitrogen(self, column: Column, bare: Floats) -> str:
        carbon = self.converted.get("soc", self.converted.get("som", np.empty(0)) / ORGANIC_MATTER_PER_CARBON)
        ratio_if_percent = np.median(carbon[carbon > 0]) / np.median(bare) if (carbon > 0).any() else np.nan
        low, high = _USUAL_CARBON_TO_NITROGEN
        if self._is_canonical(column):
            if not 10 * ratio_if_percent > 2 * high:  # its name says g/kg, and C:N does not rule that out
                return "gkg"
        elif low <= ratio_if_percent <= high:
            return "pct"
        elif low <= 10 * ratio_if_percent <= high:
            return "gkg"
        raise _ambiguous(column, bare, "g/kg")


def _texture_total(fractions: list[Floats]) -> float:
    if len(fractions) < len(TEXTURE) or not all((fraction > 0).any() for fraction in fractions):
        return np.nan
    totals = np.sum(fractions, axis=0)
    return float(np.median(totals[totals > 0]) if (totals > 0).any() else np.nanmean(fractions, axis=1).sum())


def _ambiguous(column: Column, bare: Floats, other: str) -> InputError:
    name = "texture" if column.meaning.role in TEXTURE else column.meaning.role
    return InputError(
        f"{column.header!r} has no unit, and values such as {np.median(bare):.3g} could be in % or {other}. "
        f"Give --unit {name}=% or --unit {name}={other}, or put the unit in the header."
    )
