"""The finished clips in the folder of `--clips`, as the preview lists and serves them. For the server's threads."""

import heapq
import os
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from time import monotonic
from typing import Any, BinaryIO, NamedTuple

from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.sinks.clips.folder import NAME, Folder
from kinegrove.firmware_runner.sinks.clips.record import read_record

LOOK_SECONDS = 2.0  # Between readings of the folder, however many watch.
LARGEST_PICTURE = 4 << 20  # Bytes. Those that kinegrove writes are far smaller.
LISTED = "type", "label", "tracker_id", "zones", "zone", "line", "direction", "time", "timestamp"


class Listed(NamedTuple):
    when: float  # Unix time.
    line: dict[str, Any]  # What its result line had.


class Shelf:
    """It gives only files that have kinegrove's names and marks, and follows no link."""

    def __init__(self, path: Path, most: int) -> None:
        self._folder, self._most, self._due = Folder(path), most, 0.0
        self._clips: dict[str, Listed] = {}

    def latest(self) -> dict[str, Listed]:
        """By name. Not thread-safe."""
        if monotonic() >= self._due:
            names = []
            with suppress(OSError):
                names = heapq.nlargest(self._most, self._folder.names())
            self._clips = {name: clip for name in names if (clip := self._clips.get(name) or self._read(name))}
            self._due = monotonic() + LOOK_SECONDS
        return self._clips

    def file(self, asked: str) -> tuple[str, bytes | BinaryIO] | None:
        """NAME.mp4 or NAME.jpg. Pictures are read whole, so that a page of them does not count as many downloads."""
        name, _, kind = asked.rpartition(".")
        with suppress(OSError):
            if kind in ("mp4", "jpg") and NAME.fullmatch(name) and self._has(name, "json", kind):
                if kind == "mp4":
                    return "video/mp4", self._folder.open(name, kind)
                with self._folder.open(name, kind) as picture:
                    return "image/jpeg", picture.read(LARGEST_PICTURE)
        return None

    def _read(self, name: str) -> Listed | None:
        with suppress(OSError, InputError):
            if self._has(name, "json", "mp4"):
                record = read_record(path := self._folder.file(name, "json"))
                stamp = record.timestamp
                when = datetime.fromisoformat(stamp).timestamp() if stamp else os.stat(path).st_mtime  # noqa: PTH116
                return Listed(when, {"state": "start"} | {key: getattr(record, key) for key in LISTED})
        return None

    def _has(self, name: str, *kinds: str) -> bool:
        return all(self._folder.has(name, kind) for kind in kinds)
