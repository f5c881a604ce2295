"""Where on the actor a snippet's textons lie: a histogram of codewords for its upper, middle and lower part."""

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.action.settings import FeatureSettings
from kinegrove.edge.kernels.kernel import I32_1D, I32_2D, U8_1D, U16_2D, Kernel, at

BANDS = 3
SCALE = 510  # Twice that of the bag, as a bin holds a small share.


@Kernel
def slide_bands(
    points: I32_2D, leaves: I32_2D, count: int, codes: U8_1D, edge: int, old: int, slot: int, ring: U16_2D, hits: I32_1D
) -> None:
    """Replace the `old` points in `ring[slot]`. The middle band holds the rows from -`edge` to `edge`.

    `hits` is flat, in the order tree, band, codeword.
    """
    trees, kept = len(leaves), ring[slot]
    words = len(hits) // (BANDS * trees)
    for i in range(old * trees):
        hits[at(kept[i])] -= 1
    for i in range(count):
        band = (points[i, 1] >= -edge) + (points[i, 1] > edge)
        for tree in range(trees):
            kept[at(i * trees + tree)] = cell = (tree * BANDS + band) * words + codes[at(leaves[tree, i])]
            hits[at(cell)] += 1


@Kernel
def describe_bands(hits: I32_1D, total: int, out: U8_1D) -> None:
    """`out` = round(SCALE sqrt(hits / `total`)), at most 255."""
    scale = np.float32(SCALE * SCALE / total)
    for i in range(out.size):
        out[i] = min(np.int32(np.sqrt(np.float32(hits[i]) * scale) + np.float32(0.5)), np.int32(255))


def band_bins(settings: FeatureSettings, trees: int) -> int:
    return trees * BANDS << settings.band_depth if settings.band_depth else 0


class Bands:
    """`codes` gives each leaf's codeword. The features go into `out`."""

    def __init__(self, settings: FeatureSettings, trees: int, codes: NDArray[np.uint8], out: NDArray[np.uint8]) -> None:
        self._codes, self._edge, self._out = codes, settings.actor_size // (2 * BANDS), out
        self._ring = np.zeros((settings.snippet, settings.points * trees), np.uint16)
        self._hits = np.zeros(len(out), np.int32)

    def slide(self, points: I32_2D, leaves: I32_2D, count: int, old: int, slot: int) -> None:
        slide_bands(points, leaves, count, self._codes, self._edge, old, slot, self._ring, self._hits)

    def describe(self, total: int) -> None:
        describe_bands(self._hits, total, self._out)
