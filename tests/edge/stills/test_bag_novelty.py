import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kinegrove.edge.stills.novelty import bag_excess


@given(st.integers(0, 2**32), st.integers(1, 65_536))
def test_the_excess_is_a_sum_of_differences_of_squares(seed, leaves):
    bag, ceilings = np.random.default_rng(seed).integers(256, size=(2, leaves), dtype=np.uint8)
    assert bag_excess(bag, ceilings) == (bag.astype(int) ** 2 - ceilings.astype(int) ** 2).clip(0).sum()


def test_the_largest_bag_does_not_overflow():
    assert bag_excess(np.full(65_536, 255, np.uint8), np.zeros(65_536, np.uint8)) == 65_536 * 255**2
