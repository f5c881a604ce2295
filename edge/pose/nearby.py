"""The states near a person's last pose, from which a search of the next frame can start."""

import numpy as np

from kinegrove.edge.pose.body import KIND, MIRRORED, Floats, sticks
from kinegrove.edge.pose.states import Space, States

GRID = 20  # The reaches are meant for this grid, with 24 angles.
CELLS, ANGLES = (1, 1, 1, 2), (1, 1, 3, 5)  # How far each kind of part may go between frames, either way.
MOST_NEARBY = (2 * max(CELLS) + 1) ** 2 * (2 * max(ANGLES) + 1)


class Nearby:
    def __init__(self, space: Space) -> None:
        self._space, self._reach = space, np.array([[CELLS[kind]] for kind in KIND])
        self._moves, self._turns = np.zeros((2, len(KIND), MOST_NEARBY), np.int32)
        self._counts = np.zeros(len(KIND), np.int32)
        for part, kind in enumerate(KIND):
            reach = np.array([CELLS[kind], CELLS[kind], ANGLES[kind]])
            y, x, turns = np.indices(tuple(2 * reach + 1)).reshape(3, -1) - reach[:, None]
            self._moves[part, : len(y)] = (y * space.side + x) << 8 | MIRRORED[part] << 5
            self._turns[part, : len(y)], self._counts[part] = turns, len(y)

    def __call__(self, joints: Floats, out: States) -> None:
        """`joints` (10, 2) are in body coordinates. `out` needs room for `MOST_NEARBY` states of each part."""
        space, ends = self._space, sticks(joints)
        cells = np.maximum(ends[:, 0] / space.cell + space.side / 2, space.margin + self._reach)
        x, y = np.minimum(cells, space.margin + space.grid - 1 - self._reach).astype(np.int32).T[..., None]
        dx, dy = (ends[:, 1] - ends[:, 0]).T[..., None]
        angles = np.floor(np.arctan2(dx, dy) * (space.angles / (2 * np.pi))).astype(np.int32)
        out.codes[:, :MOST_NEARBY] = ((y * space.side + x) << 8) + self._moves + (angles + self._turns) % space.angles
        out.counts[:] = self._counts
