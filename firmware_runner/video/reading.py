"""Reads a video as upright frames with true times.

PyAV gives timestamps, rotation and changes of size. OpenCV's reader hides the last, and aborts on bottom-up AVI files.
"""

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
from av import VideoFrame
from numpy.typing import NDArray

from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.messages import say
from kinegrove.firmware_runner.video.bunches import RECENT, spread
from kinegrove.firmware_runner.video.clock import Clock
from kinegrove.firmware_runner.video.conversion import Converter
from kinegrove.firmware_runner.video.decoder import Decoder
from kinegrove.firmware_runner.video.losses import Losses, describe_losses
from kinegrove.firmware_runner.video.lowres import Grain, fine
from kinegrove.firmware_runner.video.replay.reel import Reel

# Seconds that a seek must land ahead of a range, as the first frames after it can have odd timestamps.
RUN_UP = 0.25

VIDEO_SUFFIXES = frozenset(
    ".264 .265 .3g2 .3gp .asf .avi .dav .divx .dv .f4v .flv .gif .h264 .h265 .hevc .ivf .m1v .m2t .m2ts .m2v "  # noqa: SIM905
    ".m4v .mjpeg .mjpg .mkv .mod .mov .mp4 .mpe .mpeg .mpg .mts .mxf .nut .ogm .ogv .qt .rm .rmvb .tod .ts "
    ".vob .webm .wmv .y4m".split()
)
HEIC_SUFFIXES = frozenset({".heic", ".heif", ".hif"})
STILL_SUFFIXES = HEIC_SUFFIXES | frozenset(
    ".avif .bmp .gif .jfif .jp2 .jpe .jpeg .jpg .pbm .pgm .png .pnm .ppm .tif .tiff .webp".split()  # noqa: SIM905
)


@dataclass(frozen=True, slots=True)
class Frame:
    """`image` is uint8, BGR (H, W, 3) or grey (H, W). `time` is in seconds, as a player shows it."""

    image: NDArray[np.uint8]
    time: float


def read_frames(
    source: str | os.PathLike[str],
    *,
    grey: bool = False,
    start: float = 0.0,
    end: float = math.inf,
    fps: float | None = None,
    losses: Losses | None = None,
) -> Iterator[Frame]:
    """The frames of a video file, or of standard input if `source` is "-", with start <= time < end.

    Images are upright and C-contiguous, have square pixels and are the caller's to keep. Grey is full-range
    BT.601. Times strictly increase. `fps` is the rate of a raw stream, and is refused for any other. Damaged
    stretches are passed over, and noted in `losses`. A source that gives no frame at all raises `InputError`
    when the first is asked for.
    """
    return _read(source, grey, start, end, fps, losses or Losses(), None, fine)


def _read(
    source: str | os.PathLike[str],
    grey: bool,
    start: float,
    end: float,
    fps: float | None,
    losses: Losses,
    reel: Reel | None,
    grain: Grain,
) -> Iterator[Frame]:
    with Decoder(source, fps, reel, grain) as decoder:
        decoder.require_rate()
        track, origin = decoder.track, decoder.origin or 0
        converter = Converter(track, decoder.first, grey)
        shown = (decoder.first_stamp or 0) - origin
        losses.begin(float((shown - decoder.undecoded) * track.tick), float(shown * track.tick))
        known = None  # Faults before the first frame are no damage: a cut or a seek may land between key frames.
        for picture, faults, time in _timed_pictures(decoder, start):
            losses.see(time, bool(picture.key_frame), known is not None and faults > known)
            known = faults
            if time >= end:
                return
            if time >= start:
                if reel:
                    reel.show(picture, time)
                yield Frame(converter.convert(picture), time)
        promised, tick = track.promised or 0, float(track.tick)
        losses.end(decoder.faults > (known or 0), (promised - decoder.reached) * tick, (promised - origin) * tick)


def read_and_report(
    source: str, *, grey: bool, fps: float | None = None, actions: bool, reel: Reel | None = None, grain: Grain = fine
) -> Iterator[Frame]:
    """As `read_frames`, and then says what the recording lacked. A low rate matters only to `actions`.

    A coarse `grain` is for grey frames that go to no `reel`.
    """
    losses = Losses()
    yield from _read(source, grey, 0.0, math.inf, fps, losses, reel, grain)
    if found := [loss for loss in losses.within() if actions or loss.kind != "slow"]:
        say(describe_losses("standard input" if source == "-" else source, found))


def lacks_rate(path: os.PathLike[str]) -> bool:
    """Whether a file is a raw stream that states no rate. What else is wrong with it shows when it is read."""
    try:
        with Decoder(path) as decoder:
            return decoder.track.lacks_rate
    except InputError:
        return False


def _timed_pictures(decoder: Decoder, start: float) -> Iterator[tuple[VideoFrame, int, float]]:
    """Pictures from some point at or before `start`, with the decoder's count of faults and their times."""
    lead = 2 * RUN_UP
    if lead < start < math.inf and decoder.can_seek():
        while lead < start:
            # The first times after a seek may depend on the rate before it, and are left out.
            timed = _timed(decoder, _from_key_frame(decoder, start - lead, start - RUN_UP), RECENT)
            if (landing := next(timed, None)) and landing[2] <= start - RUN_UP:
                return chain([landing], timed)
            lead *= 4
        decoder.rewind()
    return _timed(decoder, decoder.from_first(), 0)


def _from_key_frame(decoder: Decoder, near: float, latest: float) -> Iterable[VideoFrame]:
    """The pictures from a key frame `near` a time, or none if that would be after the `latest` time."""
    for picture in decoder.pictures_from(near):
        if (stamp := decoder.track.stamp(picture)) is None:
            continue
        if (stamp - (decoder.origin or 0)) * decoder.track.tick > latest:
            break
        if picture.key_frame:
            return chain([picture], decoder.pictures)
    return ()


def _timed(decoder: Decoder, pictures: Iterable[VideoFrame], skip: int) -> Iterator[tuple[VideoFrame, int, float]]:
    track = decoder.track
    clock = Clock(track.tick, track.claimed_rate, decoder.origin)
    stamped = (((picture, decoder.faults), stamp) for picture, stamp in track.stamped(pictures))
    for (picture, faults), stamp in chain.from_iterable(islice(spread(stamped, track), skip, None)):
        yield picture, faults, clock.time(stamp)
