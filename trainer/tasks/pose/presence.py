"""Fits how much the pose found in a box says about whether anyone is in it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from kinegrove.edge.bundle.fields import Fields
from kinegrove.edge.detect.detector import Detector
from kinegrove.edge.detect.model import DetectorModel
from kinegrove.edge.pose.body import Floats
from kinegrove.edge.pose.cascade import PoseSearch
from kinegrove.edge.pose.estimator import uncut
from kinegrove.edge.pose.search import Search
from kinegrove.trainer.tasks.detect.sampler import Sampler
from kinegrove.trainer.tasks.detect.scenes import Augmented

DRAWS, PER_DRAW = 300, 3
LEAST_FALSE = 20  # Boxes. With fewer to learn from, the detector's word stands.


def fit_presence(section: dict[str, Any], true: Floats, sampler: Sampler) -> NDArray[np.float32]:
    """A bias, and a weight for each part's score: the log likelihood ratio of a person to the detector's mistakes.

    `true` (n, parts) are the scores of people, by trees that had not seen them. Legs may be hidden, so have no say.
    """
    search, model = Search(Fields(section, "pose")), DetectorModel(Fields(section["detector"], "detector"))
    skeleton, parts = search.skeleton, true.shape[1]

    def mistakes(augmented: Augmented, rng: np.random.Generator) -> list[Floats]:
        pyramid, rows = augmented.pyramid, []
        boxes = Detector(model, augmented.min_height, 0)(pyramid).xyxy[:PER_DRAW]
        if len(boxes):
            cascade = PoseSearch(search)
            for box in boxes:
                rows.append(cascade(pyramid, uncut(box, pyramid.size)).part_scores)
        return [np.reshape(rows, (-1, parts))]

    has_empty = not all(scene.sought.any() for scene in sampler.scenes)
    false = sampler("Searching false alarms", mistakes, 0, DRAWS)[0] if has_empty else np.zeros((0, parts))
    if len(false) < LEAST_FALSE:
        return np.zeros(parts + 1, np.float32)
    by_kind = (
        np.vstack([true, false])
        @ (np.equal.outer(skeleton.kind, range(len(skeleton.kinds))).T & ~np.array(skeleton.optional)).T
    )
    fitted = LogisticRegression(C=100, class_weight="balanced").fit(by_kind, np.arange(len(by_kind)) < len(true))
    return np.asarray(np.r_[fitted.intercept_, fitted.coef_[0, list(skeleton.kind)]].round(3), np.float32)
