"""Creates the files that a run writes."""

import errno
import io
import json
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.files import rotation
from kinegrove.firmware_runner.files.outputs import is_stream
from kinegrove.firmware_runner.messages import say

DISK_FAULTS = frozenset({errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO})  # Not faults of the path.


def create(path: str | os.PathLike[str], keep: bool = False) -> BinaryIO:
    """As `open_locked`, and emptied unless `keep`."""
    try:
        file = rotation.open_locked(Path(path))
        if not (keep or is_stream(Path(path))):
            file.truncate(file.seek(0))
        return file
    except OSError as error:
        raise _refusal(path, error) from None


def _refusal(path: str | os.PathLike[str], error: OSError) -> InputError:
    return InputError(f"{path}: cannot be written ({error.strerror}). Choose another path.")


def encode(record: dict[str, Any]) -> bytes:
    """UTF-8 JSON. A label from a folder name that is not UTF-8 holds surrogates, which become JSON's own escapes."""
    return json.dumps(record, ensure_ascii=False).encode(errors="backslashreplace")


class JsonLinesFile:
    """UTF-8 JSON lines in a file, or on standard output if `path` is None.

    Without `rotate_bytes`, the file is replaced and errors are raised. With it, the file is appended to and rotated,
    and lines that cannot be written are counted in `lost`; only the end of standard output's reader is raised.
    `flag` tells which lines it holds. A file with other lines is neither added to nor moved.
    """

    def __init__(
        self, path: str | os.PathLike[str] | None, rotate_bytes: int | None = None, flag: str = rotation.RESULTS
    ) -> None:
        self.lost = 0
        self._name = "standard output" if path is None else os.fspath(path)
        self._path = None if path is None else Path(path)
        self._limit, self._kind, self._overdue = rotate_bytes, rotation.lines_of(flag, live=True), False
        self._lost_before: int | None = None  # `lost` when the present fault began.
        self._unproven = 0  # Bytes to write before it counts as over: a short line may fit where a long one did not.
        self._file: BinaryIO = io.BytesIO()  # `_open` closes it first, so a failure leaves a closed file.
        if path is None:
            self._file = getattr(sys.stdout.buffer, "raw", sys.stdout.buffer)
        elif rotate_bytes is None:
            self._file = create(path)
        else:
            try:
                self._open(Path(path))
            except OSError as error:
                if error.errno not in DISK_FAULTS:
                    raise _refusal(path, error) from None
                self._fail(error, b"")

    def write(self, records: Iterable[dict[str, Any]]) -> None:
        """Write whole lines at once, so that a reader never waits for the rest of one."""
        lines = [encode(record) + b"\n" for record in records]
        # One at a time in a live run, so that those lost are counted exactly.
        for text in lines if self._limit else [b"".join(lines)]:
            try:
                if self._path and self._limit:
                    self._make_room(self._path, self._limit - len(text))
                rotation.write_whole(self._file, text)
            except OSError as error:
                is_output = not self._path or _is_open_as(self._path, 1)
                if not self._limit or (isinstance(error, ConnectionError) and is_output):
                    error.filename = self._name
                    raise
                self._fail(error, text)
            else:
                self._unproven -= len(text)
                if self._lost_before is not None and self._unproven <= 0:
                    say(f"{self._name}: writing again. Lines lost: {self.lost - self._lost_before}.")
                    self._lost_before = None

    def close(self) -> None:
        if self._lost_before is not None:
            say(f"{self._name}: lines lost: {self.lost - self._lost_before}.")
            self._lost_before = None
        self._release()

    def _release(self) -> None:
        if self._path:
            with suppress(OSError):
                self._file.close()

    def _open(self, path: Path) -> None:
        self._release()
        if not is_stream(path) and path.is_file():
            rotation.check(path, self._kind)
            rotation.mend(path)
        self._file = rotation.open_locked(path)

    def _make_room(self, path: Path, most: int) -> None:
        """Have `path` open, with at most `most` bytes in it if it can be rotated."""
        # It may have been deleted or moved, or its disk may have gone.
        if self._file.closed or not _is_open_as(path, self._file.fileno()):
            self._open(path)
        if path.stat().st_size > max(most, 0) and rotation.rotated(path):
            with suppress(OSError):
                os.fsync(self._file.fileno())  # An older file is never mended, so it must outlast a power cut.
            self._release()
            try:
                rotation.rotate(path, self._kind)
                self._overdue = False
            except OSError as error:
                if not self._overdue:
                    say(f"{path} grows until it can be rotated ({error.filename}: {error.strerror}).")
                self._overdue = True
            self._open(path)

    def _fail(self, error: OSError, line: bytes) -> None:
        if self._lost_before is None:
            self._lost_before = self.lost
            say(f"{self._name}: cannot be written ({error.strerror}). The run goes on, and loses lines until it can.")
        self.lost += bool(line)
        self._unproven = len(line)
        if os.path.isfile(self._name):  # noqa: PTH113 (Path's raises on a bad disk)
            self._release()  # The next line starts afresh. To open a pipe again would wait for a reader.


def _is_open_as(path: Path, descriptor: int) -> bool:
    with suppress(OSError):
        return os.path.samestat(path.stat(), os.fstat(descriptor))
    return False
