import numpy as np
import pytest
from hypothesis import given

from kinegrove.edge.action import cutout
from kinegrove.edge.action.cutout import Cutout, cut, lay_taps
from kinegrove.edge.action.recent import Kept
from kinegrove.trainer.tasks.action.recipe import DEFAULT
from tests import naive_actors
from tests.seeds import rngs

SETTINGS = DEFAULT.features


def flat(time, level):
    return Kept(time, [np.full((120, 160), level, np.uint8)])


def placed(latest, box=(70, 40, 90, 80), velocity=0j):
    window = Cutout(SETTINGS, 160)
    window.place(box, box[3] - box[1], velocity, latest, latest.finest)
    return window


@given(rngs)
def test_a_cut_is_a_bilinear_sample_of_a_mix_of_two_frames(rng):
    old, new = rng.integers(rng.choice([0, 250]), 256, (2, *rng.integers(2, 100, 2)), np.uint8)
    out = np.zeros(rng.integers(1, 70, 2), np.uint8)
    ys, xs = (np.sort(rng.integers(16 * (side - 1), size=own)) for side, own in zip(old.shape, out.shape, strict=True))
    share, gain = rng.integers(17), rng.choice([1, 1, 1.5, cutout.MOST_GAIN])
    taps, lines = (np.int32(np.divmod(own, 16)) for own in (ys, xs)), np.full((2, 117), 999, np.uint16)
    cut(old, new, share, *taps, int(gain * cutout.GAIN_UNIT), lines, lines.astype(np.int32), out)
    expected = gain * naive_actors.bilinear(old + share / 16 * (new - old.astype(float)), ys / 16, xs / 16)
    assert np.abs(out - expected.clip(0, 255)).max() <= 0.5 + 0.75 * gain


@given(rngs)
def test_taps_are_the_middles_of_the_samples_inside_the_picture(rng):
    start, step, length = rng.uniform(-80, 200), rng.uniform(0.3, 3), int(rng.integers(2, 200))
    lay_taps(start, step, length, taps := np.zeros((2, 50), np.int32))
    middles = (start + step * np.arange(0.5, 50) - 0.5).clip(0, length - 17 / 16)
    assert np.abs(taps[0] + taps[1] / 16 - middles).max() <= 1 / 32 + 1e-9
    assert taps.min() >= 0 and taps[0].max() < length - 1 and taps[1].max() < 16


def test_a_tick_between_two_frames_mixes_them():
    kept = [flat(1.0, 208), flat(1.2, 240), flat(1.4, 224)]
    window = placed(kept[-1])
    levels = [np.unique(window.at(kept, time)).item() for time in (0.5, 1.0, 1.05, 1.199, 1.3, 1.4, 2.0)]
    assert levels == [208, 208, 216, 240, 232, 224, 224]


@pytest.mark.parametrize("level", [10, 100, 250])
def test_a_dark_window_is_brightened_within_bounds(level):
    expected = min(max(level, cutout.BRIGHTEST), cutout.MOST_GAIN * level)
    assert placed(kept := flat(0.0, level)).at([kept], 0.0) == pytest.approx(expected, rel=0.06)


@given(rngs)
def test_a_new_place_suits_its_actor_until_that_leaves_or_grows(rng):
    height, (x, y) = rng.uniform(25, 110), rng.uniform(-10, 120, 2)
    box = np.array([x, y, x + height * rng.uniform(0.2, 1.2), y + height])
    window = placed(flat(0.0, 128), box, complex(*rng.normal(0, 200, 2)))
    assert window.suits(box, height)
    assert not window.suits(box + np.tile([SETTINGS.columns / window.zoom, 0], 2), height)
    assert not window.suits(box, 1.05 * cutout.TOLERANCE * height)


def test_a_frame_without_the_windows_level_gives_a_coarser_one_of_the_same_place():
    ramp = np.add.outer(np.arange(120), np.arange(160) // 2).astype(np.uint8)
    fine = Kept(1.0, [ramp, naive_actors.halve(ramp).astype(np.uint8)])
    window, coarse = placed(fine), Kept(0.0, [0 * ramp, fine.levels[1]], 1)
    sharp, blurred, again = (window.at([coarse, fine], time).astype(int) for time in (1.0, 0.0, 1.0))
    assert np.abs(sharp - blurred).max() <= 3 and np.array_equal(sharp, again)
