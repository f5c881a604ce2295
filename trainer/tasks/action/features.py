"""The first pass over the clips: caches their interest points, and samples cuboids to grow texton trees on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.action.motion import AT_REST
from kinegrove.edge.action.points import PointStream
from kinegrove.edge.action.settings import FeatureSettings
from kinegrove.edge.action.vfast import RADIUS
from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.video.losses import Loss
from kinegrove.trainer.data.perceptual_hash import Fingerprint
from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.learn.sampling import Reservoir
from kinegrove.trainer.problems import refuse
from kinegrove.trainer.tasks.action.dataset import Clip
from kinegrove.trainer.tasks.action.footage import empty_range, missing_frames, name_losses
from kinegrove.trainer.tasks.action.point_cache import PointCache
from kinegrove.trainer.tasks.action.recipe import Recipe
from kinegrove.trainer.tasks.action.views import VIEWS

CUBOIDS = 30_000  # For the whole data set, shared equally between the classes.
VOXELS_PER_PLANE = 512
SPREADS = (0.14, 0.28, 0.46)  # Of the reach. Small people need the narrow one, and pairs of people the wide.
SAMPLED_VIEWS = 2
SNIPPETS = 6000  # For the whole data set. The heads' time and memory follow this, not the number of clips.
LEAST_VIEWS = 3
SNIPPETS_PER_VIEW = 3  # A clip with a smaller share is shown in fewer views.


@dataclass(frozen=True)
class ClipFeatures:
    clip: Clip
    moving_frames: int  # Active ones, at the model's rate.
    cuboids: NDArray[np.uint8]  # (points, voxels)
    seconds: float
    cached: bool
    losses: list[Loss]
    fingerprint: Fingerprint


@dataclass(frozen=True)
class Extracted:
    """`voxels` (planes, n, 4) lists the plane, dx, dy and dt of each column of the cuboids. `seed` draws the views."""

    voxels: NDArray[np.int8]
    clips: list[ClipFeatures]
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
) -> ClipFeatures | str:
    """The features of a clip that gets one in `sharers` of the samples, or what is wrong. A gap may be empty."""
    sample, frames, moving_frames = Reservoir(max(CUBOIDS // sharers, 1), rng), 0, 0
    try:
        # The views that encoding will want are cached now, so that the clip is decoded once.
        points = PointCache(clip, recipe, seed, count_views(SNIPPETS // sharers))
    except InputError as error:
        return str(error)
    with points:
        if problem := missing_frames(clip, points.losses):
            return problem
        for number, (settings, stretches) in enumerate(points.views[:SAMPLED_VIEWS]):
            for size, stretch in stretches:
                stream = PointStream(settings, size)
                offsets = stream.offsets(voxels).ravel()
                for found in stretch:
                    stream.replay(found)
                    frames += number == 0
                    moving_frames += number == 0 and stream.active
                    if (wanted := sample.admit(stream.count)).size:
                        sample.add(stream.voxels[stream.places[wanted, None] + offsets])
    if not (frames or clip.optional):
        return empty_range(clip)
    seconds, losses = frames / recipe.features.rate, points.losses.within(clip.start, clip.end)
    return ClipFeatures(
        clip, moving_frames, sample.rows(voxels.size // 4), seconds, points.cached, losses, points.fingerprint
    )


def _extract_all(
    clips: Sequence[Clip], recipe: Recipe, seed: int, workers: Workers
) -> tuple[NDArray[np.int8], list[ClipFeatures | str]]:
    rng = np.random.default_rng([seed, 0])
    voxels = choose_voxels(recipe.features, rng)
    sizes = Counter(clip.label for clip in clips)
    jobs = [
        (clip, recipe, seed, voxels, len(sizes) * sizes[clip.label], own)
        for clip, own in zip(clips, rng.spawn(len(clips)), strict=True)
    ]
    return voxels, workers.map("Reading clips", _extract_clip, jobs)


def extract_again(extracted: Extracted, recipe: Recipe, workers: Workers) -> Extracted:
    """The same clips, in the views of another recipe."""
    _, outcomes = _extract_all([each.clip for each in extracted.clips], recipe, extracted.seed, workers)
    refuse([each for each in outcomes if isinstance(each, str)])
    return replace(extracted, clips=[each for each in outcomes if isinstance(each, ClipFeatures)])


def extract_features(clips: Sequence[Clip], recipe: Recipe, seed: int, workers: Workers) -> tuple[Extracted, list[str]]:
    """The features of the clips that can be read, and what is wrong with the others. Says what was lost."""
    voxels, outcomes = _extract_all(clips, recipe, seed, workers)
    read = [outcome for outcome in outcomes if isinstance(outcome, ClipFeatures)]
    name_losses(((each.clip.path, loss) for each in read for loss in each.losses), workers)
    read = [each for each in read if each.seconds]
    if cached := sum(each.cached for each in read):
        workers.say(f"The features of {cached:,} of {len(read):,} clips were in the cache.")
    return Extracted(voxels, read, seed), list(dict.fromkeys(each for each in outcomes if isinstance(each, str)))
