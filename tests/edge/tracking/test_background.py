"""The scene model's kernels, against slow twins."""

import numpy as np
import pytest
from hypothesis import given
from scipy import ndimage

from kinegrove.edge.imaging.pyramid import NEUTRAL, Pyramid
from kinegrove.edge.tracking import background as module
from kinegrove.edge.tracking import contents as fields
from kinegrove.edge.tracking.background import Background
from kinegrove.edge.tracking.blobs import MAX_BLOBS, REACH, BlobFinder
from kinegrove.edge.tracking.heights import Heights
from tests.seeds import rngs

SIZE = 48, 40


def started(rng):
    """A background that knows a picture, and that picture."""
    image, background = rng.integers(40, 160, (*SIZE, 3), np.uint8), Background(SIZE)
    assert background.compare(Pyramid(SIZE).load(image)) == (0, True)
    return background, image


def centred(pyramid):
    return pyramid.level(0).reshape(3, -1) - np.array([[0], [NEUTRAL], [NEUTRAL]])


@given(rngs)
def test_boxes_mark_the_pixels_that_they_touch_once_grown(rng):
    corners, scale = rng.uniform(-100, 200, (rng.integers(4), 2)), int(rng.choice([1, 4]))
    sides = rng.uniform(1, rng.choice([80, 1e12]), corners.shape)
    module.mark_boxes(np.hstack([corners, corners + sides]).ravel(), scale, mask := np.zeros(SIZE, np.uint8))
    more, pixels = sides * [module.COVER, module.COVER / 2], scale * np.dstack(np.indices(SIZE)[::-1])[:, :, None]
    touched = (pixels + scale > corners - more) & (pixels <= corners + sides + more)
    assert np.array_equal(mask, touched.all(axis=3).any(axis=2))


@given(rngs)
def test_changes_and_learning_follow_their_definition(rng):
    background, image = started(rng)
    background.model[3] = rng.uniform(0, 4, background.changed.size)
    background.covered[:], background.unseen[:] = rng.random((2, *SIZE)) < 0.2
    exposure = rng.uniform(0.85, 1.2)
    image = np.where(rng.random((*SIZE, 1)) < 0.15, rng.integers(256, size=(*SIZE, 3)), image * exposure)
    pyramid, before = Pyramid(SIZE).load(image.astype(np.uint8)), background.model.astype(float)
    assert background.compare(pyramid) == (0, False)
    gain, floor = background.findings[[module.GAIN, module.THRESHOLD]]
    assert (gain, floor) == pytest.approx((exposure, module.FLOOR * pyramid.level(0)[0].mean()), rel=0.03)
    difference = np.abs(centred(pyramid) - gain * before[:3]).T @ (1, module.COLOUR, module.COLOUR)
    over = difference - floor - module.SPREAD * before[3]
    assert (background.changed.ravel() == (over > 0))[np.abs(over) > 0.01].all()

    covered, unseen = background.covered.ravel() > 0, background.unseen.ravel() > 0
    background.learn(pyramid, 0.5)
    rate = np.where(covered, 0, np.where(unseen, 1, 0.25))
    seen = np.minimum(difference, 2 * floor + module.SPREAD * before[3])
    assert np.allclose(background.model[:3], before[:3] + rate * (centred(pyramid) / gain - before[:3]), atol=0.01)
    assert np.allclose(background.model[3], before[3] + rate * ~unseen * (seen - before[3]), atol=0.01)
    assert (background.unseen.ravel() == covered & unseen).all()


@pytest.mark.parametrize(("gain", "x", "y"), [(1, 0, 0), (0.3, 0, 0), (1.5, 0, 0), (1, 3, 3), (1, -8, 5), (0.8, 4, -9)])
def test_light_and_knocks_change_nothing_even_in_a_bare_room_and_another_room_starts_again(gain, x, y):
    image, background = np.full((120, 160), 150, np.uint8), Background((120, 160))
    image[20:100, 60:62] = image[40:42, 10:150] = 40
    background.compare(Pyramid(image.shape).load(image))
    later = np.roll(image * gain, (y, x), (0, 1)).astype(np.uint8)
    assert background.compare(Pyramid(image.shape).load(later)) == (complex(x, y), False)
    assert not background.changed.any()
    other = np.random.default_rng(0).integers(256, size=image.shape, dtype=np.uint8)
    assert background.compare(Pyramid(image.shape).load(other)) == (0, True)


@given(rngs)
def test_blobs_are_the_largest_connected_components(rng):
    changed, covered = rng.random((2, *SIZE)) < np.array([rng.uniform(0, 0.3), 0.1])[:, None, None]
    least, left = int(rng.integers(1, 5)), changed & ~covered
    joined = ndimage.binary_dilation(np.pad(left, ((REACH, REACH), (0, 0))), np.ones((REACH, 1)))
    labels = ndimage.label(joined, np.ones((3, 3)))[0][REACH:-REACH] * left
    expected = [
        [columns.start, rows.start, columns.stop, rows.stop, np.sum(labels == number)]
        for number, (rows, columns) in enumerate(ndimage.find_objects(labels), 1)
    ]
    found = BlobFinder(SIZE)(changed.view(np.uint8), covered.view(np.uint8), least).tolist()
    assert all(each in expected for each in found)
    assert sorted(each[4] for each in found) == sorted(each[4] for each in expected if each[4] >= least)[-MAX_BLOBS:]


@given(rngs)
def test_the_contents_of_a_box_follow_their_definition(rng):
    background, image = started(rng)
    rows, columns = fields.BANDS * fields.ROWS, fields.COLUMNS
    top, left = rng.integers((SIZE[0] - rows, SIZE[1] - columns))
    box, spots = np.s_[top : top + rows, left : left + columns], rng.random((rows, columns)) < rng.random()
    image[box][spots] = 250, 240, 200
    background.compare(pyramid := Pyramid(SIZE).load(image))
    measured = fields.contents(background, pyramid, np.array([[left, top, left + columns, top + rows]], float))[0]
    across = (np.arange(columns) + 0.5) / columns - 0.5
    weights = np.tile(0.5 - np.abs(across), (rows, 1))
    moved, (now, then) = weights * spots, (pyramid.level(0)[0][box], background.model[0].reshape(SIZE)[box])
    assert measured[fields.CHANGED] == pytest.approx(moved.sum() / weights.sum())
    assert measured[fields.LEAST_BAND] == pytest.approx(moved.reshape(fields.BANDS, -1).mean(1).min() / weights.mean())
    assert measured[fields.ACROSS] == pytest.approx((moved * across).sum() / (moved + weights / 20).sum(), abs=1e-6)
    noisy = np.cov(now.ravel(), then.ravel(), bias=True) + (background.findings[module.THRESHOLD] / 4) ** 2
    assert measured[fields.CORRELATION] == pytest.approx(noisy[0, 1] / np.sqrt(noisy[0, 0] * noisy[1, 1]), abs=1e-3)
    band = (weights * np.where(spots, 1, fields.UNCHANGED_WEIGHT))[: fields.ROWS]
    luma = np.average(now[: fields.ROWS], weights=band) / (background.findings[module.BRIGHTNESS] + 8)
    assert measured[fields.COLOURS] == pytest.approx(luma, abs=1e-4)


@pytest.mark.parametrize(("covered", "shares"), [(0, [1, 1, 0]), (1, [1, 0, 0])])
def test_change_beside_a_box_counts_unless_something_followed_is_there(covered, shares):
    background, image = started(np.random.default_rng(0))
    image[5:40, 5:25] = 250
    background.compare(pyramid := Pyramid(SIZE).load(image))
    background.covered[15:, :15] = covered
    measured = fields.contents(background, pyramid, np.array([[15.0, 15, 25, 40]]))[0]
    assert measured[[fields.ABOVE, fields.LEFT, fields.RIGHT]].tolist() == shares


def test_heights_are_learned_by_row_but_not_from_one_object():
    heights, rng = Heights(), np.random.default_rng(0)
    for number, row in enumerate(rng.uniform(200, 500, 300)):
        heights.add(number // 100, row, (row / 4 + 10) * rng.uniform(0.9, 1.1))
        assert (heights.at(300) is None) == (number < 200)
    assert [heights.at(row)[0] for row in (200, 500)] == pytest.approx([60, 135], rel=0.05)
    assert heights.at(50)[1] > 1.2 * heights.at(350)[1]
