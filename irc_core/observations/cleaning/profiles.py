"""Which rows form one profile, and where it is."""

import numpy as np
import pandas as pd

from irc_core.arrays import Bools, Ints
from irc_core.observations.cleaning.joining import SAME_PLACE_DEGREES
from irc_core.observations.findings import Findings
from irc_core.observations.headers.vocabulary import ID_ROLES
from irc_core.observations.parsing.cells import Texts

_PLACE = ["longitude", "latitude"]


def identify_profiles(frame: pd.DataFrame, measured: list[str], findings: Findings) -> pd.DataFrame:
    """Number the profiles in a column `profile`, and give each one id, one position and one date."""
    frame = frame.assign(profile_id=_labels(frame))
    codes, labels = pd.factorize(frame["profile_id"])
    frame["profile"] = np.append(pd.factorize(np.array([label.casefold() for label in labels], object))[0], -1)[codes]
    frame = _placed(frame, measured, findings)
    frame = findings.drop_rows(frame, frame["longitude"].isna(), "no usable position")
    frame["profile"] = _numbered(frame, ["profile", *_PLACE])
    if "date" in frame:
        revisited = _sampled_again(frame, ["date"])
        frame["profile"] = _numbered(frame.assign(date=frame["date"].where(revisited)), ["profile", "date"])
        frame["date"] = frame.groupby("profile")["date"].transform("min")

    frame["profile_id"] = _unique_ids(frame.drop_duplicates("profile"), findings)[frame["profile"].to_numpy()]
    return frame


def _unique_ids(heads: pd.DataFrame, findings: Findings) -> Texts:
    """An id for each profile, from its first row."""
    names = heads["profile_id"].copy()
    unnamed = heads[names.isna()]
    names[unnamed.index] = [f"at_{x:.6f}_{y:.6f}" for x, y in unnamed[_PLACE].to_numpy().tolist()]
    reused = heads[names.duplicated(keep=False)].sort_values([*_PLACE, *(["date"] if "date" in heads else [])]).index
    taken, counts = set(names), dict.fromkeys(names[reused], 0)

    def numbered(name: str) -> str:
        while True:
            counts[name] += 1
            if f"{name}~{counts[name]}" not in taken:
                return f"{name}~{counts[name]}"

    names[reused] = [numbered(name) for name in names[reused]]
    findings.count(len(counts), "Ids that stand for several pits or visits, now told apart as ID~1, ID~2")
    return names.to_numpy()


def _labels(frame: pd.DataFrame) -> "pd.Series[str]":
    labels = pd.Series(None, index=frame.index, dtype=object)
    for role in ID_ROLES[:2]:
        if role in frame:
            labels = labels.where(labels.notna(), frame[role])
    if "sample_id" in frame and labels.isna().all():
        # An id that changes with depth at one place names samples, and the place then tells the profile.
        names_profiles = (frame.groupby("sample_id")["top_cm"].nunique() > 1).any()
        if names_profiles or not (frame.groupby(_PLACE)["top_cm"].nunique() > 1).any():
            return frame["sample_id"]
    return labels


def _numbered(frame: pd.DataFrame, by: list[str]) -> Ints:
    """Groups, in order of first appearance."""
    return pd.factorize(frame.groupby(by, dropna=False, sort=False).ngroup())[0]


def _placed(frame: pd.DataFrame, measured: list[str], findings: Findings) -> pd.DataFrame:
    """The rows of an id share its position. An id at several places is several pits, or has a typing error."""
    grouped = frame.groupby("profile")[_PLACE]
    named = (frame["profile"] >= 0).to_numpy()
    spread = (grouped.transform("max") - grouped.transform("min")).to_numpy()
    scattered = named & (spread > SAME_PLACE_DEGREES).any(axis=1)
    wandering = named & ~scattered & (spread > 0).any(axis=1)
    neighbours = frame["profile"].isin(_measured_twice(frame[wandering], measured)).to_numpy()
    one_pit = named & ~scattered & ~neighbours
    frame.loc[one_pit, _PLACE] = grouped.transform("median")[one_pit]
    frame.loc[neighbours, _PLACE] = frame[neighbours].groupby("profile")[_PLACE].ffill()
    doubtful = frame[scattered & frame["longitude"].notna()]
    doubtful = doubtful[~_sampled_again(doubtful, _PLACE) & doubtful["top_cm"].notna()]
    votes = doubtful.groupby(["profile", *_PLACE])["origin"].transform("size")
    outvoted = doubtful.index[votes * 2 <= doubtful.groupby("profile")["origin"].transform("size")]
    return findings.drop_rows(frame, frame.index.isin(outvoted), "its position differs from the rest of its profile")


def _measured_twice(frame: pd.DataFrame, measured: list[str]) -> set[int]:
    """The profiles that have a property at one depth in two spots: these are two pits, and no drift of a GPS."""
    found: set[int] = set()
    for name in measured:
        samples = frame.loc[frame[name].notna(), ["profile", "top_cm", *_PLACE]].dropna().drop_duplicates()
        found.update(samples.loc[samples.duplicated(["profile", "top_cm"]), "profile"])
    return found


def _sampled_again(frame: pd.DataFrame, by: list[str]) -> Bools:
    """The rows of profiles in which some depth was sampled under two different values of `by`."""
    rows = frame.dropna(subset=by).sort_values(["profile", "top_cm", "bottom_cm", *by])
    before = rows[["profile", "bottom_cm", *by]].shift()
    again = (
        (rows["profile"] == before["profile"])
        & (rows["top_cm"] < before["bottom_cm"])
        & (rows[by] != before[by]).any(axis=1)
    )
    return frame["profile"].isin(rows.loc[again, "profile"]).to_numpy()
