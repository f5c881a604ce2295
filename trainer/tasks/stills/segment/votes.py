"""Fits the votes of all leaves together, as a softmax regression, so that trees make up for each other's errors."""

import numba
import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.stills.votes import VOTE

STEPS = 400_000  # Or half a pass over the examples, if that is more, or four passes, if that is less.
RATE, FIRST_SQUARES = 0.3, 5.0


@numba.njit(nogil=True, cache=True)  # type: ignore[untyped-decorator]
def _descend(
    leaves: NDArray[np.uint16], labels: NDArray[np.uint8], order: NDArray[np.intp], votes: NDArray[np.float32]
) -> None:
    """Adagrad, with a rate for each leaf."""
    squares, errors = np.full(len(votes), FIRST_SQUARES), np.zeros(votes.shape[1], np.float32)
    for i in order:
        errors[:] = 0
        for leaf in leaves[i]:
            for c in range(len(errors)):
                errors[c] += votes[leaf, c]
        errors -= errors.max()
        np.exp(errors, errors)
        errors /= errors.sum()
        errors[labels[i]] -= 1
        square = np.float32(0)
        for error in errors:
            square += error * error
        for leaf in leaves[i]:
            squares[leaf] += square
            rate = np.float32(RATE / np.sqrt(squares[leaf]))
            for c in range(len(errors)):
                votes[leaf, c] -= rate * errors[c]


def fit_votes(
    leaves: NDArray[np.uint16],
    labels: NDArray[np.uint8],
    examples: NDArray[np.intp],
    shape: tuple[int, int],
    balance: float,
    rng: np.random.Generator,
) -> NDArray[np.int8]:
    """Votes of `shape` (leaves, classes), from those rows of `leaves` (places, trees) and `labels` that are `examples`.

    An example is drawn with a chance in proportion to its class's size to the power -`balance`.
    """
    votes = np.zeros(shape, np.float32)
    if count := len(examples):
        chances = np.bincount(labels[examples])[labels[examples]] ** -balance
        steps = min(max(STEPS, count // 2), 4 * count)
        _descend(leaves, labels, rng.choice(examples, steps, p=chances / chances.sum()), votes)
    return np.rint(VOTE * votes).clip(-127, 127).astype(np.int8)
