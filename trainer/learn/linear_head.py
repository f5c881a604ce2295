"""Fits `edge.models.linear_head`: ridge regression, one class against the rest."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import Ridge

from kinegrove.trainer.learn.splits import balancing_weights

PENALTY = 6e-5  # For features of unit mean norm and weights that add up to 1.
LEAST_SPREAD = 2.0  # In steps of a feature. Keeps a bin that is almost always empty from being magnified.


def fit_ridge(
    features: NDArray[np.uint8], targets: NDArray[Any], weights: NDArray[np.float64], penalty: float, scaling: float
) -> dict[str, Any]:
    """Weights for raw features whose outputs aim at `targets` (examples, outputs).

    Features are divided by their spread to the power `scaling`: part of the way to standardising, so that rare
    codewords are heard without being trusted fully.
    """
    inputs = features.astype(np.float32)
    spread = inputs.std(axis=0)
    gain = 1 / (spread + np.float32(LEAST_SPREAD)) ** scaling
    gain /= max(np.linalg.norm(spread * gain), 1)
    inputs *= gain
    ridge = Ridge(penalty, solver="cholesky", copy_X=False).fit(inputs, targets.astype(np.float32), weights)
    return {
        "weights": np.ascontiguousarray(ridge.coef_ * gain, np.float32),
        "biases": ridge.intercept_.astype(np.float32),
    }


def fit_linear_head(features: NDArray[np.uint8], labels: NDArray[np.intp], classes: int) -> dict[str, Any]:
    """Outputs aim at 1 for the true class and 0 for the others."""
    return fit_ridge(features, np.eye(classes)[labels], balancing_weights(labels), PENALTY, 0.5)
