"""The latest frames of a stream, grey, steadied, cleared of rain and snow, and without those that a recorder repeated.

An actor is known only some frames after it starts to move, and its size later still. It is then cut from these.
"""

import math
from collections import deque
from dataclasses import dataclass
from itertools import takewhile
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.imaging.shrink import PAIRS, Shrinker, halve, packed
from kinegrove.edge.imaging.steady import Steadier, undo_shift
from kinegrove.edge.imaging.weather import Weather
from kinegrove.edge.kernels.kernel import U8_1D, U8_2D, Kernel

FRAMES, FINE_FRAMES = 15, 8  # The second is for large levels. It covers a hop, and older frames only prime a window.
MOST_PIXELS = 1280 * 720  # A larger frame is halved until it fits.
LARGE, BASE_PIXELS = 500_000, 130_000  # A first level with more than the one has a base with no more than the other.
OVERVIEW_PIXELS = 60_000  # Of the last level, in which motion is looked for.
LEAST_SIDE = 8
SHORTEST_STEP = 1 / 36  # Seconds between two frames that are kept.
LONGEST_REPEAT = 0.27  # Seconds. After that, a picture that stays the same is of a still scene.
CALM_SECONDS = 2.0  # After a shake, for which first levels are kept, to fill the borders of the next.
CALM_STEP, JUMP = 0.15, 2  # Later, shake is looked for after so many seconds, or when change grows so many times.
REPEAT_SHARE = 0.08  # Of the change that the last frame brought. Compression alters a repeated frame a little.
NOISE, LEAST_CHANGE = 5, 40  # Grey levels: of a pixel, and summed over the overview.

_TOP = itemgetter(-1)


@Kernel
def change_between(old: U8_1D, new: U8_1D) -> int:
    """The sum of what the differences have over `NOISE`."""
    total = np.int32(0)
    for i in range(len(new)):
        difference = np.uint8(max(old[i], new[i]) - min(old[i], new[i]))
        total = np.int32(total + np.uint8(max(difference, np.uint8(NOISE)) - np.uint8(NOISE)))
    return int(total)


def _build(first: NDArray[np.uint8], smaller: list[NDArray[np.uint8]]) -> None:
    for level in smaller:
        halve(packed(first, PAIRS), first := level)


def _change(old: list[NDArray[np.uint8]], new: list[NDArray[np.uint8]]) -> int:
    return change_between(old[-1].ravel(), new[-1].ravel())


@dataclass(slots=True)
class Kept:
    """A frame, as `levels` that are each half as large as the one before. Those before `finest` are stale."""

    time: float
    levels: list[NDArray[np.uint8]]
    finest: int = 0


class RecentFrames:
    """One unbroken stream, whose first frame has `shape`. `kept` is oldest first, and its first level is of `size`.

    Shake and weather are measured in the level `base`. In a large frame, finer ones are made only on request.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        rows, columns = shape[:2]
        while rows * columns > MOST_PIXELS:
            rows, columns = rows // 2, columns // 2
        rows, columns, halvings = max(rows, LEAST_SIDE), max(columns, LEAST_SIDE), 0
        while rows * columns >> 2 * halvings > OVERVIEW_PIXELS and min(rows, columns) >> halvings >= 2 * LEAST_SIDE:
            halvings += 1
        self.whole, self.size = (rows, columns), (rows, columns >> halvings << halvings)
        self.sizes = [(self.size[0] >> level, self.size[1] >> level) for level in range(halvings + 1)]
        self.base = 0
        while rows * columns > LARGE and rows * columns >> 2 * self.base > BASE_PIXELS and self.base < halvings:
            self.base += 1
        self.kept: deque[Kept] = deque()
        # For each level, a stack. A level that is seldom kept then touches few of its buffers, and so little memory.
        self._large = sum(height * width > BASE_PIXELS for height, width in self.sizes[:-1])  # How many levels are.
        self._free = [
            [*np.empty((1 + (FINE_FRAMES if level < self._large else FRAMES), *size), np.uint8)]
            for level, size in enumerate(self.sizes)
        ]
        self._wanted = 0  # The finest level that was asked of the latest frame.
        self._greys = [np.empty((rows >> level, columns >> level), np.uint8) for level in range(self.base + 1)]
        self._shrinkers = [Shrinker(shape, *each.shape, sparse=True) for each in self._greys]
        self._steadier, self._weather = Steadier(self.sizes[self.base]), Weather(self.sizes[self.base], rows * columns)
        self._change, self._shaken, self._checked, self._calm_from = 0, -math.inf, -math.inf, math.inf

    @property
    def shift(self) -> tuple[float, float]:
        """How far right and down the latest frame showed what is kept, in pixels of the first level."""
        x, y = self._steadier.shift
        return x * (1 << self.base), y * (1 << self.base)

    @property
    def falling(self) -> bool:
        """Whether rain or snow is."""
        return self._weather.falling

    def push(self, image: NDArray[np.uint8], time: float, finest: int = 0) -> None:
        """Levels before the `finest` need not be kept. They are slow to make or to copy, and large."""
        levels, last, base = [*map(_TOP, self._free)], self.kept[-1] if self.kept else None, self.base
        if last and time - last.time < SHORTEST_STEP:
            return
        grey, change, own, smaller = self._as_grey(image, base), None, levels[base], levels[base + 1 :]
        copy = finest <= base or not smaller or self._weather.falling or time - self._shaken <= CALM_SECONDS
        if last and time >= self._calm_from and time - self._checked < CALM_STEP:
            # A fixed camera is seldom shaken, and when it is, the picture changes far more than it did.
            if copy:
                own[...] = grey
            _build(steadied := own if copy else grey, smaller)
            if (change := _change(last.levels, levels)) > JUMP * self._change + LEAST_CHANGE:
                change = None
        if change is None:
            steadied = self._steadied(grey, time, last, own, copy)
        if self._cleared(steadied, time, last, own) or change is None:
            _build(steadied, smaller)
            change = _change(last.levels, levels) if last else 0
        if change < REPEAT_SHARE * self._change and last and self._may_repeat(time - last.time):
            return
        self._change = change
        if finest < base:
            self._add_detail(image, finest, levels, last)
        self._keep(Kept(time, levels, finest if finest < base else base + (steadied is not own)))
        self._wanted = min(finest, len(levels) - 1)

    def _may_repeat(self, seconds: float) -> bool:
        return self._change >= LEAST_CHANGE and seconds < LONGEST_REPEAT

    def _keep(self, frame: Kept) -> None:
        kept = self.kept
        for free in self._free[frame.finest :]:
            del free[-1]
        if kept and kept[-1].finest < self._wanted and not self.falling:  # It only had to fill borders.
            self._release(kept[-1], self._wanted)
        kept.append(frame)
        if len(kept) > FINE_FRAMES and kept[-1 - FINE_FRAMES].finest < self._large:
            self._release(kept[-1 - FINE_FRAMES], self._large)
        if len(kept) > FRAMES:
            self._release(kept.popleft(), len(self._free))

    def _release(self, frame: Kept, finest: int) -> None:
        for level in range(frame.finest, finest):
            self._free[level].append(frame.levels[level])
        frame.finest = finest

    def _as_grey(self, image: NDArray[np.uint8], level: int) -> NDArray[np.uint8]:
        if image.shape != (grey := self._greys[level]).shape:
            if image.shape != self._shrinkers[level].shape:
                self._shrinkers[level] = Shrinker(image.shape, *grey.shape, sparse=True)
            self._shrinkers[level](image, grey)
            image = grey
        return np.ascontiguousarray(image if image.shape == self.sizes[level] else image[:, : self.sizes[level][1]])

    def _steadied(self, grey: U8_2D, time: float, last: Kept | None, out: U8_2D, copy: bool) -> NDArray[np.uint8]:
        before = last.levels[self.base] if last and last.finest <= self.base else grey
        steadied, self._checked = self._steadier(grey, time, before, out, copy), time
        if any(self._steadier.shift):
            self._shaken = time
        if not last or self._shaken == time:
            self._calm_from = time + CALM_SECONDS
        return steadied

    def _cleared(self, steadied: U8_2D, time: float, last: Kept | None, own: U8_2D) -> bool:
        """Whether rain or snow was taken out of it. When that starts, it is also taken out of the frames before."""
        base, weather, was_falling = self.base, self._weather, self._weather.falling
        weather.look(steadied, time)
        if not (last and weather.falling and steadied is own):
            return False
        weather.clear(steadied, last.levels[base] if last.finest <= base else steadied)
        later = steadied
        for each in () if was_falling else takewhile(lambda each: each.finest <= base, reversed(self.kept)):
            weather.clear(each.levels[base], later)
            _build(later := each.levels[base], each.levels[base + 1 :])
        return True

    def _add_detail(self, image: U8_2D, finest: int, levels: list[NDArray[np.uint8]], last: Kept | None) -> None:
        """Makes the levels from `finest` up to the base, by what was found there."""
        grey, out = self._as_grey(image, finest), levels[finest]
        before = last.levels[finest] if last and last.finest <= finest else grey
        if any(shift := self.shift):
            undo_shift(grey, shift[0] / (1 << finest), shift[1] / (1 << finest), before, out)
        else:
            out[...] = grey
        if self.falling and before is not grey:
            self._weather.clear(out, before)
        _build(out, levels[finest + 1 : self.base])
