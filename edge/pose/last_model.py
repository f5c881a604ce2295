"""Exact inference over the last level's survivors, with the elbows scored pair by pair."""

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.kernels.kernel import I32_1D, I32_2D, I32_3D, Kernel, at
from kinegrove.edge.pose.body import LOWER, UPPER, Floats
from kinegrove.edge.pose.elbows import Elbows
from kinegrove.edge.pose.joints import Joints
from kinegrove.edge.pose.level import Workspace
from kinegrove.edge.pose.max_marginals import EMPTY, MOST, Links
from kinegrove.edge.pose.search import Search


@Kernel
def fold_in(pairs: I32_3D, counts: I32_1D, sources: I32_2D, scores: I32_2D, unary: I32_2D, folded: I32_2D) -> None:
    """`unary` gets the survivors' `scores`. So does `folded`, but an upper arm gains its best lower arm and pair."""
    for part in range(len(counts)):
        for i in range(counts[part]):
            unary[part, at(i)] = folded[part, at(i)] = scores[part, at(sources[part, at(i)])]
    for arm in range(2):
        for u in range(counts[2 + arm]):
            best = np.int32(EMPTY)
            for low in range(counts[4 + arm]):
                best = max(best, np.int32(pairs[arm, u, at(low)] + unary[4 + arm, at(low)]))
            folded[2 + arm, u] += min(max(best, -2 * MOST), 2 * MOST)


@Kernel
def fold_out(pairs: I32_3D, counts: I32_1D, unary: I32_2D, folded: I32_2D, scores: I32_2D) -> None:
    """Give the lower arms their max-marginals in `scores`, from those of the upper arms."""
    for arm in range(2):
        own = scores[4 + arm]
        for low in range(counts[4 + arm]):
            own[at(low)] = EMPTY
        for u in range(counts[2 + arm]):
            rest = scores[2 + arm, u] - folded[2 + arm, u] + unary[2 + arm, u]
            for low in range(counts[4 + arm]):
                own[at(low)] = max(own[at(low)], np.int32(rest + pairs[arm, u, at(low)] + unary[4 + arm, at(low)]))


class LastModel:
    def __init__(self, search: Search, links: Links, workspace: Workspace) -> None:
        level, self._links, self._workspace = search.levels[-1], links, workspace
        caps = level.parts[UPPER].cap, level.parts[LOWER].cap
        self._elbows = Elbows(search.elbows, level.links[-1], level.space, *caps)
        lengths: list[Floats] = [each.patch.lengths for each in level.parts]
        self._joints = Joints(
            level.space, lengths, search.temperature, search.radius, search.hips, workspace.sources.shape[1]
        )
        self._unary: NDArray[np.int32] = np.zeros_like(workspace.sources)
        self._folded = np.zeros_like(workspace.sources)

    def __call__(self) -> tuple[Floats, Floats]:
        """What `Joints` gives for the last level's survivors, `workspace.kept`."""
        workspace, kept, pairs = self._workspace, self._workspace.kept, self._elbows.scores
        self._elbows(kept, workspace.sources, workspace.limbs)
        fold_in(pairs, kept.counts, workspace.sources, workspace.limbs.scores, self._unary, self._folded)
        workspace.inference(kept, self._folded, self._links, 4)
        fold_out(pairs, kept.counts, self._unary, self._folded, workspace.inference.scores)
        return self._joints(kept, workspace.inference.scores, self._unary)
