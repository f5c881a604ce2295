from itertools import islice

import numpy as np
import pytest

from kinegrove.trainer.tasks.action.clutter import COLUMNS, PAINTERS, ROWS, film


def opening(number):
    return np.array([frame.image for frame in islice(film(number), 4)])


@pytest.mark.parametrize("number", range(len(PAINTERS)))
def test_each_number_has_its_own_moving_film_which_is_always_the_same(number):
    first, other, again = opening(number), opening(number + len(PAINTERS)), opening(number)
    assert (first.shape, first.dtype) == ((4, ROWS, COLUMNS), np.uint8)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert not np.array_equal(first[0], first[-1])
