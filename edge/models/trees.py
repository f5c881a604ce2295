"""The flat table that holds every forest, and the walk down it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.bundle.fields import Fields
from kinegrove.edge.kernels.kernel import I32_1D, I32_2D, U8_1D, Kernel, at, helper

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

    def steps(self, taps: NDArray[np.int32]) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """The forest as `walk` takes it, for data in which a sample's features lie round its place.

        Feature f is `w1 * data[place + o1] + w2 * data[place + o2]`, where `taps[f]` is (o1, w1, o2, w2). A step is
        a row of eight: the tap, the threshold, and where the two children's rows start. Every sample takes as many
        steps as its tree is deep, so if a leaf lies less deep, leaves get rows that lead to themselves. The second
        table has each tree's first step and depth, and the number of nodes in the forest.
        """
        children, count = self.children(), len(self.nodes)
        tree, depths = np.repeat(np.arange(self.trees), np.diff(self.roots)), np.zeros(self.trees, np.int32)
        level = self.roots[:-1]
        while level.size:
            depths[tree[level]] += 1
            level = children[level].ravel()
            level = level[level < count]
        full = (np.diff(self.roots) + 1 == 2.0**depths).all()
        steps = np.empty((count + (0 if full else self.leaves), 8), np.int32)
        steps[:count, :4], steps[:count, 4:] = taps[self.nodes[:, FEATURE]], self.nodes[:, THRESHOLD, None]
        steps[count:] = steps[0]
        steps[:count, 5:7], steps[count:, 5:7] = 8 * children, 8 * np.arange(count, len(steps))[:, None]
        return steps, np.column_stack([8 * self.roots[:-1], depths, np.full_like(depths, count)])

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
def _step(steps: I32_2D, data: U8_1D, ring: bool | None, row: Any, place: Any) -> Any:
    table = steps.flat
    i, j = place + table[at(row)], place + table[at(row + 2)]
    first, second = (data[at(i)], data[at(j)]) if ring is None else (data[i], data[j])  # Settled when compiling.
    value = np.int32(table[at(row + 1)] * first + table[at(row + 3)] * second)
    return np.int64(table[at(row + 5 + (value > table[at(row + 4)]))])


@helper
def walk_tree(
    steps: I32_2D, tree: I32_1D, data: U8_1D, ring: bool | None, places: I32_1D, count: int, leaves: I32_1D
) -> None:
    """`walk` for one tree. All samples go down a level before any goes further, so that no load waits for another.

    They go in twos for the sake of processors that do not reorder.
    """
    root, last = np.int64(tree[0]), count - 1
    for i in range(count):
        leaves[at(i)] = _step(steps, data, ring, root, places[at(i)])
    for _ in range(tree[1] - 1):
        for first in range(0, count, 2):
            i, j = at(first), at(min(first + 1, last))
            a, b = _step(steps, data, ring, leaves[i], places[i]), _step(steps, data, ring, leaves[j], places[j])
            leaves[i], leaves[j] = a, b
    for i in range(count):
        leaves[at(i)] = (leaves[at(i)] >> 3) - tree[2]


@Kernel
def walk(steps: I32_2D, trees: I32_2D, data: U8_1D, places: I32_1D, count: int, leaves: I32_2D) -> None:
    """`leaves[t, i]` gets the forest's number of the leaf that sample i < `count` reaches in tree t.

    The first two arguments come from `Forest.steps`.
    """
    for tree in range(len(trees)):
        walk_tree(steps, trees[tree], data, None, places, count, leaves[tree])


@Kernel
def walk_ring(steps: I32_2D, trees: I32_2D, data: U8_1D, places: I32_1D, count: int, leaves: I32_2D) -> None:
    """As `walk`, but an index below 0 counts from the end of `data`. That costs about a third more."""
    for tree in range(len(trees)):
        walk_tree(steps, trees[tree], data, True, places, count, leaves[tree])
