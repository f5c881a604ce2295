"""What a recording lacks, as it shows while its frames are read."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from kinegrove.firmware_runner.video.frame_rate import LEAST_FPS

LONG_STEP = 0.18  # Seconds between frames: 5 a second are far too few, and 6 will pass.
SLOW_STEPS = 3  # Long steps in a row that are a rate. Fewer are a hole.
LEAST_HOLE = 0.3  # Seconds. Cameras drop a few frames now and then, and headers miscount a few.
MOST_SPANS = 5  # In a message.


@dataclass(frozen=True, slots=True)
class Loss:
    """A stretch of a recording, in seconds. A slow one has `steps` from frame to frame."""

    kind: Literal["damaged", "hole", "cut", "slow"]
    start: float
    end: float
    steps: int = 0


class Losses:
    """Is shown each frame. The picture lasts from `begins` to `ends`, which are infinite until they are met."""

    def __init__(self) -> None:
        self.begins, self.ends = -math.inf, math.inf
        self._found: list[Loss] = []
        self._time: float | None = None
        self._step = 0.0
        self._damaged_from: float | None = None
        self._sparse: Loss | None = None  # Long steps of like length, up to the latest frame.

    def begin(self, stored: float, shown: float) -> None:
        """The times of the first frame that the recording holds, and of the first that can be decoded."""
        self.begins = shown
        if shown - stored >= LEAST_HOLE:
            self._found.append(Loss("hole", stored, shown))

    def see(self, time: float, key_frame: bool, damaged: bool) -> None:
        """`damaged` says that the decoder met damage since the frame before. It smears all up to a key frame."""
        last, self._time = self._time, time
        if last is None:
            return
        if damaged and self._damaged_from is None:
            self._damaged_from = last
        elif key_frame and not damaged and self._damaged_from is not None:
            self._found.append(Loss("damaged", self._damaged_from, time))
            self._damaged_from = None
        step = self._step = time - last
        sparse = self._sparse
        if sparse and step > LONG_STEP and 1 / 3 < step * sparse.steps / (sparse.end - sparse.start) < 3:
            self._sparse = Loss("slow", sparse.start, time, sparse.steps + 1)
        else:
            self._found += self._judged()
            self._sparse = Loss("slow", last, time, 1) if step > LONG_STEP else None

    def end(self, damaged: bool, shortfall: float, promised: float) -> None:
        """No frame follows. The container `promised` to last until then, and fell `shortfall` seconds short."""
        assert self._time is not None
        self.ends = self._time + (self._step if self._step <= LONG_STEP or self._is_slow() else 0.0)
        if shortfall >= max(LEAST_HOLE, 1.5 * (self.ends - self._time)):
            self._found.append(Loss("cut", self.ends, promised))
            if self._damaged_from is not None and self._time - self._damaged_from < LEAST_HOLE:
                self._damaged_from = None  # It is only the frame that the cut went through.
        elif damaged and self._damaged_from is None:
            self._damaged_from = self._time

    def within(self, start: float = 0.0, end: float = math.inf) -> list[Loss]:
        """The losses that reach into a range of time."""
        found = self._found + self._judged()
        if self._damaged_from is not None and self._time is not None:
            found.append(Loss("damaged", self._damaged_from, self._time if self.ends == math.inf else self.ends))
        return [loss for loss in found if loss.start < end and loss.end > start]

    def _is_slow(self) -> bool:
        return self._sparse is not None and self._sparse.steps >= SLOW_STEPS

    def _judged(self) -> list[Loss]:
        if (sparse := self._sparse) is None:
            return []
        if self._is_slow():
            return [sparse]
        return (
            [Loss("hole", sparse.start, sparse.end)] if sparse.end - sparse.start >= LEAST_HOLE * sparse.steps else []
        )


def spans(losses: Iterable[Loss]) -> str:
    """Their times in words, with those that overlap joined."""
    joined: list[list[float]] = []
    for start, end in sorted((loss.start, loss.end) for loss in losses):
        if joined and start <= joined[-1][1]:
            joined[-1][1] = max(joined[-1][1], end)
        else:
            joined.append([start, end])
    words = [f"from {start:.1f} s to {end:.1f} s" for start, end in joined[:MOST_SPANS]]
    if len(joined) > MOST_SPANS:
        words.append(f"in {len(joined) - MOST_SPANS:,} more places")
    return " and ".join(words)


def describe_losses(name: object, losses: Sequence[Loss]) -> str:
    """One line on some losses of the recording `name`."""
    damaged, holes, cut, slow = ([x for x in losses if x.kind == kind] for kind in ("damaged", "hole", "cut", "slow"))
    faults, fixes = [], []
    if damaged:
        faults.append(f"is damaged {spans(damaged)}")
    if holes:
        faults.append(f"has no frames {spans(holes)}")
    if cut:
        faults.append(f"is cut short: it ends at {cut[0].start:.1f} s, and should last {cut[0].end:.1f} s")
    if faults:
        fixes.append("Copy or record it again.")
    if slow:
        rate = sum(loss.steps for loss in slow) / sum(loss.end - loss.start for loss in slow)
        faults.append(f"has only {rate:.2g} frames a second {spans(slow)}")
        fixes.append(f"Actions need {LEAST_FPS} frames a second.")
    return f"{name} {', and '.join(faults)}. {' '.join(fixes)}"
