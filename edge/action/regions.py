"""Finds what moves in a small picture, and joins the parts that belong to one actor.

Frames are compared with each other, not with a background. So someone who was there from the first frame, as in every
training clip, gives the same region as someone who walked in.
"""

from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.kernels.kernel import I32_1D, I32_2D, U8_2D, U16_2D, Kernel, at, helper
from kinegrove.edge.tracking.blobs import AREA, BlobFinder
from kinegrove.edge.tracking.boxes import Box, area, shared_area

CELL = 2  # Pixels each way.
SAMPLES = 600
RATIO_UNIT = 128
FLOOR, FALLING_FLOOR, LEAST_FLOOR = 0.04, 0.1, 2.5  # Of the mean brightness, also in rain; and in grey levels.
OVER_NOISE, OF_EDGE = 1.8, 0.12  # Times the median change, and times a cell's own contrast.
UNIT = 8  # The strength of a cell whose change is twice what it takes to count.
LEAST_CELLS, LEAST_STRENGTH = 2, 2 * UNIT
FAINT = 0.03  # A part with this share of a neighbour's strength is its shadow or noise.
INSIDE, SMALLER, REMEMBERED = 0.8, 0.6, 6  # Shares of a part's area and of the remembered one's; then looks.
WIDTH_COUNTS = 0.7  # In a region's size, beside its height.
NEAR = 0.35  # The gap across which two parts join, in the larger's size.
SQUAT, ARMS_NEAR, ARMS_CELLS = 1.5, 0.7, 4  # Height over width; then what is added to that gap, in sizes and at most.


@helper
def _median(histogram: I32_1D, count: int) -> int:
    level, below = 0, 0
    while 2 * (below + histogram[level]) < count:
        below, level = below + histogram[level], level + 1
    return level


@Kernel
def add_change(old: U8_2D, new: U8_2D, histogram: I32_1D, change: U16_2D) -> None:
    """Raise each cell of `change` to the sum of its pixels' differences. A change of exposure is taken out first."""
    step, before, after = max(new.size // SAMPLES, 1) | 1, old.flat, new.flat
    histogram[:] = 0
    for sample in range(new.size // step):
        ratio = RATIO_UNIT * (after[sample * step] + 1.0) / (before[sample * step] + 1.0)
        histogram[min(int(ratio + 0.5), 2 * RATIO_UNIT - 1)] += 1
    gain = np.uint16(_median(histogram, new.size // step))
    for y in range(len(change)):
        a, b, c, d, cells = old[2 * y], old[2 * y + 1], new[2 * y], new[2 * y + 1], change[y]
        for x in range(len(cells)):
            left, right = at(2 * x), at(2 * x + 1)
            upper = _apart(a[left], gain, c[left]) + _apart(a[right], gain, c[right])
            total = np.uint16(upper + _apart(b[left], gain, d[left]) + _apart(b[right], gain, d[right]))
            cells[x] = max(cells[x], total)


@helper
def _apart(old: Any, gain: Any, new: Any) -> Any:
    scaled = np.add(np.multiply(np.uint16(old), gain), np.uint16(RATIO_UNIT // 2))
    expected = min(np.right_shift(scaled, np.uint16(7)), np.uint16(255))
    return np.uint16(max(expected, np.uint16(new)) - min(expected, np.uint16(new)))


@Kernel
def mark_moving(picture: U8_2D, change: U16_2D, share: float, histogram: I32_1D, latest: U8_2D, strength: U8_2D) -> int:
    """`latest` gets how far `change` stands out from the noise, and `strength` the higher of that and what it held.

    `change` is cleared. Returns the highest strength.
    """
    step, cells = max(change.size // SAMPLES, 1) | 1, change.flat
    histogram[:] = 0
    light, live = 0, 0
    for sample in range(change.size // step):
        level = picture[sample * step // change.shape[1] * CELL, sample * step % change.shape[1] * CELL]
        if 16 < level < 250:  # Black bars and blown highlights have no noise.
            histogram[min(int(cells[sample * step]), len(histogram) - 1)] += 1
            light, live = light + level, live + 1
    floor = CELL * CELL * max(share * light / max(live, 1), LEAST_FLOOR)
    bar, highest = np.float32(max(floor, floor / 2 + OVER_NOISE * _median(histogram, live))), np.uint8(0)
    scale = np.float32(UNIT) / bar
    for y in range(len(change)):
        upper, lower, row, new, out = picture[2 * y], picture[2 * y + 1], change[y], latest[y], strength[y]
        for x in range(len(row)):
            a, b, c, d = upper[at(2 * x)], upper[at(2 * x + 1)], lower[at(2 * x)], lower[at(2 * x + 1)]
            edge = np.float32(CELL * CELL * OF_EDGE) * np.float32(np.uint8(max(a, b, c, d) - min(a, b, c, d)))
            excess = (np.float32(row[x]) - edge - bar) * scale + np.float32(1)
            own = np.uint8(np.int32(min(max(excess, np.float32(0)), np.float32(255))))
            out[x], new[x], row[x] = max(own, new[x]), own, 0
            highest = max(highest, out[x])
    return int(highest)


@Kernel
def weigh_blobs(strength: U8_2D, blobs: I32_2D) -> None:
    """Each blob's area becomes the sum of `strength` in its box."""
    for i in range(len(blobs)):
        total = 0
        for y in range(blobs[i, 1], blobs[i, 3]):
            for x in range(blobs[i, 0], blobs[i, 2]):
                total += strength[at(y), at(x)]
        blobs[i, AREA] = total


class Part(NamedTuple):
    """`age` counts the looks since its box was measured."""

    box: Box
    strength: int
    age: int = 0


def size_of(box: Box) -> float:
    height, width = box[3] - box[1], WIDTH_COUNTS * (box[2] - box[0])
    return height if height >= width else width


def union(first: Box, second: Box) -> Box:
    (a, b, c, d), (e, f, g, h) = first, second
    return a if a < e else e, b if b < f else f, c if c > g else g, d if d > h else h


def _near(first: Box, second: Box) -> bool:
    """Two squat parts side by side may be the arms of a body that keeps still, and may lie further apart."""
    (a, b, c, d), (e, f, g, h) = first, second
    across, down = a - g if a - g > e - c else e - c, b - h if b - h > f - d else f - d
    if across > (c - a) + (d - b) + (g - e) + (h - f):  # Most pairs are far apart.
        return False
    size, gap = max(size_of(first), size_of(second)), max(across, down)
    if gap < NEAR * size or gap >= NEAR * size + min(ARMS_NEAR * size, ARMS_CELLS):
        return gap < NEAR * size
    return down < 0 and all(box[3] - box[1] < SQUAT * (box[2] - box[0]) for box in (first, second))


def _merged(first: Part, second: Part) -> Part:
    return Part(union(first.box, second.box), first.strength + second.strength)


def joined(parts: Sequence[Part]) -> list[Part]:
    """One region for each chain of parts that lie near each other. Both lists are strongest first."""
    chains: list[list[Part]] = []
    for part in parts:
        near = []
        for chain in chains:
            for each in chain:
                if _near(each.box, part.box):
                    near.append(chain)
                    break
        if not near:
            chains.append([part])
        elif part.strength >= FAINT * near[0][0].strength:
            for chain in near[1:]:
                chains.remove(chain)
                near[0] += chain
            near[0].append(part)
    return [reduce(_merged, chain) for chain in chains]


class MovingRegions:
    """For pictures of `size` (height, width), each pixel of which stands for `scale` of the frame's."""

    def __init__(self, size: tuple[int, int], scale: int) -> None:
        shape, self.cell = (size[0] // CELL, size[1] // CELL), CELL * scale
        self._change, self._histogram = np.zeros(shape, np.uint16), np.zeros(256 * CELL * CELL, np.int32)
        self._latest, self._strength, self._nothing = np.zeros((3, *shape), np.uint8)
        self._blobs, self._parts = BlobFinder(shape), list[Part]()

    def __call__(self, pictures: Sequence[NDArray[np.uint8]], falling: bool) -> list[Part]:
        """What has moved since the first of `pictures` or in the look before, strongest first."""
        for picture in pictures[1:]:
            add_change(pictures[0], picture, self._histogram, self._change)
        rows, floor = [], FALLING_FLOOR if falling else FLOOR
        if mark_moving(pictures[-1], self._change, floor, self._histogram, self._latest, self._strength):
            weigh_blobs(self._strength, blobs := self._blobs(self._strength, self._nothing, LEAST_CELLS))
            rows = sorted(blobs.tolist(), key=lambda row: -row[AREA])
        self._parts = [self._recalled(Part(row[:AREA], row[AREA])) for row in rows if row[AREA] >= LEAST_STRENGTH]
        return [Part([side * self.cell for side in box], strength) for box, strength, _ in joined(self._parts)]

    def _recalled(self, part: Part) -> Part:
        """A part keeps its box for a while when only some of it moves, as at the turn of a wave."""
        own = area(part.box)
        for box, _, age in self._parts:
            if age < REMEMBERED and shared_area(box, part.box) >= INSIDE * own and own < SMALLER * area(box):
                return Part(union(box, part.box), part.strength, age + 1)
        return part
