"""Files that hold whole lines, whatever happens to the process or the disk."""

import errno
import json
import os
import re
import stat
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from kinegrove.edge.results import Event
from kinegrove.edge.tasks import TASKS
from kinegrove.firmware_runner.files.outputs import Kind, is_stream, lock, objection
from kinegrove.firmware_runner.messages import say

OLDER = 3  # Rotated files that are kept.
OPENING = b'{"type": "'  # Of every line that a run writes.
LONGEST_LINE = 1 << 18
# How a line goes on from there, by the flag that names its file.
RESULTS, LOG = "-o", "--log"
TYPES = "|".join([Event.TYPE, *(task.result.TYPE for task in TASKS.values())]).encode()
SIGNATURES = {RESULTS: rb'(%b)", "time": [-+.e\d]+, "' % TYPES, LOG: rb'fps", "final": '}
SHORTEST_LINE = 50  # One that was torn sooner may lack its signature.


def lines_of(flag: str, live: bool) -> Kind:
    """The kind of output. A live run adds to what any run wrote, but a run on a file replaces only its like."""
    signature = re.compile(re.escape(OPENING) + SIGNATURES[flag])

    def kind(path: Path) -> str | None:
        with path.open("rb") as file:
            for piece in iter(partial(file.readline, LONGEST_LINE), b""):
                line = piece.strip(b"\0")  # Left by a power cut, as is a last line with no end.
                is_stub = len(line) < SHORTEST_LINE and not line.endswith(b"\n") and _is_torn(line)
                if not (signature.match(line) or is_stub or line.isspace()):
                    return f"is not from `run {flag}`"
                if live and line.strip():
                    break
                while len(piece) == LONGEST_LINE and not piece.endswith(b"\n") and line:
                    piece = file.readline(LONGEST_LINE)
                if b', "timestamp": "' in piece:
                    return "holds the history of a live run"
        return None

    return kind


def rotated(path: Path) -> list[Path]:
    """The older files of `path`, newest first. A link, device or pipe has none."""
    is_plain = not (os.path.islink(path) or is_stream(path))  # noqa: PTH114
    return [Path(f"{path}.{number}") for number in range(1, OLDER + 1) if is_plain]


def open_locked(path: Path) -> BinaryIO:
    """For unbuffered appending by this run alone. Makes the folders that it lacks."""
    with suppress(FileExistsError):  # A file stands where a folder should, which `open` says better.
        path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("ab", buffering=0)
    if not (is_stream(path) or lock(file)):
        file.close()
        raise OSError(errno.EBUSY, "it is being written by another run")
    return file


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

    A device, pipe or link is never rotated, and a file that is not of `kind` is neither added to nor moved.
    """

    # logging's RotatingFileHandler loses lines that this keeps: the one after a torn line, and all of them while
    # Windows refuses a rename because a reader has the file open. The tests show both.

    def __init__(self, path: str | os.PathLike[str], limit: int, kind: Kind) -> None:
        self._path, self._limit, self._kind = Path(path), limit, kind
        self._file: BinaryIO | None = None
        self._overdue = False

    def open(self) -> BinaryIO:
        self.close()
        if not is_stream(self._path) and self._path.is_file():
            self._check(self._path)
            _mend(self._path)
        self._file = open_locked(self._path)
        return self._file

    def write(self, lines: bytes) -> None:
        """After an OSError it may be called again, and then starts afresh."""
        file = self._current() or self.open()
        found = self._path.lstat()
        if stat.S_ISREG(found.st_mode) and found.st_size and found.st_size + len(lines) > self._limit:
            with suppress(OSError):
                os.fsync(file.fileno())  # An older file is never mended, so it must outlast a power cut.
            try:
                self._rotate()
                self._overdue = False
            except OSError as error:
                if not self._overdue:
                    say(f"{self._path} grows until it can be rotated ({error.filename}: {error.strerror}).")
                self._overdue = True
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

    def _check(self, path: Path) -> None:
        if reason := objection(path, self._kind):
            raise OSError(errno.EEXIST, f"it {reason}", str(path))

    def _rotate(self) -> None:
        self.close()
        names = [self._path, *rotated(self._path)]
        # Stopping at a gap means that a rotation which fails halfway costs no more files when it is tried again.
        last = next((number for number, name in enumerate(names) if not name.exists()), len(names) - 1)
        for name in filter(Path.exists, names[1 : last + 1]):
            self._check(name)
        for number in range(last, 0, -1):
            names[number - 1].replace(names[number])


def _mend(path: Path) -> None:
    """Make one of our files end with a whole line."""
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
        if _is_torn(tail):
            file.truncate(end - len(tail))
        else:
            file.seek(end)
            file.truncate()
            file.write(b"\n")


def _is_torn(line: bytes) -> bool:
    """Whether it is the start of one of our lines, however short, and not all of one."""
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return OPENING.startswith(line[: len(OPENING)])
    return False
