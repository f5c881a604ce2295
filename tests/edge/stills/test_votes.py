import numpy as np
from hypothesis import given

from kinegrove.edge.stills.textons import MAX_TREES
from kinegrove.edge.stills.votes import MOST_AGAINST, VoteCounter, likeness
from tests.seeds import rngs


def spread(scores, colours):
    """The recursive filter on (rows, columns, classes) scores, a whole row or column at a time."""
    for _ in range(2):
        scores, colours = scores.swapaxes(0, 1), colours.swapaxes(0, 1)
        for _ in range(2):
            for k in range(1, len(scores)):
                light, blue, red = np.abs(colours[k] - colours[k - 1]).T
                weight = likeness(205, 40)[np.minimum(light // 2 + blue + red, 255), None].astype(int)
                scores[k] = ((256 - weight) * scores[k] + weight * scores[k - 1] + 128) // 256
            scores, colours = scores[::-1], colours[::-1]
    return scores


@given(rngs)
def test_scores_are_spread_sums_of_votes(rng):
    classes, rows, columns, trees = rng.integers(2, 12, 4).tolist()
    votes, leaves = rng.integers(-128, 128, (50, classes), np.int8), rng.integers(50, size=(trees, rows * columns))
    prior, colours = rng.integers(-9000, 900, classes), rng.integers(rng.choice([9, 256]), size=(3, rows * columns))
    scores = VoteCounter(votes, 200)(leaves.astype(np.int32), prior, colours.astype(np.uint8), (rows, columns))
    sums = votes[leaves].sum(axis=0) + prior.clip(-MOST_AGAINST, 0) + MOST_AGAINST + 128 * trees
    expected = spread(sums.reshape(rows, columns, -1), colours.T.reshape(rows, columns, 3))
    assert (scores[:, :classes] == expected.reshape(-1, classes)).all()
    assert not scores[:, classes:].any()


def test_the_largest_sum_stays_in_its_lane():
    votes = np.array([[127, -128, 127, 127]], np.int8)
    scores = VoteCounter(votes, 4)(np.zeros((MAX_TREES, 4), np.int32), np.zeros(4), np.zeros((3, 4), np.uint8), (2, 2))
    assert (scores == MOST_AGAINST + MAX_TREES * (votes.astype(int) + 128)).all()
    assert scores.max() < 1 << 15
