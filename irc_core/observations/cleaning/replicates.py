"""Several measurements of one horizon."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from irc_core.observations.findings import Findings

if TYPE_CHECKING:
    from pandas.api.typing import DataFrameGroupBy


def average_replicates(
    horizons: "DataFrameGroupBy[Any, Any]", ids: "pd.Series[str] | pd.Index[str]", findings: Findings
) -> pd.DataFrame:
    """The mean of each horizon's rows. Where they differ it is reported, since one id may hide two samples."""
    lowest, highest = horizons.min(), horizons.max()
    differing = (highest > lowest).to_numpy()
    if differing.any():
        gaps = ((highest - lowest) / (highest.abs() + lowest.abs())).to_numpy()
        row, column = divmod(int(np.nanargmax(gaps)), gaps.shape[1])
        findings.note(
            f"Horizons whose replicates differ, and are averaged: {differing.any(axis=1).sum():,}. "
            f"The furthest apart are {lowest.columns[column]} {lowest.to_numpy()[row, column]:g} and "
            f"{highest.to_numpy()[row, column]:g} in {str(np.asarray(ids)[row])[:60]!r}"
        )
    return horizons.mean().round(9)
