"""What a header means: which column it is, and in which unit."""

import re
import tomllib
from collections import deque
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from irc_core.errors import InputError
from irc_core.observations.headers import units
from irc_core.observations.headers.units import Unit, Units
from irc_core.observations.options import NO_OPTIONS, ReadOptions
from irc_core.observations.text import compact, tidy
from irc_core.soil.properties import PROPERTIES, TEXTURE, Property

BY_USER, BY_LAYOUT, BY_OWN_NAME, BY_SYNONYM, BY_VAGUE_NAME = range(5)
ID_ROLES = ("profile_id", "site_id", "sample_id")
DEPTH_ROLES = ("top_cm", "bottom_cm", "depth")
NOT_IN_WATER = re.compile(r"kcl|cacl|naf|phca\b|buffer|chloride")
NOT_OVEN_DRY = re.compile(
    r"third|13b|03+bar|33kpa|(?<!oven)moist|wet(?!ox|chem|comb|dig|siev|ash)|fieldcapacity|fieldstate|bdfi33"
)

_UNIT_GROUPS = {"depth": DEPTH_ROLES, "top_cm": DEPTH_ROLES, "bottom_cm": DEPTH_ROLES, "texture": TEXTURE}
_ALIASES = {
    "top": "top_cm",
    "bottom": "bottom_cm",
    "lon": "longitude",
    "lat": "latitude",
    "id": "profile_id",
    "oc": "soc",
}
_SD_WORDS = ("sd", "std", "stdev", "stddev", "standarddeviation")
_LONGEST_HEADER = 100
_MARKED = re.compile(r"""([^'"°]+)(''|"|')[)\]]?""")  # top ("), Lon '


class Meaning(NamedTuple):
    role: str  # a canonical column, or a step toward one, such as `latitude_minutes`
    unit: Unit | None  # as the header states it
    rank: tuple[int, int]  # the lowest wins: the tier, then the order of preference

    @property
    def tier(self) -> int:
        """How it was recognised, from `BY_USER` to `BY_VAGUE_NAME`."""
        return self.rank[0]


@cache
def _synonyms() -> tuple[dict[str, Meaning], dict[str, frozenset[str]]]:
    described = tomllib.loads(files(__package__).joinpath("synonyms.toml").read_text("utf-8"))
    groups = described.pop("groups")
    names, beside = {}, {}
    for role, entry in described.items():
        for tier, listed in ((BY_SYNONYM, entry["names"]), (BY_VAGUE_NAME, entry.get("vague", ""))):
            for position, name in enumerate(listed.split()):
                names[name] = Meaning(role, None, (tier, 0 if role in PROPERTIES else position))
        words = [entry.get("beside", ""), *(groups[group] for group in entry.get("beside_groups", ()))]
        beside[role] = frozenset(" ".join(words).split())
    return names, beside


class Vocabulary:
    """The synonyms, under a user's mapping and a layout's."""

    def __init__(
        self, properties: Mapping[str, Property], options: ReadOptions, layout: ReadOptions = NO_OPTIONS
    ) -> None:
        self.properties = {**PROPERTIES, **properties}
        self.units: dict[str, Units] = {
            **dict.fromkeys(DEPTH_ROLES, units.LENGTH),
            "longitude": units.LONGITUDE,
            "latitude": units.LATITUDE,
            **{
                name + suffix: units.units_of(known)
                for name, known in self.properties.items()
                for suffix in ("", "_sd")
            },
        }
        names, self._beside = _synonyms()
        self._names = names | {
            compact(name): Meaning(name, None, (BY_OWN_NAME, 0)) for name in self.properties if name not in PROPERTIES
        }
        self._roles = {compact(role): role for role in (*self._beside, *self.units)} | _ALIASES
        self._affixes = sorted(
            {*_SD_WORDS}.union(*self._beside.values(), *self.units.values()) - {""}, key=lambda word: (-len(word), word)
        )
        self._ignored = set(map(compact, options.ignore))
        self._mapped = {
            compact(header): Meaning(self.role(name), None, (tier, position))
            for tier, mapping in ((BY_LAYOUT, layout), (BY_USER, options))
            for name, headers in mapping.columns.items()
            for position, header in enumerate(headers)
        }
        self.layout_units, self.user_units = self._stated_units(layout), self._stated_units(options)

    def role(self, name: str) -> str:
        """The column that an option names."""
        if compact(name) not in self._roles:
            usual = ["profile_id", "longitude", "latitude", *DEPTH_ROLES, "date", "method", *self.properties]
            raise InputError(f"The options name an unknown column, {name!r}. The usual ones are: {', '.join(usual)}.")
        return self._roles[compact(name)]

    def ignores(self, header: str) -> bool:
        return compact(header) in self._ignored

    def meaning(self, header: str) -> Meaning | None:
        key = compact(header)
        if not key or key in self._ignored:
            return None
        found = self._recognise(key, header) if len(key) <= _LONGEST_HEADER else None
        if found and (marked := _MARKED.fullmatch(tidy(header))):
            length, angle = ("feet", "minutes") if marked[2] == "'" else ("inches", "seconds")
            if found.role in ("longitude", "latitude"):
                return self._names[found.role + angle]
            if found.role in DEPTH_ROLES:
                found = found._replace(unit=found.unit or units.LENGTH[length])
        if (mapped := self._mapped.get(key)) is None:
            return found
        unit = found.unit if found and found.role == mapped.role else self._trailing_unit(header, mapped.role)
        return mapped._replace(unit=unit)

    def _recognise(self, key: str, header: str) -> Meaning | None:
        """Peel words off both ends until a name is left. It counts if its role allows every peeled word."""
        queue: deque[tuple[str, tuple[str, ...]]] = deque([(key, ())])
        seen = set()
        while queue:
            rest, peeled = queue.popleft()
            if rest in self._names and (found := self._qualified(rest, peeled)):
                if rest == "mo" and not _is_organic_matter(header, found.unit):
                    return None
                is_own = key == compact(found.role) and found.tier == BY_SYNONYM and key not in ("value", "date")
                return found._replace(rank=(BY_OWN_NAME, 0)) if is_own else found
            for word in self._affixes if len(peeled) < 5 else ():
                for shorter in (rest.removesuffix(word), rest.removeprefix(word)):
                    if shorter != rest and (state := (shorter, tuple(sorted((*peeled, word))))) not in seen:
                        seen.add(state)
                        queue.append(state)
        return None

    def _qualified(self, name: str, words: tuple[str, ...]) -> Meaning | None:
        role, _, rank = self._names[name]
        allowed = self.units.get(role, {})
        telling = [word for word in words if word not in self._beside.get(role, ())]
        if role in self.properties and (markers := set(telling) & set(_SD_WORDS)):
            role, telling = f"{role}_sd", [word for word in telling if word not in markers]
        if not telling and role in DEPTH_ROLES and "in" in words:
            telling = ["in"]  # inches, unless another unit follows as in "depth in cm"
        if any(word not in allowed for word in telling) or len({allowed[word] for word in telling}) > 1:
            return None
        if name == "n" and not telling:
            return None  # a bare N is as often a count or a northing
        return Meaning(role, allowed[telling[0]] if telling else None, rank)

    def _trailing_unit(self, header: str, role: str) -> Unit | None:
        tails = (compact(header[gap.end() :]) for gap in re.finditer(r"[\s_(\[,]+|(?=%)", header))
        return next((self.units[role][tail] for tail in tails if tail in self.units.get(role, {})), None)

    def _stated_units(self, options: ReadOptions) -> dict[str, Unit]:
        stated = {}
        for name, spelling in options.units.items():
            for role in _UNIT_GROUPS.get(name.lower()) or _UNIT_GROUPS.get(self.role(name)) or [self.role(name)]:
                allowed = self.units.get(role, {})
                if compact(spelling) not in allowed:
                    choices = ", ".join(dict.fromkeys(unit.name for unit in allowed.values())) or "none"
                    raise InputError(f"{spelling!r} is not a unit of {name}. Its units are: {choices}.")
                stated[role] = allowed[compact(spelling)]
        return stated


def _is_organic_matter(header: str, unit: Unit | None) -> bool:
    """MO is organic matter in the Romance languages, but Mo is molybdenum and mo a month."""
    return bool(re.search(r"M\.? ?O", header)) and (unit is None or unit.name != "mg/kg")


def why_unused(header: str) -> str | None:
    """For a header that resembles a property and was not taken for one: the reason, or how to have it read."""
    key, words = compact(header), re.findall(r"[^\W_]+", header.lower())
    names, _ = _synonyms()
    if key.startswith("ph") and NOT_IN_WATER.search(key):
        return "not pH in water"
    if re.match(r"bd|db|bulkd", key) and NOT_OVEN_DRY.search(key):
        return "not oven-dry density"
    if re.fullmatch(r"(total|tot)?(c|carbon|carbono)(total|tot)?(pct|percent|gkg1?)?", key):
        return "may include carbonates; if it is organic carbon, give --column soc=HEADER"
    if re.match(r"coarsefrag|gravel|stones", key):
        return "may be by weight; if it is by volume, give --column cfvo=HEADER"
    leading = (names.get(compact("".join(words[:count]))) for count in (3, 2, 1))
    role = next((found.role for found in leading if found and found.role in PROPERTIES), None)
    return f"if it is {role}, give --column {role}=HEADER" if role and words[0] != "n" else None
