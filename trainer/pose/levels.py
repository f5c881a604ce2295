"""Fits one level of the cascade, and moves the training views through it."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from math import floor
from typing import Any, TypeVar

import numpy as np

from edge.boosted import Boosted
from edge.fields import Fields
from edge.pose import cues
from edge.pose.body import KIND, KINDS, PARTS, Floats
from edge.pose.level import Room
from edge.pose.limbs import PartDetector, Patch
from edge.pose.links import LINKS
from edge.pose.pruning import ALPHA
from edge.pose.search import LEAST_ALPHA
from edge.pose.states import MAX_STATES, Space
from trainer.pose.detectors import choose_patches, fit_detectors
from trainer.pose.recipe import Recipe, Stage
from trainer.pose.truth import Ruler
from trainer.pose.views import View
from trainer.pose.weights import Weights, fit_weights
from trainer.workers import Workers

R = TypeVar("R")
BATCH = 128  # Views in a job.
HELD_OUT = 3  # One group in this many sets alpha, and is kept from the weights.
MOST_HELD_OUT = 1200  # Views.


def map_views(stage: str, job: Callable[[View, Room], R], views: Sequence[View], workers: Workers) -> list[R]:
    def batch(own: Sequence[View]) -> list[R]:
        room = Room(MAX_STATES, cues.CELLS)
        return [job(view, room) for view in own]

    batches = [(views[start : start + BATCH],) for start in range(0, len(views), BATCH)]
    return [result for results in workers.here().map(stage, batch, batches) for result in results]


def _refine(views: Sequence[View], coarse: Space, fine: Space, patches: list[Patch]) -> None:
    room, lengths = Room(MAX_STATES, 1), np.array([len(patches[kind].lengths) for kind in KIND], np.int32)
    for view in views:
        for part, states in enumerate(view.states):
            room.kept[part] = states
        room.refine(coarse, fine, lengths)
        view.states = [room.states[part].copy() for part in range(PARTS)]


def _score_held_out(space: Space, patches: list[Patch], forests: Any, views: Sequence[View], workers: Workers) -> None:
    """Give each view its scores by the trees that have not seen its fold."""
    detectors = [
        [
            PartDetector(kind, patch, space, Boosted.read(Fields(forests[kind][fold], "trees"), patch.cells))
            for kind, patch in enumerate(patches)
        ]
        for fold in range(2)
    ]

    def score(view: View, room: Room) -> None:
        for part, states in enumerate(view.states):
            room.states[part] = states
        for detector in detectors[view.fold]:
            detector(view.planes[space.grid], room.states, room.limbs)
        view.scores = [room.limbs.scores[part, : len(own)].astype(np.int16) for part, own in enumerate(view.states)]

    map_views("Scoring held-out parts", score, views, workers)


def set_alphas(weights: Weights, ruler: Ruler, views: Sequence[View], keep: float, workers: Workers) -> list[int]:
    """For each kind, the highest alpha that lets `keep` of the true states through. Lost ones do not count."""
    links = weights.tables()

    def limits(view: View, room: Room) -> Floats:
        weights.load(view, room)
        room.inference(room.states, room.limbs.scores, links)
        scores = [room.inference.scores[part, : len(own)] for part, own in enumerate(view.states)]
        best, mean, out = scores[0].max(), np.mean([own.mean() for own in scores]), np.full(PARTS, np.nan)
        for part, errors in enumerate(ruler.all_errors(view.states, view.joints)):
            if errors.min() < ruler.wrong:
                true = scores[part][errors <= errors.min() + ruler.right / 2].max()
                out[part] = (true - mean) / max(best - mean, 1)
        return out

    table = np.array(map_views("Setting alpha", limits, views, workers)).reshape(-1, PARTS)
    known = [own[np.isfinite(own)] for own in (table[:, np.equal(KIND, kind)] for kind in range(len(KINDS)))]
    return [max(floor(ALPHA * np.quantile(own, 1 - keep)), LEAST_ALPHA) if own.size else LEAST_ALPHA for own in known]


def fit_level(
    stage: Stage,
    before: Space | None,
    recipe: Recipe,
    views: Sequence[View],
    rng: np.random.Generator,
    workers: Workers,
) -> dict[str, Any]:
    """The level's section. `views` hold the survivors of the level `before`, and are left with this one's."""
    space, patches = stage.space, choose_patches(stage, recipe, views)
    ruler = Ruler(space, patches)
    if before:
        _refine(views, before, space, patches)
    forests = fit_detectors(stage, patches, recipe.colour, views, rng, workers)
    _score_held_out(space, patches, forests, views, workers)
    workers.say(f"{workers.prefix}Learning the weights")
    teaching = [view for view in views if view.group % HELD_OUT] or views
    weights = fit_weights(ruler, teaching, 0.0, Room(MAX_STATES, 1), rng)
    held_out = [views[number] for number in rng.permutation(len(views)) if not views[number].group % HELD_OUT]
    alphas = set_alphas(weights, ruler, held_out[:MOST_HELD_OUT], recipe.keep, workers)
    links, limits = weights.tables(), [np.array(each, np.int32)[list(KIND)] for each in (alphas, stage.caps)]

    def prune(view: View, room: Room) -> None:
        weights.load(view, room)
        room.inference(room.states, room.limbs.scores, links)
        room.prune(room.inference.scores, *limits)
        kept = [room.sources[part, :count] for part, count in enumerate(room.kept.counts)]
        ranked = [own[np.argsort(-room.inference.scores[part, own], kind="stable")] for part, own in enumerate(kept)]
        view.states = [own[order] for own, order in zip(view.states, ranked, strict=True)]
        view.scores = [own[order] for own, order in zip(view.scores, ranked, strict=True)]

    map_views("Pruning", prune, views, workers)
    section = space._asdict() | dict(zip(LINKS, map(asdict, weights.links()), strict=True))
    for kind, (name, weight) in enumerate(zip(KINDS, weights.part_weights().tolist(), strict=True)):
        own = {"weight": weight, "alpha": alphas[kind], "cap": stage.caps[kind]}
        section[name] = asdict(patches[kind]) | forests[kind][-1] | own
    return section
