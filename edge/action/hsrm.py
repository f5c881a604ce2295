"""Hierarchical spatiotemporal relationships: histograms of codeword pairs, by how their points lie."""

import numpy as np
from numpy.typing import NDArray

from edge.action.settings import FeatureSettings
from edge.kernel import I32_1D, I32_2D, I32_3D, U8_1D, Kernel, at, helper

OVERLAP, BEFORE, AFTER, NEAR_XY, NEAR_X, NEAR_Y, FAR = range(7)
RELATIONS = 7

# A pair is counted once, as (older, newer), and the other order is filled in when the histogram is read.
# So AFTER is never counted, and its cells take the pairs that no rule holds for, which saves a branch.
NEITHER = AFTER


@helper
def _count_pairs(ring: I32_3D, counts: I32_1D, slot: int, sign: int, rules: I32_1D, words: int, tally: I32_2D) -> None:
    """Add (`sign` 1) the pairs of the newest frame, or take away (-1) those of the oldest."""
    frames, trees = len(ring), ring.shape[2] - 2
    overlap, before, near, far = rules[0], rules[1], rules[2], rules[3]
    own_step, other_step = (1, words) if sign > 0 else (words, 1)
    for gap in range(frames):
        other_slot = (slot - sign * gap) % frames
        in_time = tally[OVERLAP if gap < overlap else BEFORE]
        timed = gap < overlap or overlap < gap < before
        for i in range(counts[slot]):
            own = ring[slot, i]
            # Within a frame, the earlier point of a pair counts as the older.
            first = i + 1 if gap == 0 and sign < 0 else 0
            last = i if gap == 0 and sign > 0 else counts[other_slot]
            for j in range(first, last):
                other = ring[at(other_slot), at(j)]
                dx, dy = abs(own[0] - other[0]), abs(own[1] - other[1])
                distant = FAR if max(dx, dy) < far else NEITHER
                close = NEAR_XY if dy < near else NEAR_X
                apart = NEAR_Y if dy < near else distant
                in_space = tally[at(close if dx < near else apart)]
                for tree in range(trees):
                    cell = at(tree * words * words + own[at(2 + tree)] * own_step + other[at(2 + tree)] * other_step)
                    in_space[cell] += sign
                    if timed:
                        in_time[cell] += sign


@Kernel
def slide_pairs(
    points: I32_2D,
    leaves: I32_2D,
    count: int,
    codes: U8_1D,
    words: int,
    rules: I32_1D,
    slot: int,
    ring: I32_3D,
    counts: I32_1D,
    tally: I32_2D,
) -> None:
    """Replace the frame in `ring[slot]` with a subset of `points`, spread evenly over their ranks.

    `ring` (frames, points, 2 + trees) holds x, y and codewords. `tally` (7, trees * words * words) counts pairs
    by relation, tree, older codeword and newer codeword. `rules` is overlap, before, near and far.
    """
    _count_pairs(ring, counts, slot, -1, rules, words, tally)
    kept = min(count, ring.shape[1])
    counts[slot] = kept
    for i in range(kept):
        source = i * count // kept
        ring[slot, i, 0], ring[slot, i, 1] = points[source, 0], points[source, 1]
        for tree in range(ring.shape[2] - 2):
            ring[slot, i, 2 + tree] = codes[leaves[tree, source]]
    _count_pairs(ring, counts, slot, 1, rules, words, tally)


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
    bins = np.stack([cells, cells.swapaxes(2, 3)], axis=-1)
    always_zero = cells.size
    bins[:, BEFORE, ..., 1] = always_zero
    bins[:, AFTER] = bins[:, BEFORE].swapaxes(1, 2)
    if distinct:
        _, relation, first, second = np.indices(cells.shape)
        bins = bins[(relation == BEFORE) | ((relation != AFTER) & (first <= second))]
    return np.ascontiguousarray(bins.reshape(-1, 2), np.int32)


class Pairs:
    """The relationship histograms of the last snippet. `codes` gives each leaf's codeword."""

    def __init__(self, settings: FeatureSettings, codes: NDArray[np.uint8], distinct: bool) -> None:
        self._codes, self._words = codes, 1 << settings.pair_depth
        self._rules = np.array([settings.overlap, settings.before, settings.near, settings.far], np.int32)
        self._ring = np.zeros((settings.snippet, settings.pair_points, 2 + settings.pair_trees), np.int32)
        self._counts = np.zeros(settings.snippet, np.int32)
        self._cells = np.zeros(RELATIONS * settings.pair_trees * self._words**2 + 1, np.int32)
        self._tally = self._cells[:-1].reshape(RELATIONS, -1)
        self._bins = pair_bins(settings, distinct)
        self._sums = np.zeros(len(self._bins), np.int32)
        self.features = np.zeros(len(self._bins), np.uint8)

    def slide(self, points: I32_2D, leaves: I32_2D, count: int, slot: int) -> None:
        slide_pairs(
            points,
            leaves,
            count,
            self._codes,
            self._words,
            self._rules,
            slot,
            self._ring,
            self._counts,
            self._tally,
        )

    def describe(self) -> None:
        describe_pairs(self._cells, self._bins, self._counts, self._sums, self.features)
