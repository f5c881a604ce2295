"""Fits `edge.models.linear_head`: ridge regression, one class against the rest."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve

from kinegrove.trainer.learn.splits import balancing_weights

PENALTIES = 2e-5, 1e-4, 5e-4  # For features of unit mean norm and weights that add up to 1.
LEAST_SPREAD = 2.0  # In steps of a feature. Keeps a bin that is almost always empty from being magnified.


def fit_ridges(
    features: NDArray[np.uint8],
    targets: NDArray[Any],
    weights: NDArray[np.float64],
    penalties: Sequence[float],
    scaling: float,
) -> list[dict[str, Any]]:
    """For each penalty, weights for raw features whose outputs aim at `targets` (examples, outputs).

    Features are divided by their spread to the power `scaling`: part of the way to standardising, so that rare
    codewords are heard without being trusted fully. scikit-learn's fit would form the Gram matrix for each penalty.
    """
    inputs, shares = features.astype(np.float32), (weights / weights.sum()).astype(np.float32)
    spread, roots = inputs.std(axis=0), np.sqrt(weights.astype(np.float32))[:, None]
    gain = 1 / (spread + np.float32(LEAST_SPREAD)) ** scaling
    gain /= max(np.linalg.norm(spread * gain), 1)
    centre, level = shares @ inputs, shares @ targets.astype(np.float32)
    inputs -= centre
    inputs *= gain
    inputs *= roots
    aims, dual = (targets.astype(np.float32) - level) * roots, len(inputs) < inputs.shape[1]
    gram, heads = inputs @ inputs.T if dual else inputs.T @ inputs, []
    diagonal = gram.diagonal().copy()
    for penalty in penalties:
        np.fill_diagonal(gram, diagonal + np.float32(penalty))
        solved = solve(gram.T, aims if dual else inputs.T @ aims, assume_a="pos", check_finite=False)
        found = np.ascontiguousarray((solved.T @ inputs if dual else solved.T) * gain, np.float32)
        heads.append({"weights": found, "biases": level - found @ centre})
    return heads


def fit_linear_heads(features: NDArray[np.uint8], labels: NDArray[np.intp], classes: int) -> list[dict[str, Any]]:
    """One for each of `PENALTIES`. Outputs aim at 1 for the true class and 0 for the others."""
    return fit_ridges(features, np.eye(classes)[labels], balancing_weights(labels), PENALTIES, 0.5)
