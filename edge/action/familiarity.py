"""How like a class's training snippets a snippet is, even when no other class fits it better.

The BOST head is a ridge fit that aims at 1 for the true class, and its softmax hides by how much it falls short. A
linear head also cannot see what is new in a direction that no class varies in, but a class's principal subspace can:

    familiarity = min(output, 1) - WEIGHT ln(distance from the subspace / that of a typical training snippet)
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.bundle.fields import Fields
from kinegrove.edge.kernels.kernel import F32_1D, I8_2D, U8_1D, Kernel

WEIGHT = 0.6
SHARPENING = (0.1, 50.0)
LIMITS = (0.01, 100.0)
MAX_AXES = 32
TINY = 1e-300  # A probability can round to 0.


def ridge_outputs(scores: NDArray[np.float64], sharpening: float) -> NDArray[np.float64]:
    """Undo a linear head's softmax, along the last axis. Its targets add up to 1, and so do its outputs."""
    logits = np.log(scores + TINY) / sharpening
    outputs: NDArray[np.float64] = logits + (1 - logits.sum(axis=-1, keepdims=True)) / scores.shape[-1]
    return outputs


@Kernel
def off_subspace(features: U8_1D, mean: U8_1D, axes: I8_2D, scales: F32_1D) -> int:
    """The squared distance from the subspace through `mean`, whose orthonormal axes are `scales * axes`. At least 1."""
    squared = np.int32(0)
    for i in range(len(mean)):
        away = np.int16(np.int16(features[i]) - np.int16(mean[i]))
        squared = np.int32(squared + away * away)
    left = np.float64(squared)
    for axis in range(len(axes)):
        along = np.int32(0)
        for i in range(len(mean)):
            along = np.int32(along + np.int16(np.int16(features[i]) - np.int16(mean[i])) * axes[axis, i])
        left -= (np.float64(along) * scales[axis]) ** 2
    return int(max(left, 1.0))


@dataclass(frozen=True)
class Familiarity:
    """The subspaces lie in the last bins of BOST, which are those of the bands."""

    sharpening: float
    means: NDArray[np.uint8]
    axes: NDArray[np.int8]
    scales: NDArray[np.float32]
    typical: NDArray[np.float32]

    @classmethod
    def read(cls, fields: Fields, classes: int, bins: int) -> "Familiarity":
        means, axes = fields.array("means", np.uint8, classes, bins), fields.array("axes", np.int8, classes, None, bins)
        fields.require(axes.shape[1] <= MAX_AXES, f"has over {MAX_AXES} axes")
        scales, typical = (
            fields.array("scales", np.float32, *axes.shape[:2]),
            fields.array("typical", np.float32, classes),
        )
        fields.within(scales, 0, 1, "a scale")
        fields.within(typical, 1, 1e6, "a distance")
        return cls(fields.number("sharpening", *SHARPENING), means, axes, scales, typical)

    def __call__(self, bost: NDArray[np.uint8], scores: NDArray[np.float64], label: int) -> float:
        """From BOST's bins and its head's probabilities."""
        squared = off_subspace(bost[-self.means.shape[1] :], self.means[label], self.axes[label], self.scales[label])
        logs = [math.log(each + TINY) / self.sharpening for each in scores.tolist()]
        output = logs[label] + (1 - sum(logs)) / len(logs)
        return min(output, 1.0) - WEIGHT * math.log(math.sqrt(squared) / self.typical.item(label))


@dataclass(frozen=True)
class Novelty:
    """What models of format 1 have instead: a limit on the distance of the head's outputs from their target."""

    sharpening: float
    limits: NDArray[np.float32]

    @classmethod
    def read(cls, fields: Fields, classes: int) -> "Novelty":
        limits = fields.array("limits", np.float32, classes)
        fields.within(limits, *LIMITS, "a limit")
        return cls(fields.number("sharpening", *SHARPENING), limits)

    def __call__(self, bost: NDArray[np.uint8], scores: NDArray[np.float64], label: int) -> float:
        """As a familiarity, which is 0 at the limit."""
        miss = ridge_outputs(scores, self.sharpening)
        miss[label] -= 1
        return 1 - float(np.sqrt(miss @ miss) / self.limits[label])
