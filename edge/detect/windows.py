"""Slides a window over a frame at many sizes, and keeps the places that pass every stage of a cascade."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.bundle.fields import Fields
from kinegrove.edge.detect.boxes import SCORE
from kinegrove.edge.errors import InputError
from kinegrove.edge.imaging.channels import UNIT, ChannelReader, Grid
from kinegrove.edge.imaging.pyramid import Pyramid
from kinegrove.edge.kernels.kernel import I16_1D, I32_1D, I32_2D, U8_1D, U8_2D, Kernel, at, helper
from kinegrove.edge.kernels.ranking import cutoff
from kinegrove.edge.models.boosted import MAX_DENSE, Boosted
from kinegrove.edge.models.dense import add_shallow_trees, dense_tables

OBJECT_ROWS = 12  # An object's height in cells, at every level.
MAX_WIDTH = 8 * OBJECT_ROWS
CONTEXT = 2  # Cells of a window on each side of its object.
PADDING = CONTEXT + 2  # Cells of a level on each side of the frame.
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
    """The start and end of the next blocks in a row that each have a live window."""
    while first < length and not _any_alive(alive, first, length):
        first += BLOCK
    after = first
    while after < length and _any_alive(alive, after, length):
        after += BLOCK
    return first, min(after, length)


@Kernel
def search_level(
    tests: I32_2D,
    values: U8_1D,
    frame: I32_1D,
    stages: I32_2D,
    cells: U8_1D,
    work: U8_2D,
    scores: I16_1D,
    alive: U8_1D,
    found: I32_2D,
    ranks: I32_1D,
    count: int,
    last: int,
) -> int:
    """Add one level's passing windows to the `count` boxes in `found`, and return the new count.

    A stage (n, least) passes the windows that score `least` or more by tree n. `frame` holds the level's columns,
    the windows across and down it, the first one's box, and a cell's side in 256ths of a box's unit.
    Whenever `found` is full, and after the `last` level, only its better half is kept.
    """
    columns, across, down, side = frame[0], frame[1], frame[2], frame[7]
    end = (down - 1) * columns + across
    for stretch in range((end + len(scores) - 1) // len(scores)):
        start = stretch * len(scores)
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
        for i in range(length):
            if alive[i] and (start + i) % columns < across:
                if count == len(found):
                    count = _keep_best(found, ranks, count, len(found) // 2)
                y, x = (start + i) // columns, (start + i) % columns
                for edge in range(4):
                    found[count, edge] = frame[3 + edge] + ((y if edge & 1 else x) * side >> 8)
                found[count, SCORE] = ranks[count] = scores[i]
                count += 1
    return _keep_best(found, ranks, count, len(found) // 2) if last and 2 * count > len(found) else count


def window_grid(width: int, context: int = CONTEXT) -> Grid:
    return Grid(OBJECT_ROWS + 2 * context, width + 2 * context, context)


@dataclass(frozen=True)
class Cascade:
    """Scores windows round an object that is `width` cells wide. `search_level` explains `stages`."""

    width: int
    trees: Boosted
    stages: NDArray[np.int32]

    @classmethod
    def read(cls, fields: Fields) -> "Cascade":
        width = fields.integer("width", 1, MAX_WIDTH)
        trees = Boosted.read(fields, window_grid(width).size, (2,), MAX_DENSE)
        stages = fields.array("stages", np.int32, None, 2)
        fields.within(stages[:, 0], 1, trees.forest.trees, "a stage's tree")
        fields.require((np.diff(stages[:, 0]) > 0).all(), "has stages out of order")
        return cls(width, trees, stages)


def _searches(cascade: Cascade, sides: NDArray[np.int64], rows: NDArray[np.int64], columns: NDArray[np.int64]) -> Any:
    """The first three arguments of `search_level`, for each of the levels that has room for this cascade's window."""
    window = window_grid(cascade.width)
    # The outer ring of a level is skipped, so an object may stand out of the frame by one cell.
    across, down = columns - 1 - window.columns, rows - 1 - window.rows
    plane, y, x = np.indices(window.shape).reshape(3, -1)
    tests, values = dense_tables(cascade.trees, (plane * rows[:, None] + y + 1) * columns[:, None] + x + 1)
    first = (np.array([0, 0, cascade.width, OBJECT_ROWS]) + 1 + CONTEXT - PADDING) * sides[:, None] >> 8
    frames = np.column_stack([columns, across, down, first, sides]).astype(np.int32, order="C")
    return [(own, values, frame) for own, frame in zip(tests, frames, strict=True)][
        : np.count_nonzero((across > 0) & (down > 0))
    ]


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
        self._boxes = (np.column_stack([0 * sides, 0 * sides, columns * sides, rows * sides]) >> 8).astype(np.int32)
        rows, columns = rows + 2 * PADDING, columns + 2 * PADDING
        self._cascades, self._searches = cascades, [_searches(each, sides, rows, columns) for each in cascades]
        grids = [Grid(*shape, PADDING) for shape in zip(rows.tolist(), columns.tolist(), strict=True)]
        self._grids, self._read = grids[: max(map(len, self._searches))], ChannelReader(grids[0])
        self._scratch = np.zeros((2, STRETCH), np.uint8), np.zeros(STRETCH, np.int16), np.zeros(STRETCH, np.uint8)
        self._found = np.zeros((len(cascades), 2 * MAX_WINDOWS, SCORE + 1), np.int32)
        self._ranks = np.zeros((len(cascades), 2 * MAX_WINDOWS), np.int32)

    def __call__(self, pyramid: Pyramid) -> list[NDArray[np.int32]]:
        """For each cascade, the boxes of its passing windows. They are the caller's until the next call."""
        counts = [0] * len(self._cascades)
        for level in reversed(range(len(self._grids))):
            cells = self._read(pyramid, self._boxes[level : level + 1], self._grids[level])[0]
            for number, (cascade, searches) in enumerate(zip(self._cascades, self._searches, strict=True)):
                if level < len(searches):
                    tests, values, frame = searches[level]
                    kept = self._found[number], self._ranks[number], counts[number]
                    counts[number] = search_level(
                        tests, values, frame, cascade.stages, cells, *self._scratch, *kept, level == 0
                    )
        return [found[:count] for found, count in zip(self._found, counts, strict=True)]
