"""Boosted trees: a forest whose leaves add up to a score."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.bundle.fields import Fields
from kinegrove.edge.kernels.kernel import I8_1D, I32_1D, I32_2D, U8_1D, Kernel, at
from kinegrove.edge.models.trees import LEFT, Forest, walk_tree

MAX_TREES = 4096
MAX_DENSE = 256  # So that a dense score fits in int16, whatever the leaves.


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
        """Trees on `cells` values. For `edge.models.dense`, all must be full, and of the same one of `depths`."""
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

    @cached_property
    def steps(self) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        return self.forest.steps(self.taps())

    def taps(self) -> NDArray[np.int32]:
        """As `Forest.steps` takes them, for cells that lie in order from a sample's place."""
        first, second = self.pairs.T
        return np.column_stack([first, np.ones_like(first), second.clip(0), -1 * (second >= 0)]).astype(np.int32)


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
        self._tables = *trees.steps, trees.values
        self._places = np.arange(count, dtype=np.int32) * cells
        self._state, self._scores = np.zeros((2, count), np.int32)

    def __call__(self, rows: NDArray[np.uint8]) -> NDArray[np.int32]:
        """Valid until the next call."""
        score_places(*self._tables, rows.reshape(-1), self._places[: len(rows)], self._state, self._scores)
        return self._scores[: len(rows)]
