"""Decides which classes may be learned from mirror images: all but those, like enter and leave, that it would confuse.

Two ridge regressions are fitted, one with the mirror images and one without. If the first makes held-out examples of
one class look much more like another class, the two differ by direction.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.trainer.data.labels import listed
from kinegrove.trainer.learn.sampling import share_out
from kinegrove.trainer.learn.splits import assign_folds

ROWS, FOLDS = 1500, 3
PENALTY = 1.0  # Beside a kernel whose mean diagonal is 1.
LEAST_RISE = 0.1  # In the other class's output, which aims at 1 or 0. Walking left and right give 0.2 to 0.35.
LEAST_ERRORS = 2.0  # Standard errors by which the rise must be over 0.


@dataclass(frozen=True)
class Trial:
    """`features` (rows, n), `targets` (rows, classes), and for each row if it is `mirrored` and which of the user's
    `examples` it is from, by number. `groups` has a name for each example.
    """

    features: NDArray[Any]
    targets: NDArray[np.bool_]
    mirrored: NDArray[np.bool_]
    examples: NDArray[np.intp]
    groups: Sequence[str]

    @classmethod
    def of_pairs(cls, features: NDArray[Any], targets: NDArray[np.bool_], groups: Sequence[str]) -> "Trial":
        """`features` is (examples, 2, n): of each example, and of its mirror image."""
        rows = np.arange(2 * len(features))
        return cls(features.reshape(len(rows), -1), targets[rows // 2], rows % 2 == 1, rows // 2, groups)


def _sample(labels: NDArray[np.intp], rng: np.random.Generator) -> NDArray[np.intp]:
    """About `ROWS` rows, in order, with an even share for each class."""
    present, counts = np.unique(labels, return_counts=True)
    quotas = share_out(ROWS, counts.astype(float), np.arange(len(present)))
    own = (
        rng.permutation(np.flatnonzero(labels == label))[:quota] for label, quota in zip(present, quotas, strict=True)
    )
    return np.sort(np.concatenate(list(own)))


def _folds(labels: NDArray[np.intp], examples: NDArray[np.intp], groups: Sequence[str]) -> NDArray[np.intp]:
    """By group. A class within one fold is parted by example instead: here a leak is better than no answer."""
    folds = assign_folds(list(map(str, labels)), [groups[each] for each in examples], FOLDS)
    for label in np.unique(labels):
        if len(np.unique(folds[own := labels == label])) == 1:
            folds[own] = np.unique(examples[own], return_inverse=True)[1] % FOLDS
    return folds


def rises(trial: Trial, rng: np.random.Generator) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """(classes, classes): how far mirroring raises the column's output on the row's examples, and its error."""
    labels = (trial.targets / (trial.targets.sum(axis=0) + 1)).argmax(axis=1)  # The rarest of each row.
    rows = _sample(labels, rng)
    labels, mirrored, examples = labels[rows], trial.mirrored[rows], trial.examples[rows]
    inputs, targets = trial.features[rows].astype(np.float32), trial.targets[rows].astype(np.float64)
    inputs -= inputs.mean(axis=0)
    inputs /= np.sqrt(inputs.std(axis=0) + 2)
    kernel = (inputs @ inputs.T).astype(np.float64)
    kernel = kernel / max(kernel.diagonal().mean(), 1e-9) + 1
    folds, change = _folds(labels, examples, trial.groups), np.zeros(targets.shape)
    for fold in np.unique(folds):
        for sign, known in ((1, folds != fold), (-1, (folds != fold) & ~mirrored)):
            dual = np.linalg.solve(kernel[np.ix_(known, known)] + PENALTY * np.eye(known.sum()), targets[known])
            change[folds == fold] += sign * (kernel[np.ix_(folds == fold, known)] @ dual).clip(0, 1)
    change *= 1 - targets
    rise, error = np.zeros((2, targets.shape[1], targets.shape[1]))
    for label in range(targets.shape[1]):
        own = (targets[:, label] > 0) & ~mirrored
        if means := [change[own & (examples == each)].mean(axis=0) for each in np.unique(examples[own])]:
            rise[label], error[label] = np.mean(means, axis=0), np.std(means, axis=0) / np.sqrt(max(len(means) - 1, 1))
    return rise, error


def choose_mirrored(
    setting: bool | None, classes: Sequence[str], trial: Callable[[], Trial], seed: int, say: Callable[[str], None]
) -> NDArray[np.bool_]:
    """Whether to mirror each class: as the user's `setting` has it, or if that is None, as the `trial` shows."""
    if setting is not None or len(classes) < 2:
        return np.full(len(classes), setting is not False)
    rise, error = rises(trial(), np.random.default_rng([seed, 2]))
    confused = (rise > LEAST_RISE) & (rise > LEAST_ERRORS * error)
    directional = np.asarray((confused | confused.T).any(axis=0))
    if names := [name for name, own in zip(classes, directional, strict=True) if own]:
        others = "" if directional.all() else " The other classes are also learned mirrored."
        say(f"Not mirroring {listed(names)}: in this data, they differ by direction.{others}")
    else:
        say("Mirroring every class: in this data, none differs from another by direction.")
    return ~directional


def mirrored_examples(targets: NDArray[np.bool_], mirrored: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The rows of `targets` (examples, classes) that show only `mirrored` classes, if there are any such classes."""
    return np.asarray(mirrored.any() & ~targets[:, ~mirrored].any(axis=1))


def provenance_of(classes: Sequence[str], mirrored: NDArray[np.bool_]) -> dict[str, Any]:
    unmirrored = [name for name, own in zip(classes, mirrored, strict=True) if not own]
    return {"mirror": bool(mirrored.any())} | ({"except": unmirrored} if mirrored.any() and unmirrored else {})
