"""The random forest that classifies a bag of textons."""

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.bundle.fields import Fields
from kinegrove.edge.kernels.kernel import F64_1D, I32_1D, U8_2D, Kernel
from kinegrove.edge.models.trees import Forest, walk

MAX_TREES = 1024


@Kernel
def average_leaves(posteriors: U8_2D, leaves: I32_1D, out: F64_1D) -> None:
    """The sum of the rows `posteriors[leaves]`, scaled to add up to 1. Even shares if they are all zero."""
    total = 0
    out[:] = 0
    for leaf in leaves:
        for c in range(out.size):
            out[c] += posteriors[leaf, c]
            total += posteriors[leaf, c]
    for c in range(out.size):
        out[c] = out[c] / total if total else 1 / out.size


class ForestHead:
    def __init__(self, fields: Fields, features: int, classes: int) -> None:
        forest = Forest.read(fields, features, MAX_TREES)
        self._posteriors = fields.array("posteriors", np.uint8, forest.leaves, classes)
        taps = np.zeros((features, 4), np.int32)
        taps[:, 0], taps[:, 1] = np.arange(features), 1
        self._steps = forest.steps(taps)
        self._place = np.zeros(1, np.int32)
        self._leaves = np.zeros((forest.trees, 1), np.int32)

    def __call__(self, features: NDArray[np.uint8], out: NDArray[np.float64]) -> None:
        """Fill `out` with a probability per class."""
        walk(*self._steps, features, self._place, 1, self._leaves)
        average_leaves(self._posteriors, self._leaves.reshape(-1), out)
