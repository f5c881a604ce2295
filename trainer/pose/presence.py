"""Fits how much the pose found in a box says about whether anyone is in it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from edge.detect.detector import Detector
from edge.detect.model import DetectorModel
from edge.fields import Fields
from edge.pose.body import KIND, KINDS, PARTS, Floats
from edge.pose.cascade import PoseSearch
from edge.pose.finder import uncut
from edge.pose.search import Search
from trainer.detect.scenes import Showing, Tour

VISITS, PER_VISIT = 300, 3
LEAST_FALSE = 20  # Boxes. With fewer to learn from, the detector's word stands.


def fit_presence(section: dict[str, Any], true: Floats, tour: Tour) -> NDArray[np.float32]:
    """A bias, and a weight for each part's score: the log likelihood ratio of a person to the detector's mistakes.

    `true` (n, 6) are the scores of people, by trees that had not seen them.
    """
    search, model = Search(Fields(section, "pose")), DetectorModel(Fields(section["detector"], "detector"))

    def mistakes(showing: Showing, rng: np.random.Generator) -> list[Floats]:
        pyramid, rows = showing.pyramid, []
        boxes = Detector(model, showing.min_height, 0)(pyramid).xyxy[:PER_VISIT]
        if len(boxes):
            cascade = PoseSearch(search)
            for box in boxes:
                cascade(pyramid, uncut(box, pyramid.size))
                rows.append(cascade.part_scores)
        return [np.reshape(rows, (-1, PARTS))]

    if all(scene.sought.any() for scene in tour.scenes):
        return np.zeros(PARTS + 1, np.float32)
    false = tour("Searching false alarms", mistakes, 0, VISITS)[0]
    if len(false) < LEAST_FALSE:
        return np.zeros(PARTS + 1, np.float32)
    by_kind = np.vstack([true, false]) @ np.equal.outer(KIND, range(len(KINDS)))
    fitted = LogisticRegression(C=100, class_weight="balanced").fit(by_kind, np.arange(len(by_kind)) < len(true))
    return np.asarray(np.r_[fitted.intercept_, fitted.coef_[0, KIND]].round(3), np.float32)
