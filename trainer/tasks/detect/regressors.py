"""Fits the bounding-box regressors: linear maps that move a box's edges onto its object."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import Ridge

from kinegrove.edge.imaging.channels import Grid
from kinegrove.trainer.tasks.detect.cascade import window_boxes
from kinegrove.trainer.tasks.detect.sampler import Sampler
from kinegrove.trainer.tasks.detect.samples import jittered, read_cells
from kinegrove.trainer.tasks.detect.scenes import Augmented

DRAWS = 500
PER_DRAW = 20
RIDGE, MOST_EXAMPLES = 800.0, 10_000  # For each of up to so many examples, in squared cell values.


def _examples(patch: Grid, width: int | None, augmented: Augmented, rng: np.random.Generator) -> list[NDArray[Any]]:
    """Patches near objects, and how far each edge is off. They stand for windows if `width` is given."""
    sides = np.array([patch.columns, patch.rows]) - 2 * patch.margin
    if width is None:
        boxes = jittered(augmented.sought, PER_DRAW, 1.1 / sides, np.array([1.1, 1.2]), rng)
    else:
        boxes = jittered(window_boxes(augmented, width), PER_DRAW, 2 / sides, np.array([1.25, 1]), rng)
    overlap, objects = augmented.match(boxes)
    boxes, objects = boxes[overlap > 0.3], objects[overlap > 0.3]
    return [read_cells(augmented.pyramid, boxes, patch), (objects - boxes) / np.tile(boxes[:, 2:] - boxes[:, :2], 2)]


def fit_regressor(sampler: Sampler, patch: Grid, width: int | None) -> dict[str, Any]:
    """The section of a regressor for windows `width` cells wide, or for boxes that have been refined once."""
    cells, errors, _ = sampler("Reading boxes to refine", partial(_examples, patch, width), DRAWS)
    inner = np.zeros(patch.shape, bool)
    inner[:, 1:-1, 1:-1] = True
    features = cells[:, inner.ravel()].astype(np.float32)
    ridge = Ridge(RIDGE * min(len(features), MOST_EXAMPLES), copy_X=False).fit(features, errors.astype(np.float32))
    scales = np.abs(ridge.coef_).max(axis=1).clip(1e-12) / np.float32(127)
    weights = np.zeros((4, patch.size), np.int8)
    weights[:, inner.ravel()] = np.rint(ridge.coef_ / scales[:, None])
    biases = errors.mean(axis=0) - scales * (weights @ cells.mean(axis=0))
    return {"weights": weights, "scales": scales.astype(np.float32), "biases": biases.astype(np.float32)}
