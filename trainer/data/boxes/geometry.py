"""Areas and overlaps of arrays of boxes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Boxes = NDArray[np.floating[Any]]  # (n, 4) left, top, right and bottom in pixels.


def shared_areas(boxes: Boxes, others: Boxes) -> Boxes:
    sides = np.minimum(boxes[:, None, 2:], others[:, 2:]) - np.maximum(boxes[:, None, :2], others[:, :2])
    areas: Boxes = sides.clip(0).prod(axis=-1)
    return areas


def areas(boxes: Boxes) -> Boxes:
    own: Boxes = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
    return own


def overlaps(boxes: Boxes, others: Boxes) -> Boxes:
    """(n, m) intersections over unions."""
    shared = shared_areas(boxes, others)
    return shared / (areas(boxes)[:, None] + areas(others) - shared + 1e-9)
