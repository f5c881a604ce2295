"""Tells who in a labelled clip does the action: multiple-instance learning, in one round.

A model that learned from every actor of the other groups scores each actor. Whoever does the action is like those of
its class alone, while a passer-by is like the passers-by of any class, or like nobody.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import Ridge

from kinegrove.trainer.learn.splits import balancing_weights
from kinegrove.trainer.tasks.action.encode import Examples

LEAST_POINTS = 0.15  # Of those of the clip's busiest actor. With fewer, it is a shadow or a scrap of another.
MARGIN = 0.25  # By which an actor's output may trail the best in its clip, where 1 is the target.
ROWS, PENALTY = 1200, 3e-4


def _outputs(
    examples: Examples, asked: NDArray[np.bool_], folds: NDArray[np.intp], rng: np.random.Generator
) -> NDArray[np.float64]:
    """For each row that is `asked` for, the output of its class, from a ridge fit without its fold."""
    outputs, labels = np.zeros(len(folds)), examples.labels
    scale = 1 / max(float(np.linalg.norm(examples.bost[:: len(folds) // ROWS + 1].std(axis=0))), 1)
    for fold in np.unique(folds[asked]):
        known, own = rng.permutation(np.flatnonzero(folds != fold))[:ROWS], np.flatnonzero(asked & (folds == fold))
        if len(np.unique(labels[known])) > 1:
            targets = np.eye(labels.max() + 1, dtype=np.float32)[labels[known]]
            ridge = Ridge(PENALTY).fit(
                np.float32(scale) * examples.bost[known], targets, balancing_weights(labels[known])
            )
            outputs[own] = ridge.predict(np.float32(scale) * examples.bost[own])[np.arange(len(own)), labels[own]]
    return outputs


def without_passers_by(
    examples: Examples, background: int | None, folds: NDArray[np.intp], rng: np.random.Generator
) -> Examples:
    """`folds` has a number for each clip. All that moves in the `background` class is an example of it."""
    if not len(examples.labels):
        return examples
    bags, actor = np.unique(np.c_[examples.clips, examples.views, examples.actors], axis=0, return_inverse=True)
    actor, film = actor.ravel(), np.unique(bags[:, :2], axis=0, return_inverse=True)[1].ravel()

    def best_of_film(values: NDArray[Any]) -> NDArray[np.float64]:
        best = np.full(film.max() + 1, -np.inf)
        np.maximum.at(best, film, values)
        return best[film]

    points, free = np.bincount(actor, examples.points), examples.labels == background
    busy = points >= LEAST_POINTS * best_of_film(points)
    rivals = (busy & (np.bincount(film, busy)[film] > 1))[actor] & ~free
    means = np.zeros(len(bags))
    if rivals.any():
        kept = busy[actor] | free
        outputs = _outputs(examples.only(kept), rivals[kept], folds[examples.clips[kept]], rng)
        # A brief actor is trusted less: it counts as if it had two more snippets, of output 0.
        means = np.bincount(actor[kept], outputs, len(bags)) / (np.bincount(actor) + 2)
    means[~busy] = -np.inf
    return examples.only((means >= best_of_film(means) - MARGIN)[actor] | free)
