"""Storage in a local folder."""

import hashlib
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock

from filelock import FileLock

from irc_core.errors import NotFoundError, StorageError
from irc_core.store.storage import Entry, Storage

LOCK = ".lock"
_swapping = Lock()  # threads queue here, where they would otherwise poll the file lock


def disk_stamp(status: os.stat_result) -> str:
    return f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"


class LocalStorage(Storage):
    def __init__(self, root: Path) -> None:
        self.root = root.expanduser().resolve()
        super().__init__(self.root.as_posix())

    def read(self, key: str) -> bytes:
        with self._explained(key):
            return (self.root / key).read_bytes()

    def read_tagged(self, key: str) -> tuple[bytes, str]:
        content = self.read(key)
        return content, hashlib.sha256(content).hexdigest()

    def exists(self, key: str) -> bool:
        with self._explained(key):
            return (self.root / key).is_file()

    def entries(self, folder: str = "") -> list[Entry]:
        found = []
        for parent, _, names in os.walk(self.root / folder):
            prefix = parent.removeprefix(str(self.root)).replace(os.sep, "/")
            for name in names:
                with suppress(FileNotFoundError):  # renamed or deleted since the listing
                    status = Path(parent, name).stat()
                    stamp = disk_stamp(status)
                    found.append(Entry(f"{prefix}/{name}".lstrip("/"), status.st_size, status.st_mtime, stamp))
        return sorted(found)

    def names(self, folder: str = "") -> list[str]:
        with self._explained(folder):
            path = self.root / folder
            return sorted(child.name for child in path.iterdir()) if path.is_dir() else []

    def write(self, key: str, content: bytes) -> None:
        with self._staged(key, content) as staged:
            staged.replace(self.root / key)

    def swap(self, key: str, content: bytes, tag: str | None) -> bool:
        with self._staged(key, content) as staged, _swapping, FileLock(self.root / LOCK, poll_interval=0.002):
            if (self.read_tagged(key)[1] if self.exists(key) else None) != tag:
                return False
            staged.replace(self.root / key)
            return True

    def delete(self, keys: Iterable[str]) -> None:
        folders: set[Path] = set()
        for key in keys:
            with self._explained(key):
                (self.root / key).unlink(missing_ok=True)
            folders.update(Path(key).parents[:-1])
        for folder in sorted(folders, reverse=True):
            with suppress(OSError):  # still holds something
                (self.root / folder).rmdir()

    @contextmanager
    def _staged(self, key: str, content: bytes) -> Iterator[Path]:
        """The content, safe on disk beside its destination, ready to be renamed into place."""
        staged = (self.root / key).with_name(f".{uuid.uuid4().hex}.part")
        with self._explained(key):
            staged.parent.mkdir(parents=True, exist_ok=True)
            try:
                with staged.open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
                yield staged
            finally:
                staged.unlink(missing_ok=True)

    @contextmanager
    def _explained(self, key: str) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError as error:
            raise NotFoundError(f"{self.address(key)} does not exist. Check the path.") from error
        except OSError as error:
            raise StorageError(
                f"Cannot use {self.address(key)}: {error.strerror}. Check the path, its permissions and the free space."
            ) from error
