"""Boxes to learn from, their cells, and the pairs of cells that trees may compare."""

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.detect.boxes import SCORE
from kinegrove.edge.imaging.channels import GRADIENT, UNIT, ChannelReader, Grid
from kinegrove.edge.imaging.pyramid import Pyramid
from kinegrove.trainer.data.boxes.geometry import Boxes

PAIRS = 1 << 17
SINGLE_SHARE, CROSS_SHARE = 0.3, 0.25
REACH = 3  # Cells.


def jittered(boxes: Boxes, count: int, shift: Boxes, zoom: Boxes, rng: np.random.Generator) -> Boxes:
    """`count` of `boxes`, moved by up to `shift` (x, y) of their sides, and scaled by up to `zoom` (size, width)."""
    boxes = boxes[np.resize(rng.permutation(len(boxes)), count if len(boxes) else 0)]
    sides, noise = boxes[:, 2:] - boxes[:, :2], rng.uniform(-1, 1, (2, len(boxes), 2))
    middle = boxes[:, :2] + sides * (0.5 + shift * noise[0])
    factors = zoom ** noise[1]
    sides = sides * factors[:, :1] * np.column_stack([factors[:, 1], np.ones(len(boxes))])
    return np.hstack([middle - sides / 2, middle + sides / 2])


def some(chosen: NDArray[np.bool_], most: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """The indices of up to `most` of the `chosen`, at random."""
    return rng.permutation(np.flatnonzero(chosen))[:most]


def to_rows(boxes: Boxes) -> NDArray[np.int32]:
    """As `edge.detect.boxes` lists them, with a score of 0."""
    return np.column_stack([np.rint(boxes * UNIT), np.zeros(len(boxes))]).astype(np.int32, order="C")


def from_rows(rows: NDArray[np.int32]) -> Boxes:
    return rows[:, :SCORE] / UNIT


def read_cells(pyramid: Pyramid, boxes: Boxes, grid: Grid) -> NDArray[np.uint8]:
    return ChannelReader(grid)(pyramid, to_rows(boxes))


def cell_pairs(shape: tuple[int, int, int], border: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Single cells, cells near each other in a plane, and two gradient planes at one place; all inside `border`."""
    planes, rows, columns = shape
    low, high = np.array([0, border, border]), np.array([planes, rows - border, columns - border])
    first = rng.integers(low, high, (PAIRS, 3))
    kind = rng.random(PAIRS)
    second = first + np.rint(rng.normal(size=(PAIRS, 3)) * (0, REACH, REACH) * rng.random((PAIRS, 1))).astype(int)
    across = (kind > 1 - CROSS_SHARE) & (first[:, 0] >= GRADIENT)
    second[across] = np.column_stack([rng.integers(GRADIENT, planes, across.sum()), first[across, 1:]])
    pairs = np.column_stack([np.ravel_multi_index(each.clip(low, high - 1).T, shape) for each in (first, second)])
    pairs[(kind < SINGLE_SHARE) | (pairs[:, 0] == pairs[:, 1]), 1] = -1
    return pairs
