"""Units, as people spell them."""

from collections.abc import Mapping
from typing import NamedTuple

from irc_core.observations.text import compact, tidy
from irc_core.soil.properties import Property


class Unit(NamedTuple):
    name: str
    factor: float  # to the canonical unit


Units = Mapping[str, Unit]  # by compact spelling


def _family(*members: tuple[str, float, str]) -> dict[str, Unit]:
    return {
        spelling: Unit(name, factor)
        for name, factor, spellings in members
        for spelling in (compact(name), *spellings.split())
    }


_PERCENT = "percent perc pc percentage prozent porcentaje"
LENGTH = _family(
    ("cm", 1, "cms centimetre centimetres centimeter centimeters"),
    ("mm", 0.1, "millimetre millimetres millimeter millimeters"),
    ("dm", 10, ""),
    ("m", 100, "metre metres meter meters"),
    ("inches", 2.54, "in inch"),
    ("feet", 30.48, "ft foot"),
)
_MASS = _family(
    ("%", 1, f"{_PERCENT} wtpct pctwt pctww wpct masspct pctmass mpct g100g g100g1 gper100g dagkg dagkg1"),
    ("g/kg", 0.1, "gkg1 gperkg mgg mgg1 permille permil gckg gckg1 gnkg gnkg1"),
    ("dg/kg", 0.01, "dgkg1"),
    ("cg/kg", 0.001, "cgkg1"),
    ("mg/kg", 1e-4, "mgkg1 mgperkg ppm ugg ugg1"),
    ("fraction", 100, "kgkg kgkg1 gg gg1"),
)
_VOLUME = _family(
    ("%", 1, f"{_PERCENT} volpct pctvol pctvv cm3100cm3"), ("cm³/dm³", 0.1, ""), ("fraction", 100, "m3m3 cm3cm3")
)
_DENSITY = _family(
    ("g/cm³", 1, "gcc gml gpercm3 mgm3 tm3 kgdm3 kgl"), ("kg/m³", 0.001, "kgperm3 gdm3 gl"), ("cg/cm³", 0.01, "")
)
_CHARGE = _family(
    ("cmol(c)/kg", 1, "cmolkg cmolkg1 cmolckg1 meq100g meq100g1 me100g meq"),
    ("mmol(c)/kg", 0.1, "mmolkg mmolkg1 mmolckg1 meqkg"),
)
_PH = _family(("pH", 1, "phunits phunit units unitless none su"))
LONGITUDE = _family(("east", 1, "e"), ("west", -1, "w"))
LATITUDE = _family(("north", 1, "n"), ("south", -1, "s"))

SPELLINGS = frozenset({*LENGTH, *_MASS, *_VOLUME, *_DENSITY, *_CHARGE, "deg", "degrees", "decimaldegrees", "dd"})


def spelling_of(unit: str) -> str:
    return "in" if tidy(unit) in ('"', "''") else compact(unit)


def units_of(soil_property: Property) -> Units:
    """The units that convert to the property's own."""
    own = compact(soil_property.unit)
    for family in (_VOLUME,) if soil_property.name == "cfvo" else (_MASS, _DENSITY, _CHARGE, _PH, LENGTH):
        if own in family:
            return {spelling: Unit(name, factor / family[own].factor) for spelling, (name, factor) in family.items()}
    return {own: Unit(soil_property.unit, 1)}
