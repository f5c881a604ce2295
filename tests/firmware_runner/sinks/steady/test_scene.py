from itertools import groupby

import numpy as np
import pytest

from kinegrove.edge.results import ImageResult, Segments
from kinegrove.firmware_runner.sinks.steady.scene import SteadyScene
from kinegrove.firmware_runner.telemetry.status import SceneClasses, Status

DOOR = ("shut", "open")


def door(time, score):
    return ImageResult(time, DOOR[int(score >= 0.5)], {"shut": 1 - score, "open": score})


def floor(time, share):
    return Segments(time, ("floor", "rest"), np.zeros((1, 1), np.uint8), {"floor": share, "rest": 1 - share})


def changes(classes, make, values, rate):
    """The time of each change, and the labels or shares from then on."""
    scene, states = SteadyScene(Status(classes=classes)), []
    for index, value in enumerate(values):
        scene.push([make(index / rate, value)])
        states.append((index / rate, scene.labels or scene.shares))
    return [next(group) for _, group in groupby(states, lambda each: each[1])]


@pytest.mark.parametrize("several", [False, True])
class TestLabels:
    def opens(self, several, scores, rate):
        return [(time, state["open"]) for time, state in changes(SceneClasses(DOOR, several), door, scores, rate)]

    def test_they_follow_what_lasts_and_not_a_passer_by(self, several):
        scores = [0.1] * 90 + [0.9] * 15 + [0.1] * 95 + [0.9] * 100
        assert self.opens(several, scores, 25) == [(0, False), (pytest.approx(9.25, abs=0.1), True)]

    def test_a_close_call_does_not_flicker_but_is_settled_if_it_lasts(self, several):
        hovering = np.tile(np.repeat([0.45, 0.55], 100), 10) + np.random.default_rng(0).normal(0, 0.05, 2000)
        scores = [0.1, *hovering, *[0.55] * 300]
        assert self.opens(several, scores, 25) == [(0, False), (pytest.approx(86, abs=2), True)]

    def test_a_change_takes_three_results_however_far_apart(self, several):
        assert self.opens(several, [0, 1, 1, 0, 0, 1, 1, 1], 0.1) == [(0, False), (70, True)]


@pytest.mark.parametrize("several", [False, True])
def test_many_restless_labels_change_once_a_second_at_most_and_end_right(several):
    def result(time, scores):
        return ImageResult(time, names[scores.argmax()], dict(zip(names, scores.tolist(), strict=True)))

    names = tuple("abcdefghijklmnopqrst")
    scores = np.random.default_rng(0).dirichlet([0.05] * 20, 30)
    if several:
        scores = np.random.default_rng(0).beta(0.1, 0.1, (30, 20))
    last = np.eye(20)[[7] * 100]
    times, states = zip(
        *changes(SceneClasses(names, several), result, [*scores.repeat(50, axis=0), *last], 25), strict=True
    )
    assert len(times) > 10
    assert np.diff(times).min() >= 1
    assert several or {sum(state.values()) for state in states} == {1}
    assert [name for name, holds in states[-1].items() if holds] == ["h"]


@pytest.mark.parametrize("several", [False, True])
def test_an_unknown_picture_that_lasts_has_no_label(several):
    def make(time, score):
        return ImageResult(time, "unknown", dict.fromkeys(DOOR, 0.5)) if score is None else door(time, score)

    states = changes(
        SceneClasses(DOOR, several), make, [None] * 10 + [0.9] * 10 + [None] * 5 + [0.9] * 5 + [None] * 30, 10
    )
    assert states == [(0, {}), (1, {"shut": False, "open": True}), (pytest.approx(4, abs=0.11), {})]


def test_shares_ignore_noise_follow_a_drift_and_change_seldom():
    classes = SceneClasses(segment=("floor", "rest"))
    assert changes(classes, floor, [0.404] + [0.35, 0.47] * 500, 25) == [(0, {"floor": 0.4, "rest": 0.6})]
    assert changes(classes, floor, np.linspace(0.4, 0.5, 1000), 1)[-1][1]["floor"] == pytest.approx(0.5, abs=0.021)
    assert [time for time, _ in changes(classes, floor, np.linspace(0, 1, 800), 25)] == [0, 10, 20, 30]


def test_an_outage_and_a_model_of_other_classes_start_afresh():
    status = Status(classes=SceneClasses(DOOR, False, ("floor", "rest")))
    scene = SteadyScene(status)
    scene.push([door(0, 0.1), floor(0, 0.4)])
    status.connected = False
    scene.push([door(0.1, 0.1)])
    assert (scene.labels, scene.shares) == ({}, {})
    status.connected = True
    scene.push([door(0.2, 0.9), floor(0.2, 0.7)])
    assert (scene.labels, scene.shares) == ({"shut": False, "open": True}, {"floor": 0.7, "rest": 0.3})
    status.classes = SceneClasses(("cat",), True)
    scene.push([ImageResult(0.3, "cat", {"cat": 0.2})])
    assert (scene.labels, scene.shares) == ({"cat": False}, {})
