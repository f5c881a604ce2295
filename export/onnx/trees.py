"""Tree tables as `TreeEnsemble` nodes, whose splits read one feature and whose leaves hold one number."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import numpy_helper

from kinegrove.edge.models.boosted import Boosted
from kinegrove.edge.models.trees import FEATURE, THRESHOLD, Forest
from kinegrove.export.onnx.graph import ML, Graph

BRANCH_LEQ = 0  # The true branch is our left one.


def leaf_trees(forest: Forest) -> NDArray[np.intp]:
    """The tree of each leaf."""
    return np.repeat(np.arange(forest.trees), np.diff(forest.roots) + 1)


def ensemble(graph: Graph, features: str, forest: Forest, values: NDArray[Any], targets: NDArray[np.intp]) -> str:
    """Float (N, targets) from float (N, features). Leaf j adds `values[j]` to column `targets[j]`."""
    children, count = forest.children(), len(forest.nodes)
    is_leaf = (children >= count).astype(int)
    numbers = children - count * is_leaf
    return graph.op(
        "TreeEnsemble",
        features,
        domain=ML,
        n_targets=int(targets.max()) + 1,
        tree_roots=forest.roots[:-1].tolist(),
        nodes_featureids=forest.nodes[:, FEATURE].tolist(),
        nodes_splits=numpy_helper.from_array(forest.nodes[:, THRESHOLD].astype(np.float32)),
        nodes_modes=numpy_helper.from_array(np.full(count, BRANCH_LEQ, np.uint8)),
        nodes_truenodeids=numbers[:, 0].tolist(),
        nodes_trueleafs=is_leaf[:, 0].tolist(),
        nodes_falsenodeids=numbers[:, 1].tolist(),
        nodes_falseleafs=is_leaf[:, 1].tolist(),
        leaf_targetids=targets.tolist(),
        leaf_weights=numpy_helper.from_array(values.astype(np.float32)),
    )


def leaf_numbers(graph: Graph, features: str, forest: Forest) -> str:
    """int64 (N, trees). A bundle has under 2**24 leaves, so float32 holds their numbers exactly."""
    return graph.cast(ensemble(graph, features, forest, np.arange(forest.leaves), leaf_trees(forest)), np.int64)


def summed_rows(graph: Graph, leaves: str, table: NDArray[Any]) -> str:
    """Float (N, columns): the sum over the trees of the rows `table[leaves]`."""
    return graph.sum(graph.cast(graph.op("Gather", table, leaves)), 1)


def differences(graph: Graph, cells: str, places: NDArray[Any], weights: NDArray[Any]) -> str:
    """Float (N, features). Feature f is the sum of `weights[f]` times the two cells `places[f]` of a flat sample."""
    flat = graph.op("Flatten", cells)
    read = [graph.cast(graph.op("Gather", flat, own.astype(np.int32), axis=1)) for own in places.T]
    return graph.op(
        "Add", *(graph.op("Mul", each, own) for each, own in zip(read, weights.T.astype(float), strict=True))
    )


def pair_differences(graph: Graph, cells: str, trees: Boosted) -> str:
    return differences(graph, cells, trees.pairs.clip(0), np.where(trees.pairs < 0, 0, (1, -1)))


def boosted_sum(graph: Graph, cells: str, trees: Boosted) -> str:
    """Float (N,), and exact."""
    targets = np.zeros(trees.forest.leaves, np.intp)
    return graph.reshape(
        ensemble(graph, pair_differences(graph, cells, trees), trees.forest, trees.values, targets), -1
    )


def bag(graph: Graph, visits: str, bins: int, prior: int = 0, scale: int = 255) -> str:
    """Float (1, `bins`): `scale` sqrt(visits to a bin / (N + `prior`)), rounded just as the kernels round it.

    `visits` (N, ...) holds numbers of bins, where `bins` itself stands for none.
    """
    flat = graph.reshape(visits, -1)
    zeros = graph.op("Expand", 0.0, np.array([bins + 1], np.int64))
    hits = graph.op("ScatterElements", zeros, flat, graph.op("Expand", 1.0, graph.op("Shape", flat)), reduction="add")
    total = graph.op("Add", graph.cast(graph.op("Shape", visits, end=1)), float(prior))
    squares = graph.op("Mul", hits, graph.op("Div", float(scale * scale), graph.op("Max", total, 1.0)))
    rounded = graph.op("Floor", graph.op("Add", graph.op("Sqrt", squares), 0.5))
    return graph.reshape(graph.op("Slice", rounded, np.array([0], np.int64), np.array([bins], np.int64)), 1, bins)
