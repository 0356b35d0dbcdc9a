"""``inputs/manifest.json``: what a store maps. It is written once, when the inputs have been aligned."""

from pydantic import BaseModel

from irc_core.soil.depths import Layer
from irc_core.soil.grid import Grid
from irc_core.store import layout
from irc_core.store.prior_notes import PriorNotes

MANIFEST = f"{layout.INPUTS}/manifest.json"


class PriorLayers(BaseModel):
    layers: tuple[Layer, ...]
    statistics: tuple[str, ...]  # as given; none for weighted values
    # By statistic and layer, what stands in for a missing spread: the usual sd, or a percentile's usual offset.
    usual_spread: dict[str, list[float | None]]
    bounds: tuple[float, float]  # the prior and every batch were checked against these
    has_interval: tuple[bool, ...]
    usual_range: tuple[float, float]  # for colour scales

    @property
    def is_weighted(self) -> bool:
        return not self.statistics


class Manifest(BaseModel):
    id: str
    grid: Grid
    properties: dict[str, PriorLayers]
    covariate_names: tuple[str, ...]
    categorical: tuple[bool, ...]
    prior: PriorNotes
    mapped_pixels: int
    sample_pixels: list[tuple[int, int]]  # rows and columns, spread evenly over the mapped area
    notes: list[str]  # what was filled or mended
