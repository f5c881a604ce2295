import numpy as np
import pytest
from hypothesis import given, settings
from scipy import ndimage

from kinegrove.edge.imaging import steady
from kinegrove.edge.imaging.steady import Steadier, move_back, pick_landmarks
from tests import naive_actors
from tests.edge.action.films import RATE, SIZE, Block, film, ground
from tests.seeds import rngs

REACH = int(min(steady.FARTHEST_SHARE * min(SIZE), steady.FARTHEST))
INNER = np.s_[REACH + 1 : -REACH - 1, REACH + 1 : -REACH - 1]


def steadied(images):
    """The shift and the picture that each gives."""
    steadier, outs, shifts = Steadier(images[0].shape), [images[0]], []
    for number, image in enumerate(images):
        outs.append(np.zeros_like(image))
        steadier(image, number / RATE, outs[-2], outs[-1])
        shifts.append(steadier.shift)
    return np.array(shifts), np.array(outs[1:])


def shaken(images, shifts):
    moved = (
        ndimage.shift(image.astype(float), shift[::-1], order=1, mode="nearest")
        for image, shift in zip(images, shifts, strict=True)
    )
    return [np.rint(image).astype(np.uint8) for image in moved]


@given(rngs)
def test_moving_back_samples_between_pixels_and_fills_in_from_the_last_frame(rng):
    frame, last, out = rng.integers(0, 256, (3, *rng.integers(8, 50, 2)), np.uint8)
    (dx, dy), (right, lower) = rng.integers(-7, 8, 2), rng.integers(16, size=2) * rng.integers(2, size=2)
    move_back(frame, dx, dy, right, lower, last, out)
    assert np.abs(out - naive_actors.moved_back(frame, dx + right / 16, dy + lower / 16, last)).max() < 0.501


@settings(max_examples=10)
@given(rngs)
def test_each_landmark_is_the_steepest_place_of_its_cell(rng):
    frame, margin = rng.integers(0, rng.choice([3, 256]), rng.integers(40, 150, 2), np.uint8), int(rng.integers(1, 9))
    expected = naive_actors.landmarks(frame, margin)
    places, marks = np.zeros(len(expected), np.int32), np.zeros((steady.MISFIT + 1, len(expected)), np.float32)
    pick_landmarks(frame, margin, places, marks)
    assert np.abs(np.c_[places, marks[[steady.LEVEL, steady.ACROSS, steady.DOWN]].T] - expected).max() < 1e-3


@settings(max_examples=10)
@given(rngs)
def test_whole_shifts_are_undone_exactly_while_someone_moves(rng):
    images = film([Block(80, 60)], 12, behind=ground(seed=int(rng.integers(99))))
    shifts = np.r_[[[0, 0]], rng.integers(1 - REACH, REACH, (11, 2))]
    found, outs = steadied(shaken(images, shifts))
    assert np.array_equal(found, shifts)
    assert all(np.array_equal(out[INNER], image[INNER]) for out, image in zip(outs, images, strict=True))


@settings(max_examples=10)
@given(rngs)
def test_fractional_shifts_are_found_through_noise(rng):
    shifts = np.r_[[[0, 0]], rng.uniform(-3, 3, (11, 2))]
    images = shaken(film([Block(80, 60)], 12, behind=ground(seed=int(rng.integers(99)))), shifts)
    found, _ = steadied([image + rng.integers(0, 4, SIZE, np.uint8) for image in images])
    errors = np.abs(found - shifts)
    assert errors.mean() < 0.15
    assert errors.max() < 0.5


def test_long_shake_does_not_drift_as_the_landmarks_are_renewed():
    count = round(3.2 * steady.RENEW_SECONDS * RATE)
    shifts = np.r_[[[0, 0]], np.random.default_rng(0).uniform(-2, 2, (count - 1, 2))]
    found, _ = steadied(shaken([ground()] * count, shifts))
    assert np.abs((found - shifts)[-RATE:].mean(axis=0)).max() < 0.3


@pytest.mark.parametrize(
    ("height", "aspect", "noise"),
    [(60, 0.5, 1), (60, 0.5, 6), (100, 0.4, 1), (100, 0.6, 6)],
)
def test_a_large_mover_on_a_plain_background_is_not_followed(height, aspect, noise):
    rng, plain = np.random.default_rng(0), np.full(SIZE, 160, np.uint8)
    images = film([Block(55, 60, height, 0.8, aspect=aspect)], 60, behind=plain)
    images = [image + rng.integers(0, noise, SIZE, np.uint8) for image in images]
    found, outs = steadied(images)
    assert not found.any()
    assert np.array_equal(outs, images)


def test_a_change_of_light_is_no_shift():
    found, _ = steadied([(ground() * gain).astype(np.uint8) for gain in (1, 1, 0.9, 0.8, 0.5, 0.5, 1.1, 1)])
    assert not found.any()


def test_a_picture_too_small_for_landmarks_passes_unchanged():
    images = list(np.random.default_rng(0).integers(0, 256, (4, 8, 40), np.uint8))
    assert np.array_equal(steadied(images)[1], images)
