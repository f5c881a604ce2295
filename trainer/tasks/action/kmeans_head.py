"""Fits the paper's kernel k-means forest on relationship histograms."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.action.pyramid_match import build_pyramids, empty_pyramids, match_all
from kinegrove.edge.action.settings import FeatureSettings
from kinegrove.edge.models.trees import LEFT, RIGHT
from kinegrove.trainer.learn.splits import balancing_weights
from kinegrove.trainer.learn.trees import forest_table

BRANCHES, DEPTH, ROUNDS = 10, 3, 8
LEAST_TO_SPLIT = 2 * BRANCHES


def _pyramids(features: NDArray[np.uint8], words: int) -> NDArray[np.int32]:
    pyramids = empty_pyramids(len(features), words)
    build_pyramids(np.ascontiguousarray(features), words, pyramids)
    return pyramids


def cluster(
    features: NDArray[np.uint8], words: int, rng: np.random.Generator
) -> tuple[NDArray[np.uint8], NDArray[np.intp]]:
    """k-means under the pyramid match: centroids, and for each row the one that it matches best."""
    pyramids = _pyramids(features, words)
    histograms = pyramids[:, : features.shape[1]]
    centroids = features[rng.permutation(len(features))[:BRANCHES]]
    nearest = np.full(len(features), -1)
    for remaining in reversed(range(ROUNDS)):
        matches = np.zeros((len(features), len(centroids)), np.int64)
        match_all(pyramids, _pyramids(centroids, words), words, matches)
        before, (used, nearest) = nearest, np.unique(matches.argmax(axis=1), return_inverse=True)
        centroids = centroids[used]
        if not remaining or np.array_equal(before, nearest):
            break
        means = [histograms[nearest == number].mean(axis=0) for number in range(len(used))]
        centroids = np.rint(np.sqrt(means)).astype(np.uint8)
    return centroids, nearest


def _grow_tree(
    features: NDArray[np.uint8], labels: NDArray[np.intp], classes: int, words: int, rng: np.random.Generator
) -> tuple[list[list[int]], list[NDArray[np.uint8]], list[NDArray[Any]]]:
    """A tree's nodes, their centroids and its leaves' posteriors, laid out as `descend` reads them."""
    nodes: list[list[int]] = []
    centroids: list[NDArray[np.uint8]] = []
    posteriors: list[NDArray[Any]] = []
    weights = balancing_weights(labels)

    def leaf(members: NDArray[np.intp]) -> int:
        shares = np.bincount(labels[members], weights[members], classes)
        posteriors.append(shares / (shares.sum() or 1))
        return -len(posteriors)

    def split(members: NDArray[np.intp], depth: int) -> int:
        if depth == DEPTH or (depth and (len(members) < LEAST_TO_SPLIT or np.ptp(labels[members]) == 0)):
            return leaf(members)
        means, nearest = cluster(features[members], words, rng)
        first = len(nodes)
        nodes.extend([0, 0, 0, first + number + 1] for number in range(len(means)))
        centroids.extend(means)
        nodes[-1][RIGHT] = leaf(members[:0])  # Ends the list of siblings, and is never reached.
        for number in range(len(means)):
            nodes[first + number][LEFT] = split(members[nearest == number], depth + 1)
        return first

    split(np.arange(len(labels)), 0)
    return nodes, centroids, posteriors


def fit_kmeans_head(
    features: NDArray[np.uint8],
    labels: NDArray[np.intp],
    classes: int,
    settings: FeatureSettings,
    rng: np.random.Generator,
) -> dict[str, Any]:
    words = 1 << settings.pair_depth
    grown = [_grow_tree(own, labels, classes, words, rng) for own in np.hsplit(features, settings.pair_trees)]
    trees, centroids, posteriors = zip(*grown, strict=True)
    table = forest_table(trees)
    table["nodes"][:, 0] = np.arange(len(table["nodes"]))
    return {**table, "centroids": np.concatenate(centroids), "posteriors": np.concatenate(posteriors, dtype=np.float32)}
