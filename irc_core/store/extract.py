"""The aligned inputs at a run's profiles, kept with the run.

Profiles lie all over the map, so finding their inputs touches much of it. With the extract, the fits, the report
and the next run read only what is new.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from irc_core.arrays import Ints
from irc_core.errors import NotFoundError
from irc_core.store.aligned import Aligned
from irc_core.store.packing import SUFFIX, pack, unpack


@dataclass(frozen=True)
class Extract:
    aligned: Aligned
    folder: str

    def gather(self, array: str, rows: Ints, columns: Ints) -> Any:
        """As ``Aligned.gather``, to which it turns for the pixels that it lacks."""
        try:
            kept = unpack(self.aligned.storage.read(f"{self.folder}/{array}{SUFFIX}"))
        except NotFoundError:
            return self.aligned.gather(array, rows, columns)
        pixels = np.ravel_multi_index((rows, columns), self.aligned.grid.shape)
        is_kept = np.isin(pixels, kept["pixels"])
        values = np.empty((len(pixels), *kept["values"].shape[1:]), kept["values"].dtype)
        values[is_kept] = kept["values"][np.searchsorted(kept["pixels"], pixels[is_kept])]
        if not is_kept.all():
            values[~is_kept] = self.aligned.gather(array, rows[~is_kept], columns[~is_kept])
        return values

    def keep(self, array: str, rows: Ints, columns: Ints, earlier: "Extract") -> None:
        shape = self.aligned.grid.shape
        pixels = np.unique(np.ravel_multi_index((rows, columns), shape))
        values = earlier.gather(array, *np.unravel_index(pixels, shape))
        self.aligned.storage.write_once(f"{self.folder}/{array}{SUFFIX}", pack({"pixels": pixels, "values": values}))
