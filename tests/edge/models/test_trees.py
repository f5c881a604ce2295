from contextlib import nullcontext

import numpy as np
import pytest
from hypothesis import given

from kinegrove.edge.bundle.fields import Fields
from kinegrove.edge.errors import InputError
from kinegrove.edge.models.trees import Forest, walk, walk_ring
from kinegrove.trainer.learn.trees import forest_table
from tests import naive
from tests.seeds import rngs


def read(trees, features=9):
    return Forest.read(Fields(forest_table(trees), "forest"), features, max_trees=8)


@pytest.mark.parametrize(("kernel", "first_place"), [(walk, 50), (walk_ring, 0)])
@given(rng=rngs)
def test_walk_reaches_the_leaves_of_a_plain_descent(kernel, first_place, rng):
    forest = read([naive.random_tree(rng, rng.integers(1, 30), 9) for _ in range(3)])
    data, count = rng.integers(0, 256, 100, np.uint8), rng.integers(8)
    taps = rng.integers([-49, -3, -49, -3], [1, 4, 1, 4], (9, 4), np.int32)
    places, leaves = rng.integers(first_place, 100, size=8, dtype=np.int32), np.full((3, 8), -7, np.int32)
    kernel(*forest.steps(taps), data, places, count, leaves)
    for sample in range(count):
        values = taps[:, 1] * data[places[sample] + taps[:, 0]] + taps[:, 3] * data[places[sample] + taps[:, 2]]
        assert leaves[:, sample].tolist() == [naive.path(forest, tree, values.__getitem__)[1] for tree in range(3)]
    assert (leaves[:, count:] == -7).all()


@pytest.mark.parametrize(
    ("tree", "fault"),
    [
        ([[0, 0, 0, -1]], "do not form a tree"),
        ([[0, 0, -1, -1]], "do not form a tree"),
        ([[0, 0, -1, -3]], "do not form a tree"),
        ([[0, 0, -1, -2], [0, 0, 2, -3], [0, 0, 1, -4]], "do not form a tree"),
        ([[9, 0, -1, -2]], "a feature outside 0 to 8"),
        ([[0, 0, ~n, n + 1 if n < 69 else ~70] for n in range(70)], "more than 64 deep"),
    ],
)
def test_what_is_no_tree_is_refused(tree, fault):
    with pytest.raises(InputError, match=fault):
        read([tree])


def test_a_changed_child_is_accepted_only_if_the_trees_stay_trees():
    rng, verdicts = np.random.default_rng(0), set()
    for _ in range(500):
        trees = [np.array(naive.random_tree(rng, rng.integers(1, 5), 9)) for _ in range(3)]
        tree = trees[rng.integers(3)]
        rows, columns = rng.integers(len(tree), size=2), rng.integers(2, 4, size=2)
        tree[rows, columns] = tree[rows[::-1], columns[::-1]] if rng.random() < 0.5 else rng.integers(-6, 6, 2)
        each_once = sorted(tree[:, 2:].ravel()) == [*range(-len(tree) - 1, 0), *range(1, len(tree))]
        sound = each_once and all(child < 0 or child > row for row, node in enumerate(tree) for child in node[2:])
        verdicts.add(sound)
        with nullcontext() if sound else pytest.raises(InputError, match="do not form a tree"):
            read([each.tolist() for each in trees])
    assert verdicts == {False, True}
