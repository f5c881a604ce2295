"""The flat table that holds every forest, and the walk down it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge.fields import Fields
from edge.kernel import I16_2D, I32_1D, I32_2D, U8_1D, Kernel, at, helper

FEATURE, THRESHOLD, LEFT, RIGHT = range(4)
MAX_DEPTH = 64


@dataclass(frozen=True)
class Forest:
    """Binary trees, end to end.

    `nodes` (n, 4) holds feature, threshold, left and right; a value over the threshold goes right. Tree t is
    `nodes[roots[t]:roots[t + 1]]`. A child c >= 0 is that tree's node c, and lies after its parent; c < 0 is
    its leaf ~c. A tree has one more leaf than nodes, so that leaf is number `roots[t] + t + ~c` of the forest.
    """

    nodes: NDArray[np.int16]
    roots: NDArray[np.int32]

    @property
    def trees(self) -> int:
        return len(self.roots) - 1

    @property
    def leaves(self) -> int:
        return len(self.nodes) + self.trees

    def children(self) -> NDArray[np.int32]:
        """(n, 2) children, numbered through the forest: node i is i, and leaf j is n + j."""
        tree = np.repeat(np.arange(self.trees), np.diff(self.roots))[:, None]
        child = self.nodes[:, LEFT:].astype(np.int32)
        numbers = self.roots[tree] + np.where(child >= 0, child, len(self.nodes) + tree + ~child)
        return np.ascontiguousarray(numbers, np.int32)

    @classmethod
    def read(cls, fields: Fields, features: int, max_trees: int) -> "Forest":
        """Check that the table holds real trees, on features below `features`."""
        nodes, roots = fields.array("nodes", np.int16, None, 4), fields.array("roots", np.int32, None)
        sizes = np.diff(roots.astype(np.int64)).astype(np.intp)
        fields.require(1 <= len(sizes) <= max_trees, f"must have 1 to {max_trees} trees")
        fields.require(roots[0] == 0 and roots[-1] == len(nodes) and sizes.min() > 0, "has roots out of order")
        fields.within(nodes[:, FEATURE], 0, features - 1, "a feature")
        child, counts = nodes[:, LEFT:], np.repeat(sizes, sizes)[:, None]
        own = (np.arange(len(nodes)) - np.repeat(roots[:-1], sizes))[:, None]
        forwards = np.where(child < 0, ~child <= counts, (own < child) & (child < counts)).all()
        fields.require(forwards, "has children that do not form a tree")
        forest = cls(nodes, roots)
        children, level = forest.children(), roots[:-1]
        # A tree has as many places for children as it has leaves and inner nodes, so none twice means each once.
        fields.require(np.bincount(children.ravel()).max() == 1, "has children that do not form a tree")
        for _ in range(MAX_DEPTH):
            level = children[level].ravel()
            if not (level := level[level < len(nodes)]).size:
                break
        fields.require(not level.size, f"has a tree more than {MAX_DEPTH} deep")
        return forest


@helper
def walk_tree(nodes: I16_2D, first: int, taps: I32_2D, data: U8_1D, places: I32_1D, count: int, state: I32_1D) -> None:
    """`state[i]` gets the leaf, as a child below 0, that sample i < `count` reaches from the root `first`.

    Feature f of sample i is `w1 * data[places[i] + o1] + w2 * data[places[i] + o2]`, where `taps[f]` is
    (o1, w1, o2, w2). All samples step down a level together and without branches, so their loads overlap.
    """
    table, tap = nodes.flat, taps.flat  # The row width is then a constant, not a multiplication.
    for i in range(count):
        state[at(i)] = 0
    done = 0 if count else -1
    while done >= 0:
        done = -1
        for i in range(count):
            here = state[at(i)]
            node, place = 4 * (first + max(here, 0)), places[at(i)]
            f = 4 * table[node + FEATURE]
            value = tap[f + 1] * data[place + tap[f]] + tap[f + 3] * data[place + tap[f + 2]]
            child = table[node + LEFT + (value > table[node + THRESHOLD])]
            state[at(i)] = here = child if here >= 0 else here
            done &= here


@Kernel
def walk(nodes: I16_2D, roots: I32_1D, taps: I32_2D, data: U8_1D, places: I32_1D, count: int, leaves: I32_2D) -> None:
    """`leaves[t, i]` gets the forest's number of the leaf that sample i < `count` reaches in tree t."""
    for tree in range(len(roots) - 1):
        state = leaves[tree]
        walk_tree(nodes, roots[tree], taps, data, places, count, state)
        for i in range(count):
            state[i] = roots[tree] + tree + ~state[i]
