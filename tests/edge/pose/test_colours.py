import numpy as np
from hypothesis import given

from kinegrove.edge.pose.colours import BACKGROUND, BINS, FACE, PERSON, SHIRT, match_colours, sample_regions
from kinegrove.edge.pose.states import Space
from tests import naive_pose as naive
from tests.seeds import rngs

SPACE = Space(20, 1)
REGIONS = sample_regions(*SPACE.points(np.arange(SPACE.side**2) << 8).T)


def matched(planes, regions):
    """The scratch starts dirty."""
    cells = len(regions)
    scratch = (cells, np.int32), (cells, np.uint16), ((4, BINS), np.int32), ((3, BINS), np.uint8)
    out = np.full((4, cells), 99, np.uint8)
    match_colours(planes, regions, *(np.full(shape, 99, dtype) for shape, dtype in scratch), out)
    return out


@given(rngs)
def test_colours_are_matched_as_defined(rng):
    """Part of the window, or all of it, may lie outside the frame, where there are no samples."""
    noise = rng.normal(size=(3, len(REGIONS))) * rng.choice([0, 3, 20, 300])
    planes = (rng.integers(0, 256, (3, 16))[:, REGIONS] + noise).clip(0, 255).astype(np.uint8)
    regions = REGIONS * (np.arange(len(REGIONS)) < rng.choice([0, 0.5, 1, 1]) * len(REGIONS))
    out, (shares, palette) = matched(planes, regions), naive.colour_planes(planes, regions)
    assert abs(out[:3] + 0.5 - shares).max() < 0.501
    assert np.array_equal(out[3], palette)


def test_a_hand_takes_after_the_face_and_a_sleeve_after_the_shirt():
    skin, shirt, wall = (170, 100, 165), (70, 190, 100), (220, 128, 128)
    planes = np.full((len(REGIONS), 3), wall, np.uint8)
    hand, sleeve, gap = np.flatnonzero(REGIONS == PERSON)[:3]
    planes[REGIONS & FACE > 0] = planes[hand] = skin
    planes[REGIONS & SHIRT > 0] = planes[sleeve] = shirt
    out = matched(planes.T.copy(), REGIONS)[:, [hand, sleeve, gap]]
    assert np.array_equal(out[:3] > 200, np.eye(3))
    assert len(set(out[3])) == 3


def test_the_regions_are_symmetric_and_share_no_sample():
    square = REGIONS.reshape(SPACE.side, -1)
    assert np.array_equal(square, square[:, ::-1])
    assert set(REGIONS & (FACE | SHIRT | BACKGROUND)) == {0, FACE, SHIRT, BACKGROUND}
    assert (REGIONS[REGIONS & (FACE | SHIRT) > 0] & PERSON).all()
