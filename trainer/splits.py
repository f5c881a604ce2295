"""Splits in which no group stands on both sides."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from trainer.cache import file_digest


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


def join_copies(paths: Sequence[Path], groups: Sequence[str], say: Callable[[str], None]) -> list[str]:
    """The groups, with each copy of a file in the group of the first, so that no split can part them."""
    firsts: dict[str, int] = {}
    originals = [firsts.setdefault(file_digest(path), number) for number, path in enumerate(paths)]
    if moved := [(own, first) for own, first in enumerate(originals) if groups[own] != groups[first]]:
        say(
            f"Warning: {len(moved):,} file(s) are copies, and could have been tested on themselves. Each now shares "
            f"its original's group. The first is {paths[moved[0][0]]}, a copy of {paths[moved[0][1]]}."
        )
    return [groups[first] for first in originals]


def balancing_weights(labels: NDArray[np.intp]) -> NDArray[np.float64]:
    """Weights that add up to 1 and give each class that occurs the same share."""
    weights: NDArray[np.float64] = 1 / np.bincount(labels)[labels]
    weights /= weights.sum()
    return weights
