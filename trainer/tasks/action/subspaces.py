"""Fits `edge.action.familiarity`: the mean and principal axes of each class's snippets."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.extmath import randomized_svd

from kinegrove.edge.action.familiarity import off_subspace

AXES = 4
LEAST_DISTANCE = 100.0  # For a class with so few snippets that its subspace holds them all.


def fit_subspaces(features: NDArray[np.uint8], labels: NDArray[np.intp], classes: int) -> dict[str, Any]:
    """The `familiarity` section, less its sharpening."""
    means, axes = (
        np.zeros((classes, features.shape[1]), np.uint8),
        np.zeros((classes, AXES, features.shape[1]), np.int8),
    )
    scales, typical = np.zeros((classes, AXES), np.float32), np.full(classes, LEAST_DISTANCE, np.float32)
    for label in np.unique(labels[labels < classes]):
        own = np.ascontiguousarray(features[labels == label])
        means[label] = np.rint(own.mean(axis=0))
        if rank := min(AXES, len(own) // 8):
            found = randomized_svd(own.astype(np.float32) - means[label], rank, random_state=0)[2]
            scales[label, :rank] = np.abs(found).max(axis=1) / 127
            axes[label, :rank] = np.rint(found / scales[label, :rank, None])
        distances = [off_subspace(row, means[label], axes[label], scales[label]) for row in own]
        typical[label] = max(np.sqrt(np.median(distances)), LEAST_DISTANCE)
    return {"means": means, "axes": axes, "scales": scales, "typical": typical}
