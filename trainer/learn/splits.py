"""Splits in which no group stands on both sides."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


def assign_folds(labels: Sequence[str], groups: Sequence[str], folds: int) -> NDArray[np.intp]:
    """A fold for each example. Each group, largest first, joins the fold that has least of its classes.

    Unlike scikit-learn's StratifiedGroupKFold, this accepts classes with fewer examples than folds, and
    leaves no fold empty while there are groups enough.
    """
    members: dict[str, Counter[str]] = defaultdict(Counter)
    for label, group in zip(labels, groups, strict=True):
        members[group][label] += 1
    contents: list[Counter[str]] = [Counter() for _ in range(folds)]
    fold_of = {}
    for group, own in sorted(members.items(), key=lambda item: -item[1].total()):
        crowding = [(sum(held[label] * count for label, count in own.items()), held.total()) for held in contents]
        fold_of[group] = crowding.index(min(crowding))
        contents[fold_of[group]] += own
    return np.array([fold_of[group] for group in groups])


def testable(labels: NDArray[np.intp], folds: NDArray[np.intp]) -> NDArray[np.bool_]:
    """The examples whose class, and one other, are still known without their fold."""
    chosen = np.zeros(len(labels), bool)
    for fold in np.unique(folds):
        if len(known := np.unique(labels[folds != fold])) > 1:
            chosen |= (folds == fold) & np.isin(labels, known)
    # Answers for one class alone would teach a calibration to favour it.
    return chosen & (len(np.unique(labels[chosen])) > 1)


def balancing_weights(labels: NDArray[np.intp]) -> NDArray[np.float64]:
    """Weights that add up to 1 and give each class that occurs the same share."""
    weights: NDArray[np.float64] = 1 / np.bincount(labels)[labels]
    weights /= weights.sum()
    return weights
