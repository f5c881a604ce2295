"""Bag of semantic textons: how many of a snippet's points pass each branch of the texton forest."""

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.kernels.kernel import I32_1D, I32_2D, I32_3D, U8_1D, Kernel, at
from kinegrove.edge.models.trees import Forest


@Kernel
def slide_bag(leaves: I32_2D, count: int, old: int, slot: int, ring: I32_3D, hits: I32_1D) -> None:
    """Replace the `old` points in `ring[slot]` with `leaves[:, :count]`, and keep the `hits` per leaf true."""
    for tree in range(len(leaves)):
        kept = ring[slot, tree]
        for i in range(old):
            hits[at(kept[i])] -= 1
        for i in range(count):
            kept[i] = leaves[tree, i]
            hits[at(kept[i])] += 1


@Kernel
def describe_bag(children: I32_2D, hits: I32_1D, total: int, sums: I32_1D, out: U8_1D) -> None:
    """`out[2 n + side]` = round(255 sqrt(points on that side of node n / `total`)).

    `hits` has a cell for each node and then for each leaf; the nodes' cells are filled here.
    """
    for node in range(len(children) - 1, -1, -1):
        left, right = hits[at(children[node, 0])], hits[at(children[node, 1])]
        sums[at(2 * node)], sums[at(2 * node + 1)], hits[at(node)] = left, right, left + right
    scale = np.float32(255 * 255 / total)
    for i in range(out.size):
        out[i] = np.int32(np.sqrt(np.float32(sums[i]) * scale) + np.float32(0.5))


class Bag:
    """The histogram of the last `frames` frames. `counts` holds the number of points in each, and `total` in all.

    The features go into `out`, which has two bins for each node.
    """

    def __init__(self, forest: Forest, frames: int, max_points: int, out: NDArray[np.uint8]) -> None:
        self._children = forest.children()
        self._ring = np.zeros((frames, forest.trees, max_points), np.int32)
        self._hits = np.zeros(len(forest.nodes) + forest.leaves, np.int32)
        self._leaf_hits = self._hits[len(forest.nodes) :]
        self._sums = np.zeros(self._children.size, np.int32)
        self.counts, self.total = [0] * frames, 0
        self.features = out

    def slide(self, leaves: I32_2D, count: int, slot: int) -> None:
        slide_bag(leaves, count, old := self.counts[slot], slot, self._ring, self._leaf_hits)
        self.counts[slot], self.total = count, self.total + count - old

    def describe(self, total: int) -> None:
        describe_bag(self._children, self._hits, total, self._sums, self.features)
