"""The kernel k-means forest that classifies relationship histograms, one tree for each texton tree."""

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.action.forest_head import average_leaves
from kinegrove.edge.action.hsrm import RELATIONS
from kinegrove.edge.action.pyramid_match import build_pyramids, empty_pyramids, match
from kinegrove.edge.action.settings import FeatureSettings
from kinegrove.edge.bundle.fields import Fields
from kinegrove.edge.kernels.kernel import I16_2D, I32_1D, I32_2D, Kernel
from kinegrove.edge.models.trees import FEATURE, LEFT, RIGHT, Forest


@Kernel
def descend(nodes: I16_2D, roots: I32_1D, centroids: I32_2D, query: I32_2D, words: int, leaves: I32_1D) -> None:
    """Follow the best-matching cluster down each tree.

    A node is a cluster: its feature numbers its centroid, its right child is its next sibling, and its
    left child is its first sub-cluster or its leaf. The first of equal matches wins.
    """
    for tree in range(len(roots) - 1):
        first, child = roots[tree], 0
        while child >= 0:
            sibling, chosen, best = child, child, -1
            while sibling >= 0:
                similarity = match(query[tree], centroids[nodes[first + sibling, FEATURE]], words)
                if similarity > best:
                    chosen, best = sibling, similarity
                sibling = nodes[first + sibling, RIGHT]
            child = nodes[first + chosen, LEFT]
        leaves[tree] = first + tree + ~child


class KMeansHead:
    def __init__(self, fields: Fields, settings: FeatureSettings, classes: int) -> None:
        self._words = words = 1 << settings.pair_depth
        centroids = fields.array("centroids", np.uint8, None, RELATIONS * words * words)
        self._forest = Forest.read(fields, len(centroids), settings.pair_trees)
        fields.require(self._forest.trees == settings.pair_trees, "must have `pair_trees` trees")
        self._posteriors = fields.array("posteriors", np.uint8, self._forest.leaves, classes)
        self._packed, self._centroids = centroids, empty_pyramids(len(centroids), words)
        self._built = False  # The pyramids are built at first use, so that checking a bundle needs no kernel.
        self._query = empty_pyramids(settings.pair_trees, words)
        self._leaves = np.zeros(settings.pair_trees, np.int32)

    def __call__(self, features: NDArray[np.uint8], out: NDArray[np.float64]) -> None:
        """Fill `out` with a probability per class."""
        if not self._built:
            self._built = True
            build_pyramids(self._packed, self._words, self._centroids)
        build_pyramids(features.reshape(len(self._query), -1), self._words, self._query)
        descend(self._forest.nodes, self._forest.roots, self._centroids, self._query, self._words, self._leaves)
        average_leaves(self._posteriors, self._leaves, out)
