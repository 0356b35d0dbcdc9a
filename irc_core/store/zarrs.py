"""Open Zarr stores anywhere."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
from zarr.storage import FsspecStore, LocalStore

from irc_core.errors import InputError, SoilIrcError, StorageError
from irc_core.soil.grid import Grid
from irc_core.store.storage import Storage, redact, scheme_of

if TYPE_CHECKING:
    import xarray as xr


def zarr_store(address: str, read_only: bool = True) -> Any:
    if not scheme_of(address):
        return LocalStore(address, read_only=read_only)
    options: dict[str, Any] = {"use_listings_cache": False}
    if scheme_of(address) == "s3":
        from irc_core.store import s3

        options |= {"anon": s3.is_anonymous(), "endpoint_url": s3.connection()[1].meta.endpoint_url}
        if options["endpoint_url"].endswith(".amazonaws.com"):
            del options["endpoint_url"]  # so that a bucket in another region is followed there
    return FsspecStore.from_url(address, storage_options=options, read_only=read_only)


def is_zarr(storage: Storage) -> bool:
    return storage.url.endswith(".zarr") or storage.exists("zarr.json") or storage.exists(".zgroup")


@contextmanager
def explained(address: str) -> Iterator[None]:
    """Zarr, its codecs and the file systems under it share no base exception."""
    try:
        yield
    except (SoilIrcError, MemoryError):
        raise
    except Exception as error:
        cause = str(error).replace(address, redact(address)).rstrip(".") or type(error).__name__
        raise StorageError(
            f"Cannot use the Zarr {redact(address)} ({cause}). Check that it is complete and that you have access."
        ) from None  # the cause may quote a signed URL


def open_dataset(address: str) -> "xr.Dataset":
    """A lazy dataset whose spatial dimensions are named ``y`` and ``x``."""
    import xarray as xr

    # A web server cannot list a folder, so only there is the consolidated metadata a must.
    consolidated = scheme_of(address).startswith("http")
    with explained(address):
        dataset: xr.Dataset = xr.open_zarr(
            zarr_store(address), chunks=None, consolidated=consolidated, decode_coords="all"
        )
    synonyms = {"lon": "x", "longitude": "x", "lat": "y", "latitude": "y"}
    return dataset.rename({name: axis for name, axis in synonyms.items() if name in dataset.dims})


def dataset_grid(dataset: "xr.Dataset", address: str) -> Grid:
    import rioxarray  # noqa: F401  (adds the .rio accessor)

    from irc_core.store.rasters import crs_text

    if not {"x", "y"} <= set(dataset.coords):
        raise InputError(f"{redact(address)} has no x and y (or longitude and latitude) coordinates.")
    if dataset.rio.crs is None:
        raise InputError(
            f"{redact(address)} has no CRS. Give it one with `dataset.rio.write_crs(...)` and save it again."
        )
    steps = [np.diff(dataset[axis].to_numpy()) for axis in "xy"]
    if any(len(step) and not np.allclose(step, step.mean(), rtol=0.02) for step in steps):
        raise InputError(f"{redact(address)} is not on a regular grid. Resample it to evenly spaced coordinates.")
    # After slicing, the transform that was saved with a dataset is out of date, and its coordinates are not.
    affine = dataset.rio.transform(recalc=True)
    return Grid.from_affine(crs_text(dataset.rio.crs), affine, dataset.sizes["y"], dataset.sizes["x"])
