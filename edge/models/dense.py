"""Dense evaluation of boosted trees: many places that lie side by side each take every test, in bytes, with no branch.

That vectorises, and for full trees up to four tests deep it is many times faster than walking.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.kernels.kernel import I16_1D, I32_2D, U8_1D, U8_2D, at, helper
from kinegrove.edge.models.boosted import Boosted

Tables = tuple[NDArray[np.int32], NDArray[np.uint8]]
NO_TREES: Tables = np.zeros((0, 4), np.int32), np.zeros(0, np.uint8)


def dense_tables(trees: Boosted, offsets: NDArray[np.intp]) -> Tables:
    """The `tests` (..., nodes, 4) and `values` of full trees, for cell c lying `offsets[..., c]` after a place.

    A test is two offsets, a mask that is 0 if the second cell is not used, and a threshold from 0 to 255: a - b > t
    with t < 0 becomes b - a > -1 - t, and its two subtrees change places.
    """
    inner = (1 << trees.depth) - 1
    nodes = trees.forest.nodes.reshape(-1, inner, 4).astype(np.int32)
    tree, order = np.arange(len(nodes))[:, None], [np.zeros((len(nodes), 1), np.intp)]
    for _ in range(trees.depth):
        swap = nodes[tree, order[-1], 1, None] < 0
        order.append((2 * order[-1][..., None] + 1 + (swap ^ np.arange(2))).reshape(len(nodes), -1))
    feature, threshold = nodes[tree, np.hstack(order[:-1]), :2].reshape(-1, 2).T
    pairs, swap = trees.pairs[feature], threshold < 0
    lone = pairs[:, 1] < 0
    first, second = np.where(swap & ~lone, pairs[:, ::-1].T, pairs.T).clip(0)
    threshold = np.where(swap & lone, 255, np.where(swap, ~threshold, threshold)).clip(0, 255)
    columns = np.broadcast_arrays(offsets[..., first], offsets[..., second], 255 * ~lone, threshold)
    values = trees.values.reshape(len(nodes), -1)[tree, order[-1] - inner]
    return np.ascontiguousarray(np.stack(columns, axis=-1), np.int32), values.ravel().view(np.uint8)


@helper
def _test(tests: I32_2D, node: int) -> Any:
    table = tests.flat
    return (
        table[at(4 * node)],
        table[at(4 * node + 1)],
        np.uint8(table[at(4 * node + 2)]),
        np.uint8(table[at(4 * node + 3)]),
    )


@helper
def _passes(test: Any, data: U8_1D, i: int) -> Any:
    first, second = data[at(test[0] + i)], np.uint8(data[at(test[1] + i)] & test[2])
    return np.uint8(max(first, second) - second) > test[3]


@helper
def _add(leaves: U8_1D, count: int, scores: I16_1D) -> None:
    """A loop of its own, since 16-bit sums would halve the lanes of the tests."""
    for i in range(count):
        scores[at(i)] += np.int8(leaves[at(i)])


@helper
def add_shallow_trees(
    tests: I32_2D, values: U8_1D, trees: tuple[Any, Any], data: U8_1D, count: int, work: U8_2D, scores: I16_1D
) -> None:
    """Add a range of `trees`, two deep, to the `scores` of the first `count` places. `work` has two rows."""
    leaves = work[0]
    for tree in range(trees[0], trees[1]):
        root, low, high = _test(tests, 3 * tree), _test(tests, 3 * tree + 1), _test(tests, 3 * tree + 2)
        a, b, c, d = values[at(4 * tree)], values[at(4 * tree + 1)], values[at(4 * tree + 2)], values[at(4 * tree + 3)]
        for i in range(count):
            left, right = b if _passes(low, data, i) else a, d if _passes(high, data, i) else c
            leaves[at(i)] = right if _passes(root, data, i) else left
        _add(leaves, count, scores)


@helper
def _add_deep_trees(tests: I32_2D, values: U8_1D, data: U8_1D, count: int, work: U8_2D, scores: I16_1D) -> None:
    """As `add_shallow_trees`, for all trees, four deep. The top three nodes choose among four shallow ones."""
    leaves, branches = work[0], work[1]
    for tree in range(len(tests) // 15):
        top = 15 * tree
        root, low, high = _test(tests, top), _test(tests, top + 1), _test(tests, top + 2)
        for i in range(count):
            left, right = np.uint8(_passes(low, data, i)), np.uint8(2 + _passes(high, data, i))
            branches[at(i)] = right if _passes(root, data, i) else left
        for branch in range(4):
            root, low = _test(tests, top + 3 + branch), _test(tests, top + 7 + 2 * branch)
            high, leaf, own = _test(tests, top + 8 + 2 * branch), 16 * tree + 4 * branch, np.uint8(branch)
            a, b, c, d = values[at(leaf)], values[at(leaf + 1)], values[at(leaf + 2)], values[at(leaf + 3)]
            for i in range(count):
                first, second = b if _passes(low, data, i) else a, d if _passes(high, data, i) else c
                value, kept = second if _passes(root, data, i) else first, leaves[at(i)]
                leaves[at(i)] = value if branches[at(i)] == own else kept
        _add(leaves, count, scores)


@helper
def score_dense(tests: I32_2D, values: U8_1D, data: U8_1D, count: int, work: U8_2D, scores: I16_1D) -> None:
    """The first `count` of `scores` get the sum of all the trees, which are two or four tests deep."""
    for i in range(count):
        scores[at(i)] = 0
    if 4 * len(tests) == 3 * len(values):
        add_shallow_trees(tests, values, (0, len(tests) // 3), data, count, work, scores)
    else:
        _add_deep_trees(tests, values, data, count, work, scores)
