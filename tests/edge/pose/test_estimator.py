"""The detector and the search are stand-ins. A box's left edge numbers it, and gives its head's score."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import expit, logit

from kinegrove.edge.pose import estimator
from kinegrove.edge.pose.estimator import LEAST_SHIFT, MOST_SHIFT, PoseEstimator
from kinegrove.edge.results import Detections
from kinegrove.edge.runner import no_lap
from tests.people import figure

FRAME = SimpleNamespace(size=(480, 640))


def make_estimator(monkeypatch, offers, scores, threshold, necks=None):
    class Detector:
        def __init__(self, model, min_height, least, lap):
            self.least = least

        def reserve(self, shape):
            pass

        def __call__(self, frame):
            passed = np.flatnonzero(offers >= self.least)
            return Detections(0, [], passed[:, None] + np.array([1, 1, 81, 73.0]), offers[passed].astype(np.float32))

    class Search:
        def __init__(self, model):
            self.searched = []

        def __call__(self, frame, box):
            self.searched.append(round(box[0]) - 1)
            self.part_scores = np.array([9, scores[self.searched[-1]], 9, 9, 9, 9])
            number = self.searched[-1]
            return np.column_stack([figure(necks[number] if necks else (100 * number, 0), 80), np.full(10, number)])

    monkeypatch.setattr(estimator, "Detector", Detector)
    monkeypatch.setattr(estimator, "PoseSearch", Search)
    model = SimpleNamespace(search=None, presence=np.array([-1, 0, 2, 0, 0, 0, 0]))
    model.detector = SimpleNamespace(min_height=12, threshold=0.5)
    return PoseEstimator(model, None, threshold, no_lap)


@pytest.mark.parametrize("threshold", [0, 0.2, 0.5, 0.9])
def test_people_are_those_that_searching_every_box_would_give(monkeypatch, threshold):
    rng = np.random.default_rng(0)
    offers, scores = np.sort(rng.random(60))[::-1], rng.normal(0, 2, 60)
    expected = expit(logit(offers) + (2 * scores - 1).clip(LEAST_SHIFT, MOST_SHIFT))
    order = [number for number in np.argsort(-expected) if expected[number] >= threshold]
    find = make_estimator(monkeypatch, offers, scores, threshold)
    found = find(FRAME)
    assert found.keypoints[:, 0, 2].tolist() == (found.xyxy[:, 0] - 1).tolist() == order
    assert found.confidence == pytest.approx(expected[order], abs=1e-5)
    assert len(find.search.searched) == (expit(logit(offers) + MOST_SHIFT) >= threshold).sum()


def test_only_so_many_boxes_are_searched(monkeypatch):
    find = make_estimator(monkeypatch, np.linspace(0.99, 0.9, 30), np.ones(30), None)
    assert len(find(FRAME, 4).xyxy) == 4
    assert find.search.searched == [0, 1, 2, 3]


def test_a_neck_on_a_surer_persons_body_is_nobody_else(monkeypatch):
    necks = [(100, 100), (110, 150), (140, 100), (100, 220), (95, 75)]
    find = make_estimator(monkeypatch, np.linspace(0.99, 0.9, 5), np.ones(5), None, necks)
    assert find(FRAME).keypoints[:, 0, 2].tolist() == [0, 2, 3]
