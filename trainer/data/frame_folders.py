"""A folder of numbered pictures as a recording."""

import hashlib
import math
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from itertools import accumulate, islice, pairwise
from pathlib import Path
from statistics import median, median_low
from typing import NamedTuple

import cv2
import numpy as np

from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.video.conversion import grey_of_bgr
from kinegrove.firmware_runner.video.losses import Losses
from kinegrove.firmware_runner.video.reading import STILL_SUFFIXES, VIDEO_SUFFIXES, Frame
from kinegrove.firmware_runner.video.track import LEAST_RATE, MOST_RATE
from kinegrove.trainer.data.folders import broken_link, class_folders, walk_files
from kinegrove.trainer.data.image_files import read_image
from kinegrove.trainer.data.paths import is_folder
from kinegrove.trainer.jobs.cache import file_digest

STRAY_SHARE = 0.1  # Of the frames. Other numbered pictures, if they are no more, are thumbnails or the like.
FILM_FRAMES, FILM_SAMPLES = 8, 5  # The least frames in a folder that looks like a clip, and the folders looked at.
FILM_CHANGE = 12  # The most grey levels by which a thumbnail changes, on average, from one frame to the next.
_FLOW = re.compile(r"(?:flow_)?[xy]_#")  # Raw-frame data sets keep optical flow beside the pictures.


class Numbered(NamedTuple):
    """`place` counts frames from 0, and skips those that are missing."""

    place: int
    path: Path


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def _is_picture(path: Path) -> bool:
    return path.suffix.lower() in STILL_SUFFIXES and not is_video(path)


def find_recordings(folder: Path, problems: list[str]) -> tuple[list[Path], list[Path]]:
    """The videos at any depth, and the folders below this one that hold pictures and no video."""
    videos, pictured = [], dict[Path, None]()
    for path in walk_files(folder, problems):
        if is_video(path):
            videos.append(path)
        elif _is_picture(path):
            pictured[path.parent] = None
    problems += [broken_link(path) for path in videos if not path.is_file()]
    others = {folder, *(path.parent for path in videos)}
    return [path for path in videos if path.is_file()], [each for each in pictured if each not in others]


def list_frames(folder: Path) -> Sequence[Numbered]:
    """In the order of their numbers. The usual step between numbers is one frame, and a longer one is a gap."""
    try:
        return _list_frames(folder.absolute(), folder.stat().st_mtime_ns)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}. Give a folder that can be read.") from None


@lru_cache(16)
def _list_frames(folder: Path, version: int) -> list[Numbered]:
    series = defaultdict(list)
    for path in folder.iterdir():
        if _is_picture(path) and path.name[0] != "." and (digits := re.findall("[0-9]+", path.stem)):
            series[re.sub("[0-9]+", "#", path.stem.casefold())].append((tuple(map(int, digits)), path))
    kinds = [own for name, own in series.items() if not _FLOW.fullmatch(name)] or list(series.values())
    frames, *strays = sorted(map(sorted, kinds), key=len, reverse=True) or [[]]
    if len(frames) < 2:
        raise InputError(f"{folder}: holds no series of numbered frames. Name them as 1.jpg, 2.jpg and so on.")
    if strays and len(strays[0]) > max(1, STRAY_SHARE * len(frames)):
        raise _two_series(folder, frames[0][1], strays[0][0][1])
    for (numbers, path), (following, other) in pairwise(frames):
        if numbers == following:
            raise InputError(f"{folder}: {path.name} and {other.name} have the same number. Remove one.")
    *slow, last = (own for own in zip(*(numbers for numbers, _ in frames), strict=True) if len(set(own)) > 1)
    if not slow:
        steps = [after - before for before, after in pairwise(last)]
        usual = median_low(steps)
        places = list(accumulate((max(1, (step + usual // 2) // usual) for step in steps), initial=0))
    elif len(frames) == (count := len(set(last))) * len(set(zip(*slow, strict=True))):  # As cam1_7 and cam2_7.
        raise _two_series(folder, frames[0][1], frames[count][1])
    else:  # A date or a time, which gives only the order.
        places = list(range(len(frames)))
    return [Numbered(place, path) for place, (_, path) in zip(places, frames, strict=True)]


def _two_series(folder: Path, one: Path, other: Path) -> InputError:
    return InputError(f"{folder}: holds two series of frames, from {one.name} and {other.name}. Give each a folder.")


def holds_frames(folder: Path, least: int = 2) -> bool:
    with suppress(InputError):
        return len(list_frames(folder)) >= least
    return False


def _time(place: int, fps: float) -> float:
    """To the last bit as in a video of that rate."""
    rate = Fraction(fps).limit_denominator(100_000)
    return place * rate.denominator / rate.numerator


def _around(frames: Sequence[Numbered], fps: float, start: float, end: float) -> Sequence[Numbered]:
    """Those of a range of time, and their neighbours, which tell whether it lacks any."""
    if not LEAST_RATE <= fps <= MOST_RATE:
        raise InputError(f"--fps is {fps}. Give {LEAST_RATE} to {MOST_RATE} frames a second.")
    first, last = (bisect_left(frames, edge, key=lambda frame: _time(frame.place, fps)) for edge in (start, end))
    return frames[max(first - 2, 0) : last + 1]


def read_numbered(
    frames: Sequence[Numbered],
    fps: float,
    *,
    grey: bool = False,
    start: float = 0.0,
    end: float = math.inf,
    losses: Losses | None = None,
) -> Iterator[Frame]:
    """As `read_frames` gives a lossless video of the same pictures."""
    losses, first = losses or Losses(), None
    losses.begin(0.0, 0.0)
    for place, path in _around(frames, fps, start, end):
        losses.see(time := _time(place, fps), True, False)
        if time >= end:
            return
        if time < start:
            continue
        image = read_image(path)
        height, width, _ = image.shape
        name, size = first = first or (path.name, f"{width}x{height}")
        if size != f"{width}x{height}":
            raise InputError(f"{path}: {width}x{height}, where {name} is {size}. Give one clip's frames one size.")
        if grey:
            rows, image = image.reshape(height, -1), np.empty((height, width), np.uint8)
            grey_of_bgr(rows, image)
        yield Frame(image, time)
    losses.end(False, 0.0, 0.0)


def recording_digest(path: Path, fps: float | None, start: float = 0.0, end: float = math.inf) -> str:
    """Of a video's content, or of the frames that a folder has for a range of time."""
    if fps and is_folder(path):
        with suppress(InputError):  # The reader will say what is wrong.
            frames = _around(list_frames(path), fps, start, end)
            return hashlib.sha256(repr([(place, file_digest(own)) for place, own in frames]).encode()).hexdigest()
    return file_digest(path)


def looks_like_clips(data: Path) -> bool:
    """Whether class folders hold only folders of frames, each much like the one before, rather than photos."""
    with suppress(InputError, OSError):
        classes = class_folders(data, None, [])[0]
        if any(_is_picture(path) for each in classes for path in each.iterdir()):
            return False
        firsts = (list(islice(filter(_is_picture, walk_files(each, [])), 1)) for each in classes)
        folders = [path.parent for own in islice(firsts, FILM_SAMPLES) for path in own]
        if folders and all(holds_frames(folder, FILM_FRAMES) for folder in folders):
            return median(_change(list_frames(folder)) for folder in folders) <= FILM_CHANGE
    return False


def _change(frames: Sequence[Numbered]) -> float:
    pair = (read_image(path) for _, path in frames[len(frames) // 2 :][:2])
    one, other = (cv2.resize(image, (16, 16), interpolation=cv2.INTER_AREA) for image in pair)
    return float(np.mean(cv2.absdiff(one, other)))
