import numpy as np
import pytest
from hypothesis import given

from kinegrove.edge.pose.body import PARTS
from kinegrove.edge.pose.last_model import fold_in, fold_out
from kinegrove.edge.pose.links import LIMIT, Neighbours
from kinegrove.edge.pose.max_marginals import MOST, Inference
from tests import naive_pose as naive
from tests.seeds import rngs

CAP = 8
MOST_PAIR = 2 * LIMIT + (1 << 15) // 4  # The largest link, and a quarter of the largest sum of trees.


@pytest.mark.parametrize("extreme", [False, True])
@given(rngs)
def test_folding_the_lower_arms_in_and_out_gives_the_best_of_all_poses(extreme, rng):
    space = naive.random_space(rng)
    links, lists = naive.random_links(rng, space), naive.random_states(rng, space)
    scores, pairs = rng.integers(-300, 300, (PARTS, CAP), np.int32), rng.integers(-300, 300, (2, 4, 5), np.int32)
    if extreme:
        shift = int(rng.choice([-300, 0, 301]))
        scores, pairs = MOST * np.sign(scores + shift), MOST_PAIR * np.sign(pairs + shift)
    states, sources = naive.as_states(lists, CAP), rng.integers(CAP, size=(PARTS, CAP), dtype=np.int32)
    (unary, folded), inference = np.full((2, PARTS, CAP), 99, np.int32), Inference(CAP, space.side**2)
    inference.scores[:] = 1 << 20
    fold_in(pairs, states.counts, sources, scores, unary, folded)
    inference(states, folded, Neighbours(links, space).scores(links), 4)
    fold_out(pairs, states.counts, unary, folded, inference.scores)

    picked = np.take_along_axis(scores, sources, axis=1)
    poses = naive.pose_scores(lists, picked, naive.pair_scores(space, links, lists) | {4: pairs[0], 5: pairs[1]})
    for part, marginals in enumerate(naive.max_marginals(poses)):
        assert inference.scores[part, : len(marginals)].tolist() == marginals
        assert np.array_equal(unary[part, : len(marginals)], picked[part, : len(marginals)])
