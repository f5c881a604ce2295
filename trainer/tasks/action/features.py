"""The first pass over the clips: caches their interest points, and samples cuboids to grow texton trees on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.action.motion import AT_REST
from kinegrove.edge.action.settings import FeatureSettings
from kinegrove.edge.action.vfast import RADIUS
from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.video.losses import Loss
from kinegrove.trainer.data.perceptual_hash import Fingerprint
from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.learn.sampling import Reservoir
from kinegrove.trainer.tasks.action.cuboids import Cuboids
from kinegrove.trainer.tasks.action.dataset import Clip
from kinegrove.trainer.tasks.action.footage import empty_range, missing_frames
from kinegrove.trainer.tasks.action.point_cache import PointCache
from kinegrove.trainer.tasks.action.recipe import Recipe
from kinegrove.trainer.tasks.action.views import VIEWS

CUBOIDS = 30_000  # For the whole data set, shared equally between the classes.
VOXELS_PER_PLANE = 512
SPREADS = (0.14, 0.28, 0.46)  # Of the reach. Small people need the narrow one, and pairs of people the wide.
SAMPLED_VIEWS = 2
SNIPPETS = 5000  # For the whole data set. The heads' time and memory follow this, not the number of clips.
LEAST_VIEWS = 3
SNIPPETS_PER_VIEW = 3  # A clip with a smaller share is shown in fewer views.


@dataclass(frozen=True)
class ClipFeatures:
    clip: Clip
    moving_frames: int  # Those in which `PointStream.active` holds, at the model's rate, for all actors.
    moves: bool  # Whether those are as many as a snippet needs.
    cuboids: NDArray[np.uint8]  # (points, voxels)
    frames: int
    cached: bool
    losses: list[Loss]
    fingerprint: Fingerprint


@dataclass(frozen=True)
class Extracted:
    """`voxels` (planes, n, 4) lists the plane, dx, dy and dt of each column of the cuboids. `seed` draws the views."""

    voxels: NDArray[np.int8]
    clips: list[ClipFeatures]
    recipe: Recipe
    seed: int


def choose_voxels(features: FeatureSettings, rng: np.random.Generator) -> NDArray[np.int8]:
    """Every voxel of a grey cuboid. Motion cuboids are too wide for that: a scatter, densest near the point."""
    reach, history = features.reach, features.history
    if not features.motion_planes:
        grid = np.mgrid[:1, -reach : reach + 1, -reach : reach + 1, -history : history + 1]
        return grid.reshape(4, 1, -1).transpose(1, 2, 0).astype(np.int8)
    shape = (len(AT_REST), VOXELS_PER_PLANE)
    spreads = reach * rng.choice(SPREADS, shape)
    dx, dy = np.clip(np.rint(spreads * rng.normal(size=(2, *shape))), -reach, reach)
    plane, dt = np.indices(shape)[0], rng.integers(-history, RADIUS + 1, shape)
    return np.stack([plane, dx, dy, dt], axis=-1).astype(np.int8)


def count_views(snippets: int) -> int:
    return min(max(snippets // SNIPPETS_PER_VIEW, LEAST_VIEWS), VIEWS)


def _extract_clip(
    clip: Clip, recipe: Recipe, seed: int, voxels: NDArray[np.int8], sharers: int, rng: np.random.Generator
) -> ClipFeatures:
    """The clip gets 1 / `sharers` of the budgets of cuboids and snippets. A gap may be empty."""
    sampled = Cuboids(clip, recipe.features, voxels, Reservoir(max(CUBOIDS // sharers, 1), rng))
    # The views that encoding will want are cached now, so that the clip is decoded once.
    with PointCache(clip, recipe, seed, count_views(SNIPPETS // sharers)) as points:
        losses, fingerprint, frames = points.facts
        if problem := missing_frames(clip, losses):
            raise InputError(problem)
        moving_frames, *_ = (sampled.add(*each) for each in points.views[:SAMPLED_VIEWS])
    if not (frames or clip.optional):
        raise empty_range(clip)
    cuboids = sampled.sample.rows(voxels.size // 4)
    moves, lacks = moving_frames >= recipe.features.least_frames, losses.within(clip.start, clip.end)
    return ClipFeatures(clip, moving_frames, moves, cuboids, frames, points.cached, lacks, fingerprint)


def extract_features(
    clips: Sequence[Clip], recipe: Recipe, seed: int, workers: Workers, problems: list[str] | None = None
) -> Extracted:
    """Faults are dealt with as by `Workers.map_checked`."""
    rng = np.random.default_rng([seed, 0])
    voxels = choose_voxels(recipe.features, rng)
    sizes = Counter(clip.label for clip in clips)
    jobs = [
        (clip, recipe, seed, voxels, len(sizes) * sizes[clip.label], own)
        for clip, own in zip(clips, rng.spawn(len(clips)), strict=True)
    ]
    read = workers.map_checked("Reading clips", lambda job: _extract_clip(*job), jobs, problems)
    return Extracted(voxels, read, recipe, seed)
