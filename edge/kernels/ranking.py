"""Cuts a list down to its best entries, with no sorting and no second buffer."""

from kinegrove.edge.kernels.kernel import I32_1D, at, helper


@helper
def cutoff(scores: I32_1D, count: int, cap: int) -> tuple[int, int]:
    """The best `cap` of the first `count` scores are those over the first result, and that many that equal it."""
    low, high = 1 << 31, -(1 << 31)
    for i in range(count):
        low, high = min(low, scores[at(i)]), max(high, scores[at(i)])
    over = 0
    while low < high:
        middle, above = (low + high) >> 1, 0
        for i in range(count):
            above += scores[at(i)] > middle
        if above > cap:
            low = middle + 1
        else:
            high, over = middle, above
    return high, cap - over
