"""Write an export block by block: as NetCDF, as Zarr, or as a folder of COGs."""

import json
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from irc_core.arrays import Floats
from irc_core.parallel import on_all_cores
from irc_core.products.description import LATITUDE, LONGITUDE, MEMBER, NO_CLASS, Array, Description, without_numpy
from irc_core.soil.grid import Tile, transformer
from irc_core.store.rasters import COG_BLOCK, gdal_environment

COG_INDEX = "export.json"

# Takes a field's name, the member, a block of the grid, and its ``(layers, y, x)`` values with NaN in gaps.
Write = Callable[[str, int, Tile, Floats], None]
Writer = Callable[[Path, Description, int], AbstractContextManager[Write]]


@contextmanager
def netcdf(path: Path, description: Description, side: int) -> Iterator[Write]:
    import netCDF4

    with netCDF4.Dataset(path, "w") as file:
        file.setncatts(description.attributes)
        for name, size in description.sizes.items():
            file.createDimension(name, size)
        for name, array in description.arrays.items():
            storage: dict[str, Any] = {"fill_value": array.fill_value}
            if array.values is None:
                # Whole chunks are written once, so a cache would only hold memory.
                storage |= {"zlib": True, "complevel": 1, "chunksizes": _chunks(description, array, side)}
                storage |= {"chunk_cache": 1}
            file.createVariable(name, array.dtype, array.dimensions, **storage).setncatts(array.attributes)
        file.set_auto_maskandscale(False)
        yield _array_writer(file.variables, description, side)


@contextmanager
def zarr(path: Path, description: Description, side: int) -> Iterator[Write]:
    """Format 2, like the published values, which every client opens from a plain web server."""
    from numcodecs import Blosc
    from zarr import consolidate_metadata, create_group

    group = create_group(path, zarr_format=2, attributes=without_numpy(description.attributes))
    arrays = {}
    for name, array in description.arrays.items():
        shape = tuple(description.sizes[dimension] for dimension in array.dimensions)
        arrays[name] = group.create_array(
            name,
            shape=shape,
            chunks=_chunks(description, array, side) if array.values is None else shape,
            dtype=array.dtype,
            fill_value=array.fill_value,
            compressors=Blosc("lz4", clevel=5, shuffle=Blosc.SHUFFLE),
            attributes=without_numpy(array.attributes) | {"_ARRAY_DIMENSIONS": list(array.dimensions)},
            config={"write_empty_chunks": True},
        )
    yield _array_writer(arrays, description, side)
    consolidate_metadata(path, zarr_format=2)


@contextmanager
def cogs(folder: Path, description: Description, side: int) -> Iterator[Write]:
    """A file for each field and layer, with a band for each member. GDAL makes COGs only from finished rasters."""
    import rasterio
    import rasterio.shutil
    from rasterio.windows import Window

    folder.mkdir()
    grid, fields = description.grid, description.fields
    drafts = {name: [folder / f"{name}_{layer.label}.draft" for layer in description.layers] for name in fields}
    placement = {"height": grid.height, "width": grid.width, "crs": grid.crs, "transform": grid.affine}
    storage = {"driver": "GTiff", "tiled": True, "interleave": "band", "sparse_ok": True, "bigtiff": "IF_SAFER"}

    def write(name: str, member: int, block: Tile, values: Floats) -> None:
        band = member + 1 if MEMBER in fields[name].dimensions else 1
        for path, image in zip(drafts[name], _stored(values, fields[name]), strict=True):
            with rasterio.open(path, "r+") as draft:
                draft.write(image, band, window=Window.from_slices(*block.slices))

    def finish(job: tuple[str, Path]) -> None:
        name, path = job
        options = {"compress": "DEFLATE", "level": 1, "predictor": "YES", "bigtiff": "IF_SAFER", "blocksize": COG_BLOCK}
        resampling = "MODE" if fields[name].is_class else "AVERAGE"
        with gdal_environment(str(path)):
            rasterio.shutil.copy(path, path.with_suffix(".tif"), "COG", overview_resampling=resampling, **options)
        path.unlink()

    with gdal_environment(str(folder)):
        for name, array in fields.items():
            bands = description.members if MEMBER in array.dimensions else 1
            kind = {"count": bands, "dtype": array.dtype, "nodata": array.fill_value}
            for path, layer in zip(drafts[name], description.layers, strict=True):
                with rasterio.open(path, "w", **placement, **storage, **kind) as draft:
                    tags = without_numpy(
                        description.attributes | _portable(array) | {"top_cm": layer.top, "bottom_cm": layer.bottom}
                    )
                    draft.update_tags(**{tag: text for tag, text in tags.items() if tag != "soil_irc_error_model"})
                    title = f"{array.attributes['long_name']}, {layer.label}"
                    members = [f"{title}, member {number + 1}" for number in range(bands)]
                    draft.descriptions = members if MEMBER in array.dimensions else [title]
                    draft.units = [array.attributes.get("units", "")] * bands
        yield write
        on_all_cores(finish, [(name, path) for name, paths in drafts.items() for path in paths])
    variables = {
        name: _portable(array) | {"files": [path.with_suffix(".tif").name for path in drafts[name]]}
        for name, array in fields.items()
    }
    index = description.attributes | {"layers_cm": description.layers, "variables": variables}
    (folder / COG_INDEX).write_text(json.dumps(without_numpy(index), indent=2))


WRITERS: dict[str, Writer] = {"netcdf": netcdf, "zarr": zarr, "cog": cogs}


def _array_writer(arrays: Any, description: Description, side: int) -> Write:
    """Write the coordinates into arrays that take NumPy's indexing, and return a writer of the fields."""
    grid = description.grid
    for name, array in description.arrays.items():
        if array.values is not None:
            arrays[name][...] = array.values
    for block in () if description.crs.is_geographic else grid.tiles(side):
        centres = np.meshgrid(*grid.window(block).coordinates(np.arange(block.height), np.arange(block.width)))
        longitude, latitude = transformer(grid.crs, "EPSG:4326").transform(*centres)
        for name, degrees in {LONGITUDE: longitude, LATITUDE: latitude}.items():
            arrays[name][block.slices] = np.where(np.isfinite(degrees), degrees, np.nan)

    def write(name: str, member: int, block: Tile, values: Floats) -> None:
        array = description.fields[name]
        leading = (member,) if MEMBER in array.dimensions else ()
        arrays[name][(*leading, slice(None), *block.slices)] = _stored(values, array)

    return write


def _chunks(description: Description, array: Array, side: int) -> tuple[int, ...]:
    return tuple(min(side, description.sizes[name]) if name in description.plane else 1 for name in array.dimensions)


def _stored(values: Floats, array: Array) -> Any:
    filled = np.nan_to_num(values, nan=NO_CLASS) if array.is_class else values
    return filled.astype(array.dtype, copy=False)


def _portable(array: Array) -> dict[str, Any]:
    """The attributes that do not name other arrays."""
    return {
        name: value
        for name, value in array.attributes.items()
        if name not in ("grid_mapping", "coordinates", "ancillary_variables")
    }
