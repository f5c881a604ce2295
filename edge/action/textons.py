"""The semantic texton forest: voxel tests that turn a point into one codeword a tree."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.action.bands import band_bins
from kinegrove.edge.action.motion import AT_REST
from kinegrove.edge.action.points import PointStream
from kinegrove.edge.action.settings import FeatureSettings
from kinegrove.edge.action.vfast import RADIUS
from kinegrove.edge.bundle.fields import Fields
from kinegrove.edge.kernels.kernel import I32_2D
from kinegrove.edge.models.trees import Forest

MAX_TREES = 64
MAX_NODES = 16_384  # Two histogram bins a node, and a head's tree table numbers its features in int16.


@dataclass(frozen=True)
class Textons:
    """Feature f of `forest` is the weighted sum of two voxels: `probes[f]` (2, 5), as plane, dx, dy, dt, weight."""

    forest: Forest
    probes: NDArray[np.int8]
    _codes: dict[int, NDArray[np.uint8]] = field(default_factory=dict, repr=False)
    _steps: dict[tuple[int, ...], tuple[I32_2D, I32_2D]] = field(default_factory=dict, repr=False)

    @classmethod
    def read(cls, fields: Fields, settings: FeatureSettings) -> "Textons":
        probes = fields.array("probes", np.int8, None, 2, 5)
        fields.within(probes[..., 0], 0, len(AT_REST) - 1 if settings.motion_planes else 0, "a plane")
        fields.within(probes[..., 1:3], -settings.reach, settings.reach, "a voxel offset")
        fields.within(probes[..., 3], -settings.history, RADIUS, "a frame offset")
        forest = Forest.read(fields, len(probes), MAX_TREES)
        fields.require(max(len(forest.nodes), len(probes)) <= MAX_NODES, f"has over {MAX_NODES} nodes or probes")
        fields.require(forest.trees >= settings.pair_trees, "has fewer trees than `pair_trees`")
        return cls(forest, probes)

    def taps(self, stream: PointStream) -> NDArray[np.int32]:
        """The probes as `Forest.steps` takes them, for this stream's voxels."""
        return np.stack([stream.offsets(self.probes[..., :4]), self.probes[..., 4]], axis=-1).reshape(-1, 4)

    def bins(self, settings: FeatureSettings) -> int:
        """Of BOST: two for each node, and then those of the bands."""
        return 2 * len(self.forest.nodes) + band_bins(settings, self.forest.trees)

    def steps(self, stream: PointStream) -> tuple[I32_2D, I32_2D]:
        """Those of the last stream are kept, since all actors' windows are alike."""
        if (steps := self._steps.get(stream.strides)) is None:
            self._steps.clear()
            steps = self._steps[stream.strides] = self.forest.steps(self.taps(stream))
        return steps

    def codes(self, depth: int) -> NDArray[np.uint8]:
        """Each leaf's codeword when its tree is cut at `depth`: the first turns on its path, as bits."""
        if depth not in self._codes:
            self._codes[depth] = self._cut(depth)
        return self._codes[depth]

    def _cut(self, depth: int) -> NDArray[np.uint8]:
        children = self.forest.children()
        code = np.zeros(len(children) + self.forest.leaves, np.uint8)
        level, bit = self.forest.roots[:-1], (1 << depth) >> 1
        while level.size:
            code[children[level]] = code[level, None] + np.array([0, bit])
            level, bit = children[level].ravel(), bit >> 1
            level = level[level < len(children)]
        return code[len(children) :]
