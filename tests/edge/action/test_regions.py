import numpy as np
import pytest
from hypothesis import given

from kinegrove.edge.action import regions
from kinegrove.edge.action.regions import MovingRegions, add_change, mark_moving, weigh_blobs
from tests import naive_actors
from tests.edge.action.films import SIZE, Block, film, ground
from tests.seeds import rngs


def boxes(images):
    """From left to right."""
    return sorted(part.box for part in MovingRegions(SIZE, 1)(images, False))


def histogram():
    return np.full(256 * regions.CELL**2, 7, np.int32)


@given(rngs)
def test_change_is_measured_after_exposure_and_only_ever_rises(rng):
    old = rng.integers(0, 256, rng.integers(2, 90, 2), np.uint8)
    new = (old * rng.uniform(0.3, 2.5) + rng.normal(0, 9, old.shape)).clip(0, 255).astype(np.uint8)
    change = rng.integers(0, 40, np.array(old.shape) // regions.CELL, np.uint16)
    expected = np.maximum(change, naive_actors.change(old, new))
    add_change(old, new, histogram(), change)
    assert np.array_equal(change, expected)


@given(rngs)
def test_strength_is_how_far_change_stands_out_now_or_in_the_look_before(rng):
    low = rng.choice([0, 100, 225])
    picture, share = rng.integers(low, low + rng.choice([9, 31]), rng.integers(2, 130, 2), np.uint8), rng.random() / 8
    change = rng.exponential(rng.choice([3, 30, 400]), np.array(picture.shape) // regions.CELL).astype(np.uint16)
    latest, strength = rng.integers(0, 9, (2, *change.shape), np.uint8)
    expected, before = naive_actors.strength(picture, change, share), latest.copy()
    highest = mark_moving(picture, change, share, histogram(), latest, strength)
    assert np.abs(expected - 0.5 - latest).max() < 0.501
    assert np.array_equal(strength, np.maximum(latest, before))
    assert (highest, change.max()) == (strength.max(), 0)


@given(rngs)
def test_a_blob_weighs_what_its_box_holds(rng):
    strength = rng.integers(0, 256, (30, 30), np.uint8)
    corners = np.sort(rng.integers(0, 31, (rng.integers(6), 2, 2)), axis=1).reshape(-1, 4)
    blobs = np.c_[corners, np.ones(len(corners))].astype(np.int32)
    weigh_blobs(strength, blobs)
    assert blobs.tolist() == [[x, y, x2, y2, strength[y:y2, x:x2].sum()] for x, y, x2, y2 in corners]


def test_two_arms_of_a_still_body_are_one_region():
    arms = [Block(x, 40, 20, aspect=1) for x in (63, 97)]
    body = Block(80, 65, 70, moves=(), aspect=0.15)
    ((left, _, right, bottom),) = boxes(film([*arms, body], 5))
    assert left < 56 and right > 104 and bottom < 60


def test_two_people_apart_are_two_regions_that_fit_them():
    people = [Block(50, 60), Block(100, 60)]
    assert np.abs(np.subtract(boxes(film(people, 5)), [each.box(2) for each in people])).max() <= 5


def test_two_people_who_touch_are_one_region():
    ((left, _, right, _),) = boxes(film([Block(68, 60), Block(90, 60)], 5))
    assert left < 62 and right > 96


@pytest.mark.parametrize(("gain", "noise"), [(1, 0), (1, 6), (0.8, 2), (1.2, 2)])
def test_noise_and_a_change_of_exposure_are_no_region(gain, noise):
    rng = np.random.default_rng(0)
    images = [ground() * own + rng.normal(0, noise, SIZE) for own in np.geomspace(1, gain, 5)]
    assert boxes([image.clip(0, 255).astype(np.uint8) for image in images]) == []
