"""Reads a video as upright frames with true times."""

import math
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
from av import VideoFrame
from numpy.typing import NDArray

from firmware_runner.clock import Clock
from firmware_runner.decoder import Decoder
from firmware_runner.pictures import Converter

# Seconds that a seek must land ahead of a range, as the first frames after it can have odd timestamps.
RUN_UP = 0.25

VIDEO_SUFFIXES = frozenset(
    ".264 .265 .3g2 .3gp .asf .avi .dav .divx .dv .f4v .flv .gif .h264 .h265 .hevc .ivf .m1v .m2t .m2ts .m2v "  # noqa: SIM905
    ".m4v .mjpeg .mjpg .mkv .mod .mov .mp4 .mpe .mpeg .mpg .mts .mxf .nut .ogm .ogv .qt .rm .rmvb .tod .ts "
    ".vob .webm .wmv .y4m".split()
)
STILL_SUFFIXES = frozenset(
    ".avif .bmp .gif .jfif .jp2 .jpe .jpeg .jpg .pbm .pgm .png .pnm .ppm .tif .tiff .webp".split()  # noqa: SIM905
)


@dataclass(frozen=True, slots=True)
class Frame:
    """`image` is uint8, BGR (H, W, 3) or grey (H, W). `time` is in seconds from the source's first frame."""

    image: NDArray[np.uint8]
    time: float


def read_frames(
    source: str | os.PathLike[str], *, grey: bool = False, start: float = 0.0, end: float = math.inf
) -> Iterator[Frame]:
    """The frames of a video file, or of standard input if `source` is "-", with start <= time < end.

    Images are upright and C-contiguous, have square pixels and are the caller's to keep. Grey is full-range
    BT.601. Times strictly increase. Damaged stretches are passed over. A source that gives no frame at all
    raises `InputError` when the first is asked for.
    """
    return watch_frames(source, grey, start, end, lambda time: None)


def watch_frames(
    source: str | os.PathLike[str], grey: bool, start: float, end: float, on_damage: Callable[[float], None]
) -> Iterator[Frame]:
    """As `read_frames`. `on_damage` gets the time of each frame after which the decoder noticed damage."""
    with Decoder(source) as decoder:
        converter = Converter(decoder.track, decoder.first, grey)
        faults, last = 0, None
        for picture, time in _timed_pictures(decoder, start):
            # Faults before the first frame are no damage: a cut or a seek may land between key frames.
            if last is not None and decoder.faults > faults:
                on_damage(last)
            if time >= end:
                return
            if time >= start:
                faults, last = decoder.faults, time
                yield Frame(converter.convert(picture), time)


def _timed_pictures(decoder: Decoder, start: float) -> Iterator[tuple[VideoFrame, float]]:
    """Pictures with their times, from some point at or before `start`."""
    track, lead = decoder.track, 2 * RUN_UP
    if lead < start < math.inf and decoder.can_seek():
        while lead < start:
            clock = Clock(track.tick, track.claimed_rate, decoder.first_stamp)
            for picture in decoder.pictures_from(start - lead):
                if (stamp := track.stamp(picture)) is None:
                    continue
                if (time := clock.time(stamp)) > start - RUN_UP:
                    break
                if picture.key_frame:
                    yield picture, time
                    yield from ((later, clock.time(track.stamp(later))) for later in decoder.pictures)
                    return
            lead *= 4
        decoder.rewind()
    clock = Clock(track.tick, track.claimed_rate, decoder.first_stamp)
    for picture in chain([decoder.first], decoder.pictures):
        yield picture, clock.time(track.stamp(picture))
