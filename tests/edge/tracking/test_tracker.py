import numpy as np
import pytest
from hypothesis import given

from kinegrove.edge.tracking.tracker import Tracker
from tests.seeds import rngs

FRAME = 480, 640


def box(x, y, width=40, height=100):
    return [x, y, x + width, y + height]


def update(tracker, time, *boxes):
    tracker.update(np.reshape(boxes, (-1, 4)), np.linspace(0.9, 0.6, len(boxes)), time, FRAME)
    return {each.tracker_id: each.detection.number for each in tracker.tracks if each.shown}


@pytest.mark.parametrize("anchor", [0.5 + 0.5j, 0.5 + 1j])
def test_boxes_of_any_shape_keep_their_ids_in_whatever_order_they_come(anchor):
    tracker = Tracker(4, anchor)
    for step in range(20):
        boxes = [box(10 * step, 50), box(500 - 15 * step, 300, 120, 40)]
        flipped = step % 2
        assert update(tracker, step / 10, *boxes[:: 1 - 2 * flipped]) == {1: flipped, 2: 1 - flipped}
        assert np.array([each.xyxy for each in tracker.tracks]) == pytest.approx(np.array(boxes))


def test_a_track_outlasts_a_short_absence_and_its_id_is_never_given_again():
    tracker = Tracker(4)
    shown = [
        update(tracker, time, *[box(100, 100)] * seen)
        for time, seen in ((0, 1), (0.2, 1), (0.4, 0), (1.2, 0), (1.4, 1), (3, 0), (3.2, 1))
    ]
    assert list(map(list, shown)) == [[1], [1], [1], [], [1], [], [2]]


@given(rngs)
def test_tracks_stay_within_their_cap_and_no_two_share_a_detection(rng):
    tracker, gone, before = Tracker(3), set(), set()
    for time in np.cumsum(rng.uniform(0.02, 0.8, 30)):
        update(tracker, time, *(box(*rng.uniform((0, 0, 30, 30), (200, 200, 90, 90))) for _ in range(rng.integers(6))))
        ids, hits = (
            {each.tracker_id for each in tracker.tracks},
            [each.detection.number for each in tracker.tracks if each.seen == time],
        )
        assert len(ids) == len(tracker.tracks) <= 3
        assert len(hits) == len(set(hits))
        assert not ids & gone
        gone, before = gone | (before - ids), ids
