"""The files in a folder of clips: their names, and how they come and go so that a kill harms no finished clip.

Their paths are plain strings. pathlib interns each name, which Python 3.12 never frees, and which makes 3.11 rebuild
a table of megabytes.
"""

import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO, NamedTuple

from kinegrove.firmware_runner.files.outputs import ends, lock
from kinegrove.firmware_runner.sinks.clips.record import FORMAT, OWN_FIELDS, ClipRecord, ClipType, write_record

TOOL = "kinegrove clip"
NAME = re.compile(rf"\d{{8}}-\d{{6}}-\d{{3}}-(?P<run>[0-9a-f]{{8}})-(?:{'|'.join(OWN_FIELDS)})", re.ASCII)
PART = re.compile(rf"\.(?P<name>{NAME.pattern})\.(?P<kind>mp4|jpg|json)\.part", re.ASCII)
CLAIM = re.compile(r"\.kinegrove-(?P<run>[0-9a-f]{8})\.lock")
MARKS = {"json": FORMAT.encode(), "mp4": TOOL.encode(), "jpg": TOOL.encode()}  # A file without one is not ours.
COMMENT = b"\xff\xfe" + (len(TOOL) + 2).to_bytes(2) + TOOL.encode()  # A segment of a JPEG.


class Size(NamedTuple):
    """The bytes of a clip's record and picture, and of its video, whose id it shares with any that are linked to it."""

    own: int
    video: int
    video_id: int | str


class Folder:
    """One run's use of it. Each name holds the run's random number, so no other run can give the same.

    A file is written as a hidden part, and renamed. The record's part is there before the other files of its clip,
    and until they are gone again, so it tells which of those a kill has left. Only `new_name` spares the disk.
    """

    def __init__(self, path: Path) -> None:
        self.path, self._named_at = path, 0
        self._run = os.urandom(4).hex()  # `secrets` would load OpenSSL, which takes 3 MB.
        self._claim: BinaryIO | None = None

    def new_name(self, kind: ClipType) -> str:
        self._named_at = max(time.time_ns() // 10**6, self._named_at + 1)
        seconds, rest = divmod(self._named_at, 1000)
        return f"{datetime.fromtimestamp(seconds, UTC):%Y%m%d-%H%M%S}-{rest:03}-{self._run}-{kind}"

    def file(self, name: str, kind: str) -> str:
        return os.path.join(self.path, f"{name}.{kind}")

    def part(self, name: str, kind: str) -> str:
        return os.path.join(self.path, f".{name}.{kind}.part")

    def begin_video(self, name: str) -> BinaryIO:
        return open(self.part(name, "mp4"), "xb")

    def claim(self) -> None:
        """Tells other runs that this one's parts are in use. Makes the folder, also if it has been removed."""
        if not (self._claim and self._claim_of(self._run).exists()):
            self.release()
            self.path.mkdir(parents=True, exist_ok=True)
            self._claim = self._claim_of(self._run).open("ab")
            lock(self._claim)

    def release(self) -> None:
        if self._claim:
            self._claim.close()
            self._claim = None
            with suppress(OSError):
                self._claim_of(self._run).unlink()

    def clear_stale(self) -> None:
        """Removes what runs that are over have left unfinished."""
        for file in os.listdir(self.path):
            if (found := PART.fullmatch(file) or CLAIM.fullmatch(file)) and self._is_over(found["run"]):
                with suppress(OSError):
                    if found.re is PART and found["kind"] == "json":
                        self._discard(found["name"])
                    else:
                        (self.path / file).unlink()

    def publish(self, name: str, video: str, jpeg: bytes, record: ClipRecord) -> None:
        """`video` is moved if it is this clip's part. Another's is linked, or copied where the disk has no links."""
        try:
            write_record(self.part(name, "json"), record)
            head = 4 + int.from_bytes(jpeg[4:6])  # After the first segment, which may have to be the first.
            with open(self.part(name, "jpg"), "wb") as picture:
                picture.write(jpeg[:head] + COMMENT + jpeg[head:])
            if video != self.part(name, "mp4"):
                try:
                    os.link(video, self.part(name, "mp4"))
                except OSError:
                    shutil.copyfile(video, self.part(name, "mp4"))
            for kind in MARKS:
                with open(self.part(name, kind), "r+b") as file:
                    os.fsync(file.fileno())
            for kind in "mp4", "jpg", "json":
                os.rename(self.part(name, kind), self.file(name, kind))
        except OSError:
            with suppress(OSError):
                self._discard(name)
            raise

    def names(self) -> Iterator[str]:
        """Of the finished clips."""
        with os.scandir(self.path) as files:
            for file in files:
                if file.name.endswith(".json") and NAME.fullmatch(name := file.name[:-5]):
                    yield name

    def size(self, name: str) -> Size:
        try:
            record, picture, video = (os.lstat(self.file(name, kind)) for kind in ("json", "jpg", "mp4"))
        except FileNotFoundError:  # The user, or another run, may remove a file at any moment.
            return Size(sum(map(_bytes, (self.file(name, kind) for kind in MARKS))), 0, name)
        return Size(record.st_size + picture.st_size, video.st_size, video.st_ino if video.st_nlink > 1 else name)

    def remove(self, name: str) -> bool:
        """False if it is left whole, because one of its files is not as it was written, or is protected."""
        try:
            if any(self.is_foreign(name, kind) for kind in MARKS):
                return False
            os.rename(self.file(name, "json"), self.part(name, "json"))
            self._discard(name)
        except FileNotFoundError:
            pass
        except PermissionError:
            return False
        return True

    def _discard(self, name: str) -> None:
        for kind in "mp4", "jpg":
            unlink(self.part(name, kind))
            if not (os.path.exists(self.file(name, "json")) or self.is_foreign(name, kind)):
                unlink(self.file(name, kind))
        unlink(self.part(name, "json"))

    def open(self, name: str, kind: str) -> BinaryIO:
        return open(self.file(name, kind), "rb")

    def has(self, name: str, kind: str) -> bool:
        return os.path.isfile(self.file(name, kind)) and not self.is_foreign(name, kind)

    def is_foreign(self, name: str, kind: str) -> bool:
        path = self.file(name, kind)
        with suppress(FileNotFoundError):
            return os.path.islink(path) or os.path.isdir(path) or not any(MARKS[kind] in end for end in ends(path))
        return False

    def _claim_of(self, run: str) -> Path:
        return self.path / f".kinegrove-{run}.lock"

    def _is_over(self, run: str) -> bool:
        try:
            with self._claim_of(run).open("rb") as claim:
                return run != self._run and lock(claim)
        except OSError as error:
            return isinstance(error, FileNotFoundError)


def unlink(path: str) -> None:
    """If it is there."""
    with suppress(FileNotFoundError):
        os.unlink(path)


def _bytes(path: str) -> int:
    with suppress(FileNotFoundError):
        return os.lstat(path).st_size
    return 0
