"""The pyramid match kernel between the relationship histograms of one texton tree."""

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.action.hsrm import RELATIONS
from kinegrove.edge.kernels.kernel import I32_1D, I32_2D, I64_2D, U8_2D, Kernel, at, helper


def empty_pyramids(count: int, words: int) -> NDArray[np.int32]:
    """Room for `count` pyramids, each with levels of `words`, `words` / 2, ... 1 codewords."""
    return np.zeros((count, RELATIONS * (4 * words * words - 1) // 3), np.int32)


@Kernel
def build_pyramids(features: U8_2D, words: int, out: I32_2D) -> None:
    """Square each row of `features` back into a histogram, then merge sibling codewords level by level."""
    for row in range(len(features)):
        fine = out[row]
        for i in range(features.shape[1]):
            fine[i] = features[row, i] * features[row, i]
        side = words
        while side > 1:
            coarse, half = fine[RELATIONS * side * side :], side // 2
            for y in range(RELATIONS * half):
                for x in range(half):
                    upper, lower = 2 * (y * side + x), 2 * (y * side + x) + side
                    merged = fine[at(upper)] + fine[at(upper + 1)] + fine[at(lower)] + fine[at(lower + 1)]
                    coarse[at(y * half + x)] = merged
            fine, side = coarse, half


@helper
def match(a: I32_1D, b: I32_1D, words: int) -> int:
    """The finest intersection, plus each coarser level's new matches at a quarter of the last weight.

    Scaled by words ** 2, which makes every weight an integer.
    """
    total = matched = start = 0
    side = words
    while side:
        level = np.int32(0)
        for i in range(RELATIONS * side * side):
            level = np.int32(level + min(a[at(start + i)], b[at(start + i)]))
        total += (int(level) - matched) * side * side
        matched, start, side = int(level), start + RELATIONS * side * side, side // 2
    return total


@Kernel
def match_all(a: I32_2D, b: I32_2D, words: int, out: I64_2D) -> None:
    """`out[i, j]` is the match between pyramids `a[i]` and `b[j]`."""
    for i in range(len(a)):
        for j in range(len(b)):
            out[i, j] = match(a[i], b[j], words)
