"""A table of points under its own headers, for ``compare``: any column may be a target or a predictor."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from irc_core.arrays import Floats
from irc_core.errors import InputError
from irc_core.evaluation.report.wording import counted
from irc_core.observations.findings import Findings
from irc_core.observations.opening import Source, naming, open_tables, require_columns
from irc_core.observations.options import ReadOptions
from irc_core.observations.parsing.depths import has_depths
from irc_core.observations.parsing.numbers import MISSING_CODE, Notation, parse_numbers
from irc_core.observations.parsing.positions import has_positions, read_positions
from irc_core.observations.text import compact, quoted
from irc_core.soil.properties import PROPERTIES

_LABELS = ("profile_id", "depth")
_FEW = 0.1  # of a column: stray numbers among text, or stray text among numbers


class PointTable:
    """The sheet that has the coordinates. Other sheets can add only horizons of soil properties."""

    def __init__(self, source: Source, options: ReadOptions, categorical: Sequence[str] = ()) -> None:
        tables, _ = open_tables(source, options, PROPERTIES, Findings())
        require_columns(tables, need_values=False)
        self.options, self.columns = options, next(filter(has_positions, tables))
        self.has_depths = any(map(has_depths, tables))
        sheet, ignored = self.columns.sheet, set(map(compact, options.ignore))
        self.cells = {
            header: cells
            for header, cells in zip(sheet.headers, sheet.columns, strict=True)
            if header and compact(header) not in ignored
        }
        self.properties = [name for name in PROPERTIES if any(name in table for table in tables)]
        self.classes = {self.find(name) for name in categorical if self.has(name)}
        self.unusable_rows = self.columns.is_summary.copy()
        self.unusable_rows[list(sheet.malformed)] = True
        self.notes: list[str] = []

    @property
    def is_planar(self) -> bool:
        """Whether the coordinates are an x and a y in no stated system. Only their distances matter."""
        columns = self.columns
        has_system = columns.options.crs or columns.sheet.crs or "crs" in columns or "longitude" in columns
        return "x" in columns and "y" in columns and not has_system

    def coordinates(self, is_planar: bool) -> tuple[Floats, Floats]:
        if is_planar:
            return self.column(self.columns["x"].header), self.column(self.columns["y"].header)
        with naming(self.columns.sheet):
            return read_positions(self.columns)

    def choose(
        self, targets: Sequence[str], predictors: Sequence[str], default_predictors: bool
    ) -> tuple[list[str], list[str]]:
        """Targets are by default the soil properties, and predictors the other columns of numbers."""
        predictors = list(dict.fromkeys(map(self.find, predictors)))
        targets = [name if name in self.properties and not self.has(name) else self.find(name) for name in targets]
        taken = set(map(self.property_of, predictors))
        targets = list(dict.fromkeys(targets)) or [name for name in self.properties if name not in taken]
        if not targets:
            raise InputError(f"No column is a soil property. Name one with --target: {quoted(list(self.cells), 20)}.")
        if default_predictors and not predictors:
            predictors = [name for name in self.cells if name not in targets and self._is_covariate(name)]
            if not predictors:
                raise InputError("The table holds no covariates. Give --covariates, or name columns with --predictor.")
        for name in targets:
            if self._header(name) in predictors:
                raise InputError(f"{name} is both a target and a predictor. Give it as one of them.")
            if self._header(name) in self.cells and self.is_text(name):
                raise InputError(f"The target {name} holds text, not numbers.")
        return targets, predictors

    def has(self, name: str) -> bool:
        return compact(name) in map(compact, self.cells)

    def find(self, name: str) -> str:
        """The header that a user means, whatever its case."""
        found = [name] if name in self.cells else [each for each in self.cells if compact(each) == compact(name)]
        if not found:
            raise InputError(f"There is no column {name!r}. The columns are {quoted(list(self.cells), 20)}.")
        return found[0]

    def property_of(self, name: str) -> str | None:
        meaning = self.columns.vocabulary.meaning(name)
        return (
            name if name in self.properties else meaning.role if meaning and meaning.role in self.properties else None
        )

    def is_text(self, name: str) -> bool:
        values, unreadable = self._parse(name)
        return int(np.isfinite(values).sum()) < _FEW * len(unreadable)

    def is_class(self, name: str) -> bool:
        return name in self.classes or self.is_text(name)

    def column(self, name: str) -> Floats:
        values = self.as_numbers(name, self._cells(name))
        values[self.unusable_rows] = np.nan
        return values

    def as_numbers(self, name: str, cells: pa.Array) -> Floats:
        """Some of a column's cells as numbers, or as a code for each class. NaN where there is neither."""
        if self.is_class(name):
            codes = pd.factorize(cells.to_pandas(), sort=True)[0]
            return np.where(codes < 0, np.nan, codes)
        if len(unreadable := self._parse(name)[1]):
            fault = f"{counted(len(unreadable), 'cell')} of {name}, such as {unreadable[0].as_py()[:40]!r},"
            if len(unreadable) > _FEW * len(self.columns.sheet):
                raise InputError(
                    f"{fault} are not numbers. Correct them, or give --categorical, --missing or --ignore."
                )
            self.notes.append(f"{fault} could not be read as a number.")
        return self._parse(name, cells)[0]

    def _is_covariate(self, name: str) -> bool:
        """A column of numbers that has no other use. `prof` may be a label or, with fractions, a curvature."""
        values, meaning = self._parse(name)[0], self.columns.vocabulary.meaning(name)
        if name in self.classes:
            return True
        is_free = not meaning or (meaning.role in _LABELS and bool((values % 1 > 0).any()))
        return is_free and bool(np.isfinite(values).any()) and not self.is_text(name)

    def _header(self, name: str) -> str:
        return self.columns[name].header if name not in self.cells and name in self.columns else name

    def _cells(self, name: str) -> pa.Array:
        if (header := self._header(name)) not in self.cells:
            raise InputError(f"{name} is not in the table that has the coordinates. Join the tables, or leave it out.")
        return self.cells[header]

    def _parse(self, name: str, cells: pa.Array | None = None) -> tuple[Floats, pa.Array]:
        """The numbers, and the cells that hold something else."""
        cells = self._cells(name) if cells is None else cells
        notation = Notation(self.columns.notation.decimal or ".", self.columns.options.missing)
        found = parse_numbers(cells, notation, {}, may_be_large=True, header=name)
        return found.values.astype(float), cells.filter(found.faults.astype(bool) & (found.faults != MISSING_CODE))
