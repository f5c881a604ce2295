import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinegrove.edge.pace import Pace


def admitted(fps, times):
    return np.array(list(filter(Pace(fps).admits, times)))


@pytest.mark.parametrize(("rate", "cap"), [(30, 15), (25, 15), (30, 12), (25, 6), (60, 1), (25, 25), (10, 25)])
def test_a_jittery_camera_is_thinned_evenly_to_the_cap(rate, cap):
    times = (np.arange(20 * rate) + np.random.default_rng(0).uniform(0, 0.2, 20 * rate)) / rate
    kept = admitted(cap, times)
    assert len(kept) == pytest.approx(20 * min(rate, cap), abs=1)
    assert np.diff(kept).max() < 1 / cap + 1.2 / rate


@given(st.lists(st.floats(0.001, 3), min_size=1, max_size=200), st.floats(1, 100))
def test_no_stretch_exceeds_the_cap_even_after_a_gap(steps, cap):
    kept = admitted(cap, np.cumsum(steps))
    first, last = np.triu_indices(len(kept))
    assert (last - first <= (kept[last] - kept[first]) * cap + 1.26).all()


def test_without_a_cap_every_frame_is_wanted():
    assert len(admitted(None, np.arange(50) * 1e-6)) == 50
