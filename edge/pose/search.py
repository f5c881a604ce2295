"""The cascade's tables in a bundle, checked."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kinegrove.edge.bundle.fields import Fields
from kinegrove.edge.models.boosted import Boosted
from kinegrove.edge.pose import elbows
from kinegrove.edge.pose.body import KINDS, LOWER, UPPER
from kinegrove.edge.pose.joints import EVIDENCE
from kinegrove.edge.pose.limbs import WEIGHT, Patch
from kinegrove.edge.pose.links import LINKS, Link
from kinegrove.edge.pose.pruning import ALPHA
from kinegrove.edge.pose.states import GRIDS, MAX_ANGLES, MAX_STATES, Space
from kinegrove.edge.results import KEYPOINTS

MAX_LEVELS = 8
DEPTHS = 2, 4
LEAST_ALPHA = -8 * ALPHA


@dataclass(frozen=True)
class Part:
    """One kind of part at one level. Its unary score is `weight` times its trees' sum. At most `cap` states survive."""

    patch: Patch
    trees: Boosted
    weight: int
    alpha: int
    cap: int

    @classmethod
    def read(cls, fields: Fields) -> "Part":
        patch = Patch.read(fields)
        return cls(
            patch,
            Boosted.read(fields, patch.cells, DEPTHS),
            fields.integer("weight", -16 * WEIGHT, 16 * WEIGHT),
            fields.integer("alpha", LEAST_ALPHA, ALPHA),
            fields.integer("cap", 1, MAX_STATES),
        )


@dataclass(frozen=True)
class Level:
    space: Space
    parts: list[Part]  # One for each of `KINDS`.
    links: list[Link]  # One for each of `LINKS`.

    @classmethod
    def read(cls, fields: Fields) -> "Level":
        space = Space(fields.integer("grid", GRIDS[0], GRIDS[-1]), fields.integer("angles", 2, MAX_ANGLES))
        fields.require(space.grid in GRIDS, f"needs a `grid` among {GRIDS}")
        parts = [Part.read(fields.section(kind)) for kind in KINDS]
        return cls(space, parts, [Link.read(fields.section(name), space) for name in LINKS])

    def refined_by(self, finer: "Level") -> int:
        """The most states that `finer` can get for a part."""
        each = (finer.space.grid // self.space.grid) ** 2 * (finer.space.angles // self.space.angles)
        return each * max(old.cap * len(new.patch.lengths) for old, new in zip(self.parts, finer.parts, strict=True))


class Search:
    """The cascade. The last of its `levels` and the trees for `elbows` make the last model."""

    def __init__(self, fields: Fields) -> None:
        self.levels = [Level.read(each) for each in fields.sections("levels", 2, MAX_LEVELS)]
        first, last = self.levels[0], self.levels[-1]
        for coarse, fine in pairwise(self.levels):
            steps = zip(coarse.space, fine.space, strict=True)
            fields.require(all(new in (old, 2 * old) for old, new in steps), "has a level that is no refinement")
            fields.require(all(len(each.patch.lengths) == 1 for each in coarse.parts), "has lengths before the last")
        self.most_states = max(
            first.space.grid**2 * first.space.angles, *(a.refined_by(b) for a, b in pairwise(self.levels))
        )
        fields.require(self.most_states <= MAX_STATES, f"has a level with over {MAX_STATES} states of a part")
        fields.require(last.parts[UPPER].cap * last.parts[LOWER].cap <= elbows.MAX_PAIRS, "has too many pairs of arms")
        self.bounds = fields.array("bounds", np.float32, len(KINDS), 4)
        self.colour = bool(fields.integer("colour", 0, 1))
        self.elbows = Boosted.read(fields.section("elbows"), elbows.CELLS, DEPTHS)
        self.temperature, self.radius = fields.number("temperature", 1, 4096), fields.number("radius", 0, 2)
        self.hips = fields.number("hips", 0, 2)
        self.confidence = fields.array("confidence", np.float32, len(KEYPOINTS), EVIDENCE + 1)
