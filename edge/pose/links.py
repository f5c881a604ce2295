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
from kinegrove.edge.pose.body import KIND, MIRRORED, PARTS
from kinegrove.edge.pose.states import MAX_ANGLES, Space

LINKS = ("neck", "shoulder", "elbow")  # To the head, an upper arm and a lower arm.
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
    """`places[r + along, r + across]` for offsets up to r, the window's margin, and `bends[child - parent angle]`."""

    places: NDArray[np.int16]
    bends: NDArray[np.int16]
    far: int

    @classmethod
    def read(cls, fields: Fields, space: Space) -> "Link":
        places = fields.array("places", np.int16, 2 * space.margin + 1, 2 * space.margin + 1)
        bends = fields.array("bends", np.int16, space.angles)
        fields.within(np.r_[places.ravel(), bends], -LIMIT, LIMIT, "a score")
        return cls(places, bends, fields.integer("far", -2 * LIMIT, 2 * LIMIT))


class Neighbours:
    """For each child part and angle of its parent, the list of near places, and their bins in the links' tables.

    It depends only on which bins are `NEVER`, so `scores` serves for any weights in the others.
    """

    def __init__(self, links: Sequence[Link], space: Space) -> None:
        reach, trig = space.margin, trig_table(space)[: space.angles]
        dy, dx = np.indices((2 * reach + 1,) * 2).reshape(2, -1) - reach
        lists = []
        for part in range(1, PARTS):
            along, across = in_frame(dx, dy, trig[:, :1], trig[:, 1:], 1 - 2 * MIRRORED[part])
            bins = (along + reach) * (2 * reach + 1) + across + reach
            inside = np.maximum(np.abs(along), np.abs(across)) <= reach
            near = inside & (links[KIND[part] - 1].places.take(bins, mode="clip") != NEVER)
            lists.append((near, bins))
        self.lengths = np.array([near.sum(axis=1) for near, _ in lists], np.int32)
        order = np.argsort([~near for near, _ in lists], kind="stable")[..., : max(self.lengths.max(), 1)]
        self.moves = (dy * space.side + dx)[order].astype(np.int32)
        self.bins = np.take_along_axis(np.array([bins for _, bins in lists]), order, 2)
        child, parent = np.ogrid[: space.angles, :MAX_ANGLES]
        self.bends = np.array([(1 - 2 * MIRRORED[part]) * (child - parent) for part in range(1, PARTS)]) % space.angles

    def scores(self, links: Sequence[Link]) -> tuple[NDArray[np.int32], ...]:
        """The last five tables that `max_marginals` takes, each with a row for each child part."""
        own = [links[kind - 1] for kind in KIND[1:]]
        near = np.array([link.places.take(bins, mode="clip") for link, bins in zip(own, self.bins, strict=True)], "i4")
        bends = np.array([link.bends[bends] for link, bends in zip(own, self.bends, strict=True)], np.int32)
        return self.lengths, self.moves, near, bends, np.array([link.far for link in own], np.int32)
