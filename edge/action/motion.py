"""Half-size motion planes, and the mask of what moves more than noise or lighting explains.

A cell moves when its change is well over the window's median change, which stands for noise. Black bars and blown
highlights are left out of that median, and the bar is higher for bright cells, which exposure alters most. In
compressed noise most blocks repeat the last frame, so the median is 0 and the rest seem to move: that is why an active
frame also needs contrast, and flow that keeps its direction.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.kernels.kernel import I16_1D, I16_2D, I32_1D, I32_2D, LANES, U8_1D, U8_2D, U8_3D, Kernel, at, helper

# What each plane holds where nothing moves: frame difference, flow to the right, flow downwards.
AT_REST = (0, 128, 128)

# Work images have this repeated border, so that each filter is one flat loop. The blur takes 1 cell of it,
# the gradient 1 and the window 2.
BORDER = 4
REACH = 3  # Of the gradient and the window together.

# Brightness is in quarters of a grey level, gradients in sixteenths, and a window sums 25 cells.
STIFFNESS = 25.0 * 32 * 32  # Flow fades where the gradient is under 2 grey levels a cell.
HALF_FLOW = 0.125  # Half a cell a frame reads as half of full scale.
HALF_CHANGE = 25.0 * 4 * 6  # So does a mean change of 6 grey levels.
LEAST_CHANGE = 25 * 4  # Under one grey level, nothing moves.
ONE_SIDED = 0.96  # What moves covers and uncovers. When this much of the change goes one way, it is a lamp.

# Rows of the 16-bit scratch: of the whole picture, and then of the box round what moves.
LIGHT, CHANGE, SPARE, SUM, STEP, AMOUNT, NARROW_ROWS = range(7)
# Rows of the 32-bit scratch, which is of that box. The first three end up as the planes.
MOVED, XT, YT, XX, XY, YY, WIDE_ROWS = range(7)


@helper
def extent(mask: U8_2D, columns: U8_1D) -> tuple[int, int, int, int]:
    """Left, top, right and bottom of what is set; or an empty box. `columns` is scratch."""
    top, bottom, left, right = len(mask), 0, mask.shape[1], 0
    for x in range(mask.shape[1]):
        columns[x] = 0
    for y in range(len(mask)):
        found = np.uint8(0)
        for x in range(mask.shape[1]):
            found, columns[x] = np.uint8(found | mask[y, x]), columns[x] | mask[y, x]
        if found:
            top, bottom = min(top, y), y + 1
    for x in range(mask.shape[1]):
        if columns[x]:
            left, right = min(left, x), x + 1
    return left, top, right, bottom


@helper
def _halve(frame: U8_2D, out: I16_1D, stride: int) -> None:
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
def _sum_of_five(cells: Any, size: int, step: int, out: Any) -> None:
    for i in range(size - 4 * step):
        near = cells[i] + cells[at(i + step)] + cells[at(i + 2 * step)]
        out[at(i + 2 * step)] = near + cells[at(i + 3 * step)] + cells[at(i + 4 * step)]


@helper
def _smooth(half: I16_1D, size: int, stride: int, first: int, spare: I16_1D, old: I16_1D, new: I16_1D) -> None:
    """`new` moves to `old`, and gets `half` blurred by [1, 2, 1] both ways."""
    for i in range(size - 2):
        spare[at(i + 1)] = half[i] + 2 * half[at(i + 1)] + half[at(i + 2)]
    for i in range(size - 2 * stride):
        value = np.int16(spare[i] + 2 * spare[at(i + stride)] + spare[at(i + 2 * stride)] + 8) >> np.int16(4)
        old[at(i + stride)], new[at(i + stride)] = new[at(i + stride)], value
    for i in range(size - 2 * stride if first else 0):  # A choice in the loop above would keep it scalar on NEON.
        old[at(i + stride)] = new[at(i + stride)]


@helper
def _is_flat(old: I16_1D, new: I16_1D, cell: int, stride: int) -> bool:
    """Whether the window round a cell has no gradient."""
    for y in range(-2, 3):
        for i in range(cell + y * stride - 2, cell + y * stride + 3):
            across = new[at(i + 1)] + old[at(i + 1)] - new[at(i - 1)] - old[at(i - 1)]
            if across or new[at(i + stride)] + old[at(i + stride)] - new[at(i - stride)] - old[at(i - stride)]:
                return False
    return True


@helper
def _middle(histogram: I32_1D, count: int) -> int:
    level, left = 0, count // 2 - histogram[0]
    while left >= 0:
        level += 1
        left -= histogram[level]
    return level


@helper
def _medians(old: I16_1D, new: I16_1D, narrow: I16_2D, rows: int, stride: int, histograms: I32_2D) -> tuple[int, int]:
    """Of the change and the light at every fourth row and column, to the nearest 8 and 128 below.

    Cells that are perfectly flat and still are black bars or blown highlights, and say nothing of the camera's
    noise, so they are left out. If they are over three quarters, the picture is drawn, and both are 0.
    """
    histograms[:] = 0
    cells = live = 0
    for y in range(BORDER, BORDER + rows, 4):
        for i in range(y * stride + BORDER, (y + 1) * stride - BORDER, 4):
            alive = narrow[CHANGE, at(i)] != 0 or not _is_flat(old, new, i, stride)
            histograms[0, at(min(narrow[CHANGE, at(i)] >> 3, histograms.shape[1] - 1))] += alive
            histograms[1, at(narrow[LIGHT, at(i)] >> 7)] += alive
            cells, live = cells + 1, live + alive
    return (0, 0) if 4 * live < cells else (_middle(histograms[0], live) << 3, _middle(histograms[1], live) << 7)


@helper
def _mask(narrow: I16_2D, stride: int, bar: Any, usual_light: int, out: U8_2D) -> None:
    """1 where the change is over the `bar`, which rises for bright cells, as a change of exposure alters those most."""
    bar_per_light, bar = bar / np.float32(usual_light + 128), max(bar, np.float32(LEAST_CHANGE))
    for y in range(len(out)):
        start = (y + BORDER) * stride + BORDER
        change, light, target = narrow[CHANGE, start:], narrow[LIGHT, start:], out[y]
        for x in range(len(target)):
            amount = np.float32(change[x])
            target[x] = (amount > bar) & (amount > bar_per_light * np.float32(light[x]))


@helper
def _flow(narrow: I16_2D, size: int, stride: int, wide: I32_2D) -> None:
    """The three planes, from the box's SUM and STEP of two frames. Where its AMOUNT of change is 0, they rest."""
    moved, xt, yt, xx, xy, yy = wide[MOVED], wide[XT], wide[YT], wide[XX], wide[XY], wide[YY]
    both, step, amounts = narrow[SUM], narrow[STEP], narrow[AMOUNT]
    for i in range(size - 2 * stride):
        xt[at(i + stride)] = np.int16(both[at(i + stride + 1)] - both[at(i + stride - 1)])
        yt[at(i + stride)] = np.int16(both[at(i + 2 * stride)] - both[i])
    for i in range(stride, size - stride):
        dx, dy, dt = xt[at(i)], yt[at(i)], np.int32(step[at(i)])
        xx[at(i)], xy[at(i)], yy[at(i)], xt[at(i)], yt[at(i)] = dx * dx, dx * dy, dy * dy, dx * dt, dy * dt
    for k in range(XT, WIDE_ROWS):
        _sum_of_five(wide[k, stride:], size - 2 * stride, 1, moved[stride:])
        _sum_of_five(moved[stride:], size - 2 * stride, stride, wide[k, stride:])
    for k in range(REACH * stride, size - REACH * stride):
        i, stiff = at(k), np.float32(STIFFNESS)
        a, b, d, on = np.float32(xx[i]) + stiff, np.float32(xy[i]), np.float32(yy[i]) + stiff, amounts[i] > 0
        p, q = np.float32(np.int32(on * xt[i])), np.float32(np.int32(on * yt[i]))
        u, v, half = b * q - d * p, b * p - a * q, (a * d - b * b) * np.float32(HALF_FLOW)
        xt[i] = np.int32(np.float32(127) * u / (abs(u) + half) + np.float32(128.5))
        yt[i] = np.int32(np.float32(127) * v / (abs(v) + half) + np.float32(128.5))
    for k in range(REACH * stride, size - REACH * stride):
        amount = np.float32(amounts[at(k)])
        moved[at(k)] = np.int32(np.float32(255) * amount / (amount + np.float32(HALF_CHANGE)))


@Kernel
def measure_motion(
    frame: U8_2D,
    first: int,
    tenths: int,
    smooth: I16_2D,
    narrow: I16_2D,
    wide: I32_2D,
    histograms: I32_2D,
    line: U8_1D,
    planes: U8_3D,
    margin: int,
    moving: U8_2D,
) -> None:
    """Compare `frame` with the last one, which `smooth` remembers; a `first` frame is compared with itself.

    `moving` (rows / 2, columns / 2) gets the mask of what changes by over so many `tenths` of the median. `planes`
    gets, from row and column `margin` on, the mean absolute change over 5x5 cells and Lucas-Kanade
    flow over the same window, each squashed by v / (|v| + half). Outside the mask they rest, so that no tree can
    learn a camera's noise, and so only the box round it is solved.

    The 2x2 solve is in float32, without fused or reordered steps, which every processor rounds alike.
    """
    rows, columns = moving.shape
    stride, old, new, spare, change = columns + 2 * BORDER, smooth[0], smooth[1], narrow[SPARE], narrow[CHANGE]
    size = (rows + 2 * BORDER) * stride
    _halve(frame, narrow[LIGHT], stride)
    _smooth(narrow[LIGHT], size, stride, first, spare, old, new)
    for i in range(size):
        change[i] = max(new[i], old[i]) - min(new[i], old[i])
    for k in range(SPARE):
        _sum_of_five(narrow[k], size, 1, spare)
        _sum_of_five(spare, size, stride, narrow[k])
    noise, light = _medians(old, new, narrow, rows, stride, histograms)
    _mask(narrow, stride, np.float32(tenths / 10 * noise), light, moving)
    for plane in range(len(planes)):
        for y in range(rows):
            planes[plane, y + margin, margin : margin + columns] = 128 if plane else 0
    left, top, right, bottom = extent(moving, line)
    if top >= bottom:
        return

    count = min((right - left + 7) & -8, columns)
    left, width, height = min(left, columns - count), count + 2 * REACH, bottom - top + 2 * REACH
    both, step, amounts, net, total = narrow[SUM], narrow[STEP], narrow[AMOUNT], np.int32(0), np.int32(0)
    for y in range(height):
        start = (top + y + BORDER - REACH) * stride + left + BORDER - REACH
        for x in range((width + LANES - 1) & -LANES):
            before, after = old[at(start + x)], new[at(start + x)]
            both[at(y * width + x)], step[at(y * width + x)] = after + before, after - before
    amounts[: width * height] = 0
    for y in range(top, bottom):
        source, mask = change[(y + BORDER) * stride + BORDER + left :], moving[y, left:]
        target = amounts[(y - top + REACH) * width + REACH :]
        for x in range(count):
            target[x] = source[x] * mask[x]
    for i in range(width * height):
        own = np.int32(step[i] * (amounts[i] > 0))
        net, total = np.int32(net + own), np.int32(total + abs(own))
    _flow(narrow, width * height, width, wide)
    for plane in range(len(planes)):
        for y in range(top, bottom):
            cells, out = wide[plane, (y - top + REACH) * width + REACH :], planes[plane, y + margin, margin + left :]
            for x in range(count):
                out[x] = cells[x]
    if abs(net) > ONE_SIDED * total:
        moving[:] = 0


class Motion:
    """State and scratch of `measure_motion` for frames of (rows, columns), both even."""

    def __init__(self, rows: int, columns: int, over_noise: int) -> None:
        self._over_noise = over_noise
        size = (rows // 2 + 2 * BORDER) * (columns // 2 + 2 * BORDER) + LANES
        self._smooth = np.zeros((2, size), np.int16)
        self._scratch: tuple[Any, Any, Any, Any] = (
            np.zeros((NARROW_ROWS, size), np.int16),
            np.zeros((WIDE_ROWS, size), np.int32),
            np.zeros((2, 1024), np.int32),
            np.zeros(columns // 2, np.uint8),
        )
        self._first = 1

    def share(self, other: "Motion") -> None:
        self._scratch = other._scratch

    def restart(self) -> None:
        self._first = 1

    def measure(
        self, frame: NDArray[np.uint8], planes: NDArray[np.uint8], margin: int, moving: NDArray[np.uint8]
    ) -> None:
        measure_motion(frame, self._first, self._over_noise, self._smooth, *self._scratch, planes, margin, moving)
        self._first = 0
