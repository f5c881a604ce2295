"""Creates the files that a run writes."""

import errno
import json
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.files.outputs import is_stream
from kinegrove.firmware_runner.files.rotation import RESULTS, RotatingFile, lines_of, open_locked, write_whole
from kinegrove.firmware_runner.messages import say

DISK_FAULTS = frozenset({errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO})  # Not faults of the path.


def create(path: str | os.PathLike[str], keep: bool = False) -> BinaryIO:
    """As `open_locked`, and emptied unless `keep`."""
    try:
        file = open_locked(Path(path))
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
    `flag` tells which lines it holds.
    """

    def __init__(
        self, path: str | os.PathLike[str] | None, rotate_bytes: int | None = None, flag: str = RESULTS
    ) -> None:
        self.lost = 0
        self._path, self._live = path, rotate_bytes is not None
        self._name = "standard output" if path is None else os.fspath(path)
        self._lost_before: int | None = None  # `lost` when the present fault began.
        self._unproven = 0  # Bytes to write before it counts as over: a short line may fit where a long one did not.
        self._file: BinaryIO | RotatingFile
        if path is None:
            self._file = getattr(sys.stdout.buffer, "raw", sys.stdout.buffer)
        elif rotate_bytes is None:
            self._file = create(path)
        else:
            self._file = RotatingFile(path, rotate_bytes, lines_of(flag, live=True))
            try:
                self._file.open()
            except OSError as error:
                if error.errno not in DISK_FAULTS:
                    raise _refusal(path, error) from None
                self._fail(error, b"")

    def write(self, records: Iterable[dict[str, Any]]) -> None:
        """Write whole lines at once, so that a reader never waits for the rest of one."""
        lines = [encode(record) + b"\n" for record in records]
        # One at a time in a live run, so that those lost are counted exactly.
        for text in lines if self._live else [b"".join(lines)]:
            try:
                if isinstance(self._file, RotatingFile):
                    self._file.write(text)
                else:
                    write_whole(self._file, text)
            except OSError as error:
                if not self._live or (isinstance(error, ConnectionError) and self._is_standard_output()):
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
        if self._path is not None:
            with suppress(OSError):
                self._file.close()

    def _fail(self, error: OSError, line: bytes) -> None:
        if self._lost_before is None:
            self._lost_before = self.lost
            say(f"{self._name}: cannot be written ({error.strerror}). The run goes on, and loses lines until it can.")
        self.lost += bool(line)
        self._unproven = len(line)

    def _is_standard_output(self) -> bool:
        with suppress(OSError):
            return self._path is None or os.path.samestat(Path(self._path).stat(), os.fstat(1))
        return False
