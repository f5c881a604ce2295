"""Fits one level of the cascade, and moves the training views through it."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from math import floor
from typing import Any, TypeVar

import numpy as np

from kinegrove.edge.bundle.fields import Fields
from kinegrove.edge.models.boosted import Boosted
from kinegrove.edge.pose import cues
from kinegrove.edge.pose.body import Floats
from kinegrove.edge.pose.level import Workspace
from kinegrove.edge.pose.limbs import WEIGHT, PartDetector, Patch
from kinegrove.edge.pose.pruning import ALPHA
from kinegrove.edge.pose.search import LEAST_ALPHA, Level
from kinegrove.edge.pose.states import MAX_STATES, Space
from kinegrove.edge.skeleton import Skeleton
from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.tasks.pose.detectors import choose_patches, fit_detectors
from kinegrove.trainer.tasks.pose.recipe import Recipe, Stage
from kinegrove.trainer.tasks.pose.truth import PartDistances
from kinegrove.trainer.tasks.pose.views import View
from kinegrove.trainer.tasks.pose.weights import Weights, fit_weights

R = TypeVar("R")
BATCH = 128  # Views in a job.
HELD_OUT = 3  # One group in this many sets alpha, and is kept from the weights.
MOST_HELD_OUT = 1200  # Views.


def map_views(
    stage: str, skeleton: Skeleton, job: Callable[[View, Workspace], R], views: Sequence[View], workers: Workers
) -> list[R]:
    def batch(own: Sequence[View]) -> list[R]:
        workspace = Workspace(skeleton, MAX_STATES, cues.CELLS)
        return [job(view, workspace) for view in own]

    batches = [(views[start : start + BATCH],) for start in range(0, len(views), BATCH)]
    return [result for results in workers.here().map(stage, batch, batches) for result in results]


def _refine(skeleton: Skeleton, views: Sequence[View], coarse: Space, fine: Space, patches: list[Patch]) -> None:
    """Each view's states are split, and inherit their scores."""
    workspace = Workspace(skeleton, MAX_STATES, 1)
    workspace.sources[:] = np.arange(MAX_STATES)
    lengths = np.array([len(patches[kind].lengths) for kind in skeleton.kind], np.int32)
    for view in views:
        for part, (states, scores) in enumerate(zip(view.states, view.scores, strict=True)):
            workspace.kept[part], workspace.limbs.scores[part, : len(scores)] = states, scores
        workspace.refine(coarse, fine, lengths)
        view.states = [workspace.states[part].copy() for part in range(len(lengths))]
        view.scores = [
            workspace.limbs.inherited[part, : len(own)].astype(np.int16) for part, own in enumerate(view.states)
        ]


def _score_held_out(
    skeleton: Skeleton, stage: Stage, patches: list[Patch], forests: Any, views: Sequence[View], workers: Workers
) -> None:
    """Give each view its scores by the trees that have not seen its fold, with what is carried."""
    space, carry = stage.space, round(WEIGHT * stage.carry)
    detectors = [
        [
            PartDetector(
                skeleton.of_kind(kind),
                patch,
                space,
                Boosted.read(Fields(forests[kind][fold], "trees"), patch.cells),
                WEIGHT,
                carry,
            )
            for kind, patch in enumerate(patches)
        ]
        for fold in range(2)
    ]

    def score(view: View, workspace: Workspace) -> None:
        for part, states in enumerate(view.states):
            workspace.states[part] = states
        for part, scores in enumerate(view.scores):
            workspace.limbs.inherited[part, : len(scores)] = scores
        for detector in detectors[view.fold]:
            detector(view.planes[space.grid], workspace.states, workspace.limbs)
        view.scores = [
            workspace.limbs.scores[part, : len(own)].astype(np.int16) for part, own in enumerate(view.states)
        ]

    map_views("Scoring held-out parts", skeleton, score, views, workers)


def set_alphas(
    weights: Weights, distances: PartDistances, views: Sequence[View], keep: float, workers: Workers
) -> list[int]:
    """For each kind, the highest alpha that lets `keep` of the true states through. Lost ones do not count."""
    links, skeleton = weights.tables(), distances.skeleton

    def limits(view: View, workspace: Workspace) -> Floats:
        weights.load(view, workspace)
        workspace.inference(workspace.states, workspace.limbs.scores, links)
        scores = [workspace.inference.scores[part, : len(own)] for part, own in enumerate(view.states)]
        best, mean, out = (
            scores[0].max(),
            np.mean([own.mean() for own in scores if len(own)]),
            np.full(len(scores), np.nan),
        )
        for part, errors in enumerate(distances.all_errors(view.states, view.joints)):
            if errors.min(initial=np.inf) < distances.wrong:
                true = scores[part][errors <= errors.min() + distances.right / 2].max()
                out[part] = (true - mean) / max(best - mean, 1)
        return out

    table = np.array(map_views("Setting alpha", skeleton, limits, views, workers)).reshape(-1, len(skeleton.parts))
    known = [own[np.isfinite(own)] for own in (table[:, skeleton.of_kind(kind)] for kind in range(weights.kinds))]
    return [max(floor(ALPHA * np.quantile(own, 1 - keep)), LEAST_ALPHA) if own.size else LEAST_ALPHA for own in known]


def fit_level(
    stage: Stage,
    before: Level | None,
    recipe: Recipe,
    views: Sequence[View],
    rng: np.random.Generator,
    workers: Workers,
) -> tuple[dict[str, Any], list[Any]]:
    """The level's section. `views` hold the survivors of the level `before`, and are left with this one's."""
    skeleton, space, patches = recipe.skeleton, stage.space, choose_patches(stage, recipe, views)
    distances = PartDistances(skeleton, space, patches)
    if before:
        _refine(skeleton, views, before.space, space, patches)
    forests = fit_detectors(stage, patches, recipe, views, rng, workers)
    _score_held_out(skeleton, stage, patches, forests, views, workers)
    workers.say(f"{workers.prefix}Learning the weights")
    training = [view for view in views if view.group % HELD_OUT] or views
    weights = fit_weights(distances, training, Workspace(skeleton, MAX_STATES, 1), rng)
    held_out = [views[number] for number in rng.permutation(len(views)) if not views[number].group % HELD_OUT]
    alphas = set_alphas(weights, distances, held_out[:MOST_HELD_OUT], recipe.keep, workers)
    links, limits = weights.tables(), [np.array(each, np.int32)[list(skeleton.kind)] for each in (alphas, stage.caps)]

    def prune(view: View, workspace: Workspace) -> None:
        weights.load(view, workspace)
        workspace.inference(workspace.states, workspace.limbs.scores, links)
        workspace.prune(workspace.inference.scores, *limits)
        kept = [workspace.sources[part, :count] for part, count in enumerate(workspace.kept.counts)]
        ranked = [
            own[np.argsort(-workspace.inference.scores[part, own], kind="stable")] for part, own in enumerate(kept)
        ]
        view.states = [own[order] for own, order in zip(view.states, ranked, strict=True)]
        view.scores = [own[order] for own, order in zip(view.scores, ranked, strict=True)]

    map_views("Pruning", skeleton, prune, views, workers)
    parts = []
    for kind, weight in enumerate(weights.part_weights().tolist()):
        # A search carries scores that the level before has weighed.
        carry = (
            min(round(WEIGHT * stage.carry * weight / max(before.parts[kind].weight, 1)), 16 * WEIGHT) if before else 0
        )
        own = {"weight": weight, "carry": carry, "alpha": alphas[kind], "cap": stage.caps[kind]}
        parts.append(asdict(patches[kind]) | forests[kind][-1] | own)
    section = {"grid": space.grid, "angles": space.angles, "parts": parts, "links": list(map(asdict, weights.links()))}
    return section, [(view.states, view.scores) for view in views]  # A resumed fit must put these back.
