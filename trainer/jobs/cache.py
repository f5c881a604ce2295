"""Files that spare training work that it has done before. Losing any of them costs only time.

An entry is named by a hash of all that it depends on, this code included, so none is ever out of date.
"""

import hashlib
import os
import pickle
import re
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache, partial
from importlib import import_module
from importlib.metadata import distributions
from pathlib import Path
from typing import IO, Any, TypeVar

import joblib

from kinegrove.firmware_runner.files.homes import cache_home

R = TypeVar("R")

MOST_BYTES = 4 << 30  # Kept between runs.
LEAST_FREE = 1 << 30  # On the disk, or nothing is added.
OWN_NAMES = r"[0-9a-f]{40}"
PACKAGES = ("edge", "export", "firmware_runner", "trainer")


def cache_folder() -> Path:
    if chosen := os.environ.get("KINEGROVE_CACHE"):
        return Path(chosen, "training")
    return cache_home() / "training"


@cache
def source_digest() -> str:
    """Of every module but the command line's. A list of those that matter would go out of date."""
    files = (path for name in PACKAGES for path in Path(*import_module(f"kinegrove.{name}").__path__).rglob("*.py"))
    return str(joblib.hash(sorted({file_digest(path) for path in files})))


@cache
def code_digest() -> str:
    """Of the source and every installed library, since a plug-in can change how a picture is read."""
    libraries = sorted({f"{each.name} {each.version}" for each in distributions()})
    return str(joblib.hash([source_digest(), libraries]))


@lru_cache(1 << 17)
def _digest(path: Path, *state: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def file_digest(path: Path) -> str:
    """Of a file's content. One that cannot be read gets its path, and its reader will say what is wrong."""
    with suppress(OSError):
        if path.is_file():
            state = path.stat()
            return _digest(path, state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns)
    return str(path)


def _checksum(file: IO[bytes]) -> int:
    file.seek(0)
    total = 0
    while block := file.read(1 << 20):
        total = zlib.crc32(block, total)
    file.seek(0)
    return total


class Entry:
    """A run of pickled records, and then their CRC-32."""

    def __init__(self, *key: object) -> None:
        self._path = cache_folder() / joblib.hash([code_digest(), key], "sha1")

    def open(self) -> IO[bytes] | None:
        """The records, or None if they are missing or damaged."""
        try:
            file: IO[bytes] = self._path.open("rb")
        except OSError:
            return None
        if _checksum(file) != zlib.crc32(bytes(4)):  # What any data gives when its own CRC follows it.
            file.close()
            return None
        with suppress(OSError):
            os.utime(self._path)
        return file

    @contextmanager
    def writing(self) -> Iterator[IO[bytes]]:
        """A file for the records, which stays open for reading. With no room in the cache, it is a temporary one.

        It is written in its place, as Windows renames no open file. Until the checksum follows, it counts as damaged.
        """
        kept = None
        with suppress(OSError):
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            if shutil.disk_usage(self._path.parent).free > LEAST_FREE:
                self.remove()
                kept = open(self._path, "x+b", opener=partial(os.open, mode=0o600))  # noqa: SIM115
        file = kept or tempfile.TemporaryFile()  # noqa: SIM115
        try:
            yield file
            checksum = _checksum(file)
            file.seek(0, os.SEEK_END)
            file.write(checksum.to_bytes(4, "little"))
            file.seek(0)
        except BaseException:
            with suppress(OSError):
                file.close()
            if kept:
                self.remove()
            raise

    def value(self, compute: Callable[[], R]) -> tuple[R, bool]:
        """The one record, computed now if need be, and whether it was there already."""
        if file := self.open():
            with file:
                return pickle.load(file), True
        result = compute()
        with self.writing() as file:
            pickle.dump(result, file, pickle.HIGHEST_PROTOCOL)
        file.close()
        return result, False

    def remove(self) -> None:
        with suppress(OSError):
            self._path.unlink()


def records(file: IO[bytes]) -> Iterator[Any]:
    end = file.seek(-4, os.SEEK_END)
    file.seek(0)
    while file.tell() < end:
        yield pickle.load(file)


def prune_cache() -> None:
    """Remove the entries that were used longest ago, down to `MOST_BYTES`. Other files are the user's."""
    with suppress(OSError), os.scandir(cache_folder()) as found:
        entries, total = (each for each in found if re.fullmatch(OWN_NAMES, each.name)), 0
        for _, size, path in sorted(((e.stat().st_mtime, e.stat().st_size, e.path) for e in entries), reverse=True):
            if (total := total + size) > MOST_BYTES:
                with suppress(OSError):  # Windows keeps one that another training has open.
                    Path(path).unlink()
