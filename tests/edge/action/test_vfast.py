import numpy as np
from hypothesis import given, settings

from kinegrove.edge.action.vfast import ARCS, Vfast
from tests import naive
from tests.seeds import rngs


@settings(max_examples=40)
@given(rngs)
def test_points_match_the_plain_arc_test(rng):
    rows, columns, most = 2 * rng.integers(4, 9), 2 * rng.integers(4, 22), rng.choice([3, 200])
    # Few grey levels make ties, which must break the same way.
    frames = rng.choice(rng.integers(0, 256, rng.choice([3, 50]), np.uint8), (rng.integers(7, 16), rows, columns))
    thresholds = tuple(rng.integers(0, 40, 2).tolist())
    detector = Vfast(rows, columns, thresholds, most, arc := int(rng.choice(ARCS)))
    box = [0, 0, columns, rows]
    if rng.random() < 0.6:
        detector.box[:] = box = np.array(box) + rng.integers(-3, 7, 4) * [1, 1, -1, -1]
    for frame in frames:
        moving = (rng.random((rows // 2, columns // 2)) < 0.8).astype(np.uint8)
        moving[: rng.integers(4)] = 0
        count = detector.advance(frame, moving)
    assert detector.points[:count].tolist() == naive.vfast(frames[-7:], moving, thresholds, most, box, arc)


def test_a_passing_speck_is_found_three_frames_later_and_a_fixed_one_never():
    detector, frames = Vfast(20, 20, (12, 12), 8), np.full((12, 20, 20), 100, np.uint8)
    frames[:, 5, 5], frames[6, 12, 9] = 200, 150
    for number, frame in enumerate(frames):
        count = detector.advance(frame, np.ones((10, 10), np.uint8))
        expected = ([[9, 12, 3 * 50**2]], 50) if number == 9 else ([], 0)
        assert (detector.points[:count].tolist(), detector.contrast[0]) == expected
