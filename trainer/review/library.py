"""The clips, videos and frames in the folders that were given. The page knows them by id, and can name nothing else."""

import hashlib
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.sinks.clips.record import ClipRecord, read_record
from kinegrove.firmware_runner.video.reading import VIDEO_SUFFIXES
from kinegrove.trainer.data.coco import labelled_frames
from kinegrove.trainer.data.folders import walk_files
from kinegrove.trainer.data.paths import real
from kinegrove.trainer.problems import OverLimit, gathering
from kinegrove.trainer.review.frames import Still, stills_of
from kinegrove.trainer.review.label_file import NAME

MOST_FILES = 500_000


@dataclass(frozen=True)
class Item:
    """A plain video, or with `record`, an event's clip. `video` is a real path.

    `label_files` may speak of it, the nearest first. `summary` is what a list shows of it.
    """

    id: str
    video: Path
    record: Path | None
    label_files: tuple[Path, ...]
    summary: dict[str, Any]
    whence: tuple[object, float, float]  # What it was cut from, and its first and last second there.

    def label_file(self) -> Path:
        """Where a new label goes. A clip's stays beside it, where the runner looks before it deletes one."""
        nearest, farthest = self.label_files[0], self.label_files[-1]
        return nearest if self.record else next(filter(Path.exists, self.label_files), farthest)


def _doubt(record: ClipRecord) -> float:
    """From 0 to 1: how near the model came to deciding the other way."""
    if record.margin is None:
        return 0.0 if record.confidence is None else (1 - record.confidence) / 2
    return 1 - (record.confidence or 0) * min(0.5 + abs(record.margin), 1)


def _describe(record: ClipRecord) -> tuple[str, dict[str, Any], tuple[object, float, float]]:
    """Its video's name, its summary, and whence it is."""
    shown = "type", "label", "confidence", "source", "time", "timestamp", "zone", "line", "direction"
    summary = {key: getattr(record, key) for key in shown}
    at = datetime.fromisoformat(record.timestamp).timestamp() if record.timestamp else record.time
    whence = record.source, at - record.start, at - record.start + record.seconds
    return record.video, summary | {"doubt": round(_doubt(record), 4)}, whence


class Library:
    def __init__(self, paths: Sequence[Path]) -> None:
        paths = [path.parent if path.name == labelled_frames.NAME and path.is_file() else path for path in paths]
        for path in paths:
            if not path.exists():
                raise InputError(f"{path}: not found. Give a folder of clips or videos, or a video.")
            if not path.is_dir() and path.suffix.lower() not in VIDEO_SUFFIXES:
                raise InputError(f"{path}: not a video. Give a folder of clips or videos, or a video.")
        self._given = list(dict.fromkeys(real(path) for path in paths))
        self._described: dict[tuple[Path, int], tuple[str, dict[str, Any], tuple[object, float, float]] | None] = {}
        self.items: dict[str, Item] = {}
        self.stills: dict[str, Still] = {}
        self.problems: list[str] = []
        self.scan()

    def holds(self, path: Path) -> bool:
        """Whether it is a plain file that lies, behind any links, in what was given."""
        target = real(path)
        return target.is_file() and any(target.is_relative_to(given) for given in self._given)

    def scan(self) -> None:
        """A runner may have added clips, or deleted some."""
        items: dict[str, Item | Still] = {}
        problems: list[str] = []
        for given in self._given:
            for item in self._items(given, problems):
                items.setdefault(item.id, item)
        self.items = {number: item for number, item in items.items() if isinstance(item, Item)}
        self.stills = {number: item for number, item in items.items() if isinstance(item, Still)}
        self.problems = problems

    def _items(self, given: Path, problems: list[str]) -> Iterator[Item | Still]:
        root = given if given.is_dir() else given.parent
        walk = walk_files(given, problems, follow_links=False) if root == given else (given, given.with_suffix(".json"))
        files = dict.fromkeys(islice(walk, MOST_FILES + 1))
        if len(files) > MOST_FILES:
            raise OverLimit(f"{given}: over {MOST_FILES:,} files. Give the folders inside it that hold the videos.")
        for path in (path for path in files if path.name == labelled_frames.NAME and not path.is_symlink()):
            with gathering(problems):
                for still in stills_of(path):
                    if still.image.exists():
                        yield still
                    else:
                        problems.append(f"{still.image}: deleted. Give the autolabel command again to drop its labels.")
        videos: dict[Path, Path] = {}
        for path in (path for path in files if path.suffix.lower() in VIDEO_SUFFIXES):
            if not path.is_symlink() or self.holds(path):
                videos[path] = real(path) if path.is_symlink() else path
            else:
                problems.append(f"{path}: a link that leads out of the folders given. Give its target too.")
        chains: dict[Path, tuple[Path, ...]] = {}

        def item(path: Path, video: Path, summary: dict[str, Any], whence: tuple[object, float, float]) -> Item:
            if (folder := path.parent) not in chains:
                chains[folder] = tuple(each / NAME for each in (folder, *folder.parents) if each.is_relative_to(root))
            record = path if summary else None
            name = os.fsencode(path)[len(os.fsencode(root)) :].decode(errors="replace").lstrip(os.sep)
            number = hashlib.sha256(os.fsencode(record or video)).hexdigest()[:16]
            return Item(number, video, record, chains[folder], summary | {"id": number, "name": name}, whence)

        of_clips = set()
        for path in (path for path in files if path.suffix == ".json" and not path.is_symlink()):
            if (described := self._describe(path)) and (video := path.with_name(described[0])) in videos:
                of_clips |= {video, path.with_suffix(video.suffix)}
                yield item(path, videos[video], *described[1:])
        for path, video in videos.items():
            if path not in of_clips:
                yield item(path, video, {}, (video, 0, math.inf))

    def _describe(self, path: Path) -> tuple[str, dict[str, Any], tuple[object, float, float]] | None:
        """None for any other JSON file. The video of a damaged record shows as a plain one."""
        with suppress(OSError):
            if (key := (path, path.stat().st_mtime_ns)) not in self._described:
                self._described[key] = None
                with suppress(InputError, ValueError):
                    self._described[key] = _describe(read_record(path, boxes=False))
            return self._described[key]
        return None
