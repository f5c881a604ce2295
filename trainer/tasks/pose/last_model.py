"""Fits the trees for pairs of arms, and the confidence of each joint, on the last level's held-out survivors."""

from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from kinegrove.edge.bundle.fields import Fields
from kinegrove.edge.models.boosted import Boosted
from kinegrove.edge.pose import elbows
from kinegrove.edge.pose.body import KIND, LOWER, UPPER, Floats
from kinegrove.edge.pose.joints import EVIDENCE
from kinegrove.edge.pose.last_model import LastModel
from kinegrove.edge.pose.level import Filter, Workspace
from kinegrove.edge.pose.limbs import WEIGHT, PartDetector
from kinegrove.edge.pose.search import Level, Search
from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.learn.boosting import Boosting
from kinegrove.trainer.tasks.pose.detectors import UNIT, fit_trees
from kinegrove.trainer.tasks.pose.levels import map_views
from kinegrove.trainer.tasks.pose.recipe import Recipe
from kinegrove.trainer.tasks.pose.truth import PartDistances
from kinegrove.trainer.tasks.pose.views import View
from kinegrove.trainer.tasks.pose.weights import SCORE

PLAN = Boosting(trees=64, depth=2, rate=0.25, unit=UNIT, features=48, prior=50)
PER_VIEW = 64  # Pairs.
FOUND = 0.2  # Box widths. A joint's confidence is the probability that it lies this near to the truth.


class _Survivors:
    """Fills a workspace as the last level would for a view, but with the view's held-out scores."""

    def __init__(self, level: Level) -> None:
        self._level = level
        self._readers = [PartDetector(kind, level.parts[kind].patch, level.space, None) for kind in (UPPER, LOWER)]

    def __call__(self, view: View, workspace: Workspace) -> None:
        for part, states in enumerate(view.states):
            workspace.kept[part], workspace.sources[part, : len(states)] = states, np.arange(len(states))
        for read in self._readers:
            read(view.planes[self._level.space.grid], workspace.kept, workspace.limbs)
        for part, scores in enumerate(view.scores):
            workspace.limbs.scores[part, : len(scores)] = (
                scores * np.int32(self._level.parts[KIND[part]].weight) // WEIGHT
            )


def fit_elbows(level: Level, recipe: Recipe, views: Sequence[View], rng: np.random.Generator, workers: Workers) -> Any:
    """What `fit_trees` gives. The trees learn what to add to an arm's score, measured from that of the best arm."""
    load, distances = _Survivors(level), PartDistances(level.space, [each.patch for each in level.parts])
    seeds = dict(zip(views, rng.spawn(len(views)), strict=True))

    def examples(view: View, workspace: Workspace) -> list[NDArray[Any]]:
        load(view, workspace)
        read = elbows.Elbows(None, level.links[-1], level.space, level.parts[UPPER].cap, level.parts[LOWER].cap)
        near = read.pairs[: read(workspace.kept, workspace.sources, workspace.limbs)]
        arm, upper, lower = np.unravel_index(near, read.scores.shape)
        scores = (
            read.scores.take(near) + workspace.limbs.scores[2 + arm, upper] + workspace.limbs.scores[4 + arm, lower]
        )
        errors = np.full(workspace.sources.shape, np.nan)
        for part, own in enumerate(distances.all_errors(view.states, view.joints)):
            errors[part, : len(own)] = own
        error = np.hypot(errors[2 + arm, upper], np.sqrt(3) * errors[4 + arm, lower]) / 2
        best = np.array([scores[arm == side].max(initial=-(1 << 20)) for side in range(2)])
        rows = seeds[view].permutation(np.flatnonzero(np.isfinite(error)))[:PER_VIEW]
        return [
            read.cells[:, rows],
            distances.targets(error[rows] - 0.03),
            (scores - best[arm])[rows],
            np.full(len(rows), view.fold),
        ]

    cells, targets, scores, folds = map(
        np.hstack, zip(*map_views("Reading arms", examples, views, workers), strict=True)
    )
    start = scores * (UNIT / SCORE)
    biases = np.linspace(-8, 8, 33)
    bias = biases[np.argmin([abs(np.mean(0.5 + 0.5 * np.tanh((start / UNIT + b) / 2) - targets)) for b in biases])]
    allowed = [
        *range(elbows.UPPER_SCORE),
        *(range(elbows.CHI_SQUARED, elbows.CARRIED) if recipe.colour else ()),
        *(range(elbows.CARRIED, elbows.CELLS) if recipe.contour else ()),
    ]
    pairs = np.array([(cell, -1) for cell in allowed] + [(elbows.ALONG, elbows.UPPER_LENGTH)])
    return fit_trees("Fitting the elbows", (cells, targets, folds), pairs, PLAN, rng, workers, start + UNIT * bias)


def held_out_poses(search: Search, forests: Any, views: Sequence[View], workers: Workers) -> tuple[Floats, Floats]:
    """The joints and evidence of each view, by trees that have not seen it."""
    load, links = _Survivors(search.levels[-1]), Filter(search.levels[-1]).links
    twins = [copy(search), copy(search)]
    for twin, trees in zip(twins, forests, strict=False):
        twin.elbows = Boosted.read(Fields(trees, "elbows"), elbows.CELLS)

    def estimate(view: View, workspace: Workspace) -> tuple[Floats, Floats]:
        load(view, workspace)
        return LastModel(twins[view.fold], links, workspace)()

    joints, evidence = zip(*map_views("Calibrating", estimate, views, workers), strict=True)
    return np.array(joints), np.array(evidence)


def fit_confidence(errors: Floats, evidence: Floats) -> NDArray[np.float32]:
    """For each joint, a bias and then a weight for each piece of evidence, from `errors` (n, 10) in box widths."""
    table = np.zeros((errors.shape[1], EVIDENCE + 1), np.float32)
    for row, own in zip(table, errors.T, strict=True):
        known, middle = np.isfinite(own), evidence.mean(axis=0)
        # One made-up hit and one miss keep the fit finite where a joint is always found, or never labelled.
        rows, found = np.vstack([evidence[known], middle, middle]), np.r_[own[known] <= FOUND, True, False]
        fitted = LogisticRegression(C=10, max_iter=300).fit(rows, found)
        row[:] = np.r_[fitted.intercept_, fitted.coef_[0]].round(3)
    return table
