"""Chooses the frames and photos that differ most from each other, in fixed memory."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.errors import InputError
from kinegrove.edge.pace import Pace
from kinegrove.firmware_runner.video.losses import Losses, describe_losses
from kinegrove.firmware_runner.video.reading import STILL_SUFFIXES, VIDEO_SUFFIXES, lacks_rate, read_frames
from kinegrove.trainer.data.folders import walk_files
from kinegrove.trainer.data.image_files import read_image
from kinegrove.trainer.data.paths import real
from kinegrove.trainer.jobs.cache import Entry, file_digest
from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.problems import refuse

RATE = 4  # Frames looked at, a second.
THUMBNAIL = 160, 120
CHANGE, NEAR_COPY = 14, 3  # Two thumbnails are near copies if fewer pixels than this differ by so many grey levels.
POOL = 2  # Times the frames wanted. At twice as many, the candidates are thinned out.
SEEK_FROM = 10.0  # Seconds between two chosen frames, over which seeking is quicker than decoding.

Thumbnail = NDArray[np.uint8]


@dataclass(frozen=True)
class Source:
    """A photo, or the frame of a video at `time`. `name` is for its file among the labelled images."""

    path: Path
    name: str
    time: float | None = None
    fps: float | None = None


def find_sources(paths: Sequence[Path], output: Path) -> list[Path]:
    """The videos and photos, but for those that lie in the `output` folder."""
    problems: list[str] = []
    found, suffixes, own = [], VIDEO_SUFFIXES | STILL_SUFFIXES, real(output / "images")
    for path in paths:
        if not path.exists():
            problems.append(f"{path}: not found. Give videos, photos, or folders of them.")
            continue
        files = (
            [each for each in walk_files(path, problems) if each.suffix.lower() in suffixes]
            if path.is_dir()
            else [path]
        )
        found += (others := [each for each in files if not real(each).is_relative_to(own)])
        if not others:
            why = "lies where the labelled frames are to go. Choose another -o" if files else "holds no video or photo"
            problems.append(f"{path}: {why}.")
    refuse(problems)
    return list(dict.fromkeys(found))


def _thumbnail(image: NDArray[np.uint8]) -> Thumbnail:
    return np.asarray(cv2.resize(image, THUMBNAIL, interpolation=cv2.INTER_AREA), np.uint8).ravel()


def _photo_thumbnail(path: Path) -> Thumbnail:
    return _thumbnail(np.asarray(cv2.cvtColor(read_image(path), cv2.COLOR_BGR2GRAY), np.uint8))


def _distances(thumbnails: Thumbnail, one: Thumbnail) -> NDArray[np.intp]:
    """The pixels that differ. Another light makes another picture, as the detector must learn that too."""
    return np.asarray(np.count_nonzero(np.maximum(thumbnails, one) - np.minimum(thumbnails, one) > CHANGE, axis=-1))


def most_varied(thumbnails: Sequence[Thumbnail], count: int) -> list[int]:
    """Up to `count` numbers, in order. Each next one is the farthest from all those taken, and no near copy."""
    table, chosen = np.array(thumbnails), [0]
    nearest = _distances(table, table[0])
    while len(chosen) < count and nearest.max() >= NEAR_COPY:
        chosen.append(int(nearest.argmax()))
        nearest = np.minimum(nearest, _distances(table, table[chosen[-1]]))
    return sorted(chosen)


class _Pool:
    def __init__(self, count: int) -> None:
        self._count, self.members = count, list[tuple[Source, Thumbnail]]()

    def add(self, source: Source, thumbnail: Thumbnail) -> None:
        self.members.append((source, thumbnail))
        if len(self.members) >= 2 * POOL * self._count:
            self.thin(POOL * self._count)

    def thin(self, count: int) -> list[tuple[Source, Thumbnail]]:
        self.members = [self.members[n] for n in most_varied([own for _, own in self.members], count)]
        return self.members


def _name(path: Path) -> str:
    """Safe on any disk, and another for another content."""
    return f"{re.sub(r'[^A-Za-z0-9_-]+', '_', path.stem)[:40].strip('_-') or 'frame'}-{file_digest(path)[:8]}"


def _look(path: Path, count: int, fps: float | None) -> tuple[list[tuple[float | None, Thumbnail]], str | None]:
    """The most varied frames of a file with their times, and what it lacks."""
    if path.suffix.lower() in STILL_SUFFIXES - VIDEO_SUFFIXES:
        return [(None, _photo_thumbnail(path))], None
    pool, pace, losses, last = _Pool(count), Pace(RATE), Losses(), None
    for frame in read_frames(path, grey=True, fps=fps, losses=losses):
        if pace.admits(frame.time):
            thumbnail = _thumbnail(frame.image)
            if last is None or _distances(last, thumbnail) >= NEAR_COPY:
                pool.add(Source(path, "", frame.time), last := thumbnail)
    lacks = [loss for loss in losses.within() if loss.kind != "slow"]
    return [(source.time, own) for source, own in pool.thin(count)], describe_losses(path, lacks) if lacks else None


def choose_frames(
    files: Sequence[Path], count: int, fps: float | None, workers: Workers
) -> list[tuple[Source, Thumbnail]]:
    """In the order of the files and of time. `fps` is for raw streams that state no rate."""

    def look(path: Path) -> list[tuple[Source, Thumbnail]]:
        rate = fps if fps and path.suffix.lower() in VIDEO_SUFFIXES and lacks_rate(path) else None
        if path.suffix.lower() in VIDEO_SUFFIXES:
            (found, lacks), _ = Entry("frames", file_digest(path), count, rate).value(lambda: _look(path, count, rate))
        else:
            found, lacks = _look(path, count, rate)
        if lacks:
            workers.say(f"Warning: {lacks}")
        names = [_name(path) + ("" if time is None else f"-{round(1000 * time):09d}") for time, _ in found]
        return [(Source(path, f"{name}.jpg", time, rate), own) for name, (time, own) in zip(names, found, strict=True)]

    pool, problems, batch = _Pool(count), list[str](), 1000
    for at in range(0, len(files), batch):
        stage = "Looking through the files" + f", from number {at + 1:,}" * (at > 0)
        for found in workers.map_checked(stage, look, files[at : at + batch], problems):
            for member in found:
                pool.add(*member)
    refuse(problems)
    return pool.thin(count)


def unlike(chosen: Sequence[tuple[Source, Thumbnail]], images: Sequence[Path]) -> list[Source]:
    """Those that are no near copy of one of the `images`."""
    known = np.array([_photo_thumbnail(path) for path in images], np.uint8).reshape(-1, THUMBNAIL[0] * THUMBNAIL[1])
    return [source for source, own in chosen if (_distances(known, own) >= NEAR_COPY).all()]


def read_sources(sources: Sequence[Source]) -> Iterator[tuple[Source, NDArray[np.uint8]]]:
    for path, own in groupby(sources, lambda source: source.path):
        frames, reached = None, -SEEK_FROM
        for source in own:
            if source.time is None:
                yield source, read_image(path)
                continue
            due = source.time - 1e-3
            if frames is None or due - reached > SEEK_FROM:
                frames = read_frames(path, start=due, fps=source.fps)
            if (frame := next((each for each in frames if each.time >= due), None)) is None:
                raise InputError(f"{path} has changed while it was being read. Run the command again.")
            reached = frame.time
            yield source, frame.image
