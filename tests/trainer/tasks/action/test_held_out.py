"""The choice of the rule for events, on made-up answers."""

from pathlib import Path

import numpy as np
import pytest

from kinegrove.edge.action.events import MIN_DURATION, Answer, EventRule
from kinegrove.firmware_runner.video.losses import Losses
from kinegrove.trainer.tasks.action import held_out
from kinegrove.trainer.tasks.action.dataset import Clip
from kinegrove.trainer.tasks.action.held_out import Trace, choose_rule, score_traces, usual_thresholds
from kinegrove.trainer.tasks.action.spans import spans_by_fold

CLASSES = ["background", "fall", "wave"]
USUAL = EventRule({"fall": 0.4, "wave": 0.4}, {"fall": MIN_DURATION, "wave": MIN_DURATION})
HOP = 0.16


def trace(label, *actors):
    """A recording with a range from 2 to 4 s. From 3 s on, each actor has a (label, familiarity) for so many hops."""
    clip, hops = Clip(Path("a.mp4"), label, "a", 2, 4), []
    for hop in range(12):
        answers = [
            Answer(number, (0, 0, 9, 9), name, 0.9, {name: 0.9}, familiarity)
            for number, (name, familiarity, lasts) in enumerate(actors, 1)
            if hop < lasts
        ]
        hops.append((3 + hop * HOP, answers))
    return Trace(spans_by_fold([clip], [0])[0][0], hops, 9.0, Losses(), [])


def chosen(*traces):
    """The rule for six of each, and the misses and false alarms that it leaves in one of each."""
    rule = choose_rule(6 * traces, CLASSES, USUAL.thresholds, 1.0)
    counts = score_traces(traces, CLASSES, rule, 1.0).counts()
    return rule, (counts["missed"], counts["false_alarms"])


def test_without_mistakes_or_recordings_the_usual_rule_stays():
    assert chosen() == (USUAL, (0, 0))
    assert chosen(trace("fall", ("fall", 0.9, 9)), trace("background", ("wave", 0.0, 9))) == (USUAL, (0, 0))


@pytest.mark.parametrize(
    ("true", "false", "threshold", "duration"),
    [
        ((0.9, 9), (0.52, 9), 1, 0),
        ((0.33, 9), (0.0, 9), -1, 0),
        ((0.9, 9), (0.9, 3), 0, 1),
        ((0.9, 2), (0.9, 1), 0, -1),
    ],
    ids=["false alarms are less familiar", "falls are unfamiliar", "false alarms are brief", "falls are brief"],
)
def test_a_class_moves_only_what_spares_it_mistakes(true, false, threshold, duration):
    rule, mistakes = chosen(trace("fall", ("fall", *true)), trace("background", ("fall", *false)))
    assert mistakes == (0, 0)
    assert np.sign(rule.thresholds["fall"] - 0.4) == threshold
    assert np.sign(rule.durations["fall"] - MIN_DURATION) == duration
    assert (rule.thresholds["wave"], rule.durations["wave"]) == (0.4, MIN_DURATION)


def test_what_a_passer_by_does_during_an_action_moves_no_threshold_but_is_still_scored():
    assert chosen(trace("fall", ("wave", 0.52, 9), ("fall", 0.9, 9))) == (USUAL, (0, 1))


@pytest.mark.parametrize("background", [False, True])
def test_a_usual_threshold_follows_its_class_within_bounds(background):
    (quantile, low, high), enough = held_out.USUAL[background], held_out.LEAST_SNIPPETS
    familiarities = {
        "background": [0.0] * enough * background,
        "sure": [2.0] * enough,
        "varied": np.linspace(low, high, 101),
        "odd": [-2.0] * enough,
        "rare": [2.0] * (enough - 1),
    }
    varied = low + quantile * (high - low)
    expected = {"sure": high, "varied": varied, "odd": low, "rare": held_out.UNFITTED}
    assert usual_thresholds(list(familiarities), familiarities.values()) == pytest.approx(expected)
