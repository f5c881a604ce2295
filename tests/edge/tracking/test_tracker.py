import numpy as np
import pytest
from hypothesis import given

from kinegrove.edge.tracking.motion import ACCELERATION, Motion
from kinegrove.edge.tracking.track import Detection
from kinegrove.edge.tracking.tracker import Tracker
from tests.seeds import rngs

FRAME = 480, 640


def box(x, y, width=40, height=100, margin=3.0, **more):
    return Detection([x, y, x + width, y + height], margin, **more)


def update(tracker, time, *detections, **more):
    """The number of the detection that each shown track took, or None."""
    tracker.update(detections, time, FRAME, **more)
    numbers = {id(each): number for number, each in enumerate(detections)}
    shown = (each for each in tracker.tracks if each.shown)
    return {each.tracker_id: numbers[id(each.detection)] if each.seen == time else None for each in shown}


@given(rngs)
def test_motion_is_a_kalman_filter(rng):
    motion, state, covariance = Motion(0, 0j, place_variance=0.01), np.zeros(2, complex), np.diag([0.01, 4])
    for step in rng.uniform(0, 1, 10):
        seen, noise, move = complex(*rng.normal(size=2)), rng.uniform(0.05, 0.5), np.array([[1, step], [0, 1]])
        drift = ACCELERATION**2 * np.array([[step**3 / 3, step**2 / 2], [step**2 / 2, step]])
        state, covariance = move @ state, move @ covariance @ move.T + drift
        gain = covariance[0] / (covariance[0, 0] + noise**2)
        state, covariance = state + gain * (seen - state[0]), covariance - np.outer(gain, covariance[0])
        motion = motion.updated(motion.time + step, seen, noise)
    assert motion[1:] == pytest.approx((*state, *covariance[np.triu_indices(2)]))


@pytest.mark.parametrize("anchor", [0.5 + 0.5j, 0.5 + 1j])
def test_boxes_of_any_shape_keep_their_ids_in_whatever_order_they_come(anchor):
    tracker = Tracker(4, anchor)
    for step in range(20):
        boxes = [box(10 * step, 50), box(500 - 15 * step, 300, 120, 40)]
        flipped = step % 2
        assert update(tracker, step / 10, *boxes[:: 1 - 2 * flipped]) == {1: flipped, 2: 1 - flipped}
    assert np.array([each.xyxy for each in tracker.tracks]) == pytest.approx(np.array([b.xyxy for b in boxes]), abs=1)


def test_a_track_outlasts_a_short_absence_and_its_id_is_never_given_again():
    tracker = Tracker(4)
    steps = (0, 1), (0.2, 1), (0.4, 1), (0.6, 0), (1.4, 0), (1.6, 1), (6, 0), (6.2, 1)
    shown = [update(tracker, time, *[box(100, 100)] * seen) for time, seen in steps]
    assert list(map(list, shown)) == [[1], [1], [1], [1], [], [1], [], [2]]


@pytest.mark.parametrize("rate", [5, 12, 30, 60])
@pytest.mark.parametrize("dropped", [0, 0.3])
def test_ids_survive_a_post_and_each_other_at_any_rate(rate, dropped):
    """Two walk towards each other, and meet at 300. The second is behind the first there, and behind a post at 150."""
    tracker, rng = Tracker(4), np.random.default_rng(rate)
    for time in (each for each in np.arange(6 * rate) / rate if each < 0.5 or rng.random() >= dropped):
        first, second = 60 + 80 * time, 540 - 80 * time
        places = [first] if abs(first - second) < 35 or abs(second - 150) < 40 else [first, second]
        found = update(tracker, time, *(box(x + rng.normal(0, 2), 100 + rng.normal(0, 2)) for x in places))
        assert [found.get(number + 1) for number in range(len(places))] == list(range(len(places)))


def test_a_weak_detection_continues_a_track_but_starts_none():
    tracker = Tracker(4)
    for step in range(50):
        found = update(tracker, step / 10, box(5 * step, 50, margin=3 if step < 10 else -1), box(400, 300, margin=-1))
        assert found == {1: 0}


def test_a_track_is_confirmed_by_evidence_and_takes_no_id_until_it_is_shown():
    tracker = Tracker(4)
    for step in range(10):
        boxes = box(50, 50, margin=1, doubt=1), box(300, 50, margin=2)
        found = update(tracker, step / 10, *boxes, shown_from=3)
    assert found == {1: 1}
    assert [each.confirmed for each in tracker.tracks] == [False, True]


@pytest.mark.parametrize("differ", [{"label": 1}, {"features": [1.0]}])
def test_labels_and_features_tell_apart_two_who_meet_and_turn_back(differ):
    tracker = Tracker(4)
    for step in range(41):
        away = 8 * abs(step - 20)
        boxes = box(300 - away, 100, features=[0.0]), box(300 + away, 100, **{"features": [0.0]} | differ)
        found = update(tracker, step / 10, *boxes * (away > 10))
    assert found == {1: 0, 2: 1}


@pytest.mark.parametrize(("seen", "lasts"), [(0.4, False), (4, True)])
def test_one_who_was_long_detected_can_be_held_for_minutes(seen, lasts):
    tracker = Tracker(4)
    for time in np.r_[np.arange(0, seen, 0.1), np.arange(5, 300)]:
        found = update(tracker, time, *[box(100, 100)] * bool(time < seen), held=lambda track, _: track.place)
    assert found == ({1: None} if lasts else {})


def test_weak_detections_and_holding_keep_no_track_for_ever():
    tracker = Tracker(4)
    shown = [
        update(tracker, time, box(100, 100, margin=3 if time < 5 else -1), held=lambda track, _: track.place)
        for time in range(1000)
    ]
    assert [list(shown[time]) for time in (890, 920, 999)] == [[1], [], []]


@given(rngs)
def test_tracks_stay_within_their_cap_and_no_two_share_a_detection(rng):
    tracker, gone, before = Tracker(3), set(), set()
    for time in np.cumsum(rng.uniform(0.02, 0.8, 30)):
        boxes = [box(*rng.uniform((0, 0, 30, 30), (200, 200, 90, 90))) for _ in range(rng.integers(6))]
        hits = [each for each in update(tracker, time, *boxes).values() if each is not None]
        ids = {each.tracker_id for each in tracker.tracks}
        assert len(ids) == len(tracker.tracks) <= 3
        assert len(hits) == len(set(hits))
        assert not ids & gone
        gone, before = gone | (before - ids), ids
