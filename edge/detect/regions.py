"""Plans a search: from the places where objects may be, to the rectangles of each level that must be read."""

from typing import Any

import numpy as np

from kinegrove.edge.kernels.kernel import I32_1D, I32_2D, Kernel, helper

OBJECT_ROWS = 12  # An object's height in cells, at every level.
CONTEXT = 2  # Cells of a window on each side of its object.
PADDING = CONTEXT + 2  # Cells that are read on each side of a region. An object may stand out of it by one.

# A look is a box that an object covers or lies in, and then the least and greatest height of it, all in UNITs.
LEAST, GREATEST = 4, 5
# A level has its columns and rows, and a cell's side in 256ths of a UNIT.
SIDE = 2
# A region is a box in UNITs, the same in cells, the side of those, and whether cut objects are sought in it.
CELLS, REGION_SIDE, AT_BOTTOM, REGION_FIELDS = 4, 8, 9, 10
CUT_LEVEL_ROWS = 4 * OBJECT_ROWS  # The most. What the lower edge cuts is near, and so is tall.
MAX_REGIONS = 32  # In a level. More are merged.


@helper
def _span(low: Any, high: Any, length: int, side: Any, cells: int) -> tuple[int, int]:
    """The cells, of a level's `cells`, for objects `length` cells long that cover `low` to `high` or lie in it."""
    first, last = (low << 8) // side, ((high << 8) + side - 1) // side
    return max(min(first, last - length, cells - length), 0), min(max(last, first + length, length), cells)


@helper
def _cost(left: int, top: int, right: int, bottom: int) -> int:
    return (right - left + 2 * PADDING) * (bottom - top + 2 * PADDING)


@Kernel
def plan_regions(looks: I32_2D, levels: I32_2D, widths: I32_1D, regions: I32_2D) -> int:
    """Fill `regions`, coarsest level first, and return how many. Two become one wherever that is less to read.

    `widths` holds the cells across the widest window's object: anywhere, and at the frame's lower edge.
    """
    count = 0
    for level in range(len(levels) - 1, -1, -1):
        columns, rows, side = levels[level, 0], levels[level, 1], np.int64(levels[level, SIDE])
        first, lowest = count, rows if rows <= CUT_LEVEL_ROWS else -1
        for number in range(len(looks)):
            look = looks[number]
            if not look[LEAST] <= OBJECT_ROWS * side >> 8 <= look[GREATEST]:
                continue
            top, bottom = _span(np.int64(look[1]), np.int64(look[3]), OBJECT_ROWS, side, rows)
            left, right = _span(np.int64(look[0]), np.int64(look[2]), widths[int(bottom == lowest)], side, columns)
            other = first
            while other < count:
                own = regions[other]
                a, b, c, d = own[CELLS], own[CELLS + 1], own[CELLS + 2], own[CELLS + 3]
                both = min(left, a), min(top, b), max(right, c), max(bottom, d)
                if count - first == MAX_REGIONS or _cost(*both) <= _cost(a, b, c, d) + _cost(left, top, right, bottom):
                    left, top, right, bottom = both
                    count -= 1
                    for field in range(REGION_FIELDS):
                        regions[other, field] = regions[count, field]
                    other = first
                else:
                    other += 1
            region = regions[count]
            region[CELLS], region[CELLS + 1], region[CELLS + 2], region[CELLS + 3] = left, top, right, bottom
            for edge in range(4):
                region[edge] = region[CELLS + edge] * side >> 8
            region[REGION_SIDE], region[AT_BOTTOM] = side, bottom == lowest
            count += 1
    return count
