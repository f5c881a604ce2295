"""Evens out timestamps that come in bunches: several frames with nearly one time, and then a gap."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.video.track import Track

T = TypeVar("T")

NEAR = 0.011  # Seconds between frames of one bunch, at most.
WIDEST = 0.15  # Seconds. Near frames that go on for longer come from a fast camera.
MOST = 75  # Frames in a bunch, which are all held until its end is seen.
SLOWEST = 0.5  # Seconds a frame. Where a bunch would be spread thinner, a real gap follows it.
RECENT = 3  # Frames or bunches whose steps give the rate so far.


def spread(stamped: Iterable[tuple[T, int | None]], track: Track) -> Iterator[Sequence[tuple[T, float | None]]]:
    """Frames with their timestamps in ticks, a bunch or a lone frame at a time. Only bunches get new ones.

    A bunch fills the gap after it, or the one before it if that suits the rate so far, as after a stall.
    """
    if track.counted:
        yield from ([each] for each in stamped)
        return
    second = float(1 / track.tick)
    last: float | None = None
    recent = deque[float](maxlen=RECENT)
    for frames, stamps, following in _runs(stamped, second, track.name):
        if not stamps:
            last = None
            yield [(frames[0], None)]
            continue
        count, evened = len(stamps), list[float](stamps)
        after = (following - stamps[0]) / count if following is not None and following > stamps[-1] else math.inf
        if count > 1:
            usual = sorted(recent)[(len(recent) - 1) // 2] if recent else 0.0
            before = math.inf if last is None else (stamps[-1] - last) / count
            first, step = evened[0], after
            if after < usual / 1.5 < before < usual * 1.5:
                first, step, after = stamps[-1] - (count - 1) * before, before, before
            elif after > (2 * usual or SLOWEST * second):  # A real gap follows, or the end.
                step = usual or (0.0 if after == math.inf else second / 25)
            if stamps[-1] - stamps[0] < (count - 1) * step / 3:
                evened = [first + number * step for number in range(count)]
        if after <= SLOWEST * second:
            recent.append(after)
        last = evened[-1]
        yield list(zip(frames, evened, strict=True))


def _runs(
    stamped: Iterable[tuple[T, int | None]], second: float, name: str
) -> Iterator[tuple[list[T], list[int], int | None]]:
    """Frames that may be one bunch, their timestamps, and the next one. A frame with none comes alone."""
    frames, stamps, fast = list[T](), list[int](), False
    for frame, stamp in stamped:
        near = bool(stamps) and stamp is not None and abs(stamp - stamps[-1]) <= NEAR * second
        fast = near and (fast or stamps[-1] - stamps[0] > WIDEST * second)
        if fast:
            yield from (
                ([one], [own], then) for one, own, then in zip(frames, stamps, [*stamps[1:], stamp], strict=True)
            )
        elif stamps and not near:
            yield frames, stamps, stamp
        if fast or not near:
            frames, stamps = [], []
        if stamp is None:
            yield [frame], [], None
        elif len(frames) == MOST:
            raise InputError(
                f"{name}: over {MOST} frames in a row have nearly the same timestamp, so their times are not known. "
                "Stamp them afresh at the camera's rate, as with `ffmpeg -r 25 -i OLD NEW.mp4`."
            )
        else:
            frames.append(frame)
            stamps.append(stamp)
    if stamps:
        yield frames, stamps, None
