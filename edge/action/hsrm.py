"""Hierarchical spatiotemporal relationships: histograms of codeword pairs, by how their points lie.

A pair is tallied from one end only: from the newer point when that arrives, and taken away from the older
when that leaves. So a bin is the sum of two cells, (relation, a, b) and (its converse, b, a). Cells drift
apart and may wrap round in int32, but their sum stays exact.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.action.settings import FeatureSettings
from kinegrove.edge.kernels.kernel import I32_1D, I32_2D, I32_3D, U8_1D, U8_2D, Kernel, at, helper

OVERLAP, BEFORE, AFTER, NEAR_XY, NEAR_X, NEAR_Y, FAR = range(7)
RELATIONS = 7
CONVERSE = [OVERLAP, AFTER, BEFORE, NEAR_XY, NEAR_X, NEAR_Y, FAR]
NEITHER = RELATIONS  # For the pairs that no rule holds for, and the places that hold no point.
X, Y, HELD, CODES = range(4)  # The rows of the ring. There is one from CODES on for each tree.

LANES = 128  # One-hot rows are padded to a multiple of this, so that adding one is all vector steps.
BATCH = 255  # Points that vote at a time, so that votes fit in bytes.


@helper
def _add(hot: U8_2D, point: int, votes: U8_2D, relation: int) -> None:
    row, total = hot[at(point)], votes[at(relation)]
    for i in range(len(row) & -LANES):
        total[i] += row[i]


@helper
def _relate(ring: I32_2D, own: int, first: int, near: int, far: int, out: U8_1D) -> None:
    """How each point from `first` on lies to point `own`."""
    xs, ys, held, x, y = ring[X, first:], ring[Y, first:], ring[HELD, first:], ring[X, own], ring[Y, own]
    for i in range(len(out)):
        dx, dy = abs(np.subtract(xs[i], x)), abs(np.subtract(ys[i], y))
        distant = np.uint8(FAR) if max(dx, dy) < far else np.uint8(NEITHER)
        close = np.uint8(NEAR_XY) if dy < near else np.uint8(NEAR_X)
        apart = np.uint8(NEAR_Y) if dy < near else distant
        relation = close if dx < near else apart
        out[i] = relation if held[i] else np.uint8(NEITHER)


@helper
def _tally_frame(
    ring: I32_2D,
    hot: U8_2D,
    counts: I32_1D,
    slot: int,
    sign: int,
    rules: I32_1D,
    relations: U8_1D,
    votes: U8_2D,
    tally: I32_3D,
) -> None:
    """Add (`sign` 1) the pairs of the newest frame, or take away (-1) those of the oldest.

    `votes[r]` counts the codewords of the other points that stand in relation r to the point in hand.
    """
    frames, trees, words = len(counts), len(ring) - CODES, tally.shape[2]
    points, overlap, before = len(hot) // frames, rules[0], rules[1]
    start, batch = slot * points, BATCH // points
    for number in range((frames + batch - 1) // batch if counts[slot] else 0):
        first, after = number * batch, min((number + 1) * batch, frames)
        votes[:] = 0
        for other in range(first, after):
            gap = sign * (slot - other) % frames
            if 0 < gap < overlap or overlap < gap < before:
                for j in range(other * points, other * points + counts[other]):
                    _add(hot, j, votes, OVERLAP if gap < overlap else AFTER if sign > 0 else BEFORE)

        others, among = relations[: (after - first) * points], first <= slot < after
        for own in range(start, start + counts[slot]):
            _relate(ring, own, first * points, rules[2], rules[3], others)
            for j in range(own, start + points if among else 0):
                others[j - first * points] = NEITHER
            votes[NEAR_XY:] = 0
            for j in range(len(others)):
                if others[j] != NEITHER:
                    _add(hot, first * points + j, votes, others[j])
            for tree in range(trees):
                word = tree * words + ring[CODES + tree, own]
                for relation in range(RELATIONS):
                    row, given = tally[relation, at(word)], votes[relation, at(tree * words) :]
                    for i in range(words):
                        row[i] += sign * given[i]
            if among:
                _add(hot, own, votes, OVERLAP)


@Kernel
def slide_pairs(
    points: I32_2D,
    leaves: I32_2D,
    count: int,
    codes: U8_1D,
    rules: I32_1D,
    slot: int,
    ring: I32_2D,
    hot: U8_2D,
    counts: I32_1D,
    relations: U8_1D,
    votes: U8_2D,
    tally: I32_3D,
) -> None:
    """Replace frame `slot` of the ring with a subset of `points`, spread evenly over their ranks.

    `ring` has a column for each point of each frame, and `hot` a row, with its codewords again, one-hot.
    `tally` is (relation, tree * words + own codeword, other codeword). `rules` is overlap, before, near, far.
    """
    _tally_frame(ring, hot, counts, slot, -1, rules, relations, votes, tally)
    room = len(hot) // len(counts)
    counts[slot] = kept = min(count, room)
    for i in range(room):
        ring[HELD, slot * room + i] = i < kept
    for i in range(kept):
        source, own = i * count // kept, slot * room + i
        ring[X, own], ring[Y, own] = points[source, 0], points[source, 1]
        hot[own] = 0
        for tree in range(len(ring) - CODES):
            ring[CODES + tree, own] = code = codes[leaves[tree, source]]
            hot[own, tree * tally.shape[2] + code] = 1
    _tally_frame(ring, hot, counts, slot, 1, rules, relations, votes, tally)


@Kernel
def describe_pairs(tally: I32_1D, bins: I32_2D, counts: I32_1D, sums: I32_1D, out: U8_1D) -> None:
    """`out[i]` = round(512 sqrt(share of ordered pairs in the two cells `bins[i]`)), at most 255."""
    points = 0
    for count in counts:
        points += count
    for i in range(out.size):
        sums[i] = tally[at(bins[i, 0])] + tally[at(bins[i, 1])]
    scale = np.float32(512 * 512 / max(points * (points - 1), 1))
    for i in range(out.size):
        out[i] = min(np.int32(np.sqrt(np.float32(sums[i]) * scale) + np.float32(0.5)), np.int32(255))


@lru_cache(1)
def pair_bins(settings: FeatureSettings, distinct: bool) -> NDArray[np.int32]:
    """The two cells of the flat tally that make each bin, in the order tree, relation, codeword, codeword.

    Five relations are symmetric and AFTER mirrors BEFORE. `distinct` leaves out the bins that repeat another,
    which halves a linear head.
    """
    trees, words = settings.pair_trees, 1 << settings.pair_depth
    cells = np.arange(RELATIONS * trees * words * words).reshape(RELATIONS, trees, words, words).swapaxes(0, 1)
    bins = np.stack([cells, cells[:, CONVERSE].swapaxes(2, 3)], axis=-1)
    if distinct:
        _, relation, first, second = np.indices(cells.shape)
        bins = bins[(relation == BEFORE) | ((relation != AFTER) & (first <= second))]
    return np.ascontiguousarray(bins.reshape(-1, 2), np.int32)


class Pairs:
    """The relationship histograms of the last snippet. `codes` gives each leaf's codeword."""

    def __init__(self, settings: FeatureSettings, codes: NDArray[np.uint8], distinct: bool) -> None:
        trees, words, kept = settings.pair_trees, 1 << settings.pair_depth, settings.snippet * settings.pair_points
        width = -(-trees * words // LANES) * LANES
        self._codes = codes
        self._rules = np.array([settings.overlap, settings.before, settings.near, settings.far], np.int32)
        self._ring = np.zeros((CODES + trees, kept), np.int32)
        self._hot = np.zeros((kept, width), np.uint8)
        self._counts = np.zeros(settings.snippet, np.int32)
        self._relations = np.zeros(BATCH, np.uint8)
        self._votes = np.zeros((RELATIONS, width), np.uint8)
        self._tally = np.zeros((RELATIONS, trees * words, words), np.int32)
        self._bins = pair_bins(settings, distinct)
        self._sums = np.zeros(len(self._bins), np.int32)
        self.features = np.zeros(len(self._bins), np.uint8)

    def share(self, other: "Pairs") -> None:
        self._sums = other._sums

    def slide(self, points: I32_2D, leaves: I32_2D, count: int, slot: int) -> None:
        state = self._ring, self._hot, self._counts, self._relations, self._votes, self._tally
        slide_pairs(points, leaves, count, self._codes, self._rules, slot, *state)

    def places(self) -> NDArray[np.int32]:
        """The x and y of the points that it holds."""
        return self._ring[:HELD, self._ring[HELD] > 0].T

    def describe(self) -> None:
        describe_pairs(self._tally.reshape(-1), self._bins, self._counts, self._sums, self.features)
