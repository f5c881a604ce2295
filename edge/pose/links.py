"""The geometry of a part and its parent, as binned scores.

A link scores where the child's place lies in its parent's frame, plus the bend between their angles. No pair scores
under `far`, which is also the score of those that lie outside the table, or more than its reach apart in x or y.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.bundle.fields import Fields
from kinegrove.edge.kernels.kernel import helper
from kinegrove.edge.pose.max_marginals import PAD, Links
from kinegrove.edge.pose.states import MAX_ANGLES, Space
from kinegrove.edge.skeleton import Skeleton

LIMIT = 4096  # Of a score in a table, so that no sum overflows.
NEVER = -LIMIT  # Marks a bin of `places` as outside the table.
TRIG = 12  # Bits after the point in a sine or cosine.


def trig_table(space: Space) -> NDArray[np.int32]:
    """(32, 2) sine and cosine of each angle."""
    radians = space.radians(np.arange(32))
    return np.asarray(np.rint(np.column_stack([np.sin(radians), np.cos(radians)]) * (1 << TRIG)), np.int32)


@helper
def in_frame(dx: Any, dy: Any, sin: Any, cos: Any, side: int) -> tuple[Any, Any]:
    """An offset in cells as one along a part and one outwards from it. `side` is -1 if the child is mirrored."""
    half = 1 << TRIG - 1
    return (dx * sin + dy * cos + half) >> TRIG, (side * (dx * cos - dy * sin) + half) >> TRIG


@dataclass(frozen=True)
class Link:
    """`places[r + along, r + across]` for offsets up to r, the space's reach, and `bends[child - parent angle]`."""

    places: NDArray[np.int16]
    bends: NDArray[np.int16]
    far: int

    @classmethod
    def read(cls, fields: Fields, space: Space) -> "Link":
        places = fields.array("places", np.int16, 2 * space.reach + 1, 2 * space.reach + 1)
        bends = fields.array("bends", np.int16, space.angles)
        fields.within(np.r_[places.ravel(), bends], -LIMIT, LIMIT, "a score")
        return cls(places, bends, fields.integer("far", -2 * LIMIT, 2 * LIMIT))


def _near_places(link: Link, space: Space, side: int) -> list[NDArray[np.int32]]:
    """For each angle of the parent, (2, n): the moves to the places that are near, and their bins in the link."""
    reach, lists = space.reach, []
    radius = min(int(np.hypot(*(np.argwhere(link.places != NEVER) - reach).T).max(initial=0)) + 2, reach)
    dy, dx = np.indices((2 * radius + 1,) * 2, np.int32).reshape(2, -1) - radius
    for sin, cos in trig_table(space)[: space.angles]:
        along, across = in_frame(dx, dy, sin, cos, side)
        bins = (along + reach) * (2 * reach + 1) + across + reach
        near = (np.maximum(np.abs(along), np.abs(across)) <= reach) & (link.places.take(bins, mode="clip") != NEVER)
        lists.append(np.array([dy * space.side + dx + PAD, bins], np.int32)[:, near])
    return lists


class Neighbours:
    """For each child part and angle of its parent, the list of near places, and their bins in the links' tables.

    There is a link for each kind of part but the first. The lists depend only on which bins are `NEVER`, so `scores`
    serves for any weights in the others.
    """

    def __init__(self, links: Sequence[Link], space: Space, skeleton: Skeleton) -> None:
        self._skeleton, children = skeleton, skeleton.parts[1:]
        lists = [_near_places(links[each.kind - 1], space, 1 - 2 * each.mirrored) for each in children]
        self.lengths = np.array([[each.shape[1] for each in own] for own in lists], np.int32)
        self.moves = np.zeros((*self.lengths.shape, max(self.lengths.max(), 1)), np.int16)
        self.bins = np.zeros(self.moves.shape, np.int32)
        for (link, angle), length in np.ndenumerate(self.lengths):
            self.moves[link, angle, :length], self.bins[link, angle, :length] = lists[link][angle]
        child, parent = np.ogrid[: space.angles, :MAX_ANGLES]
        self.bends = np.array([(1 - 2 * each.mirrored) * (child - parent) for each in children]) % space.angles

    def scores(self, links: Sequence[Link]) -> Links:
        """The last five tables that `max_marginals` takes, each with a row for each child part."""
        own = [links[kind - 1] for kind in self._skeleton.kind[1:]]
        near = np.array([link.places.take(bins) for link, bins in zip(own, self.bins, strict=True)], np.int16)
        bends = np.array([link.bends[bends] for link, bends in zip(own, self.bends, strict=True)], np.int32)
        return self.lengths, self.moves, near, bends, np.array([link.far for link in own], np.int32)
