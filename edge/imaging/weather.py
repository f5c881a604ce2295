"""Rain and snow: thin bright marks that come and go all over the picture. The frame before shows what they hide.

Thin bright limbs look much the same, so marks are removed only while many are seen.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.kernels.kernel import U8_1D, U8_2D, Kernel, Pixels, at, helper

ROWS, CELLS = 36, 6  # The rows that are looked at, and the cells each way.
BRIGHTER, FAINTEST = 20, 6  # Grey levels: of a mark that is counted, and of one that is removed.
FALLING, STILL_FALLING, HOLD_SECONDS = 10, 7, 2.0  # Cells with a mark.
DRY_STEP = 0.25  # Seconds.
LEAST_WIDTH, WIDTH_SHARE = 4, 1 / 100  # A mark is thinner: in pixels, and of the shorter side.


@helper
def _over(a: Any, b: Any) -> Any:
    return np.uint8(max(a, b) - b)


@helper
def _apart(a: Any, b: Any) -> Any:
    return np.subtract(max(a, b), min(a, b))


@Kernel
def count_marks(frame: Pixels, width: int, before: U8_2D) -> int:
    """The cells in which a pixel has become brighter than those `width` to each side, which have not changed.

    `before` remembers the rows. If nearly everything has changed, as on a dead channel, no cell counts.
    """
    run, count, changed = (frame.shape[1] - 2 * width) // CELLS, 0, np.int32(0)
    for cell in range(CELLS * CELLS):
        best, start = np.uint8(0), cell % CELLS * run
        for row in range(cell // CELLS * ROWS // CELLS, (cell // CELLS + 1) * ROWS // CELLS):
            new, old = frame[(2 * row + 1) * len(frame) // (2 * ROWS), start:], before[row, start:]
            for x in range(run):
                left, middle, right = new[x], new[at(x + width)], new[at(x + 2 * width)]
                first, second = old[x], old[at(x + 2 * width)]
                stirred = max(_apart(left, first), _apart(right, second))
                best = max(best, _over(_over(middle, max(left, right, old[at(x + width)])), stirred))
        count += int(best >= BRIGHTER)
    for row in range(ROWS):
        new, old = frame[(2 * row + 1) * len(frame) // (2 * ROWS)], before[row]
        for x in range(len(old) if count >= STILL_FALLING else 0):
            changed = np.int32(changed + _apart(new[x], old[x]))
        for x in range(len(old)):
            old[x] = new[x]
    return count if changed < BRIGHTER * before.size else 0


@helper
def _erode(pixels: U8_1D, step: int, width: int, out: U8_1D) -> None:
    for i in range(len(out)):
        out[i] = pixels[i]
    for k in range(1, width):
        ahead = pixels[k * step :]
        for i in range(len(ahead)):
            out[i] = min(out[i], ahead[i])


@helper
def _dilate(pixels: U8_1D, step: int, width: int, out: U8_1D) -> None:
    for i in range(len(out)):
        out[i] = pixels[i]
    for k in range(1, width):
        ahead = out[k * step :]
        for i in range(len(ahead)):
            ahead[i] = max(ahead[i], pixels[i])


@Kernel
def remove_marks(pixels: U8_1D, columns: int, width: int, clear: U8_1D, spare: U8_2D) -> None:
    """In a flat picture, take a pixel from `clear` if it is brighter than that and than the picture's grey opening.

    The opening is by a square of `width`, which wraps round from the end of a row to the next.
    """
    half, opened = spare[0, : len(pixels)], spare[1, : len(pixels)]
    _erode(pixels, 1, width, half)
    _erode(half, columns, width, opened)
    _dilate(opened, columns, width, half)
    _dilate(half, 1, width, opened)
    for i in range(len(pixels)):
        behind = opened[i] if _over(opened[i], clear[i]) >= 2 * BRIGHTER else clear[i]  # Something dark has left.
        pixels[i] = behind if _over(pixels[i], max(opened[i], clear[i])) >= FAINTEST else pixels[i]


def _mark_width(frame: NDArray[np.uint8]) -> int:
    return max(round(WIDTH_SHARE * min(frame.shape)), LEAST_WIDTH)


class Weather:
    """For steadied grey frames of `size` (height, width). It can also clear larger ones, of up to `most_pixels`."""

    def __init__(self, size: tuple[int, int], most_pixels: int = 0) -> None:
        self._before = np.full((ROWS, size[1]), 255, np.uint8)
        self._spare = np.empty((2, max(size[0] * size[1], most_pixels)), np.uint8)
        self._seen = self._due = -math.inf
        self._suspected = math.inf
        self._primed, self.falling = True, False

    def look(self, frame: NDArray[np.uint8], time: float) -> None:
        """While it has been dry for some time, only two frames in a row are compared now and then."""
        if time < self._due:
            return
        self._suspected = min(self._suspected, time)
        count = count_marks(frame, _mark_width(frame), self._before) * self._primed
        if count >= STILL_FALLING:
            self._suspected = time
        if count >= (STILL_FALLING if self.falling else FALLING):
            self._seen = time
        self.falling = time - self._seen <= HOLD_SECONDS
        if self._primed and time - self._suspected > HOLD_SECONDS:
            self._due, self._primed = time + DRY_STEP, False
        else:
            self._primed = True

    def clear(self, frame: NDArray[np.uint8], neighbour: NDArray[np.uint8]) -> None:
        """In place, by the frame before or after it."""
        remove_marks(frame.reshape(-1), frame.shape[1], _mark_width(frame), neighbour.reshape(-1), self._spare)
