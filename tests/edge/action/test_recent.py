import numpy as np
import pytest
from hypothesis import given

from kinegrove.edge.action import recent
from kinegrove.edge.action.recent import RecentFrames, change_between
from tests import naive_actors
from tests.edge.action.films import RATE, Block, film, ground, snowing
from tests.seeds import rngs

WALKER = Block(30, 60, pace=3)


def kept(images, rate=RATE):
    """The first level of each frame that is still kept at the end, by its number."""
    frames = RecentFrames(images[0].shape)
    for number, image in enumerate(images):
        frames.push(image, number / rate)
    return {round(each.time * rate): each.levels[0] for each in frames.kept}


@given(rngs)
def test_change_is_what_noise_does_not_explain(rng):
    old, new = rng.integers(0, rng.choice([12, 256]), (2, rng.integers(1, 3000)), np.uint8)
    assert change_between(old, new) == naive_actors.change_between(old, new)


@pytest.mark.parametrize("repeats", [2, 3, 5])
def test_repeated_frames_are_dropped_though_compression_alters_them(repeats):
    rng = np.random.default_rng(0)
    images = [image for image in film([WALKER], 6 * repeats)[::repeats] for _ in range(repeats)]
    found = kept([image + rng.integers(0, 3, image.shape, np.uint8) for image in images])
    # Until something has moved, a repeat cannot be told from a still scene.
    assert [number for number in found if number >= repeats] == list(range(repeats, 6 * repeats, repeats))


def test_a_still_scene_is_not_delayed():
    assert list(kept([ground()] * 10)) == list(range(10))


def test_a_scene_that_comes_to_rest_is_held_back_once_and_briefly():
    numbers = list(kept(film([WALKER._replace(moves=((0, 4),))], 20)))
    steps = np.diff(numbers)
    assert numbers[-1] == 19
    assert np.count_nonzero(steps > 1) <= 1
    assert steps.max() <= recent.LONGEST_REPEAT * RATE + 1


def test_a_clear_scene_is_untouched_and_only_the_latest_are_kept():
    images = film([WALKER], recent.FRAMES + 9)
    found = kept(images)
    assert list(found) == list(range(9, len(images)))
    assert all(np.array_equal(picture, images[number]) for number, picture in found.items())


def test_a_fast_camera_fills_the_frames_no_faster_than_it_must():
    assert np.diff(list(kept([ground()] * 30, 120))).min() >= 120 * recent.SHORTEST_STEP


def test_snow_is_removed_from_the_first_frame_on():
    images = film([WALKER], 12)
    snowy = snowing(images)
    found = kept(snowy)
    assert list(found) == list(range(12))
    for number, picture in found.items():
        assert np.count_nonzero(picture > 230) < 0.1 * np.count_nonzero(snowy[number] > 230)


def test_a_walker_in_snow_leaves_no_trail():
    images = film([WALKER], 30)
    assert np.count_nonzero(abs(kept(snowing(images))[29].astype(int) - images[29]) > 40) < 50


@pytest.mark.parametrize("shape", [(1, 1), (9, 3000), (481, 855), (855, 481, 3), (1080, 1920)])
def test_any_frame_gives_grey_levels_that_halve(shape):
    frames = RecentFrames(shape)
    frames.push(np.full(shape, 77, np.uint8), 0.0)
    (levels,) = (each.levels for each in frames.kept)
    assert [level.shape for level in levels] == frames.sizes
    assert levels[0].size <= recent.MOST_PIXELS
    assert levels[-1].size <= recent.OVERVIEW_PIXELS
    assert all((level == 77).all() for level in levels)


@pytest.mark.parametrize("first", [100, 101, 102, 103])
def test_a_knock_after_a_long_calm_is_undone_in_its_first_frame(first):
    images = film([WALKER._replace(pace=0)], 106)
    found = kept(images[:first] + [np.roll(each, (2, 3), (0, 1)) for each in images[first:]])
    assert first in found
    assert all(np.array_equal(each[:-3, :-4], images[number][:-3, :-4]) for number, each in found.items())


@pytest.mark.parametrize("first", [100, 103, 106])
def test_snow_after_a_long_calm_is_soon_removed_from_all_that_is_kept(first):
    images = film([WALKER._replace(pace=1)], first + 10)
    found = kept(images[:first] + snowing(images[first:]))
    assert max(np.count_nonzero(each > 230) for each in found.values()) < 50


def test_a_large_frame_gets_its_detail_only_on_request_and_steadied():
    picture = np.kron(ground((180, 320)), np.ones((4, 4), np.uint8))
    frames = RecentFrames(picture.shape)
    for number, finest in enumerate([2, 2, 2, 0, 1]):
        frames.push(np.roll(picture, (4, 8), (0, 1)) if number > 2 else picture, number / RATE, finest)
    assert [each.finest for each in frames.kept] == [2, 2, 2, 0, 1]
    assert frames.shift == (8, 4)
    for each in frames.kept:
        for level in range(each.finest, 3):
            assert np.array_equal(each.levels[level][:-8, :-12], picture[:: 1 << level, :: 1 << level][:-8, :-12])


@given(rngs)
def test_whatever_is_asked_for_no_kept_level_is_overwritten(rng):
    frames = RecentFrames((480, 640))
    for number in range(40):
        frames.push(np.full((480, 640), number, np.uint8), number / RATE, wanted := int(rng.random() < 0.2))
        assert frames.kept[-1].finest == wanted
    for each in frames.kept:
        assert [level[0, 0] for level in each.levels[each.finest :]] == [round(each.time * RATE)] * (3 - each.finest)
    assert [each.finest for each in frames.kept][: -recent.FINE_FRAMES] == [1] * (recent.FRAMES - recent.FINE_FRAMES)
