"""A run: its plan, and the files that its steps leave for each other. Each is written once."""

import io
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from threading import Lock
from typing import TYPE_CHECKING, Any, TypeVar, cast

from pydantic import BaseModel

from irc_core.settings import Settings
from irc_core.soil.grid import Tile
from irc_core.store import layout
from irc_core.store.extract import Extract
from irc_core.store.packing import SUFFIX, Arrays, unpack
from irc_core.store.storage import open_storage
from irc_core.store.store import Store
from irc_core.store.weighted_zarr import WeightedZarr

if TYPE_CHECKING:
    import pandas as pd

PLAN = "plan.json"
PROFILES = "profiles.parquet"
MODEL = f"model{SUFFIX}"
OUTCOME = "outcome.json"  # written last, so it also says that the fit is finished
TILES = "tiles"

LARGE_MAP_TILES = 16

Loaded = TypeVar("Loaded")
_opening = Lock()


class GroupPlan(BaseModel):
    properties: tuple[str, ...]
    key: str  # of everything that the group's rasters depend on
    run: str  # this run, or the earlier one whose result is reused


class Plan(BaseModel):
    run: str
    parent: str | None
    prior_run: str
    datetime: str
    release: str
    fingerprint: str
    settings: Settings
    batches: list[str]
    groups: dict[str, GroupPlan]
    tiles: list[tuple[int, int]]  # the first row and column of each tile that holds a mapped pixel
    notes: list[str]


def run_key(run: str, *parts: str) -> str:
    return "/".join([layout.RUNS, run, *parts])


def extract_of(store: Store, run: str) -> Extract:
    return Extract(store.inputs.aligned, run_key(run, "extract"))


@dataclass(frozen=True)
class Run:
    store: Store  # under the plan's settings, whatever settings.toml says by now
    plan: Plan
    _loaded: dict[str, Any] = field(default_factory=dict)
    _loading: Lock = field(default_factory=Lock)

    @staticmethod
    def open(store: str, name: str) -> "Run":
        with _opening:  # so that tasks which start together share one run, and what it has loaded
            return _open_run(store, name)

    @staticmethod
    def close_all() -> None:
        """Let go of the runs that this process has open, and of their models."""
        _open_run.cache_clear()

    @property
    def name(self) -> str:
        return self.plan.run

    @property
    def version(self) -> int:
        return layout.version_of(self.name)

    @cached_property
    def tiles(self) -> list[Tile]:
        return [self.store.manifest.grid.tile_at(*corner, self.plan.settings.tile_size) for corner in self.plan.tiles]

    @property
    def extract(self) -> Extract:
        return extract_of(self.store, self.name)

    @property
    def own_groups(self) -> list[str]:
        """The groups that this run computes, and does not reuse."""
        return [group for group, planned in self.plan.groups.items() if planned.run == self.name]

    @property
    def is_large(self) -> bool:
        """Whether the map has too many tiles to draw at once, and so is also published at a coarse resolution."""
        return len(self.plan.tiles) > LARGE_MAP_TILES

    @property
    def coarse_stride(self) -> int:
        """Every so many pixels make the coarse map."""
        return math.ceil(max(self.store.manifest.grid.shape) / (1024 if self.is_large else 400))

    def group_key(self, group: str, *parts: str) -> str:
        """The key of a group's file, in whichever run computed the group."""
        return run_key(self.plan.groups[group].run, group, *parts)

    def load(self, group: str, file: str, build: Callable[[Arrays], Loaded]) -> Loaded:
        """Something that the group's fit packed, built once for all the tiles that this process corrects."""
        key = self.group_key(group, file)
        with self._loading:
            if key not in self._loaded:
                self._loaded[key] = build(unpack(self.store.storage.read(key)))
            return cast(Loaded, self._loaded[key])

    @cached_property
    def outcomes(self) -> dict[str, Any]:
        """By property, once fitted: its ``profiles``, ``sampling_period``, ``kept_prior`` and ``evidence``."""
        by_group = [self.store.storage.read_json(self.group_key(group, OUTCOME)) for group in self.plan.groups]
        return {name: outcome for outcomes in by_group for name, outcome in outcomes.items()}

    def profiles(self, group: str) -> "pd.DataFrame":
        import pandas as pd

        return pd.read_parquet(io.BytesIO(self.store.storage.read(self.group_key(group, PROFILES))))

    def weighted_zarr(self, name: str) -> WeightedZarr:
        manifest = self.store.manifest
        key = f"{layout.MAPS}/{layout.data_folder(self.name, name)}/{layout.VALUES_ZARR}"
        return WeightedZarr(
            self.store.storage, key, manifest.grid, self.plan.settings.tile_size, manifest.properties[name].is_weighted
        )

    def unfinished_tiles(self) -> list[tuple[str, str]]:
        """Each tile and group that is still to be corrected. A tile's groups follow each other, to share its reads."""
        finished = {group: set(self.store.storage.names(self.group_key(group, TILES))) for group in self.own_groups}
        return [
            (tile.id, group)
            for tile in self.tiles
            for group in self.own_groups
            if f"{tile.id}{SUFFIX}" not in finished[group]
        ]


@lru_cache(maxsize=2)
def _open_run(store: str, name: str) -> Run:
    plan = Plan.model_validate_json(open_storage(store).read(run_key(name, PLAN)))
    return Run(Store(store, plan.settings), plan)
