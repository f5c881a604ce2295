"""Fits the linear maps that move a box's edges onto its object."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import Ridge

from edge.channels import Grid
from trainer.detect.cascade import window_boxes
from trainer.detect.samples import jittered, read_cells
from trainer.detect.scenes import Showing, Tour

VISITS = 500
PER_VISIT = 20
RIDGE = 800.0  # For each example, in squared cell values.


def _examples(patch: Grid, width: int | None, showing: Showing, rng: np.random.Generator) -> list[NDArray[Any]]:
    """Patches near objects, and how far each edge is off. They stand for windows if `width` is given."""
    sides = np.array([patch.columns, patch.rows]) - 2 * patch.margin
    if width is None:
        boxes = jittered(showing.sought, PER_VISIT, 1.1 / sides, np.array([1.1, 1.2]), rng)
    else:
        boxes = jittered(window_boxes(showing.sought, width), PER_VISIT, 2 / sides, np.array([1.25, 1]), rng)
    overlap, objects = showing.match(boxes)
    boxes, objects = boxes[overlap > 0.3], objects[overlap > 0.3]
    return [read_cells(showing.pyramid, boxes, patch), (objects - boxes) / np.tile(boxes[:, 2:] - boxes[:, :2], 2)]


def fit_refiner(tour: Tour, patch: Grid, width: int | None) -> dict[str, Any]:
    """The section of a refiner for windows `width` cells wide, or for boxes that have been refined once."""
    cells, errors, _ = tour("Reading boxes to refine", partial(_examples, patch, width), VISITS)
    inner = np.zeros(patch.shape, bool)
    inner[:, 1:-1, 1:-1] = True
    features = cells[:, inner.ravel()].astype(np.float32)
    ridge = Ridge(RIDGE * len(features), copy_X=False).fit(features, errors.astype(np.float32))
    scales = np.abs(ridge.coef_).max(axis=1).clip(1e-12) / np.float32(127)
    weights = np.zeros((4, patch.size), np.int8)
    weights[:, inner.ravel()] = np.rint(ridge.coef_ / scales[:, None])
    biases = errors.mean(axis=0) - scales * (weights @ cells.mean(axis=0))
    return {"weights": weights, "scales": scales.astype(np.float32), "biases": biases.astype(np.float32)}
