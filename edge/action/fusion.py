"""Late fusion of the two heads, and calibration of the result."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.bundle.fields import Fields

FLOOR = 1e-4  # A forest can give a class nothing at all, which no calibration could then lift.
SHARPNESS = (0.05, 20.0)


@dataclass(frozen=True)
class Fusion:
    """P(c) is proportional to (alpha_c P_hsrm(c) + (1 - alpha_c) P_bost(c) + FLOOR) ** sharpness.

    An answer whose best P is under `threshold` is `unknown`.
    """

    alphas: NDArray[np.float32]
    sharpness: float
    threshold: float

    @classmethod
    def read(cls, fields: Fields, classes: int) -> "Fusion":
        alphas = fields.array("alphas", np.float32, classes)
        fields.within(alphas, 0, 1, "a weight")
        return cls(alphas, fields.number("sharpness", *SHARPNESS), fields.number("threshold", 0, 1))

    def __call__(self, bost: NDArray[np.float64], hsrm: NDArray[np.float64]) -> NDArray[np.float64]:
        """Classes lie along the last axis."""
        raised = (bost + self.alphas * (hsrm - bost) + FLOOR) ** self.sharpness
        fused: NDArray[np.float64] = raised / raised.sum(axis=-1, keepdims=True)
        return fused


def class_shares(scores: NDArray[np.float64], classes: int) -> NDArray[np.float64]:
    """Probabilities of the classes alone. That of clutter, if it follows them, is shared out evenly, as doubt."""
    return scores[..., :classes] + scores[..., classes:] / classes if scores.shape[-1] > classes else scores
