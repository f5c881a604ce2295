"""Fits the paper's random forest on bags of textons."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier

from kinegrove.trainer.learn.trees import forest_table, from_sklearn

TREES, DEPTH, BOOTSTRAP = 15, 8, 0.7
LEAST_IN_LEAF = 8  # Snippets, or a hundredth of them if that is fewer. Neighbouring snippets are nearly the same.


def fit_forest_head(
    features: NDArray[np.uint8], labels: NDArray[np.intp], classes: int, rng: np.random.Generator
) -> dict[str, Any]:
    forest = RandomForestClassifier(
        TREES,
        criterion="entropy",
        max_depth=DEPTH,
        min_samples_leaf=min(LEAST_IN_LEAF, len(labels) // 100 + 1),
        max_samples=int(np.ceil(BOOTSTRAP * len(labels))),
        class_weight="balanced",
        random_state=int(rng.integers(1 << 31)),
    ).fit(features, labels)
    trees, leaves = zip(*(from_sklearn(tree.tree_) for tree in forest.estimators_), strict=True)
    shares = np.concatenate(leaves)
    posteriors = np.zeros((len(shares), classes), np.float32)
    posteriors[:, forest.classes_] = shares / shares.sum(axis=1, keepdims=True)
    return {**forest_table(trees), "posteriors": posteriors}
