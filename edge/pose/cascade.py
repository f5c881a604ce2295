"""From an upper-body box to joints."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.imaging.pyramid import Pyramid
from kinegrove.edge.pose.body import TORSO_LENGTH, Floats, box_frame
from kinegrove.edge.pose.joints import EVIDENCE, PART_SCORES
from kinegrove.edge.pose.last_model import LastModel
from kinegrove.edge.pose.level import Filter, Workspace, starting_states
from kinegrove.edge.pose.nearby import COARSE, FINE, GRID, MOST_NEARBY, Nearby
from kinegrove.edge.pose.refinement import Refinement
from kinegrove.edge.pose.search import Search
from kinegrove.edge.pose.states import Space
from kinegrove.edge.pose.window import Window
from kinegrove.edge.skeleton import KEYPOINTS, Skeleton

TIGHTER = 3  # A search in video will soon be made again, so its caps are this many times lower.
STRAYS = 8  # Likewise for a coarse level, if the states near the last pose will join its survivors.
REACH = 1.1  # Box widths above and below the last elbows or knees that such a search reads.
HANGING = 0.65  # Box widths. Each half of a leg that has not been searched for hangs down so far.
# Box widths of frame below a hip, without which its leg is out of view: if the thigh hangs by STEEP of its length,
# and if it does not.
ROOM, RAISED_ROOM, STEEP = 0.4, 1.1, 0.6


@dataclass
class Estimate:
    """One person: the two `ends` of each part as x + iy in pixels, its `evidence`, and what follows from them.

    `legs` lists the hip, knee and ankle of each, and `width` is that of the box in which they were last sought.
    """

    ends: NDArray[np.complex128]
    evidence: Floats
    joints: Floats
    confidence: Floats
    legs: Sequence[tuple[int, int, int]] = ()
    width: float = 0.0

    @property
    def part_scores(self) -> Floats:
        return self.evidence[PART_SCORES]

    def keypoints(self, size: tuple[int, int]) -> NDArray[np.float32]:
        """(n, 3) x, y and confidence. A leg's joints have none outside a frame of `size` (height, width)."""
        out = np.empty((len(self.joints), 3), np.float32)
        out[:, :2], out[:, 2] = self.joints, self.confidence
        joints = self.joints.tolist()
        for joint, (x, y) in enumerate(joints[len(KEYPOINTS) :], len(KEYPOINTS)):
            if not (0 <= x < size[1] and 0 <= y < size[0]):
                out[joint, 2] = 0
        for hip, knee, ankle in self.legs:  # Where the frame cuts a leg off, the search folds it back into view.
            room, hangs = size[0] - joints[hip][1], joints[knee][1] - joints[hip][1]
            if room < self.width * (ROOM if hangs > STEEP * math.dist(joints[hip], joints[knee]) else RAISED_ROOM):
                out[knee, 2] = out[ankle, 2] = 0
        return out


class Plan:
    """What follows from a choice of `parts`, which has a bit for each. Limbs hang from the torso, so it takes part."""

    def __init__(self, skeleton: Skeleton, parts: int, coarse: Space, fine: Space) -> None:
        chosen = np.array([parts >> part & 1 for part in range(len(skeleton.parts))], bool)
        self.parts, self.held = np.flatnonzero(chosen).tolist(), not chosen[0]
        limbs = [part for part in self.parts if skeleton.branch[part]]
        self.kinds, self.limb_kinds = (sorted({skeleton.kind[part] for part in each}) for each in (self.parts, limbs))
        self.ends, self.evidence = np.repeat(chosen, 2), np.repeat(chosen, EVIDENCE)
        self.inner = np.array(sorted(set(skeleton.ends[chosen, 0].flat)))  # np.unique would load a megabyte of code.
        self.coarse, self.fine = Nearby(skeleton, coarse, COARSE, limbs), Nearby(skeleton, fine, FINE, self.parts)


class PoseSearch:
    """Holds the buffers for one search at a time."""

    def __init__(self, search: Search) -> None:
        self.skeleton, self._blend, finest = search.skeleton, search.blend, search.levels[-1].space
        cells = max(part.patch.cells for level in search.levels for part in level.parts)
        self.window, self._confidence = Window(finest, search.colour), search.confidence.astype(float)
        self.workspace = Workspace(self.skeleton, search.most_states + MOST_NEARBY, cells, finest.grid)
        self.filters = [Filter(level) for level in search.levels]
        self.start = starting_states(self.skeleton, self.filters[0].space, search.bounds)
        self.finish = LastModel(search, self.filters[-1].links, self.workspace)
        self._refinement, self._finest = Refinement(self.skeleton, finest, search.refinement), finest.grid
        self._resume = sum(each.space.grid < GRID for each in self.filters[:-2])
        self._tight, self._strays = (
            [np.minimum(each.caps, np.maximum(each.caps // times, TIGHTER)) for each in self.filters]
            for times in (TIGHTER, STRAYS)
        )
        self._plans: dict[int, Plan] = {}
        parts = self.skeleton.parts
        self._legs = [
            (parts[upper + side].inner, parts[upper + side].outer, parts[lower + side].outer)
            for upper, lower in self.skeleton.limbs
            for side in range(2)
            if parts[upper].outer >= len(KEYPOINTS) <= parts[lower].outer
        ]
        self._resting = np.zeros((len(self.skeleton.parts), 2), complex)
        self._resting[0, 1] = TORSO_LENGTH * 1j
        for part in np.flatnonzero(self.skeleton.optional):
            self._resting[part] = self._resting[self.skeleton.parent[part], 1] + np.array([0, HANGING * 1j])

    def _plan(self, parts: int) -> Plan:
        if parts not in self._plans:
            self._plans[parts] = Plan(self.skeleton, parts, self.filters[0].space, self.filters[self._resume].space)
        return self._plans[parts]

    def __call__(self, pyramid: Pyramid, xyxy: Floats, glance: bool = False) -> Estimate:
        """A search from nothing. A `glance` is a hasty one, and leaves any legs hanging, with no evidence."""
        skeleton, (neck, width), states = self.skeleton, box_frame(xyxy), self.workspace.states
        plan = self._plan(sum(1 << part for part, may in enumerate(skeleton.optional) if not (glance and may)))
        planes, states.counts[:] = self.window(pyramid, neck, width), 0
        for part in plan.parts:
            states[part] = self.start[part]
        for number, level in enumerate(self.filters):
            self._refine(number)
            level.score(planes[level.space.grid], self.workspace, plan.kinds)
            level.prune(self.workspace, self._tight[number] if glance else level.caps)
        ends = np.asarray(complex(*neck.tolist()) + width * self._resting.ravel(), np.complex128)
        joints = np.zeros((len(skeleton.joints), 2))
        estimate = Estimate(ends, np.zeros(EVIDENCE * len(skeleton.parts)), joints, joints[:, 0], self._legs)
        self._conclude(estimate, plan, neck, width)
        return estimate

    def update(self, pyramid: Pyramid, xyxy: Floats, estimate: Estimate, parts: int, wide: bool) -> None:
        """Search again for whole branches, which have bits in `parts`: near their last place, and if `wide`, beyond."""
        plan, (neck, width), workspace = self._plan(parts), box_frame(xyxy), self.workspace
        last, first = (estimate.joints - neck) / width, 0 if wide and plan.limb_kinds else self._resume
        heights = last[plan.inner, 1].tolist()
        planes = self.window(pyramid, neck, width, (min(heights) - REACH, max(heights) + REACH))
        workspace.states.counts[:] = 0
        if first < self._resume:
            plan.coarse(last, workspace.states)
        for number, level in enumerate(self.filters[first:], first):
            if number > first:
                self._refine(number)
            if number == self._resume:
                workspace.states.counts[0] = 0
                if level.carries:
                    workspace.limbs.inherited[:] = 0
                plan.fine(last, workspace.states)
            coarse = number < self._resume
            level.score(planes[level.space.grid], workspace, plan.limb_kinds if coarse else plan.kinds)
            if coarse or plan.held:
                workspace.limbs.scores[0, : workspace.states.counts[0]] = 0
            level.prune(workspace, (self._strays if coarse else self._tight)[number])
        self._conclude(estimate, plan, neck, width)

    def _refine(self, number: int) -> None:
        if number:
            level = self.filters[number]
            self.workspace.refine(self.filters[number - 1].space, level.space, level.lengths)

    def _conclude(self, estimate: Estimate, plan: Plan, neck: Floats, width: float) -> None:
        ends, evidence = self.finish()
        ends = self._refinement(self.window.planes[self._finest].ravel(), self.workspace.kept.counts, ends)
        np.copyto(estimate.ends, complex(*neck.tolist()) + width * ends, where=plan.ends)
        np.copyto(estimate.evidence, evidence, where=plan.evidence)
        logits = (self._confidence[:, 1:] * estimate.evidence).sum(axis=1) + self._confidence[:, 0]
        estimate.width = width
        estimate.confidence = 0.5 + 0.5 * np.tanh(logits / 2)
        self.place(estimate)

    def place(self, estimate: Estimate) -> None:
        """Make its joints follow from its ends. They are measured from the neck, so that no rounding moves them far."""
        neck = estimate.ends[0]
        estimate.joints = (neck + (self._blend * (estimate.ends - neck)).sum(axis=1)).view(float).reshape(-1, 2)
