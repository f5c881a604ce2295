import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kinegrove.firmware_runner.sources.live_clock import LiveClock
from tests.seeds import rngs


def times(stamps, arrivals):
    clock = LiveClock()
    first = clock.resume(stamps[0], arrivals[0], 0.04)
    return np.array([first, *(clock.advance(*each) for each in zip(stamps[1:], arrivals[1:], strict=True))])


stamps = st.none() | st.floats(-1e12, 1e12) | st.floats(0, 1)
steps = st.tuples(stamps, st.just(0) | st.floats(0, 10), st.integers(1, 200), st.booleans())


@settings(max_examples=300)
@given(st.lists(steps, max_size=60))
def test_time_rises_and_keeps_within_reach_of_the_arrivals(steps):
    clock, arrived = LiveClock(), 1000.0
    assert (last := clock.resume(5.0, arrived, 0.04)) == 0
    for stamp, elapsed, frames, gap in steps:
        arrived += elapsed
        now = clock.resume(stamp, arrived, 0.04) if gap else clock.advance(stamp, arrived, frames)
        assert last + 0.0009 < now <= last + 2 * (arrived - 1000) + 2 * frames * 10
        last = now


@given(rngs, st.sampled_from([0.0, 1.0, 3.0]))
def test_real_timestamps_are_followed_however_fast_they_come(rng, slowness):
    true = np.cumsum(rng.uniform(0.01, 0.5, 200))
    arrivals = np.maximum.accumulate(slowness * true + rng.uniform(0, 0.3, 200))
    assert times(777 + true, arrivals) == pytest.approx(true - true[0])


@given(rngs, st.sampled_from([-(2**33) / 90000, -4.0, 60.0, 2**32 / 90000]), st.sampled_from([0.0, 1.0]))
def test_a_jump_or_wrap_costs_less_than_a_frame(rng, jump, slowness):
    true = np.arange(200) / 25
    stamps = true + jump * (np.arange(200) >= rng.integers(1, 200))
    assert times(stamps, slowness * true) == pytest.approx(true, abs=0.03)


@pytest.mark.parametrize("stamps", [np.zeros(300), np.arange(300) // 2 * 0.08], ids=["stuck", "in pairs"])
def test_repeated_timestamps_do_not_change_the_speed(stamps):
    true = np.arange(300) / 25
    assert times(stamps, true) == pytest.approx(true, abs=0.04)


@given(rngs, st.sampled_from([5, 15, 30, 60]), st.integers(1, 6))
def test_bursts_are_spread_out(rng, rate, burst):
    true = np.arange(600) / rate
    arrivals = np.maximum.accumulate((np.arange(600) // burst + 1) * burst / rate + rng.uniform(0, 0.2 / rate, 600))
    found = times([None] * 600, arrivals)
    assert np.diff(found)[100:] * rate == pytest.approx(1, abs=0.3)
    assert found[-1] == pytest.approx(true[-1], abs=burst / rate + 0.2)


def test_what_piled_up_while_connecting_is_spaced_too():
    arrivals = np.maximum(np.arange(100) / 25, 0.4) + np.arange(100) * 1e-5
    assert np.diff(times([None] * 100, arrivals)) == pytest.approx(0.04, abs=0.002)


def test_outages_and_stalls_take_their_true_time():
    clock = LiveClock()
    clock.resume(None, 50.0, 0.04)
    assert clock.advance(None, 50.04) == pytest.approx(0.04)
    assert clock.advance(None, 53.04) == pytest.approx(3.04)
    assert clock.resume(0.0, 3650.0, 0.04) == pytest.approx(3600)
    assert clock.advance(0.1, 3650.0) == pytest.approx(3600.1)


@pytest.mark.parametrize("within", [0, 0.001])
@pytest.mark.parametrize("rate", [10, 25])
def test_timestamps_in_bunches_are_evened_out(rate, within):
    numbers = np.arange(400)
    bunched = numbers // 5 * 5 / rate + numbers % 5 * within
    found = times(50 + bunched, bunched)
    assert np.diff(found)[100:] == pytest.approx(1 / rate, rel=0.3)
    assert found[-1] == pytest.approx(399 / rate, abs=5 / rate)
