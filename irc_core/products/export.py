"""Export a published map on a model's grid and layers, a block at a time."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from irc_core.arrays import Floats
from irc_core.errors import InputError
from irc_core.parallel import core_count, on_all_cores
from irc_core.products.description import Description
from irc_core.products.destination import Destination
from irc_core.products.pieces import Piece, PieceReader
from irc_core.products.request import ExportOptions, Request
from irc_core.products.targets import describe_extent
from irc_core.products.upscale import EXTENDED, FILLED, FLAG, Averages, bytes_per_cell
from irc_core.products.writers import WRITERS
from irc_core.soil.depths import Layer
from irc_core.soil.grid import Grid, Tile
from irc_core.store.published import PublishedMap

SUMS_BYTES = 2**28  # for the running sums of the members that are made together
LONGEST_SIDE = 512  # of a block, in cells
MOST_TILES_HELD = 3  # if more lie under a block, they are read again for each batch of members


@dataclass(frozen=True)
class Export:
    path: Path
    grid: Grid
    layers: tuple[Layer, ...]
    variables: tuple[str, ...]
    cells: int  # that have a value in some layer
    filled: int
    extended: int
    notes: tuple[str, ...]


def export(
    published: PublishedMap,
    out: str | Path,
    options: ExportOptions,
    format: str | None = None,
    overwrite: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Export:
    destination = Destination(out, format, overwrite)
    request = Request(published, options, north_up=destination.format == "cog")
    reader, (side, together) = PieceReader(request), _block_plan(request)
    description = Description(request, reader.ensemble.model if reader.ensemble else None, reader.notes())
    blocks, members, counts = request.grid.tiles(side), max(options.realisations, 1), np.zeros(3, int)
    with destination.staged() as path, WRITERS[destination.format](path, description, side) as write:
        for number, block in enumerate(blocks):
            for member, fields in enumerate(_average_block(reader, block, together)):
                for name, values in fields.items():
                    write(name, member, block, values)
                if FLAG in fields:
                    counts += _count_cells(fields[FLAG])
                progress(number * members + member + 1, len(blocks) * members)
        if not counts[0]:
            extent = f"The map covers {describe_extent(published.grid)}."
            raise InputError(" ".join(["Nothing is mapped in that area and those layers.", extent, *reader.notes()]))
    progress(len(blocks) * members, len(blocks) * members)
    names, (cells, filled, extended) = tuple(each.name for each in request.variables), counts.tolist()
    return Export(destination.path, request.grid, request.layers, names, cells, filled, extended, tuple(reader.notes()))


def _block_plan(request: Request) -> tuple[int, int]:
    """The side of a block, and how many members are made together.

    Where cells are coarse, the sums of all members fit in memory and the map streams past them. Where they are fine,
    a block lies over about one tile, which is held while the members are made a few at a time.
    """
    cells = SUMS_BYTES / bytes_per_cell(request.variables, len(request.layers))
    members, halo = max(request.options.realisations, 1), 2 * request.options.fill_gaps
    over_a_tile = min(request.regridder.tile_side, math.isqrt(int(cells)))
    side = max(1, min(max(over_a_tile, halo, math.isqrt(int(cells / members)) - halo), LONGEST_SIDE))
    if request.regridder.is_native and side > request.published.tile_size:
        side -= side % request.published.tile_size
    block_cells = math.prod(min(side + halo, size) for size in request.grid.shape)
    fits = max(1, int(cells / block_cells))
    return side, members if fits >= members else fits - fits % core_count() or fits


def _average_block(reader: PieceReader, block: Tile, together: int) -> Iterator[dict[str, Floats]]:
    """Each member's fields in turn, or nothing if the block is off the map."""
    request, members = reader.request, max(reader.request.options.realisations, 1)
    reach = request.options.fill_gaps
    grown = Tile(block.row - reach, block.column - reach, block.height + 2 * reach, block.width + 2 * reach)
    outer = grown.intersection(request.grid.whole) or block
    if not (pixels := sum(window.height * window.width for window in request.regridder.windows_under(outer))):
        return
    is_held = together < members and pixels <= MOST_TILES_HELD * request.published.tile_size**2
    held = list(reader.under(outer)) if is_held else None
    for first in range(0, members, together):
        batch = {
            member: Averages(request.variables, request.layering, (outer.height, outer.width), flag=member == 0)
            for member in range(first, min(first + together, members))
        }
        _add_pieces(batch, reader.under(outer) if held is None else held)
        for fields in on_all_cores(lambda averages: averages.finish(reach), batch.values()):
            yield {name: values[(..., *block.relative_to(outer).slices)] for name, values in fields.items()}


def _add_pieces(batch: dict[int, Averages], pieces: Iterable[Piece]) -> None:
    def add(job: tuple[int, Piece]) -> None:
        member, piece = job
        batch[member].add(piece.values(member), piece.pixels, piece.overlaps)

    for piece in pieces:
        on_all_cores(add, [(member, piece) for member in batch])
        del piece  # before the next is read


def _count_cells(flags: Floats) -> list[int]:
    """Those with a value, those filled, and those extended."""
    bits = np.bitwise_or.reduce(np.nan_to_num(flags).astype(np.int8))
    return [int(np.count_nonzero(each)) for each in (~np.isnan(flags).all(axis=0), bits & FILLED, bits & EXTENDED)]
