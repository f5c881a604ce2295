"""The texton forest in two dimensions: a leaf of each tree for every place in a picture, and the bag of them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.bundle.fields import Fields
from kinegrove.edge.imaging.pyramid import Pyramid
from kinegrove.edge.kernels.kernel import I32_1D, I32_2D, U8_1D, Kernel, at
from kinegrove.edge.models.trees import Forest, walk
from kinegrove.edge.stills.planes import MARGIN, PLANES, Planes

MAX_TREES = 96  # So that a sum of int8 votes fits in int16, with room for the prior.
MAX_PROBES = 32_768


@dataclass(frozen=True)
class Textons:
    """Feature f of `forest` is the weighted sum of two cells: `probes[f]` (2, 4), as plane, dx, dy, weight."""

    forest: Forest
    probes: NDArray[np.int8]

    @classmethod
    def read(cls, fields: Fields) -> "Textons":
        probes = fields.array("probes", np.int8, None, 2, 4)
        fields.require(len(probes) <= MAX_PROBES, f"has over {MAX_PROBES} probes")
        fields.within(probes[..., 0], 0, PLANES - 1, "a plane")
        fields.within(probes[..., 1:3], -MARGIN, MARGIN, "an offset")
        return cls(Forest.read(fields, len(probes), MAX_TREES), probes)


@Kernel
def bag_leaves(leaves: I32_2D, hits: I32_1D, out: U8_1D) -> None:
    """`out[j]` = round(255 sqrt(the share of places that reach leaf j))."""
    for j in range(len(hits)):
        hits[j] = 0
    for i in range(leaves.shape[1]):  # Neighbours share leaves, so a tree at a time would wait on its own sums.
        for tree in range(len(leaves)):
            hits[at(leaves[tree, i])] += 1
    scale = np.float32(255 * 255 / leaves.shape[1])
    for j in range(len(hits)):
        out[j] = np.int32(np.sqrt(np.float32(hits[j]) * scale) + np.float32(0.5))


class TextonMap:
    """For one picture of `size` at a time, `leaves` (trees, places) and their `bag`."""

    def __init__(self, textons: Textons, size: tuple[int, ...]) -> None:
        self.size, self.planes = (size[0], size[1]), Planes(size)
        forest, places = textons.forest, self.planes.places
        self._walk = *forest.steps(self.planes.taps(textons.probes)), self.planes.data.ravel(), places
        self._hits = np.zeros(forest.leaves, np.int32)
        self.leaves = np.zeros((forest.trees, len(places)), np.int32)
        self.bag = np.zeros(forest.leaves, np.uint8)

    def load(self, pyramid: Pyramid) -> "TextonMap":
        self.planes.load(pyramid)
        return self.encode()

    def encode(self) -> "TextonMap":
        """Of whatever `planes` holds."""
        walk(*self._walk, self.leaves.shape[1], self.leaves)
        bag_leaves(self.leaves, self._hits, self.bag)
        return self
