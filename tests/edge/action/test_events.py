from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinegrove.edge.action.events import SENSITIVITY, Answer, EventRule, Events
from tests.seeds import rngs

CLASSES = ["background", "clap", "wave"]
HOP = 0.16
LETTERS = {
    "w": ("wave", [0.02, 0.02, 0.96]),
    "c": ("clap", [0.02, 0.96, 0.02]),
    "b": ("background", [0.96, 0.02, 0.02]),
    "?": ("unknown", [0.3, 0.3, 0.4]),
    ".": ("idle", []),
}


def answer(letter, familiarity=1.0, actor=1):
    label, scores = LETTERS[letter]
    box = (10.0 * actor, 0.0, 10.0 * actor + 5, 9.0)
    return Answer(actor, box, label, max(scores, default=0), dict(zip(CLASSES, scores, strict=False)), familiarity)


def rule(min_duration=0.3):
    return EventRule(dict.fromkeys(CLASSES[1:], 0.0), dict.fromkeys(CLASSES[1:], min_duration))


def played(hops, rule):
    events = Events(rule)
    return [each for number, hop in enumerate(hops) for each in events.push(number * HOP, hop)] + events.flush()


def written(events):
    """Each event as a sign, its label and the number of the hop that made it known."""
    return " ".join(f"{'+-'[event.state == 'end']}{event.label}@{round(event.time / HOP)}" for event in events)


def told(letters, min_duration=0.3, familiarities=(1,) * 99):
    return written(played([[answer(*each)] for each in zip(letters, familiarities, strict=False)], rule(min_duration)))


@pytest.mark.parametrize(
    ("letters", "expected"),
    [
        ("..wwwww.........", "+wave@4 -wave@13"),
        ("ww.ww.wwbb", ""),
        ("bbbbbb??????......", ""),
        ("wwww..wwbbwwcww", "+wave@2 -wave@14"),
        ("www????????www", "+wave@2 -wave@13"),
        ("www.......www", "+wave@2 -wave@9 +wave@12 -wave@12"),
        ("wwwcccc", "+wave@2 -wave@5 +clap@5 -clap@6"),
    ],
)
def test_one_action_is_one_event(letters, expected):
    assert told(letters) == expected


def test_the_least_duration_is_the_callers():
    assert told("w", 0) == "+wave@0 -wave@0"
    assert told("w" * 10, 1.6) == ""
    assert told("w" * 11, 1.6) == "+wave@10 -wave@10"


@pytest.mark.parametrize(
    ("letters", "familiarities", "expected"),
    [
        ("wwwwww", [-1, -1, 0.5, -1, -1, -1], ""),
        ("wwwwww", [-1, -1, 0.2, 0.2, 0.2, -8], "+wave@4 -wave@5"),
        ("ccwww", [-8, -8, 0, 0, 0], "+wave@4 -wave@4"),
        ("wwwcccwww", [1, 1, 1, -1, -1, -1, -1, -1, -1], "+wave@2 -wave@8"),
    ],
)
def test_unfamiliar_motion_starts_no_event_and_ends_none(letters, familiarities, expected):
    assert told(letters, familiarities=familiarities) == expected


def test_flush_forgets_a_label_that_had_not_lasted_yet():
    events, hop = Events(rule()), [answer("w")]
    assert [events.push(0, hop), events.push(HOP, hop), events.flush(), events.push(2 * HOP, hop)] == [[]] * 4


def test_each_class_has_its_own_threshold_and_duration():
    own = EventRule({"clap": 0.6, "wave": 0.2}, {"clap": 0.0, "wave": 0.45})
    hops = [[answer("c", 0.5, 1), answer("w", 0.5, 2), answer("c", 0.7, 3)]] * 5
    starts = [(event.tracker_id, round(event.time / HOP)) for event in played(hops, own) if event.state == "start"]
    assert starts == [(3, 0), (2, 3)]


def test_an_actor_that_goes_ends_its_event_with_its_last_box_and_best_confidence():
    unsure = answer("w")._replace(confidence=0.6, scores={"wave": 0.6})
    hops = [[unsure]] * 3 + [[answer("w")], [unsure._replace(xyxy=(1, 2, 3, 4))], [answer("w", actor=2)]]
    found = [(each.state, each.time, each.tracker_id, each.xyxy, each.confidence) for each in played(hops, rule())]
    assert found == [("start", 2 * HOP, 1, unsure.xyxy, 0.6), ("end", 5 * HOP, 1, (1, 2, 3, 4), 0.96)]


def random_answers(rng, actor):
    letters = "".join(str(letter) * int(rng.integers(1, 16)) for letter in rng.choice(list(LETTERS), 20))
    return [answer(letter, 1 - rng.exponential(), actor) for letter in letters]


@given(rngs, st.sampled_from([0, 0.1, 0.3, 1, 2]))
def test_starts_and_ends_pair_up_in_order_on_any_stream(rng, min_duration):
    streams = {actor: dict(enumerate(random_answers(rng, actor), rng.integers(60))) for actor in (1, 2, 3)}
    events, found = Events(rule(min_duration)), []
    for number in range(200):
        hop = [streams[actor][number] for actor in rng.permutation(list(streams)) if number in streams[actor]]
        for event in events.push(number * HOP, hop):
            assert event.time == number * HOP
            if event.state == "start":
                assert streams[event.tracker_id][number].label == event.label
                assert (number - min(streams[event.tracker_id])) * HOP >= min_duration
            found.append(event)
        if rng.random() < 0.01:
            found += events.flush()
    found += events.flush()
    assert {event.label for event in found} <= {"clap", "wave"}
    assert [event.time for event in found] == sorted(event.time for event in found)
    for own in ([event for event in found if event.tracker_id == actor] for actor in streams):
        assert [event.state for event in own] == ["start", "end"] * (len(own) // 2)
        assert [event.label for event in own[::2]] == [event.label for event in own[1::2]]


@given(rngs)
def test_an_actors_events_do_not_depend_on_the_others(rng):
    hops = list(zip(random_answers(rng, 1), random_answers(rng, 2), strict=False))
    together = [event for event in played(hops, rule()) if event.tracker_id == 2]
    assert together == played([hop[1:] for hop in hops], rule())


def test_more_sensitivity_lowers_every_threshold_and_duration():
    own = EventRule({"clap": 0.6, "wave": 0.2}, {"clap": 0.15, "wave": 0.9})
    assert own.moved(None, None) == own.moved(None, SENSITIVITY) == own
    for wary, keen in pairwise(own.moved(None, step / 10) for step in range(11)):
        for name in own.thresholds:
            assert wary.thresholds[name] > keen.thresholds[name]
            assert wary.durations[name] > keen.durations[name] > 0
    assert own.moved(2.0, 1.0) == EventRule(own.moved(None, 1.0).thresholds, {"clap": 2.0, "wave": 2.0})
