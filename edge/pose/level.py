"""One level of the cascade: refine the survivors of the last, score them, infer, and prune."""

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.pose.body import KIND, MIRRORED, PARTS, Floats
from kinegrove.edge.pose.limbs import LimbScratch, PartDetector
from kinegrove.edge.pose.links import Neighbours
from kinegrove.edge.pose.max_marginals import Inference
from kinegrove.edge.pose.pruning import prune
from kinegrove.edge.pose.search import Level
from kinegrove.edge.pose.states import GRIDS, Space, States, refine


class Workspace:
    """The buffers that all levels share. `sources` gives the number among `states` of each state that is `kept`."""

    def __init__(self, cap: int, cells: int, grid: int = GRIDS[-1]) -> None:
        self.states, self.kept, self.sources = States(cap), States(cap), np.zeros((PARTS, cap), np.int32)
        self.limbs, self.inference = LimbScratch(cap, cells), Inference(cap, Space(grid, 1).side ** 2)

    def refine(self, coarse: Space, fine: Space, lengths: NDArray[np.int32]) -> None:
        steps = coarse.side, fine.grid // coarse.grid, fine.angles // coarse.angles, lengths
        refine(self.kept.codes, self.kept.counts, *steps, self.states.codes, self.states.counts)

    def prune(self, scores: NDArray[np.int32], alphas: NDArray[np.int32], caps: NDArray[np.int32]) -> None:
        states, kept = self.states, self.kept
        prune(states.codes, states.counts, scores, alphas, caps, kept.codes, kept.counts, self.sources)


def starting_states(space: Space, bounds: Floats) -> list[NDArray[np.int32]]:
    """Each part's, from the `bounds` (4, 4) of each kind on the left side."""
    mirror = bounds[:, [2, 1, 0, 3]] * (-1, 1, -1, 1)
    return [space.within((mirror if MIRRORED[part] else bounds)[kind], part) for part, kind in enumerate(KIND)]


class Filter:
    """A level's tables, laid out for the kernels."""

    def __init__(self, level: Level) -> None:
        self.space, self.links = level.space, Neighbours(level.links, level.space).scores(level.links)
        self._detectors = [
            PartDetector(kind, each.patch, level.space, each.trees, each.weight)
            for kind, each in enumerate(level.parts)
        ]
        rows = [(each.alpha, each.cap, len(each.patch.lengths)) for each in (level.parts[kind] for kind in KIND)]
        self.alphas, self.caps, self.lengths = np.array(rows, np.int32).T.copy()

    def score(self, planes: NDArray[np.uint8], workspace: Workspace) -> None:
        flat = planes.ravel()
        for detector in self._detectors:
            detector(flat, workspace.states, workspace.limbs)

    def __call__(self, planes: NDArray[np.uint8], workspace: Workspace, caps: NDArray[np.int32] | None = None) -> None:
        """`caps` replace the level's own, and must be no higher."""
        self.score(planes, workspace)
        workspace.inference(workspace.states, workspace.limbs.scores, self.links)
        workspace.prune(workspace.inference.scores, self.alphas, self.caps if caps is None else caps)
