from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinegrove.firmware_runner.video.clock import Clock


def milliseconds(stamps, claimed_rate=25):
    clock = Clock(Fraction(1, 1000), claimed_rate, stamps[0])
    return [1000 * clock.time(stamp) for stamp in stamps]


@pytest.mark.parametrize(
    ("stamps", "expected"),
    [
        ([900, 920, 940, 5000], [0, 20, 40, 4100]),
        ([900, 920, 940, 0, 20], [0, 20, 40, 60, 80]),
        ([0, 20, 20, 60], [0, 20, 21, 60]),
        ([0, 40, 120, 80, 160], [0, 40, 120, 121, 160]),
        ([0, 20, None, None, 80], [0, 20, 40, 60, 80]),
        ([None, None, 700, 720], [0, 40, 80, 100]),
        ([0, 20, 9000, 60, 80], [0, 20, 9000, 9020, 9040]),
        ([0, 40, 2000, 80, 2040, 120, 2080, 2120], [0, 40, 2000, 2040, 2041, 2081, 2082, 2120]),
    ],
    ids=["gap", "restart", "repeat", "swap", "missing", "late start", "stray", "stragglers"],
)
def test_faulty_timestamps(stamps, expected):
    assert milliseconds(stamps) == pytest.approx(expected)


@pytest.mark.parametrize(("claimed_rate", "step"), [(10, 100), (0, 40), (180_000, 40)])
def test_a_claimed_rate_is_used_only_if_it_is_plausible(claimed_rate, step):
    assert milliseconds([None] * 3, claimed_rate) == pytest.approx([0, step, 2 * step])


@given(st.lists(st.none() | st.integers(-200, 200) | st.integers(-(2**33), 2**33), min_size=2))
def test_times_start_at_zero_and_strictly_increase(stamps):
    times = milliseconds(stamps)
    assert times[0] == 0
    assert np.diff(times).min() > 0
