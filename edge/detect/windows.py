"""Slides a window over a frame at many sizes, and keeps the places that pass every stage of a cascade.

A stage tests all three nodes of a tree along a run of windows. That vectorises, and is faster than walking the trees
for the survivors alone, so the cascade saves time only where 64 windows in a row have all been given up.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.bundle.fields import Fields
from kinegrove.edge.detect.boxes import SCORE
from kinegrove.edge.detect.regions import (
    AT_BOTTOM,
    CELLS,
    CONTEXT,
    MAX_REGIONS,
    OBJECT_ROWS,
    PADDING,
    REGION_FIELDS,
    REGION_SIDE,
    plan_regions,
)
from kinegrove.edge.errors import InputError
from kinegrove.edge.imaging.channels import UNIT, ChannelReader, Grid
from kinegrove.edge.imaging.pyramid import Pyramid
from kinegrove.edge.kernels.kernel import I16_1D, I32_1D, I32_2D, U8_1D, U8_2D, Kernel, at, helper
from kinegrove.edge.kernels.ranking import cutoff
from kinegrove.edge.models.boosted import MAX_DENSE, Boosted
from kinegrove.edge.models.dense import add_shallow_trees, dense_tables

MAX_WIDTH = 8 * OBJECT_ROWS
CUT_ROWS = 3  # The lowest rows of windows, where an object may be cut by the frame's edge.
LEVELS_PER_OCTAVE = 5
MAX_WINDOWS = 1024  # Kept from one frame, for one kind of object.
MAX_CELLS = 1 << 21  # In the largest level.
STRETCH = 2048  # Places scored at a time, so that their cells stay in the first-level cache.
BLOCK = 64  # Places. A stage skips a block with no window left, and scores the whole of any other.


@helper
def _keep_best(found: I32_2D, ranks: I32_1D, count: int, cap: int) -> int:
    least, ties = cutoff(ranks, count, cap)
    kept = 0
    for i in range(count):
        if ranks[i] > least or (ranks[i] == least and ties > 0):
            ties -= ranks[i] == least
            ranks[kept] = ranks[i]
            for field in range(SCORE + 1):
                found[kept, field] = found[i, field]
            kept += 1
    return kept


@helper
def _any_alive(alive: U8_1D, start: int, length: int) -> bool:
    some = np.uint8(0)
    for i in range(start, min(start + BLOCK, length)):
        some |= alive[at(i)]
    return bool(some)


@helper
def _next_run(alive: U8_1D, first: int, length: int) -> tuple[int, int]:
    """The start and end of the next blocks in a row that each have a live window, in whole vectors."""
    while first < length and not _any_alive(alive, first, length):
        first += BLOCK
    after = first
    while after < length and _any_alive(alive, after, length):
        after += BLOCK
    return first, min(after, (length + 31) & -32, len(alive))


@helper
def _place_tests(taps: I32_2D, rows: int, columns: int, tests: I32_2D) -> None:
    for node in range(len(taps)):
        for field in range(2):
            tap = taps[node, field]
            tests[node, field] = ((tap >> 16) * rows + (tap >> 8 & 255) + 1) * columns + (tap & 255) + 1
            tests[node, field + 2] = taps[node, field + 2]


@Kernel
def search_region(
    region: I32_1D,
    cells: U8_1D,
    count: int,
    last: int,
    taps: I32_2D,
    values: U8_1D,
    stages: I32_2D,
    width: int,
    cut: int,
    tests: I32_2D,
    work: U8_2D,
    scores: I16_1D,
    alive: U8_1D,
    found: I32_2D,
    ranks: I32_1D,
) -> int:
    """Add the passing windows of a region, read into `cells`, to the `count` boxes in `found`; return the new count.

    A stage (n, least) passes the windows that score `least` or more by tree n. `taps` are dense tests whose cells are
    plane << 16 | row << 8 | column. Whenever `found` is full, and after the `last` region, its better half is kept.
    """
    columns = region[CELLS + 2] - region[CELLS] + 2 * PADDING
    rows, side = region[CELLS + 3] - region[CELLS + 1] + 2 * PADDING, np.int64(region[REGION_SIDE])
    # The outer ring of cells is skipped.
    across, down = columns - 1 - width - 2 * CONTEXT, rows - 1 - OBJECT_ROWS - 2 * CONTEXT
    begin = max(down - CUT_ROWS * region[AT_BOTTOM], 0) * columns if cut else 0
    end = (down - 1) * columns + across if across > 0 else 0
    if begin < end:
        _place_tests(taps, rows, columns, tests)
    for stretch in range((end - begin + len(scores) - 1) // len(scores)):
        start = begin + stretch * len(scores)
        length = min(len(scores), end - start)
        for i in range(length):
            scores[at(i)], alive[at(i)] = 0, 1
        for stage in range(len(stages)):
            trees, least = (stages[stage - 1, 0] if stage else np.int32(0), stages[stage, 0]), stages[stage, 1]
            first, after = _next_run(alive, 0, length)
            while first < length:
                add_shallow_trees(tests, values, trees, cells[start + first :], after - first, work, scores[first:])
                first, after = _next_run(alive, after, length)
            for i in range(length):
                alive[at(i)] &= scores[at(i)] >= least
            if _next_run(alive, 0, length)[0] >= length:
                break
        for i in range(length):
            if alive[i] and (start + i) % columns < across:
                if count == len(found):
                    count = _keep_best(found, ranks, count, len(found) // 2)
                y, x = (start + i) // columns + region[CELLS + 1], (start + i) % columns + region[CELLS]
                for edge in range(4):
                    corner = (edge >> 1) * (OBJECT_ROWS if edge & 1 else width) + 1 + CONTEXT - PADDING
                    found[count, edge] = (corner * side >> 8) + ((y if edge & 1 else x) * side >> 8)
                found[count, SCORE] = ranks[count] = scores[i]
                count += 1
    return _keep_best(found, ranks, count, len(found) // 2) if last and 2 * count > len(found) else count


def window_grid(width: int, context: int = CONTEXT) -> Grid:
    return Grid(OBJECT_ROWS + 2 * context, width + 2 * context, context)


@dataclass(frozen=True)
class Cascade:
    """Scores windows round an object that is `width` cells wide. `search_region` explains `stages`.

    One for `cut` objects, of which only the top is in view, is run only along the frame's lower edge.
    """

    width: int
    trees: Boosted
    stages: NDArray[np.int32]
    cut: bool = False

    @classmethod
    def read(cls, fields: Fields) -> "Cascade":
        width = fields.integer("width", 1, MAX_WIDTH)
        trees = Boosted.read(fields, window_grid(width).size, (2,), MAX_DENSE)
        stages = fields.array("stages", np.int32, None, 2)
        fields.within(stages[:, 0], 1, trees.forest.trees, "a stage's tree")
        fields.require((np.diff(stages[:, 0]) > 0).all(), "has stages out of order")
        return cls(width, trees, stages, "cut" in fields.content and bool(fields.integer("cut", 0, 1)))


def _tables(cascade: Cascade) -> tuple[Any, Any, Any, int, int]:
    """The arguments of `search_region` from `taps` to `cut`."""
    plane, y, x = np.indices(window_grid(cascade.width).shape).reshape(3, -1)
    return *dense_tables(cascade.trees, plane << 16 | y << 8 | x), cascade.stages, cascade.width, int(cascade.cut)


class WindowSearch:
    """Searches frames of `size` (height, width) for objects `min_height` pixels tall or more."""

    def __init__(self, cascades: Sequence[Cascade], size: tuple[int, int], min_height: float) -> None:
        smallest = min_height / OBJECT_ROWS
        if size[0] * size[1] > MAX_CELLS * smallest**2:
            least = int(OBJECT_ROWS * (size[0] * size[1] / MAX_CELLS) ** 0.5) + 1
            raise InputError(
                f"A {size[1]}x{size[0]} frame has too many windows. Use a --min-height of {least} or more."
            )
        steps = np.arange(max(int(LEVELS_PER_OCTAVE * np.log2(size[0] / min_height)), 0) + 3)
        sides = np.rint(smallest * 2 ** (steps / LEVELS_PER_OCTAVE) * UNIT * 256).astype(np.int64)
        rows, columns = np.rint(np.outer(size, UNIT * 256 / sides)).astype(np.int64).clip(1)
        levels = np.column_stack([columns, rows, sides]).astype(np.int32, order="C")
        self._levels = levels[: max(np.sum(rows > OBJECT_ROWS - 3), 1)]
        widest = [max((each.width for each in cascades if cut or not each.cut), default=1) for cut in (False, True)]
        self._widths = np.array(widest, np.int32)
        top = size[0] * all(each.cut for each in cascades)
        everywhere = [[0, top, size[1] + 1, size[0] + 1, top / 5, 4 * size[0] + 2 * min_height]]
        self._everywhere = (np.array(everywhere) * UNIT).astype(np.int32)
        self._regions = np.zeros((len(self._levels) * MAX_REGIONS, REGION_FIELDS), np.int32)
        self._read = ChannelReader(Grid(int(rows[0]) + 2 * PADDING, int(columns[0]) + 2 * PADDING, PADDING))
        work, scores = np.zeros((2, STRETCH), np.uint8), np.zeros(STRETCH, np.int16)
        tests = np.zeros((3 * MAX_DENSE, 4), np.int32)
        scratch = tests, work, scores, np.zeros(STRETCH, np.uint8)
        self._found = [np.zeros((2 * MAX_WINDOWS, SCORE + 1), np.int32) for _ in cascades]
        self._tables: list[tuple[bool, Any]] = [
            (each.cut, (*_tables(each), *scratch, found, np.zeros(len(found), np.int32)))
            for each, found in zip(cascades, self._found, strict=True)
        ]

    def __call__(self, pyramid: Pyramid, looks: NDArray[np.int32] | None = None) -> list[NDArray[np.int32]]:
        """For each cascade, the boxes of its passing windows. They are the caller's until the next call.

        With `looks`, which `edge.detect.regions` explains, only those places are searched.
        """
        looks = self._everywhere if looks is None else looks
        regions = self._regions[: plan_regions(looks, self._levels, self._widths, self._regions)]
        counts, last = [0] * len(self._tables), len(regions) - 1
        for number, (left, top, right, bottom, _, at_bottom) in enumerate(regions[:, CELLS:].tolist()):
            rows, columns, region = bottom - top + 2 * PADDING, right - left + 2 * PADDING, regions[number : number + 1]
            cells = self._read.padded(pyramid, region, rows, columns, BLOCK)  # Runs are whole vectors.
            for own, (cut, tables) in enumerate(self._tables):
                if at_bottom or number == last or not cut:
                    counts[own] = search_region(region[0], cells, counts[own], number == last, *tables)
        return [found[:count] for found, count in zip(self._found, counts, strict=True)]
