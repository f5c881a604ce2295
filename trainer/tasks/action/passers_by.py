"""Tells who in a labelled clip does the action.

Whoever does it has a like in most other clips of that class, and in few of the rest. A passer-by has a like in the
clips of any class, or in hardly any. So a score is ln(its distance from the rest / its distance from its class).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.metrics.pairwise import euclidean_distances

from kinegrove.trainer.tasks.action.encode import Examples

MARGIN = 0.1  # By which an actor's score may trail the best in its view of the clip.
VIEW_MARGIN = 0.45  # And the best in any view. A dim one may show nothing but the passer-by.
OWN, REST = 0.5, 0.1  # The quantiles, over clips, of the distance from a clip's nearest actor.
MOST_CLIPS = 300  # That an actor is compared with.


def _best(values: NDArray[np.float64], groups: NDArray[Any]) -> NDArray[np.float64]:
    """For each value, the highest of its group."""
    best = np.full(groups.max() + 1, -np.inf)
    np.maximum.at(best, groups, values)
    return np.asarray(best[groups])


def without_passers_by(examples: Examples, background: int | None, rng: np.random.Generator) -> Examples:
    """All that moves in the `background` class is an example of it."""
    keys, first, actor = np.unique(np.c_[examples.clips, examples.views, examples.actors], True, True, axis=0)
    actor, view = actor.ravel(), np.unique(keys[:, :2], axis=0, return_inverse=True)[1].ravel()
    clips, labels, scores = keys[:, 0], examples.labels[first], np.zeros(len(keys))
    contested = np.isin(clips, clips[np.bincount(view)[view] > 1]) & (labels != background)
    if not contested.any():
        return examples
    shares = (1 / np.bincount(actor)[actor]).astype(np.float32)
    means = csr_array((shares, (actor, np.arange(len(actor))))) @ examples.bost
    known = np.flatnonzero(np.isin(clips, rng.permutation(np.unique(clips))[:MOST_CLIPS]))
    starts = np.unique(clips[known], return_index=True)[1]
    nearest = np.minimum.reduceat(euclidean_distances(means[contested], means[known]), starts, axis=1) + 1
    for number, distances in zip(np.flatnonzero(contested), nearest, strict=True):
        alike = labels[known[starts]] == labels[number]
        own, rest = distances[alike & (clips[known[starts]] != clips[number])], distances[~alike]
        if len(own) and len(rest):
            scores[number] = np.log(np.quantile(rest, REST) / np.quantile(own, OWN))
    return examples.only(
        (scores >= np.maximum(_best(scores, view) - MARGIN, _best(scores, clips) - VIEW_MARGIN))[actor]
    )
