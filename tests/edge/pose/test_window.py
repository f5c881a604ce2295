import itertools

import cv2
import numpy as np
import pytest
from hypothesis import given, settings

from kinegrove.edge.imaging.channels import LUMA, ORIENTED
from kinegrove.edge.imaging.pyramid import Pyramid
from kinegrove.edge.pose import window
from kinegrove.edge.pose.states import GRIDS, Space
from kinegrove.edge.pose.window import Window, halve_planes, soften
from tests import naive_pose as naive
from tests.seeds import rngs

SPACE = Space(GRIDS[1], 1)


def random_planes(rng, count, side):
    return rng.integers(rng.choice([0, 254]), 256, (count, side, side), np.uint8)


def random_frame(rng, side=128):
    return cv2.resize(rng.integers(30, 226, (8, 8, 3), np.uint8), (side, side), interpolation=cv2.INTER_LINEAR)


def read(reader, image, neck, width):
    """(planes, side, side) for each grid."""
    planes = reader(Pyramid(image.shape).load(image), np.array(neck, float), width)
    return {grid: own.reshape(window.PLANES, Space(grid, 1).side, -1).copy() for grid, own in planes.items()}


@given(rngs)
def test_softening_blurs_each_plane_and_joins_neighbouring_orientations(rng):
    side = int(rng.integers(3, 40))
    cells = random_planes(rng, ORIENTED + window.ORIENTATIONS, side)
    out = np.full((len(cells) + 1, side * side), 7, np.uint8)
    soften(cells.reshape(len(cells), -1), side, np.zeros(2 * side * side, np.uint16), out)
    assert np.array_equal(out[:-1].reshape(cells.shape)[:, 1:-1, 1:-1], naive.softened(cells))
    assert (out[-1] == 7).all()


@given(rngs)
def test_halving_takes_rounded_means(rng):
    half = int(rng.integers(1, 24))
    planes, out = random_planes(rng, 3, 2 * half), np.zeros((3, half * half), np.uint8)
    halve_planes(planes.reshape(3, -1), 2 * half, np.zeros(2 * half * half, np.uint16), out)
    assert np.array_equal(out.reshape(3, half, half), naive.halved(planes))


@pytest.mark.parametrize("finest", GRIDS)
def test_each_grid_is_half_of_the_next(finest):
    planes = read(Window(finest, True), random_frame(np.random.default_rng(0)), (50, 70), 40)
    assert sorted(planes) == [grid for grid in GRIDS if grid <= finest]
    for coarse, fine in itertools.pairwise(sorted(planes)):
        assert np.array_equal(planes[coarse], naive.halved(planes[fine]))


@given(rngs)
def test_cells_outside_the_frame_are_0_and_its_border_makes_no_edge(rng):
    size, neck, width = rng.integers(20, 120, 2), rng.uniform(-60, 180, 2), rng.uniform(12, 80)
    planes = read(Window(SPACE.grid, True), np.full((*size[::-1], 3), 200, np.uint8), neck, width)[SPACE.grid]
    middles = neck + width * SPACE.points(np.arange(SPACE.side**2).reshape(SPACE.side, -1) << 8)
    inside = ((middles > 0) & (middles < size)).all(axis=-1)
    assert not planes[: window.DOWN, ~inside].any()
    assert np.array_equal(planes[LUMA, 1:-1, 1:-1], 200 * inside[1:-1, 1:-1])
    assert not planes[ORIENTED : ORIENTED + window.ORIENTATIONS, 3:-3, 3:-3].any()


@pytest.mark.parametrize("finest", GRIDS)
def test_a_spot_shows_at_its_body_coordinates(finest):
    space, image = Space(finest, 1), np.zeros((300, 400), np.uint8)
    image[90:130, 240:280] = 255
    luma = read(Window(finest, False), image, (200, 150), 80)[finest][LUMA].ravel()
    middle = np.average(space.points(np.arange(luma.size) << 8), axis=0, weights=luma)
    assert middle == pytest.approx([60 / 80, -40 / 80], abs=0.01)


def test_the_last_planes_hold_each_cells_place():
    planes = read(Window(SPACE.grid, True), np.zeros((9, 9), np.uint8), (4, 4), 30)[SPACE.grid]
    y, x = (np.indices(planes.shape[1:]) + 0.5) * 256 / SPACE.side
    assert abs(planes[[window.DOWN, window.RIGHTWARD, window.LEFTWARD]] - np.array([y, x, 256 - x])).max() < 1


@pytest.mark.parametrize("colour", [False, True])
def test_a_grey_frame_reads_as_a_colour_one_of_the_same_greys(colour):
    grey = random_frame(np.random.default_rng(1))[..., 0].copy()
    flat, deep = (read(Window(SPACE.grid, colour), each, (60, 50), 30) for each in (grey, np.dstack([grey] * 3)))
    assert np.array_equal(flat[SPACE.grid], deep[SPACE.grid])
    assert flat[SPACE.grid][window.FACE : window.PALETTE + 1].any(axis=(1, 2)).tolist() == [colour] * 4


@settings(max_examples=10)
@given(rngs)
def test_a_window_does_not_depend_on_the_one_before(rng):
    used = Window(SPACE.grid, True)
    for _ in range(3):
        given = random_frame(rng), rng.uniform(-20, 150, 2), rng.uniform(12, 80)
        found, fresh = read(used, *given), read(Window(SPACE.grid, True), *given)
        assert all(np.array_equal(found[grid], fresh[grid]) for grid in fresh)


@settings(max_examples=5)
@given(rngs)
def test_a_mirrored_frame_gives_nearly_the_mirrored_planes(rng):
    image, width = random_frame(rng, 4 * SPACE.side), 4 / SPACE.cell
    plain, mirrored = (
        read(Window(SPACE.grid, False), each, (2 * SPACE.side,) * 2, width)[SPACE.grid]
        for each in (image, image[:, ::-1])
    )
    assert abs(naive.mirrored_planes(plain).astype(int) - mirrored)[:, 3:-3, 3:-3].max() <= 2
