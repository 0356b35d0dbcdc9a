"""Columns of text cells. Work is done once for each distinct cell."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from irc_core.arrays import Bools, Ints
from irc_core.observations.text import compact

Texts = NDArray[np.object_]
BLANKS = frozenset(["", "na", "nan", "nat", "null", "none", "nodata", "missing"])


def distinct(cells: pa.Array) -> tuple[pa.Array, Ints]:
    """The different cells, with "" for an empty one, and the index of each row's cell among them."""
    encoded = cells.fill_null("").dictionary_encode()
    return encoded.dictionary, encoded.indices.to_numpy()


def each_cell(cells: pa.Array, function: Callable[[str], Any], dtype: Any = object) -> NDArray[Any]:
    texts, index = distinct(cells)
    return np.array([function(text) for text in texts.to_pylist()], dtype)[index]


def is_blank(text: str) -> bool:
    return len(text) < 9 and compact(text) in BLANKS


def matches(cells: pa.Array, pattern: str) -> Bools:
    found: Bools = pc.match_substring_regex(cells, pattern).fill_null(False).to_numpy(zero_copy_only=False)
    return found
