"""Fits `edge.linear_head`: ridge regression, one class against the rest."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import Ridge

from trainer.splits import balancing_weights

PENALTY = 6e-5  # For features of unit mean norm and weights that add up to 1.
LEAST_SPREAD = 2.0  # In steps of a feature. Keeps a bin that is almost always empty from being magnified.


def fit_linear_head(features: NDArray[np.uint8], labels: NDArray[np.intp], classes: int) -> dict[str, Any]:
    """Weights for raw features whose outputs aim at 1 for the true class and 0 for the others.

    Features are divided by the root of their spread: halfway to standardising, so that rare codewords are
    heard without being trusted fully.
    """
    inputs = features.astype(np.float32)
    spread = inputs.std(axis=0)
    gain = 1 / np.sqrt(spread + np.float32(LEAST_SPREAD))
    gain /= max(np.linalg.norm(spread * gain), 1)
    inputs *= gain
    targets = np.eye(classes, dtype=np.float32)[labels]
    ridge = Ridge(PENALTY, solver="cholesky", copy_X=False).fit(inputs, targets, balancing_weights(labels))
    return {
        "weights": np.ascontiguousarray(ridge.coef_ * gain, np.float32),
        "biases": ridge.intercept_.astype(np.float32),
    }
