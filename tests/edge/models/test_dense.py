from functools import cache

import numpy as np
import pytest
from hypothesis import given

from kinegrove.edge.kernels.jit import load_kernel
from kinegrove.edge.kernels.kernel import I16_1D, I32_2D, U8_1D, U8_2D
from kinegrove.edge.models.boosted import MAX_DENSE
from kinegrove.edge.models.dense import NO_TREES, dense_tables, score_dense
from tests.naive_pose import random_full_trees
from tests.naive_stills import boosted_score
from tests.seeds import rngs


def sweep_cells(tests: I32_2D, values: U8_1D, data: U8_1D, count: int, work: U8_2D, scores: I16_1D) -> None:
    score_dense(tests, values, data, count, work, scores)


compiled = cache(load_kernel)


def swept(trees, cells, count):
    """The scores of the first `count` columns of `cells`, and then 99s."""
    branches, scores = np.full((2, cells.shape[1]), 99, np.uint8), np.full(cells.shape[1], 99, np.int16)
    tables = dense_tables(trees, np.arange(len(cells)) * cells.shape[1]) if trees else NO_TREES
    compiled(sweep_cells)(*tables, cells.ravel(), count, branches, scores)
    return scores.tolist()


@pytest.mark.parametrize("depth", [2, 4])
@given(rngs)
def test_a_sweep_adds_up_the_leaves_that_a_walk_reaches(depth, rng):
    trees, count = random_full_trees(rng, depth, 12, rng.integers(1, 5)), int(rng.integers(71))
    cells = rng.integers(0, 256, (12, 70), np.uint8)
    if rng.random() < 0.5:
        cells = rng.choice(np.array([0, 1, 254, 255], np.uint8), cells.shape)
        trees.forest.nodes[:, 1] = rng.choice(
            [-32768, -256, -255, -2, -1, 0, 1, 254, 255, 32767], len(trees.forest.nodes)
        )
    assert swept(trees, cells, count) == [boosted_score(trees, own) for own in cells.T[:count]] + [99] * (70 - count)


@pytest.mark.parametrize("depth", [2, 4])
@pytest.mark.parametrize("leaf", [-128, 127])
def test_the_most_trees_with_the_largest_leaves_do_not_overflow(depth, leaf):
    rng = np.random.default_rng(0)
    trees = random_full_trees(rng, depth, 12, MAX_DENSE)
    trees.values[:] = leaf
    assert swept(trees, rng.integers(0, 256, (12, 40), np.uint8), 40) == [leaf * MAX_DENSE] * 40


def test_no_trees_score_0():
    assert swept(None, np.ones((3, 4), np.uint8), 3) == [0, 0, 0, 99]
