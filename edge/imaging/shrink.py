"""Any frame to a small grey one, by area averaging in integers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.kernels.kernel import (
    I32_2D,
    U8_2D,
    U16_1D,
    Kernel,
    PixelFours,
    PixelPairs,
    Pixels,
    at,
    helper,
    weighed,
)

PAIRS, FOURS = np.dtype(np.uint16), np.dtype(np.uint32)


def area_taps(length: int, count: int, least: int = 1) -> NDArray[np.int32]:
    """How `count` outputs average `length` inputs: per output, its first input, then weights that sum to 256.

    An output is never narrower than one input, which makes enlarging bilinear. Rows have `least` weights
    or more.
    """
    width = max(length / count, 1.0)
    left = np.clip((np.arange(count) + 0.5) * length / count - width / 2, 0, length - width)
    first = np.floor(left + 1e-9)
    borders = first[:, None] + np.arange(max(int(np.ceil(width)) + 1, least) + 1)
    covered = np.rint(256 * np.clip((borders - left[:, None]) / width, 0, 1))
    return np.column_stack([first, np.diff(covered)]).astype(np.int32)


def sparse_taps(length: int, count: int) -> NDArray[np.int32]:
    """As `area_taps`, but each output is the mean of two inputs: a quarter and three quarters of the way along it."""
    first, second = ((np.arange(count) + np.array([[0.25], [0.75]])) * length / count - 1e-9).astype(np.int32)
    taps = np.zeros((count, 2 + (second - first).max()), np.int32)
    taps[:, 0], taps[:, 1], taps[np.arange(count), 1 + second - first] = first, 128, 128
    return taps


@helper
def _to_grey(row: U16_1D, out: U16_1D) -> None:
    for x in range(out.size):
        out[x] = (29 * row[at(3 * x)] + 150 * row[at(3 * x + 1)] + 77 * row[at(3 * x + 2)]) >> 8


@helper
def _halve(row: U16_1D, out: U16_1D) -> None:
    for x in range(out.size):
        a, b = row[at(2 * x)], row[at(2 * x + 1)]
        out[x] = np.subtract(a | b, np.uint16((a ^ b) >> 1))  # Their mean, rounded up, with no wider sum.


@Kernel
def shrink(
    image: Pixels,
    channels: int,
    row_taps: I32_2D,
    halvings: int,
    column_taps: I32_2D,
    row: U16_1D,
    spare: U16_1D,
    out: U8_2D,
) -> None:
    """`image` (height, width * channels), grey or BGR, to `out` (rows, columns).

    Rows are merged first and columns halved next, since both vectorise. The scalar three-tap pass that is
    left sees under twice the output's width, and is skipped when halving lands on it.
    """
    columns = out.shape[1]
    for y in range(out.shape[0]):
        length, in_spare = image.shape[1], False
        weight, source, second = np.uint16(row_taps[y, 1]), image[row_taps[y, 0]], 0
        for tap in range(1, row_taps.shape[1] - 1):
            second = tap if row_taps[y, tap + 1] else second
        other, rest = image[row_taps[y, 0] + second], np.uint16(row_taps[y, second + 1] if second else 0)
        for x in range(length):
            row[x] = weighed(np.uint16(source[x]), weight, np.uint16(other[x]), rest)
        for tap in range(1, second):
            weight = np.uint16(row_taps[y, tap + 1])
            if weight:
                source = image[row_taps[y, 0] + tap]
                for x in range(length):
                    row[x] += weight * source[x]
        if channels == 3:
            length, in_spare = length // 3, True
            _to_grey(row, spare[:length])
        for _ in range(halvings):
            length, in_spare = length >> 1, not in_spare
            if in_spare:
                _halve(row, spare[:length])
            else:
                _halve(spare, row[:length])
        merged, target = spare if in_spare else row, out[y]
        if length == columns:
            for x in range(columns):
                target[x] = (merged[x] + 128) >> 8
        else:
            for x in range(columns):
                first = column_taps[x, 0]
                total = 32768
                for tap in range(3):
                    total += column_taps[x, tap + 1] * merged[at(first + tap)]
                target[x] = total >> 16


@Kernel
def halve(pairs: PixelPairs, out: U8_2D) -> None:
    """The mean of each 2x2 pixels."""
    for y in range(len(out)):
        upper, lower, target = pairs[2 * y], pairs[2 * y + 1], out[y]
        for x in range(len(target)):
            above, below = upper[x], lower[x]
            target[x] = np.uint16((above & 255) + (above >> 8) + (below & 255) + (below >> 8) + 2) >> 2


@helper
def _two_sums(four: Any) -> Any:
    even = np.uint32(0x00FF00FF)
    return np.add(np.bitwise_and(four, even), np.bitwise_and(np.right_shift(four, np.uint32(8)), even))


@Kernel
def quarter(fours: PixelFours, out: U8_2D) -> None:
    """The mean of the first and third rows of each 4x4 pixels."""
    for y in range(len(out)):
        upper, lower, target = fours[4 * y], fours[4 * y + 2], out[y]
        for x in range(len(target)):
            sums = np.add(_two_sums(upper[x]), _two_sums(lower[x]))
            target[x] = np.uint16(np.add(sums, np.right_shift(sums, np.uint32(16))) + 4) >> 3


def packed(grey: NDArray[np.uint8], kind: np.dtype[Any]) -> NDArray[Any]:
    """Neighbouring pixels in one number, which spares a kernel the shuffles that would part them."""
    numbers = grey.view(kind)
    return numbers if numbers.flags.aligned else numbers.copy()


class Shrinker:
    """Tables and scratch for frames of one shape, (height, width) or (height, width, 3).

    One that is `sparse` reads no more than two rows for each that it makes, since reading is most of the work.
    """

    def __init__(self, shape: tuple[int, ...], rows: int, columns: int, sparse: bool = False) -> None:
        self.shape = shape
        height, width = shape[:2]
        self._halves, self._quarters = shape == (2 * rows, 2 * columns), sparse and shape == (4 * rows, 4 * columns)
        self._channels = 3 if len(shape) == 3 else 1
        self._halvings = max(width // columns, 1).bit_length() - 1
        self._row_taps = (sparse_taps if sparse and height >= 3 * rows else area_taps)(height, rows)
        self._column_taps = area_taps(width >> self._halvings, columns, least=3)
        # The last columns read up to two cells past the row, at weight 0.
        self._row, self._spare = np.zeros((2, width * self._channels + 2), np.uint16)

    def __call__(self, image: NDArray[np.uint8], out: NDArray[np.uint8]) -> None:
        image = np.ascontiguousarray(image)
        if self._quarters:
            quarter(packed(image, FOURS), out)
        elif self._halves:
            halve(packed(image, PAIRS), out)
        else:
            taps = self._row_taps, self._halvings, self._column_taps
            shrink(image.reshape(len(image), -1), self._channels, *taps, self._row, self._spare, out)
