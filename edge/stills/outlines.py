"""From scores at places to a class for each pixel, with borders that follow the picture's own."""

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.imaging.pyramid import START, Pyramid
from kinegrove.edge.kernels.kernel import I32_1D, U8_1D, U8_2D, U16_2D, Kernel, at, helper
from kinegrove.edge.stills.votes import colour_distance, likeness

FINEST = 8  # Borders are drawn on the smallest level of the pyramid that has this many pixels between places.
PARTS = 32  # Of the way from one place to the next.


@helper
def _decide(
    scores: U16_2D, colours: U8_2D, weights: U8_1D, best: U8_1D, corner: int, columns: int,
    down: int, across: int, luma: int, blue: int, red: int,
) -> int:  # fmt: skip
    """Of the classes that four places chose, the one they score highest, heeding most the near and like-coloured."""
    a, b, c, d = at(corner), at(corner + 1), at(corner + columns), at(corner + columns + 1)
    wa = (PARTS - down) * (PARTS - across) * weights[at(colour_distance(luma, blue, red, colours, a))]
    wb = (PARTS - down) * across * weights[at(colour_distance(luma, blue, red, colours, b))]
    wc = down * (PARTS - across) * weights[at(colour_distance(luma, blue, red, colours, c))]
    wd = down * across * weights[at(colour_distance(luma, blue, red, colours, d))]
    top = 0
    for k in range(4):
        own = best[at(corner + (k & 1) + (k >> 1) * columns)]
        total = wa * scores[a, own] + wb * scores[b, own] + wc * scores[c, own] + wd * scores[d, own]
        top = max(top, total * 256 + 255 - own)
    return 255 - (top & 255)


@Kernel
def draw_classes(
    scores: U16_2D,
    colours: U8_2D,
    weights: U8_1D,
    planes: U8_2D,
    start: int,
    tops: I32_1D,
    downs: I32_1D,
    lefts: I32_1D,
    acrosses: I32_1D,
    best: U8_1D,
    out: U8_2D,
) -> None:
    """Joint bilateral upsampling (Kopf and others, 2007) to the level at `start`, only where places disagree.

    Pixel rows `tops[i]` to `tops[i + 1]` lie between rows i and i + 1 of the places, each its `downs` `PARTS` of the
    way. Columns go likewise. Ties go to the lower class.
    """
    columns, width = len(lefts), out.shape[1]
    for i in range(len(best)):
        top = 0
        for c in range(scores.shape[1]):
            top = max(top, scores[i, c] * 256 + 255 - c)
        best[i] = 255 - (top & 255)
    for i in range(len(tops) - 1):
        for j in range(columns - 1):
            corner = i * columns + j
            own = best[corner]
            agreed = own == best[corner + 1] and own == best[corner + columns] and own == best[corner + columns + 1]
            for y in range(tops[i], tops[i + 1]):
                for x in range(lefts[j], lefts[j + 1]):
                    if not agreed:
                        pixel = at(start + y * width + x)
                        own = _decide(
                            scores, colours, weights, best, corner, columns,
                            downs[at(y)], acrosses[at(x)], planes[0, pixel], planes[1, pixel], planes[2, pixel],
                        )  # fmt: skip
                    out[at(y), at(x)] = own


@Kernel
def enlarge_classes(small: U8_2D, level: int, out: U8_2D, counts: I32_1D) -> None:
    """Repeat each pixel 2 ** `level` times each way, and the last ones to the edge. `counts` gets each class's."""
    (rows, columns), (height, width) = small.shape, out.shape
    for c in range(len(counts)):
        counts[c] = 0
    for row in range(rows):
        top, bottom, first = row << level, height if row == rows - 1 else (row + 1) << level, 0
        while first < columns:
            own, end = small[row, at(first)], first + 1
            while end < columns and small[row, at(end)] == own:
                end += 1
            left, right, first = first << level, width if end == columns else end << level, end
            counts[own] += (right - left) * (bottom - top)
            for y in range(top, bottom):
                line = out[y, left:]
                for x in range(right - left):
                    line[at(x)] = own


def _between(pixels: int, scale: float, places: int) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The first pixel past each place, and how far on each pixel is. A pixel is `scale` places wide."""
    position = ((np.arange(pixels) + 0.5) * scale - 0.5).clip(0, places - 1)
    before = np.minimum(position // 1, places - 2)
    firsts = np.searchsorted(before, np.arange(places))
    return firsts.astype(np.int32), np.rint(PARTS * (position - before)).astype(np.int32)


class MaskUpsampler:
    """Draws masks of `size` (height, width) from a grid of places of `shape`."""

    def __init__(self, size: tuple[int, int], shape: tuple[int, int], classes: int) -> None:
        spacing = min(size[0] // shape[0], size[1] // shape[1])
        self._level = level = max((spacing // FINEST).bit_length() - 1, 0)
        self._grid = [
            table
            for side, places in zip(size, shape, strict=True)
            for table in _between(side >> level, (places << level) / side, places)
        ]
        self._best, self._weights = np.zeros(shape[0] * shape[1], np.uint8), likeness(255, 12)
        self._small = np.zeros((size[0] >> level, size[1] >> level), np.uint8)
        self._counts = np.zeros(classes, np.int32)

    def __call__(
        self, pyramid: Pyramid, scores: NDArray[np.uint16], colours: NDArray[np.uint8]
    ) -> tuple[NDArray[np.uint8], list[float]]:
        """A new mask, and the share of it that each class takes."""
        mask, start = np.empty(pyramid.size, np.uint8), int(pyramid.levels[self._level, START])
        tops, downs, lefts, acrosses = self._grid
        given = scores, colours, self._weights, pyramid.planes, start
        draw_classes(*given, tops, downs, lefts, acrosses, self._best, self._small)
        enlarge_classes(self._small, self._level, mask, self._counts)
        return mask, (self._counts / mask.size).tolist()
