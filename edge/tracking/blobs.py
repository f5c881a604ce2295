"""Joins changed pixels into regions: connected components, by flood fill."""

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.kernels.kernel import I32_1D, I32_2D, U8_2D, Kernel, at

AREA = 4  # The field after a blob's box.
MAX_BLOBS = 32
REACH = 2  # Rows. A belt or a collar can have the colour of what is behind it.


@Kernel
def find_blobs(changed: U8_2D, covered: U8_2D, least: int, left: U8_2D, stack: I32_1D, blobs: I32_2D) -> int:
    """Fill `blobs` with the largest of `least` pixels or more that are not `covered`, and return how many."""
    rows, columns = changed.shape
    for y in range(rows):
        for x in range(columns):
            left[y, at(x)] = changed[y, at(x)] > covered[y, at(x)]
    count = 0
    for row in range(rows):
        some = np.uint8(0)
        for x in range(columns):
            some |= left[row, at(x)]
        for column in range(columns if some else 0):
            if not left[row, at(column)]:
                continue
            left[row, column], stack[0], waiting = 0, row << 16 | column, 1
            first, last, bottom, area = column, column, row, 0
            while waiting:
                waiting, area = waiting - 1, area + 1
                y, x = int(stack[waiting] >> 16), int(stack[waiting] & 0xFFFF)
                first, last, bottom = min(first, x), max(last, x), max(bottom, y)
                for down in range(max(y - REACH, 0), min(y + REACH + 1, rows)):
                    for across in range(max(x - 1, 0), min(x + 2, columns)):
                        if left[at(down), at(across)]:
                            left[at(down), at(across)], stack[at(waiting)] = 0, down << 16 | across
                            waiting += 1
            if area < least:
                continue
            place = count
            if count == len(blobs):
                place = 0
                for other in range(count):
                    place = other if blobs[other, AREA] < blobs[place, AREA] else place
                if blobs[place, AREA] >= area:
                    continue
            blob, count = blobs[place], max(count, place + 1)
            blob[0], blob[1], blob[2], blob[3], blob[AREA] = first, row, last + 1, bottom + 1, area
    return count


class BlobFinder:
    def __init__(self, shape: tuple[int, ...]) -> None:
        self._scratch = np.zeros(shape, np.uint8), np.zeros(shape[0] * shape[1], np.int32)
        self._blobs = np.zeros((MAX_BLOBS, AREA + 1), np.int32)

    def __call__(self, changed: NDArray[np.uint8], covered: NDArray[np.uint8], least: int) -> NDArray[np.int32]:
        """Rows of left, top, right, bottom and area. Valid until the next call."""
        return self._blobs[: find_blobs(changed, covered, least, *self._scratch, self._blobs)]
