"""How unlike a class's training snippets a snippet is, even when no other class fits it better."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.bundle.fields import Fields

SHARPENING = (0.1, 50.0)
LIMITS = (0.01, 100.0)
TINY = 1e-300  # A probability can round to 0.


def ridge_outputs(scores: NDArray[np.float64], sharpening: float) -> NDArray[np.float64]:
    """Undo a linear head's softmax, along the last axis. Its targets add up to 1, and so do its outputs."""
    logits = np.log(scores + TINY) / sharpening
    outputs: NDArray[np.float64] = logits + (1 - logits.sum(axis=-1, keepdims=True)) / scores.shape[-1]
    return outputs


@dataclass(frozen=True)
class Novelty:
    """The BOST head aims at 1 for the true class and 0 for the others. Motion that it never learned misses that
    target, by falling short, overshooting or stirring other classes, all of which a softmax hides.
    """

    sharpening: float
    limits: NDArray[np.float32]

    @classmethod
    def read(cls, fields: Fields, classes: int) -> "Novelty":
        limits = fields.array("limits", np.float32, classes)
        fields.within(limits, *LIMITS, "a limit")
        return cls(fields.number("sharpening", *SHARPENING), limits)

    def __call__(self, bost: NDArray[np.float64], label: int) -> float:
        """The distance from the target of class `label`, over that class's limit."""
        miss = ridge_outputs(bost, self.sharpening)
        miss[label] -= 1
        return float(np.sqrt(miss @ miss) / self.limits[label])
