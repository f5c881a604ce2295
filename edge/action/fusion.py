"""Late fusion of the two heads, and calibration of the result."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.bundle.fields import Fields
from kinegrove.edge.kernels.elementary import exp, ln
from kinegrove.edge.kernels.kernel import F32_1D, F64_2D, Kernel

FLOOR = 1e-4  # A forest can give a class nothing at all, which no calibration could then lift.
SHARPNESS = (0.05, 20.0)


@Kernel
def fuse(bost: F64_2D, hsrm: F64_2D, alphas: F32_1D, sharpness: float, out: F64_2D) -> None:
    for row in range(len(out)):
        own, best, total = out[row], FLOOR, 0.0
        for c in range(len(own)):
            own[c] = bost[row, c] + alphas[c] * (hsrm[row, c] - bost[row, c]) + FLOOR
            best = max(best, own[c])
        for c in range(len(own)):
            own[c] = exp(sharpness * ln(own[c] / best))
            total += own[c]
        for c in range(len(own)):
            own[c] /= total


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
        """Each is (snippets, classes)."""
        bost, hsrm, fused = bost.astype(float, order="C"), hsrm.astype(float, order="C"), np.empty(bost.shape)
        fuse(bost, hsrm, self.alphas, self.sharpness, fused)
        return fused


def class_shares(scores: NDArray[np.float64], classes: int) -> NDArray[np.float64]:
    """Probabilities of the classes alone. That of clutter, if it follows them, is shared out evenly, as doubt."""
    return scores[..., :classes] + scores[..., classes:] / classes if scores.shape[-1] > classes else scores
