"""A linear classifier with int8 weights."""

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.bundle.fields import Fields
from kinegrove.edge.kernels.elementary import exp
from kinegrove.edge.kernels.kernel import F32_1D, F64_1D, I8_2D, U8_1D, Kernel

MAX_FEATURES = 1 << 16  # So that a dot product fits in int32.


@Kernel
def linear_scores(weights: I8_2D, scales: F32_1D, biases: F32_1D, features: U8_1D, softmax: int, out: F64_1D) -> None:
    """`scales * (weights @ features) + biases`, or the `softmax` of that."""
    best = -np.inf
    for c in range(len(weights)):
        total = np.int32(0)
        for i in range(features.size):
            total = np.int32(total + weights[c, i] * features[i])
        out[c] = np.float64(total) * scales[c] + biases[c]
        best = max(best, out[c])
    if softmax:
        whole = 0.0
        for c in range(len(weights)):
            out[c] = exp(out[c] - best)
            whole += out[c]
        for c in range(len(weights)):
            out[c] /= whole


class LinearHead:
    def __init__(self, fields: Fields, features: int, classes: int) -> None:
        fields.require(features <= MAX_FEATURES, f"has over {MAX_FEATURES} features")
        self.tables = fields.content
        self._weights = fields.array("weights", np.int8, classes, features)
        self._scales = fields.array("scales", np.float32, classes)
        self._biases = fields.array("biases", np.float32, classes)

    def logits(self, features: NDArray[np.uint8], out: NDArray[np.float64]) -> None:
        linear_scores(self._weights, self._scales, self._biases, features, 0, out)

    def __call__(self, features: NDArray[np.uint8], out: NDArray[np.float64]) -> None:
        """Fill `out` with a probability per class: the softmax of the logits."""
        linear_scores(self._weights, self._scales, self._biases, features, 1, out)
