import numpy as np
import pytest

from kinegrove.edge.pose.body import KIND, MIRRORED, sticks
from kinegrove.edge.pose.nearby import ANGLES, CELLS, MOST_NEARBY, Nearby
from kinegrove.edge.pose.states import SPAN, Space, States


def nearby(space, joints):
    out = States(MOST_NEARBY)
    Nearby(space)(joints, out)
    return [out[part] for part in range(len(KIND))]


@pytest.mark.parametrize("seed", range(5))
def test_the_states_are_all_those_within_reach_of_the_last_pose(seed):
    space, joints = Space(20, 24), np.random.default_rng(seed).uniform(-0.9, 0.9, (10, 2))
    for part, (found, (start, end)) in enumerate(zip(nearby(space, joints), sticks(joints), strict=True)):
        every = space.within(np.array([-1, -1, 1, 1]) * SPAN, part)
        turned = np.angle(np.exp(1j * (space.radians(every) - np.arctan2(*(end - start))))) * space.angles / (2 * np.pi)
        moved = np.abs(space.points(every) - start).max(axis=1) / space.cell
        assert sorted(found) == sorted(
            every[(moved < CELLS[KIND[part]] + 0.5) & (abs(turned) < ANGLES[KIND[part]] + 0.5)]
        )


@pytest.mark.parametrize("space", [Space(10, 2), Space(20, 24), Space(80, 24)])
def test_a_pose_outside_the_window_gives_states_inside_it(space):
    joints = np.random.default_rng(0).normal(0, 50, (10, 2))
    for part, found in enumerate(nearby(space, joints)):
        assert (np.abs(space.points(found)) < SPAN / 2).all()
        assert (found & 31).max() < space.angles
        assert set(found >> 5 & 7) == {MIRRORED[part]}
