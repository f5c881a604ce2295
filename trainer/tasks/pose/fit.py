"""Fits a whole pose model: the cascade, level by level, and then the detector of upper bodies."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from kinegrove.edge.bundle.fields import Fields
from kinegrove.edge.pose.body import HIPS, KIND, KINDS, MIRRORED, NECK, Floats, sticks
from kinegrove.edge.pose.cues import CUES
from kinegrove.edge.pose.joints import EVIDENCE, PART_SCORES
from kinegrove.edge.pose.level import starting_states
from kinegrove.edge.pose.search import Level, Search
from kinegrove.edge.pose.states import SPAN
from kinegrove.edge.results import KEYPOINTS
from kinegrove.trainer.data.picture_copies import learned_from
from kinegrove.trainer.data.pictures import Dataset, Picture, fingerprint
from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.tasks.pose.accuracy import strict_pcp
from kinegrove.trainer.tasks.pose.last_model import fit_confidence, fit_elbows, held_out_poses
from kinegrove.trainer.tasks.pose.levels import fit_level
from kinegrove.trainer.tasks.pose.people import Person
from kinegrove.trainer.tasks.pose.presence import fit_presence
from kinegrove.trainer.tasks.pose.recipe import Recipe
from kinegrove.trainer.tasks.pose.upper_bodies import fit_upper_bodies, make_sampler
from kinegrove.trainer.tasks.pose.views import View, group_numbers, make_views
from kinegrove.trainer.tasks.pose.weights import SCORE

TEMPERATURE, RADIUS = 1.0 * SCORE, 0.15
CALIBRATING = 1500  # Views.


def _bounds(views: Sequence[View], bounded: bool) -> Any:
    """Where each kind of part may start. A lower arm may start anywhere that an elbow can reach."""
    bounds = np.tile(np.array([-1, -1, 1, 1], np.float32) * np.float32(SPAN / 2), (len(KINDS), 1))
    places = sticks(np.array([view.joints for view in views]))[:, :, 0] * [(1 - 2 * own, 1) for own in MIRRORED]
    for kind in range(len(KINDS) if bounded else 0):
        own = places[:, np.equal(KIND, kind)].reshape(-1, 2)
        bounds[kind] = np.nanquantile(own, (0.002, 0.998), axis=0).ravel()
    if bounded:
        bounds[-1] = [*np.minimum(bounds[-1, :2], (-0.3, -0.5)), *np.maximum(bounds[-1, 2:], (0.9, 0.7))]
    return bounds


def fit_search(
    people: Sequence[Person], recipe: Recipe, rng: np.random.Generator, workers: Workers
) -> tuple[dict[str, Any], Floats, dict[str, float | None]]:
    """What `edge.pose.search.Search` reads; and for some held-out views, part scores (n, 6) and the strict PCP."""
    views = make_views(people, recipe, rng, workers)
    bounds, levels, before = _bounds(views, recipe.bounded), [], None
    start = starting_states(recipe.stages[0].space, bounds)
    for view in views:
        view.states = start
    for number, stage in enumerate(recipe.stages, 1):
        own = workers.within(f"Level {number} of {len(recipe.stages)}: ")
        level, survivors = own.once(
            "Trees and weights", rng, partial(fit_level, stage, before, recipe, views, rng, own)
        )
        for view, (states, scores) in zip(views, survivors, strict=True):
            view.states, view.scores = states, scores
        levels.append(level)
        before = stage.space
    forests = fit_elbows(Level.read(Fields(levels[-1], "level")), recipe, views, rng, workers)
    joints = np.array([view.joints for view in views])
    section = {
        "levels": levels,
        "bounds": bounds,
        "colour": int(recipe.colour),
        "elbows": forests[-1],
        "temperature": TEMPERATURE,
        "radius": RADIUS,
        "hips": min(float(np.nanmedian(np.linalg.norm(np.diff(joints[:, HIPS], axis=1), axis=-1))) / 2, 2.0),
        "confidence": np.zeros((len(KEYPOINTS), EVIDENCE + 1), np.float32),
    }
    some = rng.permutation(len(views))[:CALIBRATING]
    found, evidence = held_out_poses(Search(Fields(section, "pose")), forests, [views[i] for i in some], workers)
    section["confidence"] = fit_confidence(np.linalg.norm(found - joints[some], axis=-1), evidence)
    return section, evidence[:, PART_SCORES], strict_pcp(sticks(found), sticks(joints[some]))


def fit_pose(
    data: Dataset, people: Sequence[Person], empty: Sequence[Picture], recipe: Recipe, seed: int, workers: Workers
) -> dict[str, Any]:
    """The content of a checkpoint. The `empty` pictures hold nobody."""
    usable = [person for person in people if person.learnable]
    poses = np.array([(person.joints - person.joints[NECK]) / person.width for person in usable])
    workers.journal.begin(fingerprint([*data.pictures, *empty]), recipe, seed)
    section, part_scores, pcp = fit_search(usable, recipe, np.random.default_rng(seed), workers)
    section["mean_pose"] = np.nanmean(poses, axis=0).clip(-4, 4).astype(np.float32)
    sampler = make_sampler(people, empty, seed, workers.within("Upper bodies: "))
    section["detector"] = fit_upper_bodies(sampler, data.category_ids[0])
    section["presence"] = fit_presence(section, part_scores, sampler)
    provenance = {
        "seed": seed,
        "preset": recipe.preset,
        "cues": [cue for cue in CUES if getattr(recipe, cue)],
        "augmentation": {"mirror": recipe.mirror},
        "people": len(usable),
        "negative_images": len(empty),
        "held_out": None if group_numbers(usable) is None else pcp,
    }
    return {"provenance": {"pose": provenance}, "tasks": {"pose": section | learned_from([*data.pictures, *empty])}}
