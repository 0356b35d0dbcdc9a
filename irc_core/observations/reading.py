"""The result of reading a batch."""

import csv
import io
from dataclasses import dataclass, field
from typing import TextIO

import pandas as pd

from irc_core.observations.findings import ColumnUse
from irc_core.observations.text import inert


@dataclass(frozen=True)
class Reading:
    table: pd.DataFrame  # canonical, with the `line` that each row came from
    dropped: pd.DataFrame  # source, line, dropped ("row" or "value"), reason, column, value
    layout: str | None = None
    databases: frozenset[str] = frozenset()  # the public databases that the batch evidently comes from
    hold: str | None = None  # a fault so widespread that a person should look at the batch first
    columns: list[ColumnUse] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    originals: pd.DataFrame = field(default_factory=pd.DataFrame)  # the cells of each drop's row, as they came

    def summary(self) -> list[str]:
        """Short counted lines for a terminal."""
        profiles = _counted(self.table["profile_id"].nunique(), "profile")
        read = f"Read {profiles} with {_counted(len(self.table), 'horizon')}"
        return [
            read + (f" in the {self.layout} layout" if self.layout else ""),
            *count_dropped(self.dropped),
            *self.notes,
        ]

    def write_csv(self, file: TextIO) -> None:
        """The canonical table, which reads back as itself."""
        table = self.table.drop(columns="line")
        for name in table.select_dtypes(exclude=["number", "datetime"]):
            labels = table[name].dropna().unique()
            table[name] = table[name].map({label: inert(label) for label in labels})
        table.to_csv(file, index=False, float_format="%.12g", lineterminator="\n")

    def rejected_csv(self) -> bytes:
        """Each drop beside its row, as a CSV that is safe to open in a spreadsheet."""
        table = pd.concat([self.dropped, self.originals], axis="columns").astype(object).fillna("")
        file = io.StringIO()
        # Quoted throughout, so that a spreadsheet that splits at semicolons finds no formula after one.
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerow(map(inert, table.columns))
        writer.writerows([inert(str(cell)) for cell in row] for row in table.to_numpy().tolist())
        return file.getvalue().encode("utf-8-sig")


def count_dropped(dropped: pd.DataFrame) -> list[str]:
    """A line for each reason, commonest first, with the first few lines that it applies to."""
    lines, names_source = [], dropped["source"].nunique() > 1
    groups = dropped.groupby(["dropped", "reason", "column", "source"], sort=False)["line"]
    for (kind, reason, column, source), numbers in sorted(groups, key=lambda group: -len(group[1])):
        what = _counted(len(numbers), str(kind)) + (f" of {column!r}" if column else "")
        where = ", ".join(map(str, numbers.iloc[:3])) + (", …" if len(numbers) > 3 else "")
        where += f" of {source}" if names_source else ""
        lines.append(f"Dropped {what}: {reason} (line{'s' * (len(numbers) > 1)} {where})")
    return lines


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
