"""A frame as brightness and two colour differences, at full size and at every halving of it."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.kernels.kernel import (
    I32,
    I32_1D,
    I32_2D,
    I64_1D,
    LANES,
    U8_1D,
    U8_2D,
    U16_1D,
    Kernel,
    Pixels,
    at,
    helper,
    weighed,
)

START, WIDTH, HEIGHT = range(3)
NEUTRAL = 128  # The colour differences of grey.
LEAST_GAIN, MOST_GAIN = 1.1, 8
KNEE = 192  # Amplified luma is squeezed from here up, so that what is lit in a dark scene is not washed out.


@Kernel
def split_colour(bgr: Pixels, luma: U8_1D, blue: U8_1D, red: U8_1D) -> None:
    """BT.601 luma Y of the pixels in `bgr` (1, 3 n), and B - Y and R - Y round `NEUTRAL`, clipped."""
    pixels = bgr[0]
    for i in range(pixels.size // 3):
        b, g, r = pixels[at(3 * i)], pixels[at(3 * i + 1)], pixels[at(3 * i + 2)]
        y = np.uint8(np.uint16(29 * b + 150 * g + 77 * r + 128) >> 8)
        luma[i] = y
        blue[i] = min(max(np.int16(np.int16(b) - np.int16(y) + NEUTRAL), np.int16(0)), np.int16(255))
        red[i] = min(max(np.int16(np.int16(r) - np.int16(y) + NEUTRAL), np.int16(0)), np.int16(255))


@Kernel
def halve_levels(planes: U8_2D, count: int, levels: I32_2D, out: U8_2D) -> None:
    """Fill each level of the first `count` planes with the 2x2 means of the level before. `out` is `planes` again."""
    for plane in range(count):
        for level in range(1, len(levels)):
            wide, width = levels[level - 1, WIDTH], levels[level, WIDTH]
            for y in range(levels[level, HEIGHT]):
                upper = planes[plane, levels[level - 1, START] + 2 * y * wide :]
                lower, target = upper[wide:], out[plane, levels[level, START] + y * width :]
                for x in range(width):
                    left, right = at(2 * x), at(2 * x + 1)
                    target[x] = np.uint16(upper[left] + upper[right] + lower[left] + lower[right] + 2) >> 2


@Kernel
def amplify(planes: U8_2D, count: int, length: int, gain: I32, tail: I32, out: U8_2D) -> None:
    """`length` pixels of `count` planes, times `gain`. Above `KNEE`, luma rises by `tail`. Both are in 256ths."""
    for i in range(length):
        value = np.int32(planes[0, at(i)])
        high = np.int32(255 * 256) - np.multiply(np.int32(255 - value), tail)
        out[0, at(i)] = min(np.multiply(value, gain), high) >> 8
    for plane in range(1, count):
        for i in range(length):
            value = np.multiply(np.int32(np.int32(planes[plane, at(i)]) - NEUTRAL), gain) >> 8
            out[plane, at(i)] = min(max(np.int32(value + NEUTRAL), np.int32(0)), np.int32(255))


@helper
def _source(start: int, step: int, index: int, level: int, length: int) -> int:
    """Where the middle of sample `index` lies among the `length` pixels of a level, in 256ths."""
    return min(max(((start + index * step + (step >> 1)) >> (8 + level)) - 128, 0), (length - 1) << 8)


@helper
def _mixed_row(plane: U8_1D, level: I32_1D, first: int, y: int) -> Any:
    """The two rows round `y`, which is in 256ths, from column `first` on; and their weights."""
    upper = plane[level[START] + (y >> 8) * level[WIDTH] + first :]
    lower = plane[level[START] + ((y + 255) >> 8) * level[WIDTH] + first :]
    return upper, np.uint16(256 - (y & 255)), lower, np.uint16(y & 255)


@helper
def _mixed(row: Any, x: int) -> Any:
    return np.right_shift(weighed(np.uint16(row[0][at(x)]), row[1], np.uint16(row[2][at(x)]), row[3]), np.uint16(8))


@helper
def _row(y: int, lane: int, run: int, cell: int, last: int) -> int:
    """Of the samples that go with row `y`. Each of four lanes fills a `run` of rows that lie together in the output."""
    return min(y + (lane & cell - 1) + (lane >> (cell >> 1)) * run * cell, last)


@helper
def _pick(fours: I64_1D, taps: I32_1D, first: int, count: int, out: I32_1D, start: int) -> None:
    """The 16-bit lanes a, c, b, d of `fours` become the bytes a, b, c, d."""
    for x in range(count):
        place, share = taps[at(first + 2 * x)], taps[at(first + 2 * x + 1)]
        near = fours[at(place)]
        four = ((near << 8) + (fours[at(place + 1)] - near) * share) >> 8 & 0xFF00FF00FF00FF
        out[at(start + x)] = four | four >> 24


@helper
def sample(
    plane: U8_1D,
    levels: I32_2D,
    view: tuple[Any, Any, Any, Any],
    rows: int,
    columns: int,
    cell: int,
    taps: I32_1D,
    line: U16_1D,
    fours: I64_1D,
    out: U8_1D,
) -> None:
    """Bilinear samples of a plane, `cell` x `cell` for each of `rows` x `columns` cells. Borders repeat outwards.

    `view` is the left, top, width and height of the first cell, in 65536ths of a pixel. Samples come from the
    smallest level whose pixels are no wider than their spacing. `out` is laid out as (cell, cell, rows, columns),
    so that later passes run along all cells at once, however narrow the view is. Each of the two passes rounds down.

    The pass across cannot vectorise, so it takes four rows at a time: `line` interleaves them, and `fours` is its view.
    Single bytes are slow to store, so the four go into one word, at the end of `taps`, and are parted in batches.
    """
    left, top, across, down = view[0], view[1], view[2] // cell, view[3] // cell
    number = 0
    while number + 1 < len(levels) and across + down >= 4 << (16 + number):
        number += 1
    level, cells, last = levels[number], rows * columns, rows * cell - 1
    width, height = level[WIDTH], level[HEIGHT]
    first = _source(left, across, 0, number, width) >> 8
    span = min((_source(left, across, columns * cell - 1, number, width) >> 8) + 2, width) - first
    for phase in range(cell):
        for x in range(columns):
            place, tap = _source(left, across, x * cell + phase, number, width), 2 * (phase * columns + x)
            taps[at(tap)], taps[at(tap + 1)] = (place >> 8) - first, place & 255
    picked, run = taps[2 * cell * columns :], (rows * cell + 3) >> 2
    batch = len(picked) // (cell * columns)
    for turn in range((run + batch - 1) // batch):
        done, count = turn * batch, min(batch, run - turn * batch)
        for group in range(count):
            y = (done + group) * cell
            a = _mixed_row(plane, level, first, _source(top, down, _row(y, 0, run, cell, last), number, height))
            b = _mixed_row(plane, level, first, _source(top, down, _row(y, 1, run, cell, last), number, height))
            c = _mixed_row(plane, level, first, _source(top, down, _row(y, 2, run, cell, last), number, height))
            d = _mixed_row(plane, level, first, _source(top, down, _row(y, 3, run, cell, last), number, height))
            for x in range((span + LANES - 1) & -LANES):
                line[at(4 * x)], line[at(4 * x + 1)] = _mixed(a, x), _mixed(c, x)
                line[at(4 * x + 2)], line[at(4 * x + 3)] = _mixed(b, x), _mixed(d, x)
            for phase in range(cell):
                _pick(fours, taps, 2 * phase * columns, columns, picked, (phase * count + group) * columns)
        for lane in range(4):
            row = (lane >> (cell >> 1)) * run + done
            for phase in range(cell):
                source, target = phase * count * columns, ((lane & cell - 1) * cell + phase) * cells + row * columns
                for i in range(min(count, rows - row) * columns):
                    out[at(target + i)] = np.right_shift(picked[at(source + i)], np.int32(8 * lane))


class Pyramid:
    """Holds one frame of `size` (height, width) at a time. `planes` (3, n) has the `levels` end to end."""

    def __init__(self, size: tuple[int, ...]) -> None:
        self.size = height, width = size[0], size[1]
        sides = np.array([(width >> level, height >> level) for level in range(min(self.size).bit_length())])
        ends = np.cumsum(sides.prod(axis=1))
        self.levels = np.column_stack([np.r_[0, ends[:-1]], sides]).astype(np.int32)
        self.planes = np.full((3, ends[-1] + LANES), NEUTRAL, np.uint8)
        fours = np.zeros(width + LANES, np.int64)
        self.arrays = self.planes, self.levels, fours.view(np.uint16), fours  # For `sample`.
        self._coarse, self._own = self.level(max(len(self.levels) - 4, 0))[0], tuple(self.planes)
        self.coloured = False

    @cached_property
    def spare(self) -> "Pyramid":
        return Pyramid(self.size)

    def level(self, number: int) -> NDArray[np.uint8]:
        """(3, height, width), as a view."""
        start, width, height = self.levels[number].tolist()
        return self.planes[:, start : start + width * height].reshape(3, height, width)

    def exposed(self, mean: int, in_place: bool = False) -> "Pyramid":
        """Itself, or if its luma is well under `mean`, a brighter copy that is valid until the next call."""
        gain = min(mean * self._coarse.size / (sum(self._coarse.tobytes()) + 1), MOST_GAIN)
        if gain < LEAST_GAIN:
            return self
        spare = self if in_place else self.spare
        count, tail = 3 if self.coloured or spare.coloured else 1, (255 - KNEE) / (255 - KNEE / gain)
        amplify(self.planes, count, self.size[0] * self.size[1], round(256 * gain), round(256 * tail), spare.planes)
        halve_levels(spare.planes, count, spare.levels, spare.planes)
        spare.coloured = self.coloured
        return spare

    def load(self, image: NDArray[np.uint8]) -> "Pyramid":
        """Take a BGR or grey frame."""
        if image.ndim == 3:
            split_colour(np.ascontiguousarray(image).reshape(1, -1), *self._own)
        else:
            self.planes[0, : image.size].reshape(self.size)[:] = image
            if self.coloured:
                self.planes[1:] = NEUTRAL
        self.coloured = image.ndim == 3
        halve_levels(self.planes, 3 if self.coloured else 1, self.levels, self.planes)
        return self
