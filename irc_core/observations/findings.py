"""The record of a reading: how each column was understood, and what was dropped."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from irc_core.arrays import Bools, Ints
from irc_core.observations.files.sheets import Sheet


class ColumnUse(NamedTuple):
    source: str
    header: str
    role: str | None  # None if the column is not read
    remark: str = ""


@dataclass
class Findings:
    """Rows are known by their origin: their number through all the sheets of the batch."""

    uses: list[ColumnUse] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # reasons to hold the batch
    _dropped: list[pd.DataFrame] = field(default_factory=list)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def count(self, number: int | np.integer[Any], text: str) -> None:
        if number:
            self.note(f"{text}: {number:,}")

    def drop_values(self, origins: Ints, column: str, values: Any, reason: Any) -> None:
        self._add(origins, dropped="value", reason=reason, column=column, value=np.asarray(values).astype(str))

    def drop_rows(self, frame: pd.DataFrame, unwanted: "Bools | pd.Series[bool]", reason: str) -> pd.DataFrame:
        """The frame without those rows."""
        unwanted = np.asarray(unwanted)
        self._add(frame["origin"].to_numpy()[unwanted], dropped="row", reason=reason, column="", value="")
        return frame[~unwanted].reset_index(drop=True) if unwanted.any() else frame

    def _add(self, origins: Ints, **fields: Any) -> None:
        if len(origins):
            self._dropped.append(pd.DataFrame({"origin": origins, **fields}))

    def dropped(self, sheets: list[Sheet]) -> pd.DataFrame:
        """A row for each dropped row or value, in the order of the files."""
        nothing = pd.DataFrame({"origin": np.empty(0, np.int64)}).assign(dropped="", reason="", column="", value="")
        table = pd.concat(self._dropped or [nothing]).sort_values("origin", kind="stable", ignore_index=True)
        origins = table["origin"].to_numpy()
        owners = np.searchsorted([sheet.first_origin for sheet in sheets], origins, side="right") - 1
        table.insert(0, "source", np.array([sheet.name for sheet in sheets], dtype=object)[owners])
        table.insert(1, "line", np.concatenate([sheet.lines for sheet in sheets])[origins])
        return table


def is_systematic(faults: int, total: int) -> bool:
    """Too many faults to be slips of the hand."""
    return (faults >= 3 and faults > total / 2) or (faults >= 10 and faults > total / 5)
