"""A soil taxonomy of any depth, as the profiles name it."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from irc_core.arrays import Bools, Ints

Path = tuple[str, ...]  # a class, with its ancestors before it

OTHER = "(other)"
FEWEST_IN_CLASS = 2


def class_key(name: str) -> str:
    """Case, spacing and the encoding of accents tell no classes apart."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


@dataclass(frozen=True)
class Taxonomy:
    """Every profile has a class at every level: one that is unnamed or too rare is its parent's ``OTHER``."""

    classes: tuple[tuple[Path, ...], ...]  # by level
    member: Ints  # (profiles, levels)
    named: Bools  # (profiles, levels): whether the profile named a class, however rare
    remarks: tuple[str, ...]

    @classmethod
    def of(cls, labels: Sequence[Sequence[str]], level_names: Sequence[str]) -> "Taxonomy":
        """From each profile's class at each level, from the broadest down, and "" where it names none."""
        spelling: dict[str, str] = {}
        rows = [[spelling.setdefault(class_key(name), " ".join(name.split())) for name in row] for row in labels]
        remarks = _fill_ancestors(rows, level_names)
        paths: list[Path] = [() for _ in rows]
        classes, member = [], []
        for level, level_name in enumerate(level_names):
            paths = [(*path, row[level] or OTHER) for path, row in zip(paths, rows, strict=True)]
            sizes = Counter(paths)
            if rare := {path for path, size in sizes.items() if size < FEWEST_IN_CLASS and path[-1] != OTHER}:
                remarks.append(f"{level_name}: {len(rare):,} classes with one profile are pooled as {OTHER}")
            paths = [(*path[:-1], OTHER) if path in rare else path for path in paths]
            numbers = {path: number for number, path in enumerate(sorted(set(paths)))}
            classes.append(tuple(numbers))
            member.append([numbers[path] for path in paths])
        return cls(tuple(classes), np.array(member).T, np.array(rows) != "", tuple(remarks))

    @property
    def leaves(self) -> tuple[Path, ...]:
        return self.classes[-1]

    def parents(self, level: int) -> Ints:
        """Of each class of a level. The broadest classes share the parent 0."""
        above: dict[Path, int] = (
            {path: number for number, path in enumerate(self.classes[level - 1])} if level else {(): 0}
        )
        return np.array([above[path[:-1]] for path in self.classes[level]])

    def legend(self, level: int) -> list[str]:
        return [" / ".join(path) for path in self.classes[level]]


def _fill_ancestors(rows: list[list[str]], level_names: Sequence[str]) -> list[str]:
    """A missing parent is the one that other profiles of the class give, if they agree."""
    remarks = []
    for level in range(len(level_names) - 1, 0, -1):
        parents = defaultdict(set)
        for row in rows:
            if row[level] and row[level - 1]:
                parents[row[level]].add(row[level - 1])
        for row in rows:
            if not row[level - 1] and len(parents.get(row[level], ())) == 1:
                (row[level - 1],) = parents[row[level]]
        if shared := sorted(name for name, found in parents.items() if len(found) > 1):
            remarks.append(
                f"{level_names[level]}: a name under more than one {level_names[level - 1]} is a separate class under "
                f"each ({len(shared):,} found: {', '.join(shared[:3])}{', …' * (len(shared) > 3)})"
            )
    return remarks[::-1]
