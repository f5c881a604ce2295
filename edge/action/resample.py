"""Frames of any size and timing to small grey ones at a steady rate."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.imaging.shrink import Shrinker
from kinegrove.edge.kernels.kernel import U8_2D, U16, Kernel
from kinegrove.edge.runner import LONGEST_GAP

LEAST_COLUMNS = 8
WIDEST = 16  # Times the height. A wider strip is squeezed, which bounds memory.
SLACK = 0.125  # A frame within this share of a tick stands for it: timestamps are rounded, and clocks jitter.


@Kernel
def blend(earlier: U8_2D, old: U16, later: U8_2D, new: U16, out: U8_2D) -> None:
    """The mean of two frames, with weights `old` and `new` that add up to 256."""
    for y in range(out.shape[0]):
        for x in range(out.shape[1]):
            out[y, x] = np.uint16(old * earlier[y, x] + new * later[y, x] + 128) >> 8


def columns_for(shape: tuple[int, ...], rows: int) -> int:
    """The even width that keeps a frame's proportions at `rows` rows."""
    return min(max(2 * round(shape[1] * rows / shape[0] / 2), LEAST_COLUMNS), WIDEST * rows)


class Resampler:
    """One unbroken stretch of video, which starts with a frame of `shape` at time `start`.

    A tick between two frames mixes them. Repeating or dropping frames instead would make steady motion
    stutter in the flow planes.
    """

    def __init__(self, rate: int, rows: int, shape: tuple[int, ...], start: float) -> None:
        self.size = (rows, columns_for(shape, rows))
        self._rate = rate
        self._start = self._last = start
        self._ticks = 0
        self._shrinker = Shrinker(shape, *self.size)
        self._earlier, self._later, self._mixed = np.zeros((3, *self.size), np.uint8)

    def continues(self, shape: tuple[int, ...], time: float) -> bool:
        """Whether a frame belongs to this stretch: same proportions, and no gap or step back in time."""
        fits = shape == self._shrinker.shape or columns_for(shape, self.size[0]) == self.size[1]
        return fits and 0 <= time - self._last <= LONGEST_GAP

    def push(self, image: NDArray[np.uint8], time: float) -> Iterator[tuple[NDArray[np.uint8], float]]:
        """The frame and time of each tick up to `time`. A frame is valid until the next is taken."""
        if image.shape != self._shrinker.shape:
            self._shrinker = Shrinker(image.shape, *self.size)
        self._earlier, self._later = self._later, self._earlier
        self._shrinker(image, self._later)
        before, now = (self._last - self._start) * self._rate, (time - self._start) * self._rate
        self._last = time
        while (tick := self._ticks) <= now + SLACK:
            self._ticks += 1
            if tick >= now - SLACK:
                yield self._later, time
            else:
                share = round(256 * (tick - before) / (now - before))
                blend(self._earlier, 256 - share, self._later, share, self._mixed)
                yield self._mixed, self._start + tick / self._rate
