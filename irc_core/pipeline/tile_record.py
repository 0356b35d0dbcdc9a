"""What a finished tile leaves for publishing: the list of its assets, and its share of the overview."""

import json
from typing import Any, NamedTuple

import numpy as np

from irc_core.arrays import Floats
from irc_core.pipeline.run import TILES, Run
from irc_core.soil.grid import Tile
from irc_core.store.packing import SUFFIX, pack, unpack
from irc_core.store.storage import to_json

_LISTED = "_listed"


class AssetRecord(NamedTuple):
    file: str
    title: str
    unit: str
    file_fields: dict[str, Any]


class TileRecord(NamedTuple):
    assets: dict[str, dict[str, AssetRecord]]  # by property and asset key
    coarse: dict[str, Floats]  # by key of the overview
    counts: dict[str, list[list[int]]]  # likewise; they add up over the tiles


def is_finished(run: Run, tile: Tile, group: str) -> bool:
    return run.store.storage.exists(_key(run, tile, group))


def mark_finished(run: Run, tile: Tile, group: str, record: TileRecord) -> None:
    listed = np.frombuffer(to_json([record.assets, record.counts]), np.uint8)
    run.store.storage.write_once(_key(run, tile, group), pack({**record.coarse, _LISTED: listed}))


def read_record(run: Run, tile: Tile, group: str) -> TileRecord:
    arrays = unpack(run.store.storage.read(_key(run, tile, group)))
    listed, counts = json.loads(arrays.pop(_LISTED).tobytes())
    assets = {name: {key: AssetRecord(*each[key]) for key in each} for name, each in listed.items()}
    return TileRecord(assets, arrays, counts)


def _key(run: Run, tile: Tile, group: str) -> str:
    return run.group_key(group, TILES, f"{tile.id}{SUFFIX}")
