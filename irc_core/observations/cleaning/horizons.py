"""Soil sense within a profile: depths that can be, litter, replicates, and texture that adds up."""

import numpy as np
import pandas as pd

from irc_core.observations.cleaning.replicates import average_replicates
from irc_core.observations.findings import Findings, is_systematic
from irc_core.observations.methods import method_kinds
from irc_core.observations.parsing.rows import KEPT
from irc_core.soil.properties import TEXTURE

_DEEPEST_CM = 5_000
_TEXTURE_SLACK = 10
_DEPTHS = ["top_cm", "bottom_cm"]


def clean_horizons(frame: pd.DataFrame, measured: list[str], findings: Findings) -> pd.DataFrame:
    """One row for each profile, depth and kind of method, sorted. `measured` names the columns of values and errors."""
    properties = [name for name in measured if not name.endswith("_sd")]
    kept = [name for name in frame.columns if name.startswith(KEPT)]
    frame = _sound_depths(frame, measured, kept, findings)
    _check_texture(frame, findings)
    if "method" in frame:  # a row that lost its values must not lend its method to a replicate
        frame["method"] = frame["method"].where(frame[properties].notna().any(axis=1))
    frame = _merge_replicates(frame, measured, findings)
    _check_texture(frame, findings)  # again, for fractions that came on different rows
    for name in set(measured) - set(properties):
        frame[name] = frame[name].where(frame[name.removesuffix("_sd")].notna())
    frame = findings.drop_rows(frame, frame[properties + kept].isna().all(axis=1), "no usable value")

    above = frame[["profile", "bottom_cm"]].shift()
    overlaps = (frame["profile"] == above["profile"]) & (frame["top_cm"] < above["bottom_cm"])
    findings.count(overlaps.sum(), "Horizons that overlap the one above, and are averaged with it where they do")
    return frame


def _sound_depths(frame: pd.DataFrame, measured: list[str], kept: list[str], findings: Findings) -> pd.DataFrame:
    top, bottom = frame["top_cm"], frame["bottom_cm"]
    litter = frame["litter"].eq(True) if "litter" in frame else pd.Series(False, frame.index)
    faults = {
        "a litter layer": litter,
        "no usable depth": top.isna() | bottom.isna(),
        "above the soil surface (a negative depth)": top < 0,
        "a horizon of no thickness": top == bottom,
        "its top is below its bottom": top > bottom,
        f"deeper than {_DEEPEST_CM / 100:g} m": bottom > _DEEPEST_CM,
    }
    fault = np.select(list(faults.values()), np.arange(1, len(faults) + 1))
    if litter.any():  # where depths were counted from the top of the litter, count them from its bottom
        surface = top.where(fault == 0).groupby(frame["profile"]).transform("min")
        shift = bottom.where(litter & (top >= 0) & (bottom <= surface)).groupby(frame["profile"]).transform("max")
        frame[_DEPTHS] = frame[_DEPTHS].sub(shift.fillna(0), axis=0).round(9)
        findings.count(frame.loc[shift > 0, "profile"].nunique(), "Profiles moved up to start below their litter")
    # A soil class needs no depth, so its row stays, without the values.
    stays = frame[kept].notna().any(axis=1).to_numpy()
    has_values = frame[measured].notna().any(axis=1).to_numpy()
    for number, reason in enumerate(faults, 1):
        findings.drop_rows(frame, (fault == number) & (has_values | ~stays), reason)
    frame.loc[fault > 0, [*_DEPTHS, *measured]] = np.nan
    return frame.iloc[np.flatnonzero((fault == 0) | stays)].reset_index(drop=True)


def _check_texture(frame: pd.DataFrame, findings: Findings) -> None:
    names = [name for name in TEXTURE if name in frame]
    if len(names) < 2:
        return
    fractions = frame[names].to_numpy()
    total, count = np.nansum(fractions, axis=1), np.isfinite(fractions).sum(axis=1)
    unmeasured = (count >= 2) & (total == 0)
    wrong = ~unmeasured & ((total > 100 + _TEXTURE_SLACK) | ((count == 3) & (total < 100 - _TEXTURE_SLACK)))
    if is_systematic(int(wrong.sum()), int((count >= 2).sum())):
        findings.doubts.append(
            f"The texture of {wrong.sum():,} of {(count >= 2).sum():,} horizons sums to about "
            f"{np.median(total[wrong]):.3g} rather than 100. "
            "The likely cause is a factor of ten in one fraction, or a column that holds part of one."
        )
    for rows, reason in ((unmeasured, "0 stands for not measured"), (wrong, "sand, silt and clay do not sum to 100")):
        shown = [" + ".join(f"{value:g}" for value in row if value == value) for row in fractions[rows].tolist()]
        findings.drop_values(frame["origin"].to_numpy()[rows], "texture", shown, reason)
    frame.loc[unmeasured | wrong, names] = np.nan


def _merge_replicates(frame: pd.DataFrame, measured: list[str], findings: Findings) -> pd.DataFrame:
    keys = np.column_stack([frame["profile"], frame[_DEPTHS].fillna(-1), method_kinds(frame)])
    order = np.lexsort(keys.T[::-1])
    frame, keys = frame.iloc[order].reset_index(drop=True), keys[order]
    repeats = np.append(False, (keys[1:] == keys[:-1]).all(axis=1))[: len(frame)]
    if not repeats.any():
        return frame
    findings.count(repeats.sum(), "Repeated or part-filled rows merged into their horizon")
    grouped = frame.groupby(np.cumsum(~repeats))
    labels = [name for name in frame.columns if name == "method" or name.startswith(KEPT)]
    merged = frame[~repeats].reset_index(drop=True)
    merged[measured] = average_replicates(grouped[measured], merged["profile_id"], findings).to_numpy()
    for name in labels:
        merged[name] = grouped[name].first().to_numpy()
    return merged
