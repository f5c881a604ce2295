"""Fits the deeper trees that score refined boxes, and turns their scores into probabilities."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from kinegrove.edge.bundle.fields import Fields
from kinegrove.edge.detect.boxes import SCORE
from kinegrove.edge.detect.detector import LOGIT, BoxScorer, Proposals, one_per_object
from kinegrove.edge.detect.model import MARGIN, Component, Regressor
from kinegrove.edge.detect.windows import Cascade, WindowSearch
from kinegrove.edge.imaging.channels import Grid
from kinegrove.trainer.data.boxes.geometry import overlaps
from kinegrove.trainer.learn.boosting import Boosting, boost
from kinegrove.trainer.learn.splits import assign_folds
from kinegrove.trainer.report.shares import ratio
from kinegrove.trainer.tasks.detect import cascade
from kinegrove.trainer.tasks.detect.sampler import Sampler
from kinegrove.trainer.tasks.detect.samples import cell_pairs, from_rows, jittered, read_cells
from kinegrove.trainer.tasks.detect.scenes import Augmented


@dataclass(frozen=True)
class Plan(Boosting):
    proposals: int = 32  # The cascade's best from each draw.
    overlaps: tuple[float, float] = (0.4, 0.7)  # With an object. Between them, a box's target rises from 0 to 1.
    looser: int = 2  # Logits. The cascade has learned these very scenes, so it must be made to err on them.
    draws: tuple[int, int] = (1000, 400)  # From scenes with objects, and without.


PLAN = Plan(trees=256, depth=4, rate=0.15, unit=256, features=128, prior=10)
COPIES = 6  # Boxes drawn round the objects of each draw.
HELD_OUT = 4  # One fold in this many calibrates.
LEAST_HELD_OUT = 3  # Scenes with objects.


def _examples(
    windows: Cascade, patch: Grid, rough: Regressor, most: int, augmented: Augmented, rng: np.random.Generator
) -> list[Any]:
    passed = WindowSearch([windows], augmented.pyramid.size, augmented.min_height)(augmented.pyramid)[0]
    rows, patches = Proposals(patch, rough)(augmented.pyramid, passed)
    sides = np.array([patch.columns, patch.rows]) - 2 * patch.margin
    copies = jittered(augmented.sought, COPIES, 0.8 / sides, np.array([1.08, 1.15]), rng)
    overlap = augmented.match(np.vstack([from_rows(rows[:most]), copies]))[0]
    patches = np.vstack([patches[:most], read_cells(augmented.pyramid, copies, patch)])
    return [patches[overlap >= 0], overlap[overlap >= 0]]


def _answers(component: Component, augmented: Augmented, rng: np.random.Generator) -> list[NDArray[Any]]:
    """The logits of a component's detections, whether each is right, and the best logit on each sought object."""
    passed = WindowSearch([component.cascade], augmented.pyramid.size, augmented.min_height)(augmented.pyramid)[0]
    rows = one_per_object(BoxScorer(component)(augmented.pyramid, passed))
    overlap = augmented.match(from_rows(rows))[0]
    logits, tall = rows[:, SCORE] / LOGIT, np.ptp(augmented.sought[:, 1::2], axis=1) >= augmented.min_height
    on_object = np.where(overlaps(augmented.sought[tall], from_rows(rows)) >= 0.5, logits, -np.inf)
    return [logits[overlap >= 0], overlap[overlap >= 0] >= 0.5, on_object.max(axis=1, initial=-np.inf)]


def fit_calibration(logits: NDArray[Any], right: NDArray[np.bool_]) -> tuple[float, float]:
    """Platt's slope and bias. A prior holds them near 1 and 0 where there is little to go by, or no mistake at all."""

    def cost(line: NDArray[np.float64]) -> float:
        loss = np.logaddexp(0, np.where(right, -1, 1) * (line[0] * logits + line[1])).sum()
        return float(loss + 2 * (line[0] - 1) ** 2 + line[1] ** 2 / 2)

    slope, bias = minimize(cost, np.array([1.0, 0.0]), bounds=[(0.1, 4), (-20, 20)]).x.round(3)
    return float(slope), float(bias)


def fit_rescorer(
    sampler: Sampler, component: dict[str, Any], plan: Plan = PLAN
) -> tuple[dict[str, Any], NDArray[np.intp]]:
    """The `rescorer`, `slope` and `bias` that complete a component's section, and a tally for `held_out_score`.

    A twin of the rescorer is fitted without some scenes, and the calibration comes from its detections in those.
    """
    patch = Grid(component["rows"], component["columns"], MARGIN)
    windows = Cascade.read(Fields(component["cascade"], "cascade"))
    loose = replace(windows, stages=windows.stages - np.array([0, plan.looser * cascade.UNIT], np.int32))
    patches, overlap, scenes = sampler(
        "Reading proposals",
        partial(_examples, loose, patch, Regressor(**component["rough"]), plan.proposals),
        *plan.draws,
    )
    wrong, right = plan.overlaps
    cells, targets = np.ascontiguousarray(patches.T), ((overlap - wrong) / (right - wrong)).clip(0, 1)
    del patches
    occupied = np.array([scene.sought.any() for scene in sampler.scenes])
    folds = assign_folds(list(map(str, occupied)), [scene.picture.group for scene in sampler.scenes], HELD_OUT)
    held_out = folds == max(folds[occupied].max(), 1)  # Of the folds with objects, the last is the smallest.
    weights = [np.ones(len(scenes))] + [~held_out[scenes]] * bool((held_out & occupied).sum() >= LEAST_HELD_OUT)
    pairs = cell_pairs(patch.shape, 1, sampler.rng)
    jobs = [(cells, targets, own, pairs, plan, rng) for own, rng in zip(weights, sampler.rng.spawn(2), strict=False)]
    rescorer, *twins = (section for section, _ in sampler.workers.map("Fitting the rescorer", boost, jobs))
    slope, bias, tally = 1.0, 0.0, np.zeros(4, np.intp)
    if twins:
        twin = Component.read(
            Fields({**component, "label": 0, "rescorer": twins[0], "slope": 1 / plan.unit, "bias": 0.0}, ""), 1
        )
        trial = replace(sampler, scenes=[scene for scene, held in zip(sampler.scenes, held_out, strict=True) if held])
        logits, correct, best, _ = trial("Calibrating", partial(_answers, twin), 300, 150)
        slope, bias = fit_calibration(logits, correct)
        sure = correct[slope * logits + bias >= 0]
        tally[:] = sure.sum(), sure.size, np.sum(slope * best + bias >= 0), best.size
    return {"rescorer": rescorer, "slope": slope / plan.unit, "bias": bias}, tally


def held_out_score(tally: NDArray[np.intp]) -> dict[str, float | None] | None:
    """From counts of right detections, all detections, found objects and all objects."""
    right, detections, found, objects = tally.tolist()
    return {"precision": ratio(right, detections), "recall": ratio(found, objects)} if objects else None
