"""What the last model makes of a limb's patch: its colours, the contours along it, and the region under it.

Each helper reads and writes `cells` (cells, limbs) for the first `count` limbs. The patch is `ROWS` points along the
limb by `COLUMNS` across it; rows 1 to 5 lie on the limb, and cell `channel * POINTS + row * COLUMNS + column` holds
one channel of one point.
"""

import numpy as np

from kinegrove.edge.kernels.kernel import U8_2D, U16_2D, at, helper

CUES = ("colour", "contour", "region")
ROWS, COLUMNS = 8, 7
POINTS, MIDDLE = ROWS * COLUMNS, COLUMNS // 2
# A limb's channels. Six orientations start at PARALLEL, that of edges along the limb, and turn outwards from it.
LUMA, BLUE, RED, GRADIENT, PARALLEL = range(5)
FACE, SHIRT, BACKGROUND, PALETTE, DOWN, OUTWARD, CHANNELS = range(PARALLEL + 6, PARALLEL + 13)

# The cells that follow the patch. Those from MEANS up to LINES go on to the trees that score pairs of limbs.
MEANS = CHANNELS * POINTS  # 3: the luma and colour differences of the limb's axis.
HISTOGRAM = MEANS + 3  # 8: how many of 15 points on the limb have each colour of the palette.
SIDES = HISTOGRAM + 8  # 4: the best contour on the inner and on the outer side of the near half, then of the far half.
LINES = SIDES + 4  # COLUMNS + 1: the weaker half of the contour down each column, then the weaker of the sides' best.
LIKENESS = LINES + COLUMNS + 1  # POINTS: how near each point's colour is to that of the axis.
MOMENTS = LIKENESS + POINTS  # 5: the mass of that likeness, then its mean and spread across the limb and along it.
CELLS = MOMENTS + 5


@helper
def mean_colours(cells: U8_2D, count: int) -> None:
    for channel in range(3):
        axis, out = channel * POINTS + MIDDLE, cells[MEANS + channel]
        a, b, c = cells[axis + 2 * COLUMNS], cells[axis + 3 * COLUMNS], cells[axis + 4 * COLUMNS]
        for i in range(count):
            out[at(i)] = np.uint16(a[at(i)] + 2 * b[at(i)] + c[at(i)]) >> 2


@helper
def colour_histograms(cells: U8_2D, count: int) -> None:
    for colour in range(8):
        out = cells[HISTOGRAM + colour]
        for i in range(count):
            out[at(i)] = 0
        for row in range(1, 6):
            middle = PALETTE * POINTS + row * COLUMNS + MIDDLE
            a, b, c, own = cells[middle - 1], cells[middle], cells[middle + 1], np.uint8(colour)
            for i in range(count):
                out[at(i)] += np.uint8(a[at(i)] == own) + np.uint8(b[at(i)] == own) + np.uint8(c[at(i)] == own)


@helper
def contours(cells: U8_2D, count: int, sums: U16_2D) -> None:
    """A contour is the mean, over three points in line, of the gradient that lies across the limb."""
    for side in range(2):
        near, far, best = cells[SIDES + side], cells[SIDES + 2 + side], sums[side]
        for i in range(count):
            near[at(i)] = far[at(i)] = best[at(i)] = 0
    for column in range(COLUMNS):
        first, side = PARALLEL * POINTS + COLUMNS + column, int(column > MIDDLE)
        for half in range(2):
            start, out = first + 2 * half * COLUMNS, sums[2 + half]
            a, b, c = cells[start], cells[start + COLUMNS], cells[start + 2 * COLUMNS]
            for i in range(count):
                out[at(i)] = np.uint16(85 * (a[at(i)] + b[at(i)] + c[at(i)])) >> 8
        upper, lower, line = sums[2], sums[3], cells[LINES + column]
        for i in range(count):
            line[at(i)] = min(upper[at(i)], lower[at(i)])
        if column != MIDDLE:
            near, far, best = cells[SIDES + side], cells[SIDES + 2 + side], sums[side]
            for i in range(count):
                near[at(i)] = max(near[at(i)], np.uint8(upper[at(i)]))
            for i in range(count):
                far[at(i)] = max(far[at(i)], np.uint8(lower[at(i)]))
            for i in range(count):
                best[at(i)] = max(best[at(i)], np.uint16(line[at(i)]))
    for i in range(count):
        cells[LINES + COLUMNS, at(i)] = min(sums[0, at(i)], sums[1, at(i)])


@helper
def _apart(a: np.uint8, b: np.uint8) -> np.uint16:
    return np.uint16(np.uint8(max(a, b) - min(a, b)))


@helper
def region_shape(cells: U8_2D, count: int, sums: U16_2D) -> None:
    """The region is a soft one: the points of the patch, each weighted by its likeness to the limb's axis."""
    luma, blue, red = cells[MEANS], cells[MEANS + 1], cells[MEANS + 2]
    for moment in range(5):
        for i in range(count):
            sums[moment, at(i)] = 0
    for point in range(POINTS):
        y, b, r, out = cells[point], cells[POINTS + point], cells[2 * POINTS + point], cells[LIKENESS + point]
        for i in range(count):
            colour = np.uint16(_apart(b[at(i)], blue[at(i)]) + _apart(r[at(i)], red[at(i)]))
            out[at(i)] = 255 - min(np.uint16(2 * _apart(y[at(i)], luma[at(i)]) + 4 * colour), np.uint16(255))
        row, column = point // COLUMNS, point % COLUMNS
        weights = (1, column, (column - MIDDLE) ** 2, row, (row - 3) ** 2)
        for moment in range(5):
            total, weight = sums[moment], np.uint16(weights[moment])
            for i in range(count):
                total[at(i)] += weight * (np.uint8(max(out[at(i)], np.uint8(192)) - 192) >> 1)
    mass = sums[0]
    for moment in range(5):
        total, out, gain = sums[moment], cells[MOMENTS + moment], np.float32((0, 40, 28, 36, 15)[moment])
        for i in range(count):
            share = gain * np.float32(total[at(i)]) / np.float32(mass[at(i)] + 1)
            out[at(i)] = np.int32(share) if moment else np.int32(mass[at(i)] >> 3)
