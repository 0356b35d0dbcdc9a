"""A sheet whose columns have been given their roles."""

import re
import unicodedata
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from irc_core.arrays import Bools
from irc_core.observations.files.sheets import Sheet
from irc_core.observations.findings import ColumnUse, Findings
from irc_core.observations.headers.units import Unit
from irc_core.observations.headers.vocabulary import (
    BY_LAYOUT,
    BY_USER,
    ID_ROLES,
    Meaning,
    Vocabulary,
    why_unused,
)
from irc_core.observations.options import ReadOptions
from irc_core.observations.parsing.cells import Texts, distinct, each_cell, is_blank, matches
from irc_core.observations.parsing.numbers import Notation, Numbers, decimal_mark, parse_numbers
from irc_core.observations.parsing.related_columns import meanings_in, unit_columns, with_units
from irc_core.observations.text import FORMULA_START, compact

_SUMMARY_LABEL = r"(?i)^\s*((grand |sub)?totals?|sum|mean|average|avg|median|minimum|maximum|std\.? ?dev\.?):?$"


class Column(NamedTuple):
    header: str
    cells: pa.Array
    meaning: Meaning


class Columns:
    """Indexed by role, such as `clay` or `top_cm`. `options` are the user's over the layout's."""

    def __init__(self, sheet: Sheet, vocabulary: Vocabulary, options: ReadOptions, findings: Findings) -> None:
        self.sheet, self.vocabulary, self.options, self.findings = sheet, vocabulary, options, findings
        self.claims: dict[str, list[Column]] = defaultdict(list)
        self.headers = list(sheet.headers)  # a long table adds the names of its properties
        self._used: dict[str, tuple[str | None, str]] = {}
        self.pooled: set[str] = set()  # roles whose columns are all read, whatever their rank
        self.meanings = meanings_in(sheet.headers, vocabulary)
        units_at = unit_columns(sheet, self.meanings, vocabulary)
        for index, (header, cells, meaning) in enumerate(zip(sheet.headers, sheet.columns, self.meanings, strict=True)):
            if meaning and index in units_at:
                cells, meaning = with_units(sheet, index, units_at[index], meaning, vocabulary)
                self.mark(sheet.headers[units_at[index]], "unit", f"of {header!r}")
            if meaning:
                self.claims[meaning.role].append(Column(header, cells, meaning))
        for role in vocabulary.properties:
            self._pass_over_empty(role)

    def __contains__(self, role: str) -> bool:
        return bool(self.claims.get(role))

    def __getitem__(self, role: str) -> Column:
        return self.rivals(role)[0]

    def _pass_over_empty(self, role: str) -> None:
        """An empty column does not keep out a filled one with a lesser name."""
        if len(claims := self.claims.get(role, [])) > 1 and not self.is_mapped(role):
            filled = [column for column in claims if not all(map(is_blank, distinct(column.cells)[0].to_pylist()))]
            self.claims[role] = filled or claims

    def rivals(self, role: str) -> list[Column]:
        """The columns with the best claim to a role."""
        candidates = sorted(self.claims.get(role, []), key=lambda column: column.meaning.rank)
        if role in self.pooled:
            return candidates
        return [column for column in candidates if column.meaning.tier == candidates[0].meaning.tier]

    def is_mapped(self, role: str) -> bool:
        return role in self and self[role].meaning.tier <= BY_LAYOUT

    @cached_property
    def is_canonical(self) -> bool:
        """In the canonical table the name of a property implies its unit."""
        headers = set(map(compact, self.sheet.headers))
        return {"topcm", "bottomcm"} <= headers or {"profileid", "longitude", "latitude"} <= headers

    @cached_property
    def is_summary(self) -> Bools:
        """The rows that hold a total or an average."""
        found = np.zeros(len(self.sheet), bool)
        for cells in (*self.sheet.columns[:1], *(self[role].cells for role in ID_ROLES if role in self)):
            found |= matches(cells, _SUMMARY_LABEL)
        return found

    @cached_property
    def notation(self) -> Notation:
        numeric = [column.cells[:2000] for role in (*self.vocabulary.units, "x", "y") for column in self.rivals(role)]
        found = decimal_mark(pa.concat_arrays(numeric)) if numeric else None
        return Notation(self.options.decimal or found, self.options.missing, bool(self.options.decimal))

    def stated_unit(self, column: Column) -> Unit | None:
        """A header's unit goes before an option's, which may be a store's default, unless it names this header."""
        role, own, _ = column.meaning
        users = self.vocabulary.user_units.get(role)
        if own and users and own != users:
            if column.meaning.tier == BY_USER:
                return users
            self.findings.note(
                f"{column.header!r} is read in {own.name}, as its header says, not in {users.name}. "
                f"To overrule the header, also give --column {role}=HEADER"
            )
        return own or users or self.vocabulary.layout_units.get(role)

    def numbers(self, column: Column, *, may_be_large: bool = False, blame: Column | None = None) -> Numbers:
        """Parse a column, and record the cells that fail."""
        units = self.vocabulary.units.get(column.meaning.role, {})
        found = parse_numbers(column.cells, self.notation, units, may_be_large=may_be_large, header=column.header)
        found.values[self.is_summary] = np.nan  # a total must not sway what the unit or the CRS is taken to be
        faulty = found.faults.astype(bool)
        self.reject(blame or column, faulty, found.faults[faulty])
        return found

    def texts(self, role: str) -> Texts:
        """None where blank."""
        self.use(self[role])
        return each_cell(self[role].cells, self.label)

    def label(self, text: str) -> str | None:
        if is_blank(text) or text in self.options.missing:
            return None
        if not text.isascii():
            text = unicodedata.normalize("NFC", text).replace("\xa0", " ")
        # Undo what spreadsheets do to a label: 12.0 for 12, and the mark that keeps a formula from running.
        return re.sub(rf"^'(?={FORMULA_START})|(?<=\d)\.0$", "", text) if text[0] == "'" or text[-1] == "0" else text

    def reject(self, column: Column, rows: Bools, reason: str | Texts) -> None:
        if rows.any():
            self.findings.drop_values(
                self.sheet.origins[rows], column.header, column.cells.filter(rows).to_pylist(), reason
            )

    def use(self, column: Column, remark: str = "") -> None:
        self._used[column.header] = (column.meaning.role, remark)

    def mark(self, header: str, role: str | None, remark: str = "") -> None:
        self._used[header] = (role, remark)

    def report(self) -> None:
        """Record how each column was understood."""
        for header in dict.fromkeys(filter(None, [*self.headers, *self._used])):
            meaning = self.vocabulary.meaning(header)
            remark = "" if meaning else why_unused(header) or ""
            if offered := re.search(r"--column (\w+)=", remark):
                if offered[1] in self or header in self._used or compact(header) in map(compact, self.options.ignore):
                    remark = ""
                else:
                    self.findings.note(f"{header!r} is not read: {remark}")
            if meaning and meaning.role in self and self[meaning.role].header in self._used:
                remark = f"{self[meaning.role].header!r} is preferred"
            self.findings.uses.append(ColumnUse(self.sheet.name, header, *self._used.get(header, (None, remark))))
