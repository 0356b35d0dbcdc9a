"""Where an export goes. It appears whole or not at all, and replaces only what the user meant it to."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from irc_core.errors import InputError, StorageError
from irc_core.products.description import RUN_ATTRIBUTE
from irc_core.products.writers import COG_INDEX, WRITERS
from irc_core.store.storage import redact, scheme_of

_FORMATS = {".nc": "netcdf", ".nc4": "netcdf", ".netcdf": "netcdf", ".cdf": "netcdf", ".zarr": "zarr"}
_OTHER_FILES = (".tif", ".tiff", ".csv", ".txt", ".h5", ".hdf", ".grib", ".json", ".zip", ".parquet", ".gpkg")


class Destination:
    def __init__(self, out: str | Path, format: str | None, overwrite: bool) -> None:
        if scheme_of(out):
            raise InputError(f"{redact(str(out))} is not on this machine. Export to a local path, and upload that.")
        self.path, self.overwrite = Path(out).expanduser().resolve(), overwrite
        suffix = Path(out).suffix.lower()
        if format is None and suffix in _OTHER_FILES:
            raise InputError(f"Cannot export to a {suffix} file. Give NAME.nc, NAME.zarr, or a folder for COGs.")
        self.format = format.lower() if format else _FORMATS.get(suffix, "cog")
        if self.format not in WRITERS:
            raise InputError(f"There is no format '{format}'. The formats are {', '.join(WRITERS)}.")
        self._require_room()

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """A path to write to, which takes the destination's place if all goes well."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(prefix=f".{self.path.name}-", dir=self.path.parent) as scratch:
                yield Path(scratch, "new")
                self._require_room()
                if self.path.is_dir() or (self.path.exists() and self.format != "netcdf"):
                    self.path.rename(Path(scratch, "old"))
                Path(scratch, "new").replace(self.path)
        except (OSError, RuntimeError) as error:  # the second is how the NetCDF library reports a full disk
            cause = getattr(error, "strerror", None) or error
            raise StorageError(
                f"Cannot write {self.path}: {cause}. Check the path, its permissions and the space."
            ) from error

    def _require_room(self) -> None:
        path = self.path
        if path == Path.cwd():
            raise InputError("Give a new folder or file to export to, not the current folder.")
        if not path.exists() or (path.is_dir() and not any(path.iterdir())):
            return
        if path.is_dir() and not _holds_only_an_export(path):
            raise InputError(f"{path} exists, and holds files that are not an export's. Give another name.")
        if not self.overwrite:
            raise InputError(f"{path} exists. Give another name, or --overwrite to replace it.")


def _holds_only_an_export(folder: Path) -> bool:
    for index in (folder / COG_INDEX, folder / ".zattrs"):
        if index.is_file() and RUN_ATTRIBUTE in (text := index.read_text(errors="replace")):
            # GDAL and QGIS leave statistics beside the rasters that they open.
            names = (each.name.removesuffix(".aux.xml") for each in folder.iterdir() if each != index)
            return index.name != COG_INDEX or all(name.startswith(".") or f'"{name}"' in text for name in names)
    return False
