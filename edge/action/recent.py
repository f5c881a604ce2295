"""The latest frames of a stream, grey, steadied, cleared of rain and snow, and without those that a recorder repeated.

An actor is known only some frames after it starts to move, and its size later still. It is then cut from these.
"""

import math
from collections import deque
from itertools import takewhile
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.imaging.shrink import Shrinker
from kinegrove.edge.imaging.steady import Steadier
from kinegrove.edge.imaging.weather import Weather
from kinegrove.edge.kernels.kernel import U8_1D, U8_2D, Kernel, PixelPairs

FRAMES = 15
MOST_PIXELS = 1280 * 720  # A larger frame is halved until it fits.
OVERVIEW_PIXELS = 60_000  # Of the last level, in which motion is looked for.
LEAST_SIDE = 8
SHORTEST_STEP = 1 / 36  # Seconds between two frames that are kept.
LONGEST_REPEAT = 0.27  # Seconds. After that, a picture that stays the same is of a still scene.
CALM_SECONDS = 2.0  # After a shake, for which first levels are kept, to fill the borders of the next.
REPEAT_SHARE = 0.08  # Of the change that the last frame brought. Compression alters a repeated frame a little.
NOISE, LEAST_CHANGE = 5, 40  # Grey levels: of a pixel, and summed over the overview.


@Kernel
def halve(pairs: PixelPairs, out: U8_2D) -> None:
    """The mean of each 2x2 pixels. A row of `pairs` holds two pixels in each number, which spares a shuffle."""
    for y in range(len(out)):
        upper, lower, target = pairs[2 * y], pairs[2 * y + 1], out[y]
        for x in range(len(target)):
            above, below = upper[x], lower[x]
            target[x] = np.uint16((above & 255) + (above >> 8) + (below & 255) + (below >> 8) + 2) >> 2


@Kernel
def change_between(old: U8_1D, new: U8_1D) -> int:
    """The sum of what the differences have over `NOISE`."""
    total = np.int32(0)
    for i in range(len(new)):
        difference = np.uint8(max(old[i], new[i]) - min(old[i], new[i]))
        total = np.int32(total + np.uint8(max(difference, np.uint8(NOISE)) - np.uint8(NOISE)))
    return int(total)


def _build(first: NDArray[np.uint8], levels: list[NDArray[np.uint8]]) -> None:
    for level in levels[1:]:
        pairs = first.view(np.uint16)
        halve(pairs if pairs.flags.aligned else pairs.copy(), first := level)


class Kept(NamedTuple):
    """A frame, as `levels` that are each half as large as the one before. Those before `finest` are stale."""

    time: float
    levels: list[NDArray[np.uint8]]
    finest: int = 0


class RecentFrames:
    """One unbroken stream, whose first frame has `shape`. `kept` is oldest first, and its first level is of `size`."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        rows, columns = shape[:2]
        while rows * columns > MOST_PIXELS:
            rows, columns = rows // 2, columns // 2
        rows, columns, halvings = max(rows, LEAST_SIDE), max(columns, LEAST_SIDE), 0
        while rows * columns >> 2 * halvings > OVERVIEW_PIXELS and min(rows, columns) >> halvings >= 2 * LEAST_SIDE:
            halvings += 1
        self.whole, self.size = (rows, columns), (rows, columns >> halvings << halvings)
        self.sizes = [(self.size[0] >> level, self.size[1] >> level) for level in range(halvings + 1)]
        self.kept: deque[Kept] = deque()
        self._free = [[np.empty(size, np.uint8) for size in self.sizes] for _ in range(FRAMES + 1)]
        self._shrinker, self._grey = Shrinker(shape, *self.whole), np.empty(self.whole, np.uint8)
        self._steadier, self._weather = Steadier(self.size), Weather(self.size)
        self._change, self._shaken = 0, -math.inf

    @property
    def shift(self) -> tuple[float, float]:
        """How far right and down the latest frame showed what is kept."""
        return self._steadier.shift

    @property
    def falling(self) -> bool:
        """Whether rain or snow is."""
        return self._weather.falling

    def push(self, image: NDArray[np.uint8], time: float, fine: bool = True) -> None:
        """Unless it is wanted `fine`, a frame's first level is not kept, as that copy is slow and large."""
        levels, last = self._free[-1], self.kept[-1] if self.kept else None
        if last and time - last.time < SHORTEST_STEP:
            return
        grey, was_falling = self._as_grey(image), self._weather.falling
        fine |= len(levels) == 1 or was_falling or time - self._shaken <= CALM_SECONDS
        before = last.levels[0] if last and not last.finest else grey
        steadied = self._steadier(grey, time, before, levels[0], fine)
        self._shaken = time if any(self.shift) else self._shaken
        self._weather.look(steadied, time)
        if last and self._weather.falling and steadied is levels[0]:
            self._weather.clear(steadied, steadied if last.finest else before)
            later = steadied
            for each in () if was_falling else takewhile(lambda each: not each.finest, reversed(self.kept)):
                self._weather.clear(each.levels[0], later)
                _build(later := each.levels[0], each.levels)
        _build(steadied, levels)
        if last:
            change = change_between(last.levels[-1].reshape(-1), levels[-1].reshape(-1))
            moved = self._change >= LEAST_CHANGE and time - last.time < LONGEST_REPEAT
            if moved and change < REPEAT_SHARE * self._change:
                return
            self._change = change
        self.kept.append(Kept(time, self._free.pop(), int(steadied is not levels[0])))
        if not self._free:
            self._free.append(self.kept.popleft().levels)

    def _as_grey(self, image: NDArray[np.uint8]) -> NDArray[np.uint8]:
        if image.shape != self.whole:
            if image.shape != self._shrinker.shape:
                self._shrinker = Shrinker(image.shape, *self.whole)
            self._shrinker(image, self._grey)
            image = self._grey
        return np.ascontiguousarray(image[:, : self.size[1]])
