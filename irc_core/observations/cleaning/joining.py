"""Several sheets as one: horizons are stacked, and sites and laboratory results are looked up by their ids."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from irc_core.arrays import Bools
from irc_core.errors import InputError
from irc_core.observations.cleaning.replicates import average_replicates
from irc_core.observations.findings import Findings
from irc_core.observations.headers.vocabulary import ID_ROLES
from irc_core.observations.parsing.rows import KEPT, KEY
from irc_core.observations.text import quoted

SAME_PLACE_DEGREES = 3e-4  # about 30 m: two readings of a handheld GPS at one pit


class Part(NamedTuple):
    name: str
    frame: pd.DataFrame


def join(bases: list[Part], lookups: list[Part], measured: Collection[str], findings: Findings) -> pd.DataFrame:
    """The rows of `bases`, with what `lookups` can add to them."""
    frame = pd.concat([part.frame for part in bases], ignore_index=True)
    if len(bases) > 1:
        findings.note(f"The rows of {quoted([part.name for part in bases])} are read as one table")
    had_places = frame["longitude"].notna().any() if "longitude" in frame else False
    orphans = np.ones(len(frame), bool)
    attempts = []
    for part in sorted(lookups, key=lambda part: "longitude" in part.frame):  # a table of pedons leads on to the sites
        has_values, has_places = any(name in measured for name in part.frame.columns), "longitude" in part.frame
        is_bridge = {"profile_id", "site_id"} <= set(part.frame) and "site_id" not in frame
        if not (has_values or has_places or is_bridge or any(name.startswith(KEPT) for name in part.frame.columns)):
            findings.note(f"{part.name} holds no soil data and is not read")
            continue
        keys = _keys(frame, part.frame, has_values and not has_places)
        if keys and has_places:
            _refuse_row_numbers(frame, bases[0].name, part, keys)
        found = _look_up(frame, part, keys, measured, findings) if keys else np.zeros(len(frame), bool)
        if has_places:
            orphans &= ~found
            attempts.append(_mismatch(frame, bases[0].name, part, keys))
        if not found.any():
            findings.note(f"{part.name} shares no id with the horizons and is not read")
    if attempts and not had_places:
        if orphans.all():
            raise InputError(attempts[0])
        frame = findings.drop_rows(frame, orphans, "its id is not among the sites")
    return frame.drop(columns=[name for name in frame.columns if name.startswith(KEY)])


def _keys(left: pd.DataFrame, right: pd.DataFrame, by_sample: bool) -> tuple[str, str] | None:
    """The pair of columns that links two tables, by name alone: numbers match by chance too easily."""
    shared = [name for name in right.columns if name in left]
    preferred = ["sample_id", *ID_ROLES] if by_sample else ["profile_id", "site_id"]
    others = [
        name
        for name in shared
        if name.startswith(KEY) and name != f"{KEY}id" and right[name].nunique() > len(right) / 2
    ]
    if name := next((name for name in (*preferred, *others) if name in shared), None):
        return name, name
    left_ids, right_ids = ([role for role in ID_ROLES if role in side] for side in (left, right))
    return (left_ids[0], right_ids[0]) if left_ids and right_ids else None


def _refuse_row_numbers(frame: pd.DataFrame, name: str, part: Part, keys: tuple[str, str]) -> None:
    """A bare `id` that never repeats may just number the horizons, and then matches the sites' ids by chance."""
    if keys[0] != "sample_id" or f"{KEY}id" not in frame or not frame["sample_id"].equals(frame[f"{KEY}id"]):
        return
    ids = frame["sample_id"]
    if not ids.dropna().is_unique:
        return
    has_rival = any(
        frame[other].isin(part.frame[keys[1]].dropna()).mean() > 0.5 and not frame[other].equals(ids)
        for other in frame.columns
        if other.startswith(KEY) and other not in part.frame
    )
    goes_down = "top_cm" in frame and (frame["top_cm"] == frame["bottom_cm"].shift()).any()
    if has_rival or (goes_down and not part.frame.duplicated(["longitude", "latitude"]).any()):
        raise InputError(
            f"In {name}, 'id' may number the rows and not the sites of {part.name}. "
            "Name the column that holds the site's id with --column profile_id=HEADER."
        )


def _spelled_as(ids: "pd.Series[str]", known: "pd.Series[str]") -> "pd.Series[str]":
    """The ids, in the letter case of the known ones wherever only that differs."""
    strays = ids[~ids.isin(known.dropna())].dropna()
    if strays.empty:
        return ids
    spellings = {label.casefold(): label for label in known.dropna().unique()}
    return ids.mask(ids.index.isin(strays.index), strays.map(lambda label: spellings.get(label.casefold(), label)))


def _look_up(
    frame: pd.DataFrame, part: Part, keys: tuple[str, str], measured: Collection[str], findings: Findings
) -> Bools:
    """Fill the gaps of `frame` from the part, and say which rows it knows."""
    left, right = frame[keys[0]], part.frame[keys[1]]
    if "dataset" in frame and "dataset" in part.frame:  # ids may start again in each data set
        left, right = (side["dataset"].fillna("") + "/" + ids for side, ids in ((frame, left), (part.frame, right)))
    left = _spelled_as(left, right)
    grouped = part.frame.groupby(right.to_numpy(), sort=False)
    values = [name for name in part.frame.columns if name in measured]
    offered = grouped[
        [name for name in part.frame.columns if name not in ("origin", "top_cm", "bottom_cm", "litter", *values)]
    ].first()
    if values and "top_cm" in frame and (frame.groupby(left.to_numpy())["top_cm"].nunique() > 1).any():
        findings.note(f"{part.name} has no depths, so its {', '.join(values)} cannot be given to a horizon")
    elif values:
        offered[values] = average_replicates(grouped[values], offered.index, findings)
    if "longitude" in offered:
        place = ["longitude", "latitude"]
        torn = (grouped[place].max() - grouped[place].min()).max(axis=1) > SAME_PLACE_DEGREES
        offered[place] = grouped[place].median().mask(torn)
        findings.drop_rows(part.frame, right.isin(torn.index[torn]), "the same site is listed at another place")
    unused = ~right.isin(left.dropna().unique())
    if not unused.all():
        findings.drop_rows(part.frame, unused, "no horizon has its id")

    matched = offered.reindex(left.to_numpy()).reset_index(drop=True)
    for name in matched.columns:
        frame[name] = frame[name].where(frame[name].notna(), matched[name]) if name in frame else matched[name]
    return left.isin(offered.index).to_numpy()


def _mismatch(frame: pd.DataFrame, name: str, part: Part, keys: tuple[str, str] | None) -> str:
    cure = "Name the id that they share with --column profile_id=HEADER."
    if keys is None:
        return f"{name} has no coordinates, and no id column links it to {part.name}. {cure}"
    left, right = (quoted(ids.dropna().unique()[:3].tolist()) for ids in (frame[keys[0]], part.frame[keys[1]]))
    return f"No id in {name} ({left}) is found in {part.name} ({right}), which has the coordinates. {cure}"
