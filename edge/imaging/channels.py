"""Aggregated channel features (Dollár, Appel, Belongie and Perona, 2014) of any box in a frame."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.imaging.pyramid import Pyramid, sample
from kinegrove.edge.kernels.kernel import (
    F32_1D,
    I16_2D,
    I32_1D,
    I32_2D,
    I64_1D,
    U8_1D,
    U8_2D,
    U16_1D,
    Kernel,
    at,
    helper,
)

UNIT = 16  # Boxes are integers, in this many parts of a pixel.
LUMA, BLUE, RED, GRADIENT, ORIENTED = range(5)  # The planes. There is one from ORIENTED on for each orientation.
KEPT_CELLS = 2048
PICKED = 1408  # Words of scratch for `sample`, beyond one row's. That is enough for a person's patch.
SAMPLE, POOL = 1, 2  # The steps of a reading. Only the first needs the frame.
FLAT = 8  # Grey levels across two samples. Weaker gradients are not amplified to full strength.

_Scratch = tuple[U8_2D, U16_1D, F32_1D]
_NO_FRAME = Pyramid((1, 1))


def directions(count: int) -> NDArray[np.int16]:
    """(count, 4) weights on dx and dy, for the parts of a gradient along and across each orientation.

    `|along| - |across|` is then 24 times the gradient's size on the orientation, and falls to 0 at the next one.
    """
    angles = np.arange(count) * np.pi / count
    cos, sin, steep = np.cos(angles), np.sin(angles), 1 / np.tan(np.pi / count)
    return np.ascontiguousarray(np.rint(24 * np.column_stack([cos, sin, -steep * sin, steep * cos])), np.int16)


@helper
def _size(value: Any) -> Any:
    return np.uint16(max(np.int16(value), np.int16(-value)))


@helper
def _vote(along: Any, across: Any) -> Any:
    return np.uint16(np.uint16(max(_size(along), _size(across)) - _size(across)) >> np.uint16(2))


@helper
def _slope(later: U8_1D, earlier: U8_1D, i: int) -> Any:
    return np.int16(np.int16(later[at(i)]) - np.int16(earlier[at(i)]))


@helper
def _pool_orientations(samples: U8_1D, cells: int, columns: int, cell: int, weights: I16_2D, sums: U16_1D) -> None:
    """Their number is even. Each shares its products with its mirror image, and the two axes go together."""
    count = len(weights)
    for i in range(count * cells):
        sums[at(i)] = 0
    for y in range(cell):
        for x in range(cell):
            here, last = (y * cell + x) * cells, (cell - 1) * cells
            left = samples[here - cells if x else here + last - 1 :]
            right = samples[here + cells if x < cell - 1 else here - last + 1 :]
            up = samples[here - cell * cells if y else here + cell * last - columns :]
            down = samples[here + cell * cells if y < cell - 1 else here - cell * last + columns :]
            a, d, upright = weights[0, 0], weights[0, 3], sums[count // 2 * cells :]
            for i in range(cells):
                dx, dy = _slope(right, left, i), _slope(down, up, i)
                sums[at(i)] += _vote(np.multiply(a, dx), np.multiply(d, dy))
                upright[at(i)] += _vote(np.multiply(a, dy), np.multiply(d, dx))
            for k in range(1, count // 2):
                a, b, c, d = weights[k, 0], weights[k, 1], weights[k, 2], weights[k, 3]
                own, mirrored = sums[k * cells :], sums[(count - k) * cells :]
                for i in range(cells):
                    dx, dy = _slope(right, left, i), _slope(down, up, i)
                    p, q, r, s = np.multiply(a, dx), np.multiply(b, dy), np.multiply(c, dx), np.multiply(d, dy)
                    own[at(i)] += _vote(np.add(p, q), np.add(r, s))
                    mirrored[at(i)] += _vote(np.subtract(p, q), np.subtract(r, s))


@helper
def _pool_luma(samples: U8_1D, cells: int, cell: int, sums: U16_1D, out: U8_1D) -> None:
    for i in range(cells):
        sums[at(i)] = samples[at(i)]
    for phase in range(1, cell * cell):
        own = samples[phase * cells :]
        for i in range(cells):
            sums[at(i)] += own[at(i)]
    for i in range(cells):
        out[at(i)] = sums[at(i)] >> (4 if cell == 4 else 2)


@helper
def _normalise(sums: U16_1D, count: int, cells: int, columns: int, floor: int, work: F32_1D, out: U8_1D) -> None:
    """Each gradient plane becomes the square root of its share of the gradient in the 3x3 cells round it."""
    total, tall, gain = work[:cells], work[cells : 2 * cells], work[2 * cells :]
    for i in range(cells):
        total[at(i)] = sums[at(i)]
    for k in range(1, count):
        own = sums[k * cells :]
        for i in range(cells):
            total[at(i)] += np.float32(own[at(i)])
    for i in range(cells):
        tall[at(i)] = gain[at(i)] = 0
    for i in range(cells - 2 * columns):
        tall[at(i + columns)] = total[at(i)] + total[at(i + columns)] + total[at(i + 2 * columns)]
    for i in range(cells - 2):
        gain[at(i + 1)] = np.float32(9 * 160 * 160) / (
            tall[at(i)] + tall[at(i + 1)] + tall[at(i + 2)] + np.float32(floor)
        )
    for i in range(cells):
        out[at(i)] = np.int32(min(np.sqrt(total[at(i)] * gain[at(i)]), np.float32(255)))
    for k in range(count):
        own, target = sums[k * cells :], out[(k + 1) * cells :]
        for i in range(cells):
            target[at(i)] = np.int32(min(np.sqrt(np.float32(own[at(i)]) * gain[at(i)]), np.float32(255)))


@Kernel
def read_channels(
    planes: U8_2D,
    levels: I32_2D,
    line: U16_1D,
    fours: I64_1D,
    boxes: I32_2D,
    rows: int,
    columns: int,
    margin: int,
    cell: int,
    weights: I16_2D,
    taps: I32_1D,
    samples: U8_2D,
    sums: U16_1D,
    work: F32_1D,
    steps: int,
    out: U8_2D,
) -> None:
    """`out[i]` gets (planes, rows, columns) cells, of which all but `margin` on each side lie in `boxes[i]`.

    The outer two rings of cells hold no true gradient: passes run on from the end of one row into the next.
    `samples` has one row for all boxes, or one for each if the `steps` are taken apart.
    """
    cells = rows * columns
    for i in range(len(boxes)):
        width = (np.int64(boxes[i, 2] - boxes[i, 0]) << 12) // (columns - 2 * margin)
        height = (np.int64(boxes[i, 3] - boxes[i, 1]) << 12) // (rows - 2 * margin)
        left, top = (np.int64(boxes[i, 0]) << 12) - margin * width, (np.int64(boxes[i, 1]) << 12) - margin * height
        luma = samples[i % len(samples)]
        for plane in range(3 if steps & SAMPLE else 0):
            target, across = (out[i, plane * cells :], 1) if plane else (luma, cell)
            sample(planes[plane], levels, (left, top, width, height), rows, columns, across, taps, line, fours, target)
        if not steps & POOL:
            continue
        _pool_luma(luma, cells, cell, sums, out[i])
        _pool_orientations(luma, cells, columns, cell, weights, sums)
        _normalise(sums, len(weights), cells, columns, 9 * 6 * FLAT * cell * cell, work, out[i, GRADIENT * cells :])


class Grid(NamedTuple):
    """Cells laid over a box and a `margin` of cells round it, each of `cell` (2 or 4) samples a side."""

    rows: int
    columns: int
    margin: int
    cell: int = 4
    orientations: int = 6

    @property
    def shape(self) -> tuple[int, int, int]:
        return ORIENTED + self.orientations, self.rows, self.columns

    @property
    def size(self) -> int:
        return (ORIENTED + self.orientations) * self.rows * self.columns


class ChannelReader:
    """Reads boxes on `grid`, or on any grid of its kind with no more rows or columns.

    Large ones are rare, so their scratch is made for the call, and all readers then share that memory.
    """

    def __init__(self, grid: Grid) -> None:
        self._grid, self._planes = grid, ORIENTED + grid.orientations
        taps = np.zeros(3 * grid.columns * grid.cell + PICKED, np.int32)
        self._given = grid.margin, grid.cell, directions(grid.orientations), taps
        self._kept = self._new_scratch(min(grid.rows * grid.columns, KEPT_CELLS))
        self.passing_bytes = grid.size + grid.rows * grid.columns * (max(grid.cell**2, 12) + 2 * grid.orientations)

    def __call__(self, pyramid: Pyramid, boxes: NDArray[np.int32], grid: Grid | None = None) -> NDArray[np.uint8]:
        """Cells for each row of `boxes`, which starts with left, top, right and bottom."""
        return self.with_sums(pyramid, boxes, grid)[0]

    def padded(self, pyramid: Pyramid, box: NDArray[np.int32], rows: int, columns: int, spare: int) -> U8_1D:
        """The cells of one box (1, 4), followed by `spare` bytes that mean nothing."""
        out = np.empty((1, self._planes * rows * columns + spare), np.uint8)
        self._read(pyramid, box, rows, columns, self._scratch(rows * columns), SAMPLE | POOL, out)
        return out.ravel()

    def with_sums(self, pyramid: Pyramid, boxes: NDArray[np.int32], grid: Grid | None = None) -> tuple[U8_2D, U16_1D]:
        """And the last box's gradients before they were normalised, which are valid until the next call."""
        rows, columns = (grid or self._grid)[:2]
        out, scratch = np.empty((len(boxes), self._planes * rows * columns), np.uint8), self._scratch(rows * columns)
        self._read(pyramid, boxes, rows, columns, scratch, SAMPLE | POOL, out)
        return out, scratch[1]

    def deferred(self, pyramid: Pyramid, boxes: NDArray[np.int32]) -> Callable[[], NDArray[np.uint8]]:
        """Samples the frame now, and leaves the greater part of the work to the result, which any thread may call."""
        rows, columns, _, cell, _ = self._grid
        samples = np.empty((len(boxes), rows * columns * cell * cell), np.uint8)
        out = np.empty((len(boxes), self._planes * rows * columns), np.uint8)
        self._read(pyramid, boxes, rows, columns, (samples, *self._kept[1:]), SAMPLE, out)
        return partial(ChannelReader._pooled, self._grid, boxes, samples, out)

    @classmethod
    def _pooled(cls, grid: Grid, boxes: NDArray[np.int32], samples: U8_2D, out: U8_2D) -> U8_2D:
        reader = cls(grid)
        reader._read(_NO_FRAME, boxes, *grid[:2], (samples, *reader._scratch(grid.rows * grid.columns)[1:]), POOL, out)
        return out

    def _read(
        self, pyramid: Pyramid, boxes: I32_2D, rows: int, columns: int, scratch: _Scratch, steps: int, out: U8_2D
    ) -> None:
        read_channels(*pyramid.arrays, boxes, rows, columns, *self._given, *scratch, steps, out)

    def _scratch(self, cells: int) -> _Scratch:
        return self._kept if cells <= KEPT_CELLS else self._new_scratch(cells)

    def _new_scratch(self, cells: int) -> _Scratch:
        """The samples are done with before the floats are needed, so the two share a buffer."""
        work = np.empty(cells * max(self._grid.cell**2 // 4, 3), np.float32)
        return work.view(np.uint8)[None], np.empty(cells * self._grid.orientations, np.uint16), work
