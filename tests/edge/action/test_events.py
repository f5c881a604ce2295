import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinegrove.edge.action.events import Events
from kinegrove.edge.results import ActionResult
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


def results(letters):
    for number, (label, scores) in enumerate(map(LETTERS.get, letters)):
        yield ActionResult(number * HOP, label, max(scores, default=0), dict(zip(CLASSES, scores, strict=False)))


def told(letters, min_duration=0.3, novelties=(0,) * 99):
    """Each event as a sign, its label and the number of the result that made it known."""
    events = Events(CLASSES, min_duration)
    found = [event for each in zip(results(letters), novelties, strict=False) for event in events.push(*each)]
    found += events.flush()
    return " ".join(f"{'+-'[event.state == 'end']}{event.label}@{round(event.time / HOP)}" for event in found)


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
    ("letters", "novelties", "expected"),
    [
        ("wwwwww", [2, 2, 0.5, 2, 2, 2], ""),
        ("wwwwww", [2, 2, 0.8, 0.8, 0.8, 9], "+wave@4 -wave@5"),
        ("ccwww", [9, 9, 1, 1, 1], "+wave@4 -wave@4"),
        ("wwwcccwww", [0, 0, 0, 2, 2, 2, 2, 2, 2], "+wave@2 -wave@8"),
    ],
)
def test_novel_motion_starts_no_event_and_ends_none(letters, novelties, expected):
    assert told(letters, novelties=novelties) == expected


def test_flush_forgets_a_label_that_had_not_lasted_yet():
    events, stream = Events(CLASSES, 0.3), list(results("wwww"))
    assert [events.push(each) for each in stream[:2]] + [events.flush()] + [events.push(stream[2])] == [[]] * 4


@given(rngs, st.sampled_from([0, 0.1, 0.3, 1, 2]))
def test_starts_and_ends_pair_up_in_order_on_any_stream(rng, min_duration):
    letters = "".join(str(letter) * int(rng.integers(1, 16)) for letter in rng.choice(list(LETTERS), 60))
    events, stream, found = Events(CLASSES, min_duration), list(results(letters)), []
    for number, result in enumerate(stream):
        for event in events.push(result, rng.exponential()):
            assert event.time == result.time
            if event.state == "start":
                assert result.label == event.label
                assert number * HOP >= min_duration
            found.append(event)
        if rng.random() < 0.01:
            found += events.flush()
    found += events.flush()
    assert {event.label for event in found} <= {"clap", "wave"}
    assert [event.state for event in found] == ["start", "end"] * (len(found) // 2)
    assert [event.label for event in found[::2]] == [event.label for event in found[1::2]]
    assert [event.time for event in found] == sorted(event.time for event in found)
