import numpy as np
from hypothesis import given, settings

from kinegrove.edge.pose.body import KIND, MIRRORED, PARTS
from kinegrove.edge.pose.links import NEVER, Link, Neighbours, in_frame, trig_table
from kinegrove.edge.pose.states import Space
from tests import naive_pose as naive
from tests.seeds import rngs


def test_along_points_down_the_part_and_across_points_outwards():
    down, right, up, left = trig_table(Space(10, 24))[[0, 5, 11, 17]]
    assert in_frame(0, 3, *down, 1) == in_frame(3, 0, *right, 1) == in_frame(-3, 0, *left, -1) == (3, 0)
    assert in_frame(2, 0, *down, 1) == in_frame(-2, 0, *down, -1) == in_frame(-2, 0, *up, 1) == (0, 2)


@settings(max_examples=20)
@given(rngs)
def test_the_tables_list_every_near_place_once_with_its_score(rng):
    space = naive.random_space(rng)
    links, middle, reach = naive.random_links(rng, space), space.side // 2, space.margin + 1
    lengths, moves, near, bends, far = Neighbours(links, space).scores(links)
    part, (angle, child_angle) = rng.integers(1, PARTS), rng.integers(space.angles, size=2)
    link, parent, expected = links[KIND[part] - 1], naive.pack(space, middle, middle, angle), []
    for dy, dx in np.indices((2 * reach + 1,) * 2).reshape(2, -1).T - reach:
        child = naive.pack(space, middle + dx, middle + dy, child_angle, MIRRORED[part])
        if bins := naive.link_bins(space, link, parent, child):
            expected.append((dy * space.side + dx, link.places[bins[:2]] + link.bends[bins[2]]))
    own = part - 1, angle, slice(lengths[part - 1, angle])
    assert sorted(zip(moves[own], near[own] + bends[part - 1, child_angle, angle], strict=True)) == expected
    assert far[part - 1] == link.far


@settings(max_examples=10)
@given(rngs)
def test_neighbours_serve_for_other_weights_in_the_same_bins(rng):
    space = naive.random_space(rng)
    old = naive.random_links(rng, space)
    new = [Link(np.where(each.places == NEVER, each.places, -each.places), -each.bends, 7) for each in old]
    for reused, fresh in zip(Neighbours(old, space).scores(new), Neighbours(new, space).scores(new), strict=True):
        assert np.array_equal(reused, fresh)
