import numpy as np
import pytest

from kinegrove.trainer.tasks.action.figures import ACTIONS, draw_clip


def boxes(frames):
    """Left, top, right and bottom of the figure, which is darker than the room, in each frame."""
    points = (np.nonzero(frame.min(axis=2) < 100)[::-1] for frame in frames)
    return np.array([(x.min(), y.min(), x.max(), y.max()) for x, y in points])


def test_frames_depend_only_on_the_arguments():
    first, again, other = (np.stack(list(draw_clip("wave", n, 0.5, (161, 120), 10))) for n in (1, 1, 2))
    assert (first.shape, first.dtype) == ((5, 120, 161, 3), np.uint8)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_idle_is_a_still_person_and_mild_noise():
    frames = np.stack(list(draw_clip("idle", 0, 0.4)))
    assert 1 < frames.std(axis=0).mean() < 2
    assert np.ptp(frames, axis=0).max() < 20
    _, top, _, bottom = boxes(frames)[0]
    assert (bottom - top) / 240 == pytest.approx(0.55, abs=0.06)


@pytest.mark.parametrize("person", [0, 3])
def test_each_action_moves_in_its_own_way(person):
    wave, jump, walk, squat = (np.ptp(boxes(draw_clip(name, person, 1.6, rate=12)), axis=0) for name in ACTIONS)
    assert wave[0] > 15 and wave[3] <= 1
    assert jump[0] < 4 and jump[3] > 20
    assert walk[0] > 60 and walk[1] < 10
    assert squat[1] > 20 and squat[3] <= 2


def test_a_long_walk_stays_in_view():
    found = boxes(draw_clip("walk", 1, 12, (160, 120), 10))
    assert 0 < found[:, 0].min() < 25 and 135 < found[:, 2].max() < 159
