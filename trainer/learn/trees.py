"""Builds the flat tree table of `edge.models.trees`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


def forest_table(trees: Sequence[ArrayLike]) -> dict[str, Any]:
    """`nodes` and `roots` of trees given as rows of feature, threshold, left and right."""
    tables = [np.array(tree, np.int16).reshape(-1, 4) for tree in trees]
    return {"nodes": np.concatenate(tables), "roots": np.cumsum([0, *map(len, tables)], dtype=np.int32)}


def from_sklearn(tree: Any) -> tuple[ArrayLike, ArrayLike]:
    """The rows and leaf values of a fitted `tree_` on integer features. A lone leaf gets a node above it."""
    inner = tree.children_left >= 0
    if not inner.any():
        return [[0, 0, ~0, ~1]], tree.value[[0, 0], 0]
    number = np.where(inner, np.cumsum(inner) - 1, -np.cumsum(~inner))
    columns = tree.feature, np.floor(tree.threshold), number[tree.children_left], number[tree.children_right]
    return np.column_stack(columns)[inner], tree.value[~inner, 0]
