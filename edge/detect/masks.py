"""An object's pixels inside its box: stages of boosted trees mend a mean mask, each reading the last one's result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from math import ceil, floor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.bundle.fields import Fields
from kinegrove.edge.imaging.channels import BLUE, LUMA, ORIENTED, RED, UNIT, ChannelReader, Grid
from kinegrove.edge.imaging.pyramid import NEUTRAL, Pyramid
from kinegrove.edge.kernels.kernel import (
    I8_2D,
    I16_1D,
    I16_2D,
    I32_1D,
    I32_2D,
    U8_1D,
    U8_2D,
    Kernel,
    at,
    helper,
    weighed,
)
from kinegrove.edge.models.boosted import MAX_DENSE, Boosted
from kinegrove.edge.models.dense import dense_tables, score_dense

MARGIN = 5  # Cells on each side of the box, and so also how far from its own cell a tree can look.
ORIENTATIONS = 4
# The planes that follow the channels. The last four are made anew from the scores before each stage.
ACROSS, DOWN, BELIEF, COLOUR, NEAR_COLOUR, SPREAD, PLANES = range(ORIENTED + ORIENTATIONS, ORIENTED + ORIENTATIONS + 7)
WINDOW = PLANES, 2 * MARGIN + 1, 2 * MARGIN + 1  # The cells that trees test.

LOGIT = 128  # The unit of scores.
MEAN_STEP = 4  # The unit of the mean mask, in scores.
OUTSIDE = -4 * LOGIT  # The score of the margin.
SUREST = 32 * LOGIT
MAX_STAGES = 8
COUNT_BITS = 12  # A colour's tally is its cells' summed shares, shifted by this, plus how many cells there are.
MAX_CELLS = (1 << COUNT_BITS) - 1
COLOURS = 8 * 8 * 8
BAND = 6  # Rows above and below a cell whose colours count as near.
EDGE = 100  # Nothing spreads between cells whose colours differ by this much.


@helper
def _chroma_bin(value: int) -> Any:
    return min(max((np.int32(value) - NEUTRAL + 36) >> 3, 0), 7)


@helper
def _link(channels: U8_1D, cells: int, first: int, second: int) -> int:
    """How much, in 256ths, a cell takes from its neighbour."""
    luma = abs(np.int32(channels[at(LUMA * cells + first)]) - np.int32(channels[at(LUMA * cells + second)]))
    blue = abs(np.int32(channels[at(BLUE * cells + first)]) - np.int32(channels[at(BLUE * cells + second)]))
    red = abs(np.int32(channels[at(RED * cells + first)]) - np.int32(channels[at(RED * cells + second)]))
    likeness: Any = max(EDGE - luma - 2 * (blue + red), 0)
    return int(likeness * 39 >> 4)


@Kernel
def start_mask(channels: U8_1D, mean: I8_2D, planes: U8_1D, colours: I16_1D, links: U8_2D, scores: I16_1D) -> None:
    """Set `scores` to the `mean` mask, and fill all that no stage changes.

    That is the planes up to `DOWN`, each cell's bin in `colours`, and its `links` to the cells left of and above it.
    """
    cells, columns = len(scores), mean.shape[1] + 2 * MARGIN
    for i in range(len(channels)):
        planes[at(i)] = channels[at(i)]
    for y in range(cells // columns):
        for x in range(columns):
            planes[at(ACROSS * cells + y * columns + x)], planes[at(DOWN * cells + y * columns + x)] = 2 * x, 2 * y
    luma, blue, red = channels[LUMA * cells :], channels[BLUE * cells :], channels[RED * cells :]
    for i in range(cells):
        colours[at(i)] = (luma[at(i)] >> 5) * 64 + _chroma_bin(blue[at(i)]) * 8 + _chroma_bin(red[at(i)])
        scores[at(i)] = OUTSIDE
    left, above = links[0], links[1]
    for i in range(1, cells):
        left[at(i)] = _link(channels, cells, i, i - 1)
    for i in range(columns, cells):
        above[at(i)] = _link(channels, cells, i, i - columns)
    for y in range(len(mean)):
        for x in range(mean.shape[1]):
            scores[at((y + MARGIN) * columns + MARGIN + x)] = MEAN_STEP * mean[y, x]


@helper
def _tally(colours: I16_1D, shares: I16_1D, first: int, after: int, sign: int, tallies: I32_1D) -> None:
    for i in range(max(first, 0), min(after, len(shares))):
        tallies[at(colours[at(i)])] += sign * ((shares[at(i)] << COUNT_BITS) + 1)


@helper
def _colour_model(
    colours: I16_1D, shares: I16_1D, step: int, reach: int, tallies: I32_1D, work: I32_1D, out: U8_1D
) -> None:
    """How much of each cell's colour is the object's, among its run of `step` cells and `reach` more on each side."""
    for i in range(COLOURS):
        tallies[at(i)] = 0
    _tally(colours, shares, 0, reach, 1, tallies)
    for run in range(len(shares) // step):
        first = run * step
        _tally(colours, shares, first + reach, first + reach + step, 1, tallies)
        for i in range(first, first + step):
            work[at(i)] = tallies[at(colours[at(i)])]
        _tally(colours, shares, first - reach, first - reach + step, -1, tallies)
    for i in range(len(shares)):  # Two more cells, mostly background, keep a rare colour from being sure.
        total, count = np.int32(work[at(i)] >> COUNT_BITS), np.int32(work[at(i)] & MAX_CELLS)
        out[at(i)] = np.int32(np.float32(np.int32(2 * total + 160)) / np.float32(np.int32(count + 2)))


@helper
def _pull(values: I32_1D, cell: int, neighbour: int, link: int) -> None:
    values[at(cell)] += link * (values[at(neighbour)] - values[at(cell)]) >> 8


@helper
def _spread(shares: I16_1D, links: U8_2D, columns: int, work: I32_1D, out: U8_1D) -> None:
    """Smooth the shares rightwards, leftwards, downwards and upwards, but not across edges."""
    cells, left, above = len(shares), links[0], links[1]
    for i in range(cells):
        work[at(i)] = shares[at(i)] << 8
    for x in range(1, columns):  # Rows go side by side, as each step along one must wait for the step before.
        for y in range(cells // columns):
            _pull(work, y * columns + x, y * columns + x - 1, left[at(y * columns + x)])
    for x in range(columns - 1, 0, -1):
        for y in range(cells // columns):
            _pull(work, y * columns + x - 1, y * columns + x, left[at(y * columns + x)])
    for i in range(columns, cells):
        _pull(work, i, i - columns, above[at(i)])
    for i in range(cells - 1, columns - 1, -1):
        _pull(work, i - columns, i, above[at(i)])
    for i in range(cells):
        out[at(i)] = work[at(i)] >> 7


@Kernel
def read_cues(
    columns: int,
    tallies: I32_1D,
    work: I32_1D,
    shares: I16_1D,
    planes: U8_1D,
    colours: I16_1D,
    links: U8_2D,
    scores: I16_1D,
) -> None:
    """Fill the planes from `BELIEF` on. A cell's share in the object rises from 0 to 127 between -2 and 2 logits."""
    cells = len(scores)
    belief = planes[BELIEF * cells :]
    for i in range(cells):
        belief[at(i)] = min(max((scores[at(i)] >> 2) + 128, 0), 255)
        shares[at(i)] = min(max((scores[at(i)] >> 2) + 64, 0), 127)
    _colour_model(colours, shares, cells, 0, tallies, work, planes[COLOUR * cells :])
    _colour_model(colours, shares, columns, BAND * columns, tallies, work, planes[NEAR_COLOUR * cells :])
    _spread(shares, links, columns, work, planes[SPREAD * cells :])


@Kernel
def add_stage(
    tests: I32_2D, values: U8_1D, columns: int, planes: U8_1D, work: U8_2D, sums: I16_1D, scores: I16_1D
) -> None:
    """Add a stage's trees to the `scores` inside the box."""
    first = MARGIN * columns + MARGIN
    score_dense(tests, values, planes, len(scores) - 2 * first, work, sums)
    for y in range(len(scores) // columns - 2 * MARGIN):
        for i in range(y * columns, (y + 1) * columns - 2 * MARGIN):
            scores[at(first + i)] = min(max(np.int32(scores[at(first + i)]) + sums[at(i)], -SUREST), SUREST)


@helper
def _place(pixel: int, start: int, end: int, cells: int) -> int:
    """Where a pixel's middle lies among the `cells` between a box's two edges, in 256ths."""
    offset = (start // UNIT + pixel) * UNIT + UNIT // 2 - start
    return min(max(256 * cells * offset // (end - start) - 128, 0), 256 * (cells - 1))


@Kernel
def paint_mask(scores: I16_2D, box: I32_1D, lines: I32_2D, out: U8_2D) -> None:
    """`out`, the pixels that `box` touches, gets 1 where the `scores` are over 0, interpolated bilinearly."""
    places, upper, lower, ready = lines[0], lines[1], lines[2], -2
    for x in range(out.shape[1]):
        places[at(x)] = _place(x, box[0], box[2], scores.shape[1] - 2 * MARGIN)
    for y in range(len(out)):
        place = _place(y, box[1], box[3], len(scores) - 2 * MARGIN)
        for row in range(max(place >> 8, ready + 1), (place >> 8) + 2):
            upper, lower, ready, own = lower, upper, row, scores[MARGIN + row, MARGIN:]
            for x in range(out.shape[1]):
                cell, part = places[at(x)] >> 8, places[at(x)] & 255
                lower[at(x)] = (256 - part) * own[at(cell)] + part * own[at(cell + 1)]
        above, below, target = np.int32(256 - (place & 255)), np.int32(place & 255), out[y]
        for x in range(len(target)):
            target[at(x)] = weighed(above, upper[at(x)], below, lower[at(x)]) > 0


def mask_grid(rows: int, columns: int) -> Grid:
    """For `rows` x `columns` cells inside a box."""
    return Grid(rows + 2 * MARGIN, columns + 2 * MARGIN, MARGIN, 2, ORIENTATIONS)


def window_offsets(grid: Grid) -> NDArray[np.intp]:
    """How far each cell of a `WINDOW` lies after its first."""
    plane, y, x = np.indices(WINDOW).reshape(3, -1)
    return np.asarray((plane * grid.rows + y) * grid.columns + x)


@dataclass(frozen=True)
class MaskModel:
    """The masks of one class. `mean` has a score for each cell inside the box, in `MEAN_STEP`s."""

    mean: NDArray[np.int8]
    stages: Sequence[Boosted]

    @classmethod
    def read(cls, fields: Fields) -> "MaskModel":
        mean = fields.array("mean", np.int8, None, None)
        grid = mask_grid(*mean.shape)
        fields.require(max(grid[:2]) <= 128 and grid.rows * grid.columns <= MAX_CELLS, "has too large a `mean`")
        stages = fields.sections("stages", 1, MAX_STAGES)
        return cls(mean, [Boosted.read(each, int(np.prod(WINDOW)), (2,), MAX_DENSE) for each in stages])

    @cached_property
    def tables(self) -> list[tuple[NDArray[np.int32], NDArray[np.uint8]]]:
        return [dense_tables(each, window_offsets(mask_grid(*self.mean.shape))) for each in self.stages]


class MaskScorer:
    """Scores the cells of one box at a time."""

    def __init__(self, model: MaskModel) -> None:
        self.grid = grid = mask_grid(*model.mean.shape)
        cells, self._stages = grid.rows * grid.columns, model.tables
        self._mean, self._work = model.mean, np.zeros((2, cells), np.uint8)
        self._planes, self._scores = np.zeros(PLANES * cells, np.uint8), np.zeros(cells, np.int16)
        self._state = self._planes, np.zeros(cells, np.int16), np.zeros((2, cells), np.uint8), self._scores
        self._scratch = np.zeros(COLOURS, np.int32), np.zeros(cells, np.int32), np.zeros(cells, np.int16)

    def __call__(self, channels: NDArray[np.uint8]) -> NDArray[np.int16]:
        """(rows, columns) scores from a box's channels on `grid`. Valid until the next call."""
        start_mask(channels, self._mean, *self._state)
        for stage in self._stages:
            add_stage(*stage, self.grid.columns, self.cues(), self._work, self._scratch[2], self._scores)
        return self._scores.reshape(self.grid[:2])

    def cues(self) -> NDArray[np.uint8]:
        """All the planes, end to end, as the next stage would see them. Valid until the next call."""
        tallies, work, shares = self._scratch
        read_cues(self.grid.columns, tallies, work, shares, *self._state)
        return self._planes


class Patches(Sequence[NDArray[np.bool_]]):
    """Those of `edge.results.BoxMasks`, made at their first use. Most users of a stream want only its boxes."""

    def __init__(self, make: Callable[[], list[NDArray[np.bool_]]]) -> None:
        self._make = make

    @cached_property
    def _made(self) -> list[NDArray[np.bool_]]:
        return self._make()

    def __len__(self) -> int:
        return len(self._made)

    def __getitem__(self, index: Any) -> Any:
        return self._made[index]

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self._made,)


class Masker:
    """An object of a class with no model fills its box."""

    def __init__(self, models: dict[str, MaskModel]) -> None:
        self._models = models
        self._readers = {name: ChannelReader(mask_grid(*model.mean.shape)) for name, model in models.items()}

    def __call__(self, pyramid: Pyramid, names: Sequence[str], xyxy: NDArray[np.float32]) -> Patches:
        """For boxes that have an area and lie inside the frame. They may be used later, and in any thread."""
        boxes = [(floor(a * UNIT), floor(b * UNIT), ceil(c * UNIT), ceil(d * UNIT)) for a, b, c, d in xyxy.tolist()]
        readings = {
            name: reader.deferred(pyramid, np.array(own, np.int32))
            for name, reader in self._readers.items()
            if (own := [box for box, label in zip(boxes, names, strict=True) if label == name])
        }
        return Patches(partial(self._paint, list(names), boxes, readings))

    def _paint(self, names: list[str], boxes: list[Any], readings: dict[str, Any]) -> list[NDArray[np.bool_]]:
        channels = {name: iter(reading()) for name, reading in readings.items()}
        scorers, patches = {name: MaskScorer(self._models[name]) for name in readings}, []
        for row, (name, (left, top, right, bottom)) in enumerate(zip(names, boxes, strict=True)):
            patch = np.ones((-(-bottom // UNIT) - top // UNIT, -(-right // UNIT) - left // UNIT), np.bool_)
            if name in scorers:
                box, lines = np.array(boxes[row], np.int32), np.zeros((3, patch.shape[1]), np.int32)
                paint_mask(scorers[name](next(channels[name])), box, lines, patch.view(np.uint8))
            patches.append(patch)
        return patches
