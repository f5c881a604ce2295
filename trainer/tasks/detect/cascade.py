"""Fits the trees that score windows, in rounds of harder and harder negatives."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.bundle.fields import Fields
from kinegrove.edge.detect.boxes import suppress
from kinegrove.edge.detect.regions import CONTEXT, OBJECT_ROWS
from kinegrove.edge.detect.windows import LEVELS_PER_OCTAVE, Cascade, WindowSearch, window_grid
from kinegrove.edge.errors import InputError
from kinegrove.edge.models.boosted import Boosted, Scorer
from kinegrove.edge.models.trees import Forest
from kinegrove.trainer.data.boxes.geometry import Boxes
from kinegrove.trainer.learn.boosting import Boosting, boost
from kinegrove.trainer.tasks.detect.sampler import Sampler
from kinegrove.trainer.tasks.detect.samples import cell_pairs, from_rows, jittered, read_cells, some
from kinegrove.trainer.tasks.detect.scenes import Augmented
from kinegrove.trainer.tasks.detect.shapes import Shape

UNIT = 64  # Of scores, in parts of a logit.
ROUNDS = (32, 128, 256)  # Trees.
DRAWS = 500
PER_DRAW = 16
NEGATIVE_BELOW = 0.3  # Overlap with any object.
PLAN = Boosting(trees=ROUNDS[-1], depth=2, rate=0.3, unit=UNIT, prior=5)
SEARCHES = ("scan", "proposals", "cascade")
STAGE_ENDS = (32, 64, 96, 128, 192)
MISSED, SLACK = 0.02, 1.0  # A stage's least score lies SLACK logits under that of all but MISSED of the positives.


def window_boxes(augmented: Augmented, width: int) -> Boxes:
    """Boxes with the middle and height of the sought objects, and the window's proportions.

    Where a side of the frame cuts an object, its window stands out by no more than the one cell that the search allows.
    """
    left, top, right, bottom = augmented.sought.T
    cell, edge = (bottom - top) / OBJECT_ROWS, augmented.pyramid.size[1]
    middle, half = (left + right) / 2, cell * width / 2
    middle = np.where(left == 0, np.maximum(middle, half - cell), middle)
    middle = np.where(right == edge, np.minimum(middle, edge - half + cell), middle)
    return np.column_stack([middle - half, top, middle + half, bottom])


def _cells(augmented: Augmented, boxes: Boxes, width: int) -> NDArray[np.uint8]:
    """Windows as they lie inside a level, where their outer cells have true neighbours."""
    wider = window_grid(width, CONTEXT + 2)
    cells = read_cells(augmented.pyramid, boxes, wider).reshape(-1, *wider.shape)[..., 2:-2, 2:-2]
    return cells.reshape(len(boxes), window_grid(width).size)


def _positives(width: int, augmented: Augmented, rng: np.random.Generator) -> list[NDArray[np.uint8]]:
    """The windows nearest to objects, wherever the search's grid may fall."""
    shift, zoom = 0.55 / np.array([width, OBJECT_ROWS]), np.array([2 ** (0.6 / LEVELS_PER_OCTAVE), 1])
    return [_cells(augmented, jittered(window_boxes(augmented, width), PER_DRAW, shift, zoom, rng), width)]


def _negatives(shape: Shape, cascade: Cascade | None, augmented: Augmented, rng: np.random.Generator) -> list[Any]:
    """Windows that `cascade` wrongly passes, or any that miss the objects if there is no cascade yet."""
    size, width = np.array(augmented.pyramid.size[::-1]), shape.width
    if cascade is None:
        heights = augmented.min_height * max(size[1] / augmented.min_height, 1) ** rng.random((4 * PER_DRAW, 1)) ** 2
        sides = heights * (width / OBJECT_ROWS, 1)
        corners = (size - sides) * rng.random(sides.shape)
        if shape.cut:
            corners[:, 1] = size[1] - sides[:, 1] * rng.uniform(0.92, 1.08, len(sides))
        boxes = np.hstack([corners, corners + sides])
    else:
        rows = WindowSearch([cascade], augmented.pyramid.size, augmented.min_height)(augmented.pyramid)[0]
        boxes = from_rows(rows[: suppress(rows, 3 * PER_DRAW, 0.6, 1.0, 0)])
    overlap = augmented.match(boxes)[0]
    return [_cells(augmented, boxes[some((overlap >= 0) & (overlap < NEGATIVE_BELOW), PER_DRAW, rng)], width)]


def _stages(section: dict[str, Any], positives: NDArray[np.uint8]) -> NDArray[np.int32]:
    """A least score at the end of each stage, which nearly all `positives` reach."""
    stages, trees = [], len(section["roots"]) - 1
    for end in [each for each in STAGE_ENDS if each < trees] + [trees]:
        roots = section["roots"][: end + 1]
        first = Boosted(Forest(section["nodes"][: roots[-1]], roots), section["pairs"], section["values"])
        scores = Scorer(first, positives.shape[1], len(positives))(positives)
        stages.append((end, np.quantile(scores, MISSED) - SLACK * UNIT))
    return np.array(stages, np.int32)


def stages_of(search: str, stages: NDArray[np.int32]) -> NDArray[np.int32]:
    """The searches differ only in how many of a cascade's chances to give up on a window they take."""
    return {"scan": stages[-1:], "proposals": stages[[0, -1]], "cascade": stages}[search]


def fit_cascade(sampler: Sampler, shape: Shape, plan: Boosting = PLAN) -> dict[str, Any]:
    width = shape.width
    pairs = cell_pairs(window_grid(width).shape, 0, sampler.rng)
    positives = sampler("Reading objects", partial(_positives, width), DRAWS)[0]
    if not len(positives):
        raise InputError(
            f"{sampler.workers.prefix}no labelled object is large enough to learn from. "
            "Label more of them, remove the class, or lower `min_height`."
        )
    fresh = sampler("Reading more objects", partial(_positives, width), DRAWS // 4)[0]
    fresh = fresh if len(fresh) else positives  # The few draws of a tiny data set may all miss their object.
    rows, cascade = [positives], None
    for number, trees in enumerate(ROUNDS, 1):
        stage = f"Mining negatives, round {number} of {len(ROUNDS)}"
        rows.append(sampler(stage, partial(_negatives, shape, cascade), DRAWS // 2, DRAWS)[0])
        cells = np.ascontiguousarray(np.concatenate(rows).T)
        targets = np.arange(cells.shape[1]) < len(positives)
        weights = np.where(targets, max((~targets).sum(), 1) / len(positives) / 2, 1)
        section = boost(cells, targets, weights, pairs, replace(plan, trees=trees), sampler.rng)[0]
        section |= {"width": width, "cut": int(shape.cut), "stages": _stages(section, fresh)}
        cascade = Cascade.read(Fields(section, "cascade"))
    return section
