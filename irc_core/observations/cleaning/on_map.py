"""Dropping profiles that are off the map, and noticing when swapped axes or a lost sign put them there."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from irc_core.arrays import Bools, Floats
from irc_core.errors import InputError
from irc_core.observations.findings import Findings

OnMap = Callable[[Floats, Floats], Bools]


def keep_on_map(frame: pd.DataFrame, on_map: OnMap, findings: Findings) -> pd.DataFrame:
    profiles = pd.factorize(frame["profile"])[0]
    longitude, latitude = frame.drop_duplicates("profile")[["longitude", "latitude"]].to_numpy().T.copy()
    inside = np.asarray(on_map(longitude, latitude))
    if inside.all():
        return frame
    slips = {
        "longitude and latitude are swapped": ("--swap-coordinates", latitude, longitude),
        "the longitudes change sign": ("--unit longitude=west", -longitude, latitude),
        "the latitudes change sign": ("--unit latitude=south", longitude, -latitude),
        "both coordinates change sign": ("--unit longitude=west --unit latitude=south", -longitude, -latitude),
    }
    fits = {slip: np.asarray(on_map(x, np.clip(y, -90, 90))) & (np.abs(y) <= 90) for slip, (_, x, y) in slips.items()}
    best = max(fits, key=lambda slip: fits[slip].sum())
    if fits[best].mean() >= (0.8 if inside.any() else 0.3) and inside.sum() <= 0.6 * fits[best].sum():
        option, x, y = slips[best]
        is_negative = (longitude[x == -longitude] < 0).any() or (latitude[y == -latitude] < 0).any()
        raise InputError(
            f"{inside.sum():,} of {len(inside):,} profiles lie on the map, but {fits[best].sum():,} do if {best}. "
            f"If that is right, {'correct the file' if is_negative else f'give {option}'}."
        )
    if not inside.any():
        raise InputError(
            f"All {len(inside):,} profiles are off the map: they lie at "
            f"longitude {longitude.min():.4g} to {longitude.max():.4g} and "
            f"latitude {latitude.min():.4g} to {latitude.max():.4g}. "
            "Check the coordinates, --crs, and that this is the right store."
        )
    reasons = np.select(
        [inside, *fits.values()], ["", *(f"off the map, but on it if {slip}" for slip in fits)], "off the map"
    )
    for reason in np.unique(reasons[~inside]):
        findings.drop_rows(frame, (reasons == reason)[profiles], str(reason))
    return frame[inside[profiles]].reset_index(drop=True)
