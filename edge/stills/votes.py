"""A score for each class at each place: the votes of its leaves, spread as far as the colour stays alike."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.kernels.kernel import I32_2D, I64_2D, U8_1D, U8_2D, U16_1D, U16_2D, Kernel, at, helper, weighed

VOTE = 32  # Votes to a nat.
LANES = 4  # Classes whose 16-bit scores share a word, so that one addition serves them all.
MOST_AGAINST = 8000  # The votes that a prior may cast. With 255 from each of `MAX_TREES` trees, they fit in 15 bits.


def likeness(most: int, scale: float) -> NDArray[np.uint8]:
    """A weight for each `colour_distance`, falling from `most` by a factor of e every `scale`, and never to 0."""
    return np.asarray(np.ceil(most * np.exp(np.arange(256) / -scale)), np.uint8)


@helper
def colour_distance(luma: Any, blue: Any, red: Any, colours: U8_2D, place: int) -> int:
    """From 0 to 255. Brightness counts half, since shadows change it."""
    light, tint = abs(np.int64(luma) - colours[0, at(place)]), abs(np.int64(blue) - colours[1, at(place)])
    return int(min((light >> 1) + tint + abs(np.int64(red) - colours[2, at(place)]), 255))


@Kernel
def sum_votes(leaves: I32_2D, votes: I64_2D, prior: I64_2D, scores: I64_2D) -> None:
    """`scores[i]` = `prior[0]` + the sum of `votes[leaves[t, i]]` over the trees t."""
    for i in range(leaves.shape[1]):
        for word in range(votes.shape[1]):
            total = prior[0, word]
            for tree in range(len(leaves)):
                total += votes[at(leaves[tree, i]), word]
            scores[i, word] = total


@helper
def _pull(scores: U16_2D, colours: U8_2D, weights: U8_1D, place: int, towards: int) -> None:
    distance = colour_distance(colours[0, at(place)], colours[1, at(place)], colours[2, at(place)], colours, towards)
    weight = np.uint32(weights[at(distance)])
    rest = np.uint32(256 - weight)
    own: U16_1D = scores[at(place)]
    other: U16_1D = scores[at(towards)]
    for c in range(len(own)):
        own[c] = np.uint32(weighed(rest, np.uint32(own[c]), weight, np.uint32(other[c])) + 128) >> 8


@helper
def _filter_lines(scores: U16_2D, colours: U8_2D, weights: U8_1D, step: int, length: int, gap: int, lines: int) -> None:
    """There and back along `lines` lines, `gap` apart. They advance together, so that none waits on itself."""
    for k in range(1, length):
        for line in range(lines):
            _pull(scores, colours, weights, line * gap + k * step, line * gap + (k - 1) * step)
    for k in range(length - 1, 0, -1):
        for line in range(lines):
            _pull(scores, colours, weights, line * gap + (k - 1) * step, line * gap + k * step)


@Kernel
def spread_scores(scores: U16_2D, colours: U8_2D, weights: U8_1D, rows: int, columns: int) -> None:
    """Go right, left, down and up, moving each place's scores some 256ths of the way to the last place's.

    This is the recursive filter of Gastal and Oliveira (2011).
    """
    _filter_lines(scores, colours, weights, 1, columns, columns, rows)
    _filter_lines(scores, colours, weights, columns, rows, 1, columns)


class VoteCounter:
    """Counts `votes` (leaves, classes) at up to `places` places."""

    def __init__(self, votes: NDArray[np.int8], places: int) -> None:
        self._classes, lanes = votes.shape[1], -(-votes.shape[1] // LANES) * LANES
        table = np.zeros((len(votes), lanes), np.uint16)
        table[:, : self._classes] = votes.astype(np.int16) + 128
        self._votes, self._prior = table.view(np.int64), np.zeros((1, lanes), np.uint16)
        self._scores, self._weights = np.zeros((places, lanes), np.uint16), likeness(205, 40)

    def __call__(
        self, leaves: NDArray[np.int32], prior: NDArray[Any], colours: NDArray[np.uint8], shape: tuple[int, ...]
    ) -> NDArray[np.uint16]:
        """(places, lanes) scores, valid until the next call. Spare lanes hold 0, and a `prior` over 0 counts as 0."""
        scores = self._scores[: leaves.shape[1]]
        self._prior[0, : self._classes] = MOST_AGAINST + np.maximum(np.minimum(prior, 0), -MOST_AGAINST)
        sum_votes(leaves, self._votes, self._prior.view(np.int64), scores.view(np.int64))
        spread_scores(scores, colours, self._weights, shape[0], shape[1])
        return scores
