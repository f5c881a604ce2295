import numpy as np
from hypothesis import given

from kinegrove.edge.action.resample import Resampler
from tests.seeds import rngs


def ticks(times, levels):
    resampler = Resampler(25, 32, (32, 32), times[0])
    frames = [np.full((32, 32), level, np.uint8) for level in levels]
    pairs = zip(frames, times, strict=True)
    return [(tick, int(out[5, 5])) for frame, time in pairs for out, tick in resampler.push(frame, time)]


@given(rngs)
def test_any_timing_gives_every_tick_once_with_the_picture_of_its_time(rng):
    times = 100 + np.cumsum(rng.uniform(0, rng.choice([0.02, 0.05, 0.4]), 40))
    levels = rng.integers(0, 256, 40)
    when, seen = np.transpose(ticks(times, levels))
    assert np.allclose(when, times[0] + np.arange(len(when)) / 25, rtol=0, atol=0.0051)
    assert times[-1] - when[-1] < 0.04
    assert np.abs(seen - np.interp(when, times, levels)).max() <= 1


def test_frames_at_the_models_rate_pass_unchanged_despite_jitter():
    times = np.arange(50) / 25 + np.r_[0, np.random.default_rng(0).uniform(-0.003, 0.003, 49)]
    assert ticks(times, range(0, 250, 5)) == list(zip(times, range(0, 250, 5), strict=True))


def test_a_gap_a_step_back_or_new_proportions_end_a_stretch():
    resampler = Resampler(25, 120, (480, 640), 10.0)
    assert resampler.continues((240, 320, 3), 11.0)
    assert not resampler.continues((480, 640), 12.0)
    assert not resampler.continues((480, 640), 9.9)
    assert not resampler.continues((640, 480), 10.1)
