"""Half-size motion planes, and the mask of what moves more than noise or lighting explains."""

import numpy as np
from numpy.typing import NDArray

from edge.kernel import I16_2D, I32_1D, I32_2D, U8_2D, U8_3D, Kernel, at, helper

# What each plane holds where nothing moves: frame difference, flow to the right, flow downwards.
AT_REST = (0, 128, 128)

# Work images have this repeated border, so that each filter is one flat loop. The blur takes 1 cell of it,
# the gradient 1 and the window 2.
BORDER = 4

# Brightness is in quarters of a grey level, gradients in sixteenths, and a window sums 25 cells.
STIFFNESS = 25.0 * 32 * 32  # Flow fades where the gradient is under 2 grey levels a cell.
HALF_FLOW = 0.125  # Half a cell a frame reads as half of full scale.
HALF_CHANGE = 25.0 * 4 * 6  # So does a mean change of 6 grey levels.
LEAST_CHANGE = 25 * 3  # Under 0.75 grey levels, nothing moves.
ONE_SIDED = 50  # What moves covers and uncovers. A lamp only brightens, or only darkens, by this ratio.


@helper
def _halve(frame: U8_2D, out: I32_1D, stride: int) -> None:
    rows, columns = frame.shape[0] // 2, frame.shape[1] // 2
    for y in range(rows + 2 * BORDER):
        inner = 2 * min(max(y - BORDER, 0), rows - 1)
        upper, lower, start = frame[inner], frame[inner + 1], y * stride + BORDER
        for x in range(columns):
            out[at(start + x)] = upper[at(2 * x)] + upper[at(2 * x + 1)] + lower[at(2 * x)] + lower[at(2 * x + 1)]
        for x in range(BORDER):
            out[at(start - 1 - x)] = out[at(start)]
            out[at(start + columns + x)] = out[at(start + columns - 1)]


@helper
def _sum_of_five(cells: I32_1D, step: int, out: I32_1D) -> None:
    for i in range(cells.size - 4 * step):
        near = cells[i] + cells[at(i + step)] + cells[at(i + 2 * step)]
        out[at(i + 2 * step)] = near + cells[at(i + 3 * step)] + cells[at(i + 4 * step)]


@helper
def _median(sums: I32_1D, stride: int, shift: int, histogram: I32_1D) -> int:
    """Of every fourth row and column, to the nearest 2**shift below."""
    histogram[:] = 0
    left = 0
    for y in range(BORDER, sums.size // stride - BORDER, 4):
        for x in range(BORDER, stride - BORDER, 4):
            histogram[min(sums[y * stride + x] >> shift, histogram.size - 1)] += 1
            left += 1
    level = 0
    left = left // 2 - histogram[0]
    while left >= 0:
        level += 1
        left -= histogram[level]
    return level << shift


@Kernel
def measure_motion(
    frame: U8_2D,
    first: int,
    smooth: I16_2D,
    work: I32_2D,
    histogram: I32_1D,
    planes: U8_3D,
    margin: int,
    moving: U8_2D,
) -> None:
    """Compare `frame` with the last one, which `smooth` remembers; a `first` frame is compared with itself.

    `planes` (3, rows / 2 + 2 margin, columns / 2 + 2 margin) gets the mean absolute change over 5x5 cells
    and Lucas-Kanade flow over the same window, each squashed by v / (|v| + half). `moving` (rows / 2,
    columns / 2) gets 1 where the change is over 2.5 times the frame's median. That bar rises for cells
    brighter than the median, as a change of light or exposure changes those most. If nearly all
    that changes goes one way, it is a lamp, and the mask is empty.

    The 2x2 solve is in float32, without fused or reordered steps, which every processor rounds alike.
    """
    rows, columns = moving.shape
    stride = columns + 2 * BORDER
    old, new = smooth[0], smooth[1]
    xx, xy, yy, xt, yt, change, light, spare = (
        work[0], work[1], work[2], work[3], work[4], work[5], work[6], work[7]
    )  # fmt: skip
    size = spare.size

    _halve(frame, light, stride)
    for i in range(size - 2):
        spare[at(i + 1)] = light[i] + 2 * light[at(i + 1)] + light[at(i + 2)]
    for i in range(size - 2 * stride):
        value = np.int32(spare[i] + 2 * spare[at(i + stride)] + spare[at(i + 2 * stride)] + 8) >> 4
        old[at(i + stride)] = value if first else new[at(i + stride)]
        new[at(i + stride)] = value

    for i in range(size - 2 * stride):
        here, left, right, below = at(i + stride), at(i + stride - 1), at(i + stride + 1), at(i + 2 * stride)
        xt[here] = np.int16(new[right] + old[right] - new[left] - old[left])
        yt[here] = np.int16(new[below] + old[below] - new[i] - old[i])
    for i in range(size):
        dx, dy, dt = xt[i], yt[i], np.int32(new[i] - old[i])
        xx[i], xy[i], yy[i], xt[i], yt[i], change[i] = dx * dx, dx * dy, dy * dy, dx * dt, dy * dt, abs(dt)
    for k in range(7):
        _sum_of_five(work[k], 1, spare)
        _sum_of_five(spare, stride, work[k])

    bar = np.float32(2.5 * _median(change, stride, 3, histogram))
    bar_per_light = bar / np.float32(_median(light, stride, 7, histogram) + 128)
    bar = max(bar, np.float32(LEAST_CHANGE))
    for i in range(size):
        a, b = np.float32(xx[i]) + np.float32(STIFFNESS), np.float32(xy[i])
        d, p, q = np.float32(yy[i]) + np.float32(STIFFNESS), np.float32(xt[i]), np.float32(yt[i])
        u, v, half = b * q - d * p, b * p - a * q, (a * d - b * b) * np.float32(HALF_FLOW)
        xt[i] = np.int32(np.float32(127) * u / (abs(u) + half) + np.float32(128.5))
        yt[i] = np.int32(np.float32(127) * v / (abs(v) + half) + np.float32(128.5))
    for i in range(size):
        amount = np.float32(change[i])
        change[i] = np.int32(np.float32(255) * amount / (amount + np.float32(HALF_CHANGE)))
        light[i] = (amount > bar) & (amount > bar_per_light * np.float32(light[i]))

    brighter = darker = np.int32(0)
    for y in range(rows):
        start = (y + BORDER) * stride + BORDER
        for plane, source in enumerate((change, xt, yt)):
            target = planes[plane, y + margin]
            for x in range(columns):
                target[at(x + margin)] = source[at(start + x)]
        for x in range(columns):
            moving[y, x] = light[at(start + x)]
        for x in range(columns):
            step = np.int32(light[at(start + x)] * (new[at(start + x)] - old[at(start + x)]))
            brighter, darker = (
                np.int32(brighter + np.maximum(step, np.int32(0))),
                np.int32(darker - np.minimum(step, np.int32(0))),
            )
    if ONE_SIDED * min(brighter, darker) < max(brighter, darker):
        moving[:] = 0


class Motion:
    """State and scratch of `measure_motion` for frames of (rows, columns), both even."""

    def __init__(self, rows: int, columns: int) -> None:
        size = (rows // 2 + 2 * BORDER) * (columns // 2 + 2 * BORDER)
        self._smooth = np.zeros((2, size), np.int16)
        self._work = np.zeros((8, size), np.int32)
        self._histogram = np.zeros(1024, np.int32)
        self._first = 1

    def measure(
        self, frame: NDArray[np.uint8], planes: NDArray[np.uint8], margin: int, moving: NDArray[np.uint8]
    ) -> None:
        measure_motion(frame, self._first, self._smooth, self._work, self._histogram, planes, margin, moving)
        self._first = 0
