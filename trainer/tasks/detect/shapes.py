"""Splits a class into shapes. A window has fixed proportions, so a car's side and its front each need their own."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.detect.model import MARGIN, MAX_SHAPES
from kinegrove.edge.detect.regions import OBJECT_ROWS
from kinegrove.edge.detect.windows import MAX_WIDTH
from kinegrove.edge.imaging.channels import Grid
from kinegrove.trainer.data.boxes.geometry import Boxes

REACH = np.log(1.6)  # Refinement mends proportions that are off by up to this.
COVERED = 0.85  # The share of a class's objects that must be within reach of a shape.
LEAST_OBJECTS = 15  # For each of several shapes.
CUT_SHARE = 0.55  # Of an upright object's height: what is typically left of it when it is cut.
PATCH_CELLS = 144  # Inside its box.


class Shape(NamedTuple):
    """For the objects whose width over height is nearest to `aspect`, or for those that the lower edge has `cut`."""

    aspect: float
    cut: bool = False

    @property
    def width(self) -> int:
        """Of the object in a window, in cells."""
        return min(max(round(OBJECT_ROWS * self.aspect), 2), MAX_WIDTH)

    @property
    def patch(self) -> Grid:
        rows, columns = (
            np.rint(np.sqrt(PATCH_CELLS * self.aspect ** np.array([-1, 1]))).clip(4, 36).astype(int).tolist()
        )
        return Grid(rows + 2 * MARGIN, columns + 2 * MARGIN, MARGIN)


def _log_aspects(boxes: Boxes) -> Boxes:
    return np.log((boxes[:, 2] - boxes[:, 0]) / (boxes[:, 3] - boxes[:, 1]))


def nearest_shapes(boxes: Boxes, shapes: list[Shape]) -> NDArray[np.intp]:
    nearest: NDArray[np.intp] = np.abs(_log_aspects(boxes)[:, None] - np.log([each.aspect for each in shapes])).argmin(
        axis=1
    )
    return nearest


def cut_shape(shapes: list[Shape]) -> Shape | None:
    """That of the top of a class's objects, if they stand upright. Wider ones are still found when cut, as they are."""
    narrowest = min(each.aspect for each in shapes)
    return Shape(narrowest / CUT_SHARE, True) if narrowest < CUT_SHARE else None


def choose_shapes(boxes: Boxes) -> list[Shape]:
    """The fewest that cover a class's boxes, by k-medians."""
    logs = _log_aspects(boxes)
    centres = np.median(logs, keepdims=True)
    for count in range(2, MAX_SHAPES + 1):
        if np.mean(np.abs(logs[:, None] - centres).min(axis=1) <= REACH) >= COVERED:
            break
        more = np.quantile(logs, np.linspace(0.1, 0.9, count))
        for _ in range(10):
            nearest = np.abs(logs[:, None] - more).argmin(axis=1)
            if np.bincount(nearest, minlength=count).min() < LEAST_OBJECTS:
                break
            more = np.array([np.median(logs[nearest == each]) for each in range(count)])
        else:
            centres = more
    return [Shape(float(aspect)) for aspect in np.exp(centres)]
