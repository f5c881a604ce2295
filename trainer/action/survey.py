"""The first pass over the clips: tapes them all, and samples the cuboids that texton trees are grown on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from edge.action.motion import AT_REST
from edge.action.points import PointStream
from edge.action.settings import FeatureSettings
from edge.action.vfast import RADIUS
from edge.errors import InputError
from firmware_runner.losses import Loss
from trainer.action.dataset import Clip
from trainer.action.footage import empty_range, missing_frames, name_losses
from trainer.action.recipe import Recipe
from trainer.action.tapes import Tapes
from trainer.action.views import VIEWS
from trainer.perceptual_hash import Fingerprint
from trainer.problems import refuse
from trainer.sampling import Reservoir
from trainer.workers import Workers

CUBOIDS = 30_000  # For the whole data set, shared equally between the classes.
VOXELS_PER_PLANE = 512
SPREADS = (0.14, 0.28, 0.46)  # Of the reach. Small people need the narrow one, and pairs of people the wide.
SAMPLED_VIEWS = 2
SNIPPETS = 6000  # For the whole data set. The heads' time and memory follow this, not the number of clips.
LEAST_VIEWS = 3
SNIPPETS_PER_VIEW = 3  # A clip with a smaller share is shown in fewer views.


@dataclass(frozen=True)
class Surveyed:
    clip: Clip
    moving_frames: int  # Lively ones, at the model's rate.
    cuboids: NDArray[np.uint8]  # (points, voxels)
    seconds: float
    cached: bool
    losses: list[Loss]
    fingerprint: Fingerprint


@dataclass(frozen=True)
class Survey:
    """`voxels` (planes, n, 4) lists the plane, dx, dy and dt of each column of the cuboids. `seed` draws the views."""

    voxels: NDArray[np.int8]
    clips: list[Surveyed]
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


def _survey_clip(
    clip: Clip, recipe: Recipe, seed: int, voxels: NDArray[np.int8], sharers: int, rng: np.random.Generator
) -> Surveyed | str:
    """The survey of a clip that gets one in `sharers` of the samples, or what is wrong. A gap may have no seconds."""
    sample, frames, moving_frames = Reservoir(max(CUBOIDS // sharers, 1), rng), 0, 0
    try:
        # The views that encoding will want are taped now, so that the clip is decoded once.
        tapes = Tapes(clip, recipe, seed, count_views(SNIPPETS // sharers))
    except InputError as error:
        return str(error)
    with tapes:
        if problem := missing_frames(clip, tapes.losses):
            return problem
        for number, (settings, stretches) in enumerate(tapes.views[:SAMPLED_VIEWS]):
            for size, stretch in stretches:
                stream = PointStream(settings, size)
                offsets = stream.offsets(voxels).ravel()
                for found in stretch:
                    stream.replay(found)
                    frames += number == 0
                    moving_frames += number == 0 and stream.lively
                    if (wanted := sample.admit(stream.count)).size:
                        sample.add(stream.voxels[stream.places[wanted, None] + offsets])
    if not (frames or clip.optional):
        return empty_range(clip)
    seconds, losses = frames / recipe.features.rate, tapes.losses.within(clip.start, clip.end)
    return Surveyed(
        clip, moving_frames, sample.rows(voxels.size // 4), seconds, tapes.cached, losses, tapes.fingerprint
    )


def _survey_all(
    clips: Sequence[Clip], recipe: Recipe, seed: int, workers: Workers
) -> tuple[NDArray[np.int8], list[Surveyed | str]]:
    rng = np.random.default_rng([seed, 0])
    voxels = choose_voxels(recipe.features, rng)
    sizes = Counter(clip.label for clip in clips)
    jobs = [
        (clip, recipe, seed, voxels, len(sizes) * sizes[clip.label], own)
        for clip, own in zip(clips, rng.spawn(len(clips)), strict=True)
    ]
    return voxels, workers.map("Reading clips", _survey_clip, jobs)


def survey_again(survey: Survey, recipe: Recipe, workers: Workers) -> Survey:
    """The same clips, in the views of another recipe."""
    _, outcomes = _survey_all([each.clip for each in survey.clips], recipe, survey.seed, workers)
    refuse([each for each in outcomes if isinstance(each, str)])
    return replace(survey, clips=[each for each in outcomes if isinstance(each, Surveyed)])


def survey_clips(clips: Sequence[Clip], recipe: Recipe, seed: int, workers: Workers) -> tuple[Survey, list[str]]:
    """The survey of the clips that can be read, and what is wrong with the others. Says what was lost."""
    voxels, outcomes = _survey_all(clips, recipe, seed, workers)
    read = [outcome for outcome in outcomes if isinstance(outcome, Surveyed)]
    name_losses(((each.clip.path, loss) for each in read for loss in each.losses), workers)
    read = [each for each in read if each.seconds]
    if cached := sum(each.cached for each in read):
        workers.say(f"The features of {cached:,} of {len(read):,} clips were in the cache.")
    return Survey(voxels, read, seed), list(dict.fromkeys(each for each in outcomes if isinstance(each, str)))
