"""Undoes the shake of a fixed camera: each frame is moved back onto a grid of landmarks from those before it.

A landmark is a spot on an edge, with its running mean. A shift costs the sum of the landmarks' differences, each
capped so that whatever moves in the scene counts for little. The best whole shift is refined by a Lucas-Kanade step.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.kernels.kernel import (
    F32_1D,
    F32_2D,
    F64_1D,
    I32_1D,
    LANES,
    U8_2D,
    U16,
    U16_2D,
    Kernel,
    Pixels,
    at,
    helper,
    weighed,
)

ZONES, PER_ZONE = 4, 5  # Each way: the picture's zones, and the landmarks in one.
IN_ZONE = PER_ZONE * PER_ZONE
FARTHEST, FARTHEST_SHARE = 15, 0.05  # Pixels, and of the shorter side.
CAP = 12  # Grey levels.
FLAT = 6.0  # Grey levels a pixel. A weaker slope has less say.
SNAP = 0.12  # Pixels. Moving by less would blur more than it mends.
GAIN, ZONE_GAIN, LEAST_ZONES = 0.9, 0.98, 7  # What a new shift must cut the cost to: in all, and in so many zones.
LEAST_FALL = 0.45 * IN_ZONE  # Grey levels, beside that share. Noise alone gives less.
SLOPE = 0.4  # Of the difference between a spot's neighbours: its slope, once it is smoothed.
ONE_SIDED = 0.85  # When this share of the landmarks are brighter, or darker, the light has changed.
FAR_OFF = 1.12  # Times the usual cost. What a small step leaves above this takes a search.
MEMORY = 16  # Frames.
RENEW_SECONDS = 2.0
LEVEL, ACROSS, DOWN, MISFIT = range(4)  # The rows of `marks`.
USUAL, BEFORE, AFTER = range(3)  # The rows of `zones`: the running mean of their costs, and the costs at two shifts.


@Kernel
def pick_landmarks(frame: Pixels, margin: int, places: I32_1D, marks: F32_2D) -> None:
    """Zone by zone, the steepest of 16 places in each cell of the grid. Slopes across and down take turns."""
    height, width, steps = frame.shape[0] - 2 * margin, frame.shape[1] - 2 * margin, 4 * ZONES * PER_ZONE
    for i in range(len(places)):
        zone, cell, best = i // IN_ZONE, i % IN_ZONE, -1
        row, column = zone // ZONES * PER_ZONE + cell // PER_ZONE, zone % ZONES * PER_ZONE + cell % PER_ZONE
        for place in range(16):
            y, x = margin + (4 * row + place // 4) * height // steps, margin + (4 * column + place % 4) * width // steps
            across, down = np.int32(frame[y, x + 1]) - frame[y, x - 1], np.int32(frame[y + 1, x]) - frame[y - 1, x]
            slope = int(abs(across) + abs(down) + 2 * abs(across if i & 1 else down))
            if slope > best:
                best, places[i] = slope, y * frame.shape[1] + x
                marks[ACROSS, i], marks[DOWN, i] = SLOPE * across, SLOPE * down
        marks[LEVEL, i] = _level(frame, places[i], _taps(0.0)[1], _taps(0.0)[1])


@helper
def _taps(shift: float) -> Any:
    """The nearest pixel, and weights for it and its neighbours. They leave about the same noise at any fraction of a
    pixel. Bilinear ones do not, so in noise a shift by half a pixel would always seem better than none.
    """
    whole = int(shift + 64.5) - 64
    rest = shift - whole
    side = 0.2 + 0.4 * rest * rest
    return whole, (np.float32(side - rest / 2), np.float32(1 - 2 * side), np.float32(side + rest / 2))


@helper
def _mixed(pixels: Any, place: int, taps: Any) -> Any:
    left, middle, right = (
        np.float32(pixels[at(place - 1)]),
        np.float32(pixels[at(place)]),
        np.float32(pixels[at(place + 1)]),
    )
    return taps[0] * left + taps[1] * middle + taps[2] * right


@helper
def _level(frame: Pixels, place: int, across: Any, down: Any) -> Any:
    pixels, width = frame.flat, frame.shape[1]
    above, below = _mixed(pixels, place - width, across), _mixed(pixels, place + width, across)
    return down[0] * above + down[1] * _mixed(pixels, place, across) + down[2] * below


@helper
def _measure(frame: Pixels, places: I32_1D, marks: F32_2D, dx: float, dy: float, zones: F32_1D) -> float:
    """The cost of a shift, and in `zones` each zone's. The misfits go into `marks`."""
    (x, across), (y, down), total = _taps(dx), _taps(dy), 0.0
    for zone in range(len(zones)):
        cost = np.float32(0)
        for i in range(zone * IN_ZONE, (zone + 1) * IN_ZONE):
            level = _level(frame, places[at(i)] + y * frame.shape[1] + x, across, down)
            marks[MISFIT, at(i)] = misfit = level - marks[LEVEL, at(i)]
            cost += min(abs(misfit), np.float32(CAP))
        zones[zone], total = cost, total + float(cost)
    return total


@helper
def _search(frame: Pixels, places: I32_1D, marks: F32_2D, reach: int, costs: U16_2D) -> tuple[float, float]:
    """The whole shift that costs least. A row of `costs` is whole vectors, and only its start counts."""
    costs[:] = 0
    pixels, width = frame.flat, frame.shape[1]
    for i in range(len(places)):
        level = np.uint8(marks[LEVEL, i] + 0.5)
        for down in range(len(costs)):
            first, own = places[i] + (down - reach) * width - reach, costs[down]
            for k in range(len(own)):
                pixel = pixels[at(first + k)]
                own[k] += min(np.uint8(max(pixel, level) - min(pixel, level)), np.uint8(CAP))
    best_x = best_y = 0
    for down in range(len(costs)):
        for k in range(len(costs)):
            if costs[down, k] < costs[best_y, best_x]:
                best_x, best_y = k, down
    return float(best_x - reach), float(best_y - reach)


@helper
def _step(marks: F32_2D) -> tuple[float, float]:
    """What the misfits say should be added to their shift. Those too large for a pixel's move have no say."""
    xx, xy, yy, xt, yt = 1.0, 0.0, 1.0, 0.0, 0.0
    for i in range(marks.shape[1]):
        across, down, misfit = float(marks[ACROSS, i]), float(marks[DOWN, i]), float(marks[MISFIT, i])
        squared = across * across + down * down + FLAT * FLAT
        weight = (misfit * misfit < squared) / squared
        xx, xy, yy = xx + across * across * weight, xy + across * down * weight, yy + down * down * weight
        xt, yt = xt + across * misfit * weight, yt + down * misfit * weight
    scale = 1 / (xx * yy - xy * xy)
    return min(max((xy * yt - yy * xt) * scale, -0.5), 0.5), min(max((xy * xt - xx * yt) * scale, -0.5), 0.5)


@helper
def _fell_everywhere(before: F32_1D, after: F32_1D) -> bool:
    """Whether the cost fell from side to side and over most of the height, and not only where something large moves."""
    better = worse = rows = columns = 0
    for zone in range(ZONES * ZONES):
        worse += after[zone] > 1.1 * before[zone] + 1
        if after[zone] < ZONE_GAIN * before[zone] - LEAST_FALL:
            better, rows, columns = better + 1, rows | 1 << zone // ZONES, columns | 1 << zone % ZONES
    tall, wide = rows & (rows >> 2 | rows >> 3), columns & columns >> 3
    return bool(better >= LEAST_ZONES and 3 * worse <= better and tall != 0 and wide != 0)


@helper
def _snapped(shift: float) -> float:
    whole = float(int(shift + 64.5) - 64)
    return whole if abs(shift - whole) < SNAP else shift


@helper
def _refined(frame: Pixels, places: I32_1D, marks: F32_2D, x: float, y: float, reach: int, zones: F32_1D) -> Any:
    """The shift one step on from that of the misfits, and its cost."""
    right, lower = _step(marks)
    x, y = _snapped(min(max(x + right, -reach), reach)), _snapped(min(max(y + lower, -reach), reach))
    return x, y, _measure(frame, places, marks, x, y, zones)


@Kernel
def find_shift(
    frame: Pixels, places: I32_1D, marks: F32_2D, reach: int, costs: U16_2D, zones: F32_2D, shift: F64_1D
) -> None:
    """Bring the `shift` up to date, and the landmarks' levels. It stays unless another is clearly better."""
    cost, usual, latest = _measure(frame, places, marks, shift[0], shift[1], zones[BEFORE]), 0.0, BEFORE
    for zone in range(ZONES * ZONES):
        usual += zones[USUAL, zone]
    brighter = darker = 0
    for i in range(len(places)):
        brighter, darker = brighter + (marks[MISFIT, at(i)] > 0), darker + (marks[MISFIT, at(i)] < 0)
    if max(brighter, darker) > ONE_SIDED * len(places):
        for i in range(len(places)):
            marks[LEVEL, at(i)] += marks[MISFIT, at(i)]
        return
    if GAIN * cost > usual and _fell_everywhere(zones[BEFORE], zones[USUAL]):
        x, y, least = _refined(frame, places, marks, shift[0], shift[1], reach, zones[AFTER])
        if least > FAR_OFF * usual:
            x, y = _search(frame, places, marks, reach, costs)
            _measure(frame, places, marks, x, y, zones[AFTER])
            x, y, least = _refined(frame, places, marks, x, y, reach, zones[AFTER])
        if x != int(x) or y != int(y):
            x, y, least = _refined(frame, places, marks, x, y, reach, zones[AFTER])
        if least < GAIN * cost and _fell_everywhere(zones[BEFORE], zones[AFTER]):
            shift[0], shift[1], latest = x, y, AFTER
        else:
            _measure(frame, places, marks, shift[0], shift[1], zones[BEFORE])
    for zone in range(ZONES * ZONES):
        rise = zones[latest, zone] - zones[USUAL, zone]
        zones[USUAL, zone] += rise / (16 if rise > 0 else 4)
    for i in range(len(places)):
        marks[LEVEL, at(i)] += marks[MISFIT, at(i)] / np.float32(MEMORY)


@Kernel
def move_back(frame: Pixels, dx: int, dy: int, right: U16, lower: U16, last: Pixels, out: U8_2D) -> None:
    """`out` gets `frame` from (dx + right / 16, dy + lower / 16) on. What that leaves bare stays as in `last`."""
    rows, columns = out.shape
    left, upper = np.uint16(16 - right), np.uint16(16 - lower)
    a, b, c, d = np.uint16(left * upper), np.uint16(right * upper), np.uint16(left * lower), np.uint16(right * lower)
    shift, pixels, target = dy * columns + dx, frame.flat, out.flat
    start = max(-shift, 0)
    for i in range(min(out.size, out.size - shift - columns - 1) - start):  # One long loop vectorises best.
        here = start + shift + i
        above = weighed(pixels[at(here)], a, pixels[at(here + 1)], b)
        below = weighed(pixels[at(here + columns)], c, pixels[at(here + columns + 1)], d)
        target[at(start + i)] = np.add(np.add(above, below), np.uint16(128)) >> np.uint16(8)
    for y in range(rows):
        first, stop = (max(-dx, 0), min(columns - dx - 1, columns)) if 0 <= y + dy < rows - 1 else (0, 0)
        for x in range(first):
            out[y, at(x)] = last[y, at(x)]
        for x in range(stop, columns):
            out[y, at(x)] = last[y, at(x)]


def undo_shift(frame: Pixels, x: float, y: float, last: Pixels, out: U8_2D) -> None:
    (dx, right), (dy, lower) = divmod(round(16 * x), 16), divmod(round(16 * y), 16)
    move_back(frame, dx, dy, right, lower, last, out)


class Steadier:
    """For grey frames of `size` (height, width). `shift` is the x and y by which the latest was displaced."""

    def __init__(self, size: tuple[int, int]) -> None:
        self._reach = min(math.ceil(FARTHEST_SHARE * min(size)), FARTHEST)
        self._margin = self._reach + 3
        self._works = min(size) - 2 * self._margin >= ZONES * PER_ZONE
        self._places = np.zeros(ZONES * ZONES * IN_ZONE, np.int32)
        self._marks = np.zeros((MISFIT + 1, len(self._places)), np.float32)
        self._costs = np.zeros((2 * self._reach + 1, 2 * self._reach + LANES & -LANES), np.uint16)
        self._zones, self._shift = np.zeros((AFTER + 1, ZONES * ZONES), np.float32), np.zeros(2)
        self._renewed = -math.inf
        self.shift = 0.0, 0.0

    def __call__(
        self, frame: NDArray[np.uint8], time: float, last: NDArray[np.uint8], out: NDArray[np.uint8], copy: bool = True
    ) -> NDArray[np.uint8]:
        """Returns `out`; or without `copy`, a frame that has not moved. `last` is what the call before returned."""
        if self._renewed > -math.inf:
            find_shift(frame, self._places, self._marks, self._reach, self._costs, self._zones, self._shift)
        x, y = self._shift.tolist()
        renew = self._works and time - self._renewed >= RENEW_SECONDS
        if renew and max(abs(x), abs(y)) > self._reach - 1:  # The camera now points elsewhere.
            self._shift[:] = x = y = 0.0
        self.shift = x, y
        if x or y:
            undo_shift(frame, x, y, last, out)
        elif copy:
            out[:] = frame
        steadied = out if x or y or copy else frame
        if renew:
            pick_landmarks(steadied, self._margin, self._places, self._marks)
            self._renewed = time
        return steadied
