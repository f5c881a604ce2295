"""Undoes the shake of a fixed camera: each frame is moved back onto a grid of landmarks from those before it.

A landmark is one pixel on an edge, with its running mean. A shift costs the sum of the landmarks' differences, each
capped so that whatever moves in the scene counts for little. The best whole shift is refined by a Lucas-Kanade step.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.kernels.kernel import F32_1D, F32_2D, U8_2D, U16, U16_1D, Kernel, Pixels, at, helper

ZONES, PER_ZONE = 4, 5  # Each way: the picture's zones, and the landmarks in one.
FARTHEST, FARTHEST_SHARE = 15, 0.05  # Pixels, and of the shorter side.
CAP = 24  # Grey levels.
FLAT = 6.0  # Grey levels a pixel. A weaker slope has less say.
SNAP = 0.12  # Pixels. Moving by less would blur more than it mends.
GAIN, LEAST_ZONES = 0.85, 7  # A new shift must cut the cost to this share, and in so many zones.
MEMORY = 16  # Frames.
RENEW_SECONDS = 2.0
X, Y, LEVEL, ACROSS, DOWN = range(5)  # Of a landmark.
USUAL = 2  # After the shift's x and y: the running mean of its cost.


@Kernel
def pick_landmarks(frame: U8_2D, margin: int, marks: F32_2D) -> None:
    """In each cell of the grid, the steepest of 16 places. Cells prefer slopes across and down by turns."""
    side = ZONES * PER_ZONE
    height, width = frame.shape[0] - 2 * margin, frame.shape[1] - 2 * margin
    for cell in range(len(marks)):
        row, column, best = cell // side, cell % side, -1
        for place in range(16):
            y = margin + (4 * row + place // 4) * height // (4 * side)
            x = margin + (4 * column + place % 4) * width // (4 * side)
            across = np.int32(frame[y, x + 1]) - np.int32(frame[y, x - 1])
            down = np.int32(frame[y + 1, x]) - np.int32(frame[y - 1, x])
            slope = abs(across) + abs(down) + 2 * abs(across if (row + column) & 1 else down)
            if slope > best:
                best, mark = slope, marks[cell]
                mark[X], mark[Y], mark[LEVEL], mark[ACROSS], mark[DOWN] = x, y, frame[y, x], across / 2, down / 2


@helper
def _misfit(frame: Pixels, mark: F32_1D, dx: Any, dy: Any) -> Any:
    across, down = mark[X] + np.float32(dx), mark[Y] + np.float32(dy)
    x, y = np.int32(across), np.int32(down)
    right, lower = across - np.float32(x), down - np.float32(y)
    a, b = np.float32(frame[at(y), at(x)]), np.float32(frame[at(y), at(x + 1)])
    c, d = np.float32(frame[at(y + 1), at(x)]), np.float32(frame[at(y + 1), at(x + 1)])
    upper = a + right * (b - a)
    return upper + lower * (c + right * (d - c) - upper) - mark[LEVEL]


@helper
def _cost(frame: Pixels, marks: F32_2D, dx: Any, dy: Any, zones: F32_1D) -> Any:
    """The mean over the landmarks. `zones` gets each zone's sum."""
    total, side = np.float32(0), ZONES * PER_ZONE
    zones[:] = 0
    for cell in range(len(marks)):
        cost = min(abs(_misfit(frame, marks[cell], dx, dy)), np.float32(CAP))
        zones[cell // side // PER_ZONE * ZONES + cell % side // PER_ZONE] += cost
        total += cost
    return total / np.float32(len(marks))


@helper
def _search(frame: Pixels, marks: F32_2D, reach: int, costs: U16_1D) -> Any:
    best, best_x, best_y = 1 << 16, 0, 0
    for dy in range(-reach, reach + 1):
        costs[:] = 0
        for cell in range(len(marks)):
            row = frame[int(marks[cell, Y]) + dy, int(marks[cell, X]) - reach :]
            level = np.uint8(marks[cell, LEVEL] + 0.5)
            for i in range(len(costs)):
                costs[i] += min(np.uint8(max(row[i], level) - min(row[i], level)), np.uint8(CAP))
        for i in range(2 * reach + 1):
            if costs[i] < best:
                best, best_x, best_y = costs[i], i - reach, dy
    return best_x, best_y


@helper
def _refine(frame: Pixels, marks: F32_2D, dx: Any, dy: Any) -> Any:
    xx, xy, yy, xt, yt = 1.0, 0.0, 1.0, 0.0, 0.0
    for cell in range(len(marks)):
        mark = marks[cell]
        across, down, misfit = float(mark[ACROSS]), float(mark[DOWN]), float(_misfit(frame, mark, dx, dy))
        squared = across * across + down * down + FLAT * FLAT
        if misfit * misfit < squared:
            xx, xy, yy = xx + across * across / squared, xy + across * down / squared, yy + down * down / squared
            xt, yt = xt + across * misfit / squared, yt + down * misfit / squared
    scale = 1 / (xx * yy - xy * xy)
    return min(max((xy * yt - yy * xt) * scale, -0.5), 0.5), min(max((xy * xt - xx * yt) * scale, -0.5), 0.5)


@helper
def _everywhere(before: F32_1D, after: F32_1D) -> bool:
    """Whether the cost fell all over the picture, and not only where something large moves."""
    better = worse = rows = columns = 0
    for zone in range(ZONES * ZONES):
        worse += after[zone] > 1.1 * before[zone] + 1
        if after[zone] < 0.95 * before[zone] - 1:
            better, rows, columns = better + 1, rows | 1 << zone // ZONES, columns | 1 << zone % ZONES
    tall, wide = rows & 3 and rows & 12 and rows != 6, columns & 3 and columns & 12 and columns != 6
    return bool(better >= LEAST_ZONES and 3 * worse <= better and tall != 0 and wide != 0)


@helper
def _snapped(shift: float) -> float:
    whole = float(int(shift + 64.5) - 64)
    return whole if abs(shift - whole) < SNAP else shift


@Kernel
def find_shift(frame: Pixels, marks: F32_2D, reach: int, costs: U16_1D, zones: F32_2D, state: F32_1D) -> None:
    """Bring the shift in `state` up to date, and the landmarks' levels. It stays as it is unless another is better."""
    cost = _cost(frame, marks, state[X], state[Y], zones[0])
    if cost > 1.15 * state[USUAL] + 0.1:
        whole_x, whole_y = _search(frame, marks, reach, costs)
        x, y = float(whole_x), float(whole_y)
        for _ in range(2):
            right, lower = _refine(frame, marks, x, y)
            x, y = x + right, y + lower
        x, y = _snapped(x), _snapped(y)
        least = _cost(frame, marks, x, y, zones[1])
        if least < GAIN * cost and _everywhere(zones[0], zones[1]):
            state[X], state[Y], cost = x, y, least
    state[USUAL] = min(state[USUAL] + (cost - state[USUAL]) / 4, cost + 0.5)
    for cell in range(len(marks)):
        marks[cell, LEVEL] += _misfit(frame, marks[cell], state[X], state[Y]) / np.float32(MEMORY)


@Kernel
def move_back(frame: Pixels, dx: int, dy: int, right: U16, lower: U16, last: U8_2D, out: U8_2D) -> None:
    """`out` gets `frame` from (dx + right / 16, dy + lower / 16) on. What that leaves bare stays as in `last`."""
    rows, columns = out.shape
    first, stop = max(-dx, 0), min(columns - dx - 1, columns)
    left, upper = np.uint16(16 - right), np.uint16(16 - lower)
    a, b, c, d = np.uint16(left * upper), np.uint16(right * upper), np.uint16(left * lower), np.uint16(right * lower)
    for y in range(rows):
        target, old = out[y], last[y]
        for x in range(columns):
            target[x] = old[x]
        if 0 <= y + dy < rows - 1:
            above, below, inner = frame[y + dy, first + dx :], frame[y + dy + 1, first + dx :], out[y, first:]
            for x in range(stop - first):
                inner[x] = (
                    np.uint16(a * above[x] + b * above[at(x + 1)] + c * below[x] + d * below[at(x + 1)] + 128) >> 8
                )


class Steadier:
    """For grey frames of `size` (height, width). `shift` is the x and y by which the latest was displaced."""

    def __init__(self, size: tuple[int, int]) -> None:
        self._reach = min(math.ceil(FARTHEST_SHARE * min(size)), FARTHEST)
        self._margin = self._reach + 3
        self._works = min(size) - 2 * self._margin >= ZONES * PER_ZONE
        self._marks = np.zeros(((ZONES * PER_ZONE) ** 2, 5), np.float32)
        self._scratch = np.zeros(2 * self._reach + 2, np.uint16), np.zeros((2, ZONES * ZONES), np.float32)
        self._state = np.zeros(3, np.float32)
        self._renewed = -math.inf
        self.shift = 0.0, 0.0

    def __call__(self, frame: NDArray[np.uint8], time: float, last: NDArray[np.uint8], out: NDArray[np.uint8]) -> None:
        """`last` is the `out` of the frame before."""
        if self._renewed > -math.inf:
            find_shift(frame, self._marks, self._reach, *self._scratch, self._state)
        x, y, _ = self._state.tolist()
        self.shift = x, y
        if x or y:
            (dx, right), (dy, lower) = divmod(round(16 * x), 16), divmod(round(16 * y), 16)
            move_back(frame, dx, dy, right, lower, last, out)
        else:
            out[:] = frame
        if self._works and time - self._renewed >= RENEW_SECONDS:
            if max(abs(x), abs(y)) > self._reach - 1:  # The camera now points elsewhere.
                out[:], self._state[:] = frame, 0
            pick_landmarks(out, self._margin, self._marks)
            self._renewed = time
