"""Exact max-marginals over sparse lists of states: for each, the score of the best pose that includes it.

A pose scores the sum of its states' unary scores and its links. Messages go through near places, never through all
pairs. A maximum carries the number of its state in its low `INDEX` bits, which gives the witnesses for nothing.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.kernels.kernel import I16_1D, I16_3D, I32_1D, I32_2D, I32_3D, Kernel, at, helper
from kinegrove.edge.pose.states import MAX_ANGLES, States

INDEX = 12
MASK = (1 << INDEX) - 1
MOST = 1 << 14  # Unary scores must lie within this, so that no sum overflows.
EMPTY = -(3 << 29)
PAD = 4096  # Slots before the first place and after the last, as a link may reach out of the window.

Links = tuple[
    NDArray[np.int32], NDArray[np.int16], NDArray[np.int16], NDArray[np.int32], NDArray[np.int32]
]  # From `edge.pose.links.Neighbours.scores`.


@helper
def _claim_rows(states: I32_1D, slots: I16_1D, rows: I32_1D) -> None:
    """Give each place in `states` an empty row of `MAX_ANGLES`. Every other place has row 0."""
    used = 1
    for i in range(len(states)):
        place = at(PAD + (states[at(i)] >> 8))
        if not slots[place]:
            slots[place] = used
            used += 1
    for i in range(used * MAX_ANGLES):
        rows[at(i)] = EMPTY


@helper
def _release_rows(states: I32_1D, slots: I16_1D) -> None:
    for i in range(len(states)):
        slots[at(PAD + (states[at(i)] >> 8))] = 0


@helper
def _raised(value: Any, gain: Any) -> Any:
    """`value + (gain << INDEX)`, in 32-bit lanes."""
    return np.add(value, np.left_shift(gain, np.int32(INDEX)))


@Kernel
def max_marginals(
    states: I32_2D,
    counts: I32_1D,
    unary: I32_2D,
    parents: I32_1D,
    slots: I16_1D,
    rows: I32_1D,
    scores: I32_2D,
    upward: I32_2D,
    downward: I32_2D,
    lengths: I32_2D,
    moves: I16_3D,
    near: I16_3D,
    bends: I32_3D,
    far: I32_1D,
) -> None:
    """`scores` gets the max-marginals of the parts whose lists are not empty.

    `upward[c, j]` gets the message from part c to state j of its parent, with c's best state, and `downward[c, i]`
    the message to c's state i, with the parent's best. `slots` is 0 for every place, before and after.
    """
    parts = len(counts)
    for part in range(parts):
        for i in range(counts[part]):
            scores[part, at(i)] = unary[part, at(i)]
    for child in range(parts - 1, 0, -1):
        if not counts[child]:
            continue
        link, parent = child - 1, parents[at(child)]
        own = states[child, : counts[child]]
        _claim_rows(own, slots, rows)
        top = np.int32(EMPTY)
        for i in range(len(own)):
            value = np.int32(scores[child, at(i)] << INDEX | i)
            row, bend = rows[at(slots[at(PAD + (own[at(i)] >> 8))] * MAX_ANGLES) :], bends[link, at(own[at(i)] & 31)]
            top = max(top, value)
            for angle in range(len(bend)):  # With the constant, this is unrolled and stays scalar.
                row[angle] = max(row[angle], _raised(value, bend[angle]))
        for j in range(counts[parent]):
            place, angle = states[parent, at(j)] >> 8, at(states[parent, at(j)] & 31)
            steps, gains, column = moves[link, angle], near[link, angle], rows[angle:]
            best = top + (far[link] << INDEX)
            for k in range(lengths[link, angle]):
                best = max(best, column[at(slots[at(place + steps[at(k)])] * MAX_ANGLES)] + (gains[at(k)] << INDEX))
            upward[child, at(j)] = best
            scores[parent, at(j)] += best >> INDEX
        _release_rows(own, slots)
    for child in range(1, parts):
        if not counts[child]:
            continue
        link, parent = child - 1, parents[at(child)]
        own = states[child, : counts[child]]
        _claim_rows(own, slots, rows)
        top = np.int32(EMPTY)
        for j in range(counts[parent]):
            place, angle = states[parent, at(j)] >> 8, at(states[parent, at(j)] & 31)
            steps, gains, column = moves[link, angle], near[link, angle], rows[angle:]
            value = np.int32((scores[parent, at(j)] - (upward[child, at(j)] >> INDEX)) << INDEX | j)
            top = max(top, value)
            for k in range(lengths[link, angle]):
                cell = at(slots[at(place + steps[at(k)])] * MAX_ANGLES)
                column[cell] = max(column[cell], np.int32(value + (gains[at(k)] << INDEX)))
        for i in range(len(own)):
            row, bend = rows[at(slots[at(PAD + (own[at(i)] >> 8))] * MAX_ANGLES) :], bends[link, at(own[at(i)] & 31)]
            found = np.int32(top + (far[link] << INDEX))
            for angle in range(len(bend)):
                found = max(found, _raised(row[angle], bend[angle]))
            downward[child, at(i)] = found
            scores[child, at(i)] += found >> INDEX
        _release_rows(own, slots)


class Inference:
    """For a tree of parts with these `parents`. Room for `cap` states a part, in a window of up to `places` cells."""

    def __init__(self, parents: Sequence[int], cap: int, places: int) -> None:
        self._parents = parents
        self.scores, self.upward, self.downward = np.zeros((3, len(parents), cap), np.int32)
        scratch = np.zeros(places + 2 * PAD, np.int16), np.zeros((min(cap, places) + 1) * MAX_ANGLES, np.int32)
        self._given = np.array(parents, np.int32), *scratch, self.scores, self.upward, self.downward

    def __call__(
        self, states: States, unary: NDArray[np.int32], links: Links, counts: NDArray[np.int32] | None = None
    ) -> None:
        """`counts` replace those of `states`."""
        max_marginals(states.codes, states.counts if counts is None else counts, unary, *self._given, *links)

    def witnesses(self, part: int, numbers: NDArray[np.intp]) -> NDArray[np.intp]:
        """(parts, n): for each of these states of `part`, the number of every part's state in the best pose with it."""
        parents = self._parents
        pose = np.zeros((len(parents), len(numbers)), np.intp)
        pose[part], known = numbers, {part}
        while part:
            pose[parents[part]] = self.downward[part, pose[part]] & MASK
            known.add(part := parents[part])
        for child in sorted(set(range(len(parents))) - known):
            pose[child] = self.upward[child, pose[parents[child]]] & MASK
        return pose
