"""Files that hold whole lines, whatever happens to the process or the disk."""

import errno
import json
import os
import re
import stat
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

OLDER = 3  # Rotated files that are kept.
OPENING = b'{"type": "'  # Of every line that a run writes.
LONGEST_LINE = 1 << 18


def write_whole(file: BinaryIO, lines: bytes) -> None:
    """Write to an unbuffered file. If that fails, take back the half line, where the file allows it."""
    done = 0
    try:
        while done < len(lines):
            if not (count := file.write(lines[done:])):
                raise BlockingIOError(errno.EAGAIN, os.strerror(errno.EAGAIN))
            done += count
    except OSError:
        if half := done - lines.rfind(b"\n", 0, done) - 1:
            with suppress(OSError):
                file.truncate(file.seek(-half, os.SEEK_CUR))
        raise


class RotatingFile:
    """Appends to `path`, and moves it to `path`.1 before it would pass `limit` bytes.

    Only a plain file is rotated or mended: a device, pipe or link is just written to.
    """

    def __init__(self, path: str | os.PathLike[str], limit: int) -> None:
        self._path, self._limit = Path(path), limit
        self._file: BinaryIO | None = None

    def open(self) -> BinaryIO:
        self.close()
        with suppress(FileExistsError):  # A file stands where a folder should, which `open` says better.
            self._path.parent.mkdir(parents=True, exist_ok=True)
        if self._path.is_file():
            _mend(self._path)
        self._file = self._path.open("ab", buffering=0)
        return self._file

    def write(self, lines: bytes) -> None:
        """After an OSError it may be called again, and then starts afresh."""
        file = self._current() or self.open()
        found = self._path.lstat()
        if stat.S_ISREG(found.st_mode) and found.st_size and found.st_size + len(lines) > self._limit:
            with suppress(OSError):
                os.fsync(file.fileno())  # An older file is never mended, so it must outlast a power cut.
            self._rotate()
            file = self.open()
        try:
            write_whole(file, lines)
        except OSError:
            if self._path.is_file():  # To open a pipe again would wait for a reader.
                self.close()
            raise

    def close(self) -> None:
        if self._file is not None:
            with suppress(OSError):
                self._file.close()
            self._file = None

    def _current(self) -> BinaryIO | None:
        """The open file, unless it was deleted or moved, or its disk has gone."""
        with suppress(OSError):
            if self._file is not None and os.path.samestat(self._path.stat(), os.fstat(self._file.fileno())):
                return self._file
        return None

    def _rotate(self) -> None:
        self.close()
        names = [self._path, *(Path(f"{self._path}.{number}") for number in range(1, OLDER + 1))]
        # Stopping at a gap means that a rotation which fails halfway costs no more files when it is tried again.
        last = next((number for number in range(1, OLDER) if not os.path.lexists(names[number])), OLDER)
        if os.path.lexists(names[last]) and not _is_ours(names[last]):
            names[last].rename(f"{self._path}.kept-{time.time_ns()}")
        for number in range(last, 0, -1):
            names[number - 1].replace(names[number])


def _is_ours(path: Path) -> bool:
    """Whether it is a plain file that begins as ours do."""
    if not stat.S_ISREG(path.lstat().st_mode):
        return False
    with path.open("rb") as file:
        start = file.read(LONGEST_LINE).lstrip(b"\0")
    return not start or re.match(re.escape(OPENING) + rb'[a-z_]+"', start) is not None


def _mend(path: Path) -> None:
    """Make the file end with a whole line: cut off one of ours that is torn, and end any other."""
    with suppress(PermissionError), path.open("r+b", buffering=0) as file:  # It may allow nothing but appending.
        size = end = file.seek(0, os.SEEK_END)
        tail = b""
        while end and not tail:  # A power cut can leave any length of zeros.
            start = file.seek(max(0, end - LONGEST_LINE))
            tail = file.read(end - start).rstrip(b"\0")
            end = start + len(tail)
        start = file.seek(max(0, end - LONGEST_LINE))
        tail = file.read(end - start).rpartition(b"\n")[2]
        if not tail and end == size:
            return
        ours = _is_ours(path)
        if _is_torn(tail) and (ours or (tail and not path.is_symlink())):
            file.truncate(end - len(tail))
        else:
            file.seek(end if ours else size)
            file.truncate()
            file.write(b"\n")


def _is_torn(line: bytes) -> bool:
    """Whether it is the start of one of our lines, however short, and not all of one."""
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return OPENING.startswith(line[: len(OPENING)])
    return False
