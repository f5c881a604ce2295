from functools import cache

import numpy as np
import pytest
from hypothesis import given

from edge.boosted import MAX_SWEPT, sweep_any, sweep_tables
from edge.jit import load_kernel
from edge.kernel import I8_1D, I16_1D, I16_2D, I32_2D, U8_1D
from tests.naive_pose import random_full_trees
from tests.naive_stills import boosted_score
from tests.seeds import rngs


def sweep_cells(
    nodes: I16_2D, values: I8_1D, depth: int, taps: I32_2D, data: U8_1D, count: int, branches: U8_1D, scores: I16_1D
) -> None:
    sweep_any(nodes, values, depth, taps, data, count, branches, scores)


compiled = cache(load_kernel)


def swept(trees, cells, count):
    """The scores of the first `count` columns of `cells`, and then 99s."""
    branches, scores = np.full(cells.shape[1], 99, np.uint8), np.full(cells.shape[1], 99, np.int16)
    compiled(sweep_cells)(*sweep_tables(trees, *cells.shape), cells.ravel(), count, branches, scores)
    return scores.tolist()


@pytest.mark.parametrize("depth", [2, 4])
@given(rngs)
def test_a_sweep_adds_up_the_leaves_that_a_walk_reaches(depth, rng):
    trees, count = random_full_trees(rng, depth, 12, rng.integers(1, 5)), int(rng.integers(71))
    cells = rng.integers(0, 256, (12, 70), np.uint8)
    assert swept(trees, cells, count) == [boosted_score(trees, own) for own in cells.T[:count]] + [99] * (70 - count)


@pytest.mark.parametrize("depth", [2, 4])
@pytest.mark.parametrize("leaf", [-128, 127])
def test_the_most_trees_with_the_largest_leaves_do_not_overflow(depth, leaf):
    rng = np.random.default_rng(0)
    trees = random_full_trees(rng, depth, 12, MAX_SWEPT)
    trees.values[:] = leaf
    assert swept(trees, rng.integers(0, 256, (12, 40), np.uint8), 40) == [leaf * MAX_SWEPT] * 40


def test_no_trees_score_0():
    assert swept(None, np.ones((3, 4), np.uint8), 3) == [0, 0, 0, 99]
