"""Hierarchical spatiotemporal relationships: histograms of codeword pairs, by how their points lie.

A pair is tallied from one end only: from the newer point when that arrives, and taken away from the older
when that leaves. So a bin is the sum of two cells, (relation, a, b) and (its converse, b, a). Cells drift
apart and may wrap round in int32, but their sum stays exact.
"""

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.action.settings import FeatureSettings
from kinegrove.edge.kernels.kernel import I32_1D, I32_2D, I32_3D, U8_1D, U16_1D, U16_2D, U16_3D, Kernel, at, helper

OVERLAP, BEFORE, AFTER, NEAR_XY, NEAR_X, NEAR_Y, FAR = range(7)
RELATIONS = 7
CONVERSE = [OVERLAP, AFTER, BEFORE, NEAR_XY, NEAR_X, NEAR_Y, FAR]
NEITHER = RELATIONS  # A spare row for the pairs that no rule holds for, which saves a branch.

LANES = 128  # One-hot rows are padded to a multiple of this, so that adding one is all vector steps.


@helper
def _add(row: U16_1D, total: U16_1D) -> None:
    for i in range(total.size):
        total[i] += row[i]


@helper
def _tally_frame(
    ring: I32_3D, hot: U16_3D, counts: I32_1D, slot: int, sign: int, rules: I32_1D, votes: U16_2D, tally: I32_3D
) -> None:
    """Add (`sign` 1) the pairs of the newest frame, or take away (-1) those of the oldest.

    `votes[r]` counts the codewords of the other points that stand in relation r to the point in hand.
    """
    frames, trees, words = len(ring), ring.shape[2] - 2, tally.shape[2]
    overlap, before, near, far = rules[0], rules[1], rules[2], rules[3]
    votes[:] = 0
    for gap in range(1, frames if counts[slot] else 0):
        other = (slot - sign * gap) % frames
        if gap < overlap or overlap < gap < before:
            for j in range(counts[other]):
                _add(hot[other, j], votes[OVERLAP if gap < overlap else AFTER if sign > 0 else BEFORE])

    for i in range(counts[slot]):
        own = ring[slot, i]
        votes[NEAR_XY:] = 0
        for other in range(frames):
            for j in range(i if other == slot else counts[other]):
                dx, dy = abs(own[0] - ring[other, j, 0]), abs(own[1] - ring[other, j, 1])
                distant = FAR if max(dx, dy) < far else NEITHER
                close = NEAR_XY if dy < near else NEAR_X
                apart = NEAR_Y if dy < near else distant
                _add(hot[other, j], votes[at(close if dx < near else apart)])
        for relation in range(RELATIONS):
            for tree in range(trees):
                row = tally[relation, at(tree * words + own[2 + tree])]
                for word in range(words):
                    row[word] += sign * votes[relation, at(tree * words + word)]
        _add(hot[slot, i], votes[OVERLAP])


@Kernel
def slide_pairs(
    points: I32_2D,
    leaves: I32_2D,
    count: int,
    codes: U8_1D,
    rules: I32_1D,
    slot: int,
    ring: I32_3D,
    hot: U16_3D,
    counts: I32_1D,
    votes: U16_2D,
    tally: I32_3D,
) -> None:
    """Replace the frame in `ring[slot]` with a subset of `points`, spread evenly over their ranks.

    `ring` (frames, points, 2 + trees) holds x, y and codewords, and `hot` the codewords again, one-hot.
    `tally` is (relation, tree * words + own codeword, other codeword). `rules` is overlap, before, near, far.
    """
    _tally_frame(ring, hot, counts, slot, -1, rules, votes, tally)
    kept = min(count, ring.shape[1])
    counts[slot] = kept
    for i in range(kept):
        source = i * count // kept
        ring[slot, i, 0], ring[slot, i, 1] = points[source, 0], points[source, 1]
        hot[slot, i] = 0
        for tree in range(ring.shape[2] - 2):
            ring[slot, i, 2 + tree] = code = codes[leaves[tree, source]]
            hot[slot, i, tree * tally.shape[2] + code] = 1
    _tally_frame(ring, hot, counts, slot, 1, rules, votes, tally)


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
        trees, words, kept = settings.pair_trees, 1 << settings.pair_depth, (settings.snippet, settings.pair_points)
        width = -(-trees * words // LANES) * LANES
        self._codes = codes
        self._rules = np.array([settings.overlap, settings.before, settings.near, settings.far], np.int32)
        self._ring = np.zeros((*kept, 2 + trees), np.int32)
        self._hot = np.zeros((*kept, width), np.uint16)
        self._counts = np.zeros(settings.snippet, np.int32)
        self._votes = np.zeros((RELATIONS + 1, width), np.uint16)
        self._tally = np.zeros((RELATIONS, trees * words, words), np.int32)
        self._bins = pair_bins(settings, distinct)
        self._sums = np.zeros(len(self._bins), np.int32)
        self.features = np.zeros(len(self._bins), np.uint8)

    def share(self, other: "Pairs") -> None:
        self._bins, self._sums = other._bins, other._sums

    def slide(self, points: I32_2D, leaves: I32_2D, count: int, slot: int) -> None:
        state = self._ring, self._hot, self._counts, self._votes, self._tally
        slide_pairs(points, leaves, count, self._codes, self._rules, slot, *state)

    def places(self) -> NDArray[np.int32]:
        """The x and y of the points that it holds."""
        return self._ring[np.arange(self._ring.shape[1]) < self._counts[:, None], :2]

    def describe(self) -> None:
        describe_pairs(self._tally.reshape(-1), self._bins, self._counts, self._sums, self.features)
