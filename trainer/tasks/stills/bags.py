"""Ridge regression from the bags of pictures to what they show."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.learn.linear_head import fit_ridges
from kinegrove.trainer.learn.splits import assign_folds

FOLDS = 4
PENALTY, SCALING = 2e-4, 0.75


def folds_of(targets: NDArray[np.bool_], groups: Sequence[str]) -> NDArray[np.intp]:
    """A fold for each picture, such that the rarest label of each is spread over the folds."""
    rarest = (targets / (targets.sum(axis=0) + 1)).argmax(axis=1)
    return assign_folds(list(map(str, rarest)), groups, FOLDS)


def shown_bags(bags: NDArray[np.uint8], mirrored: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """`bags` (pictures, 2, leaves) as they are learned: a picture that is not `mirrored` is shown twice as it is."""
    bags[~mirrored, 1] = bags[~mirrored, 0]
    return bags if mirrored.any() else bags[:, :1]


def fit_bags(
    bags: NDArray[np.uint8],
    targets: NDArray[np.bool_],
    weights: NDArray[np.float64],
    folds: NDArray[np.intp],
    workers: Workers,
) -> tuple[dict[str, Any], NDArray[np.float64] | None]:
    """A linear head for `bags` (pictures, views, leaves), and each picture's outputs from a head that never saw it.

    Those are None if there is only one fold.
    """
    _, views, leaves = bags.shape

    def fit(known: NDArray[np.bool_]) -> dict[str, Any]:
        own = np.repeat(weights[known] / weights[known].sum() / views, views)
        rows = bags[known].reshape(-1, leaves), targets[known].repeat(views, axis=0)
        return fit_ridges(*rows, own, [PENALTY], SCALING)[0]

    held = range(folds.max() + 1 if folds.any() else 0)
    head, *others = workers.map("Fitting labels", fit, [(folds != fold,) for fold in (-1, *held)])
    outputs = np.zeros(targets.shape)
    for fold, other in enumerate(others):
        outputs[folds == fold] = bags[folds == fold, 0] @ other["weights"].T + other["biases"]
    return head, outputs if others else None


def rescaled(head: dict[str, Any], slope: float, middle: float) -> dict[str, Any]:
    """The head whose outputs are `slope * (outputs - middle)`."""
    return {"weights": float(slope) * head["weights"], "biases": float(slope) * (head["biases"] - float(middle))}
