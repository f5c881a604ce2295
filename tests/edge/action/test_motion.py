import numpy as np
from hypothesis import given
from scipy import ndimage

from kinegrove.edge.action.motion import AT_REST, Motion
from kinegrove.trainer.tasks.action.recipe import DEFAULT, PAPER
from tests import naive
from tests.seeds import rngs


def measured(*frames, over_noise=DEFAULT.features.over_noise):
    rows, columns = frames[0].shape
    motion, moving = Motion(rows, columns, over_noise), np.zeros((rows // 2, columns // 2), np.uint8)
    planes = np.full((len(AT_REST), rows // 2 + 4, columns // 2 + 4), 7, np.uint8)
    for frame in frames:
        motion.measure(frame, planes, 2, moving)
    inner = planes[:, 2:-2, 2:-2].copy()
    planes[:, 2:-2, 2:-2] = 7
    assert (planes == 7).all()
    return inner, moving


@given(rngs)
def test_planes_and_mask_match_their_definition(rng):
    before, earlier = rng.integers(0, 256, (2, 2 * rng.integers(8, 24), 2 * rng.integers(8, 48)), np.uint8)
    later = earlier ^ rng.integers(0, 4, earlier.shape, np.uint8)
    later[4:8, 2:6] = rng.choice([0, 255], (4, 4), p=rng.dirichlet([0.3, 0.3]))
    bar = rng.choice([earlier.shape[1], 30, 8])
    earlier[:, bar:] = later[:, bar:] = 0
    over_noise = int(rng.choice([DEFAULT.features.over_noise, PAPER.features.over_noise]))
    planes, moving = measured(before, earlier, later, over_noise=over_noise)
    expected_planes, expected_moving = naive.motion(earlier, later, over_noise)
    assert np.abs(planes - expected_planes).max() < 1.01
    assert np.array_equal(moving, expected_moving)


def test_flow_points_the_way_that_the_picture_moves():
    texture = ndimage.gaussian_filter(np.random.default_rng(0).normal(128, 400, (60, 60)), 3).clip(0, 255)
    frames = [np.pad(picture, 50).astype(np.uint8) for picture in (texture, np.roll(texture, (-1, 1), (0, 1)))]
    planes, _ = measured(*frames)
    assert 170 < np.median(planes[1, 28:-28, 28:-28]) < 200
    assert 56 < np.median(planes[2, 28:-28, 28:-28]) < 86


def test_a_first_frame_is_at_rest():
    planes, moving = measured(np.random.default_rng(0).integers(0, 256, (20, 20), np.uint8))
    assert (planes == np.array(AT_REST)[:, None, None]).all()
    assert not moving.any()
