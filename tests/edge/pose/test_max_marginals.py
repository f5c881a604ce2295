import numpy as np
import pytest
from hypothesis import given, settings

from kinegrove.edge.pose.body import MIRRORED, PARTS
from kinegrove.edge.pose.links import LIMIT, NEVER, Link, Neighbours
from kinegrove.edge.pose.max_marginals import MOST, Inference
from kinegrove.edge.pose.states import MAX_STATES, Space
from tests import naive_pose as naive
from tests.seeds import rngs

CAP = 5


def infer(inference, space, links, lists, unary):
    """The max-marginals of as many parts as there are `lists`."""
    inference(naive.as_states(lists, unary.shape[1]), unary, Neighbours(links, space).scores(links), len(lists))
    return [inference.scores[part, : len(own)].tolist() for part, own in enumerate(lists)]


def random_problem(rng, space):
    """Small scores make ties."""
    size = int(rng.choice([2, 300]))
    unary = rng.integers(-size, size + 1, (PARTS, CAP), np.int32)
    return naive.random_links(rng, space, size), naive.random_states(rng, space, CAP, 4), unary


def all_poses(space, links, lists, unary):
    return naive.pose_scores(lists, unary, naive.pair_scores(space, links, lists))


@pytest.mark.parametrize("parts", [4, PARTS])
@given(rngs)
def test_max_marginals_are_the_best_of_all_poses(parts, rng):
    space = naive.random_space(rng)
    links, lists, unary = random_problem(rng, space)
    problem = space, links, lists[:parts], unary
    assert infer(Inference(CAP, space.side**2), *problem) == naive.max_marginals(all_poses(*problem))


@given(rngs)
def test_a_witness_holds_its_state_and_scores_its_max_marginal(rng):
    space = naive.random_space(rng)
    problem, inference = (space, *random_problem(rng, space)), Inference(CAP, space.side**2)
    poses = all_poses(*problem)
    for part, marginals in enumerate(infer(inference, *problem)):
        numbers = rng.permutation(len(marginals))
        witnesses = inference.witnesses(part, numbers)
        assert witnesses[part].tolist() == numbers.tolist()
        assert poses[tuple(witnesses)].tolist() == [marginals[number] for number in numbers]


@settings(max_examples=10)
@given(rngs)
def test_a_call_leaves_nothing_behind_for_the_next(rng):
    inference = Inference(CAP, max(space.side for space in naive.SPACES) ** 2)
    slots = inference._given[0]
    for _ in range(3):
        space = naive.random_space(rng)
        problem = space, *random_problem(rng, space)
        assert infer(inference, *problem) == naive.max_marginals(all_poses(*problem))
        assert not slots.any()


@pytest.mark.parametrize("signs", [(1,), (-1,), (-1, 1)])
@settings(max_examples=10)
@given(rngs)
def test_the_most_extreme_scores_do_not_overflow(signs, rng):
    space = naive.random_space(rng)
    links = [
        Link(
            np.where(link.places == NEVER, NEVER, (LIMIT * rng.choice(signs, link.places.shape)).clip(NEVER + 1)),
            LIMIT * rng.choice(signs, space.angles),
            2 * LIMIT * int(rng.choice([-1, *signs])),
        )
        for link in naive.random_links(rng, space)
    ]
    unary = (MOST * rng.choice(signs, (PARTS, CAP))).astype(np.int32)
    problem = space, links, naive.random_states(rng, space, CAP), unary
    assert infer(Inference(CAP, space.side**2), *problem) == naive.max_marginals(all_poses(*problem))


def test_a_witness_can_be_the_last_state_of_the_longest_list():
    space, rng = Space(20, 24), np.random.default_rng(0)
    every = space.within(np.array([-9.0, -9, 9, 9]), 0)
    lists = [rng.choice(every, MAX_STATES, replace=False) + 32 * mirrored for mirrored in MIRRORED]
    unary, inference = np.zeros((PARTS, MAX_STATES), np.int32), Inference(MAX_STATES, space.side**2)
    unary[:, -1] = MOST
    infer(inference, space, naive.random_links(rng, space), lists, unary)
    for part in range(PARTS):
        assert (inference.witnesses(part, np.array([MAX_STATES - 1])) == MAX_STATES - 1).all()
