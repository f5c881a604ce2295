"""Boosted trees: a forest whose leaves add up to a score."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.fields import Fields
from edge.kernel import I8_1D, I16_1D, I16_2D, I32_1D, I32_2D, U8_1D, Kernel, at, helper
from edge.trees import FEATURE, LEFT, THRESHOLD, Forest, walk_tree

MAX_TREES = 4096
MAX_SWEPT = 256  # So that a swept score fits in int16, whatever the leaves.


def full_children(depth: int) -> NDArray[np.intp]:
    """The children of a full tree's nodes, which are numbered breadth first."""
    inner = (1 << depth) - 1
    children = np.arange(1, 2 * inner + 1).reshape(-1, 2)
    return np.where(children < inner, children, ~(children - inner))


@dataclass(frozen=True)
class Boosted:
    """Feature f is cell `pairs[f, 0]` less cell `pairs[f, 1]`, or the first alone where the second is -1."""

    forest: Forest
    pairs: NDArray[np.int16]
    values: NDArray[np.int8]  # One for each leaf.

    @classmethod
    def read(cls, fields: Fields, cells: int, depths: tuple[int, ...] = (), most: int = MAX_TREES) -> "Boosted":
        """Trees on `cells` values. For a sweep, all must be full, and of the same one of `depths`."""
        pairs = fields.array("pairs", np.int16, None, 2)
        fields.within(pairs[:, 0], 0, cells - 1, "a cell")
        fields.within(pairs[:, 1], -1, cells - 1, "a cell")
        forest = Forest.read(fields, len(pairs), most)
        trees = cls(forest, pairs, fields.array("values", np.int8, forest.leaves))
        if depths:
            fault = f"needs full trees that are {' or '.join(map(str, depths))} tests deep"
            fields.require(trees.depth in depths and (np.diff(forest.roots) == (1 << trees.depth) - 1).all(), fault)
            full = np.tile(full_children(trees.depth), (forest.trees, 1))
            fields.require(np.array_equal(forest.nodes[:, LEFT:], full), fault)
        return trees

    @property
    def depth(self) -> int:
        """Of the first tree, if it is full."""
        return int(self.forest.roots[1]).bit_length()

    def taps(self, offsets: NDArray[np.intp]) -> NDArray[np.int32]:
        """The taps of `Forest.steps`, for data in which cell c lies `offsets[..., c]` after a sample's place."""
        first, second = offsets[..., self.pairs[:, 0]], offsets[..., self.pairs[:, 1].clip(0)]
        weights = np.broadcast_arrays(first, 1, second, np.where(self.pairs[:, 1] < 0, 0, -1))
        return np.ascontiguousarray(np.stack(weights, axis=-1), np.int32)


def sweep_tables(trees: Boosted | None, cells: int, stride: int) -> tuple[Any, Any, int, Any]:
    """The first four arguments of `sweep_any`, for cells that lie `stride` apart. None stands for no trees."""
    if trees is None:
        return np.zeros((0, 4), np.int16), np.zeros(0, np.int8), 2, np.zeros((0, 4), np.int32)
    return trees.forest.nodes, trees.values, trees.depth, trees.taps(np.arange(cells) * stride)


@Kernel
def score_places(
    steps: I32_2D, trees: I32_2D, values: I8_1D, data: U8_1D, places: I32_1D, state: I32_1D, out: I32_1D
) -> None:
    """`out` gets the forest's score at each of `places`."""
    for i in range(len(places)):
        out[i] = 0
    for tree in range(len(trees)):
        walk_tree(steps, trees[tree], data, None, places, len(places), state)
        for i in range(len(places)):
            out[at(i)] += values[at(state[at(i)])]


class Scorer:
    """Scores up to `count` rows of `cells` values at a time."""

    def __init__(self, trees: Boosted, cells: int, count: int) -> None:
        self._tables = *trees.forest.steps(trees.taps(np.arange(cells))), trees.values
        self._places = np.arange(count, dtype=np.int32) * cells
        self._state, self._scores = np.zeros((2, count), np.int32)

    def __call__(self, rows: NDArray[np.uint8]) -> NDArray[np.int32]:
        """Valid until the next call."""
        score_places(*self._tables, rows.reshape(-1), self._places[: len(rows)], self._state, self._scores)
        return self._scores[: len(rows)]


@helper
def _test(nodes: I16_2D, node: int, taps: I32_2D, data: U8_1D) -> tuple[U8_1D, U8_1D, np.uint8, np.int16]:
    """A node's two runs of cells, a mask that is 0 if the second is not used, and its threshold."""
    tap = taps[nodes[node, FEATURE]]
    return data[tap[0] :], data[tap[2] :], np.uint8(tap[3]), nodes[node, THRESHOLD]


@helper
def _passes(test: tuple[U8_1D, U8_1D, np.uint8, np.int16], i: int) -> bool:
    return bool(np.int16(np.int16(test[0][at(i)]) - np.int16(test[1][at(i)] & test[2])) > test[3])


@helper
def sweep(
    nodes: I16_2D, values: I8_1D, trees: tuple[Any, int], taps: I32_2D, data: U8_1D, count: int, scores: I16_1D
) -> None:
    """Add a range of `trees`, full and two deep, to the `scores` of the first `count` places of `data`.

    Every place takes all three tests of a tree. That vectorises, and is many times faster than walking.
    """
    for tree in range(trees[0], trees[1]):
        root, low = _test(nodes, 3 * tree, taps, data), _test(nodes, 3 * tree + 1, taps, data)
        high = _test(nodes, 3 * tree + 2, taps, data)
        a, b = np.int16(values[4 * tree]), np.int16(values[4 * tree + 1])
        c, d = np.int16(values[4 * tree + 2]), np.int16(values[4 * tree + 3])
        for i in range(count):
            left, right = b if _passes(low, i) else a, d if _passes(high, i) else c
            scores[at(i)] += right if _passes(root, i) else left


@helper
def _sweep_deep(
    nodes: I16_2D, values: I8_1D, taps: I32_2D, data: U8_1D, count: int, branches: U8_1D, scores: I16_1D
) -> None:
    """As `sweep`, for all trees, four deep. The top three nodes choose a branch, and each branch is then swept."""
    for tree in range(len(nodes) // 15):
        top = 15 * tree
        root, low = _test(nodes, top, taps, data), _test(nodes, top + 1, taps, data)
        high = _test(nodes, top + 2, taps, data)
        for i in range(count):
            left, right = np.uint8(_passes(low, i)), np.uint8(2 + _passes(high, i))
            branches[at(i)] = right if _passes(root, i) else left
        for branch in range(4):
            root, low = _test(nodes, top + 3 + branch, taps, data), _test(nodes, top + 7 + 2 * branch, taps, data)
            high, leaf, own = _test(nodes, top + 8 + 2 * branch, taps, data), 16 * tree + 4 * branch, np.uint8(branch)
            a, b = np.int16(values[leaf]), np.int16(values[leaf + 1])
            c, d = np.int16(values[leaf + 2]), np.int16(values[leaf + 3])
            for i in range(count):
                first, second = b if _passes(low, i) else a, d if _passes(high, i) else c
                value = second if _passes(root, i) else first
                scores[at(i)] += value if branches[at(i)] == own else np.int16(0)


@helper
def sweep_any(
    nodes: I16_2D, values: I8_1D, depth: int, taps: I32_2D, data: U8_1D, count: int, branches: U8_1D, scores: I16_1D
) -> None:
    """The first `count` of `scores` get the sum of full trees of `depth` 2 or 4."""
    for i in range(count):
        scores[at(i)] = 0
    if depth == 2:
        sweep(nodes, values, (0, len(nodes) // 3), taps, data, count, scores)
    else:
        _sweep_deep(nodes, values, taps, data, count, branches, scores)
