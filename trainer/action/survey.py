"""The first pass over the clips: checks them all, and samples the cuboids that texton trees are grown on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge.action.motion import AT_REST
from edge.action.points import PointStream
from edge.action.resample import Resampler
from edge.action.settings import FeatureSettings
from edge.action.vfast import RADIUS
from edge.errors import InputError
from trainer.action.dataset import Clip
from trainer.action.recipe import Recipe
from trainer.action.views import draw_views, play
from trainer.manifest import refuse
from trainer.sampling import Reservoir
from trainer.workers import Workers

CUBOIDS = 30_000  # For the whole data set, shared equally between the classes.
VOXELS_PER_PLANE = 512
SPREADS = (0.14, 0.28, 0.46)  # Of the reach. Small people need the narrow one, and pairs of people the wide.
VIEWS = 2


@dataclass(frozen=True)
class Surveyed:
    clip: Clip
    moving_frames: int  # Lively ones, at the model's rate.
    cuboids: NDArray[np.uint8]  # (points, voxels)


@dataclass(frozen=True)
class Survey:
    """`voxels` (planes, n, 4) lists the plane, dx, dy and dt of each column of the cuboids."""

    voxels: NDArray[np.int8]
    clips: list[Surveyed]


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


def _survey_clip(
    clip: Clip, recipe: Recipe, voxels: NDArray[np.int8], quota: int, rng: np.random.Generator
) -> Surveyed | str | None:
    """The survey of a clip, or what is wrong with it, or None for an empty gap."""
    views, sample = draw_views(recipe, VIEWS, rng), Reservoir(quota, rng)
    streams: dict[int, tuple[Resampler, PointStream, NDArray[np.int32]]] = {}
    moving_frames = 0
    try:
        for number, image, time in play(clip, views, rng):
            if number not in streams or not streams[number][0].continues(image.shape, time):
                settings = views[number].settings(recipe.features)
                resampler = Resampler(settings.rate, settings.rows, image.shape, time)
                stream = PointStream(settings, resampler.size)
                streams[number] = resampler, stream, stream.offsets(voxels).ravel()
            resampler, stream, offsets = streams[number]
            for frame, _ in resampler.push(image, time):
                stream.advance(frame)
                moving_frames += number == 0 and stream.lively
                if (wanted := sample.admit(stream.count)).size:
                    sample.add(stream.voxels[stream.places[wanted, None] + offsets])
    except InputError as error:
        return str(error)
    if not streams:
        return None if clip.optional else empty_range(clip)
    return Surveyed(clip, moving_frames, sample.rows(voxels.size // 4))


def empty_range(clip: Clip) -> str:
    return f"{clip}: the video has no frame in this range. Give times in seconds from its start."


def survey_clips(clips: Sequence[Clip], recipe: Recipe, seed: int, workers: Workers) -> Survey:
    """Raises one InputError that names every clip that cannot be read."""
    rng = np.random.default_rng([seed, 0])
    voxels = choose_voxels(recipe.features, rng)
    sizes = Counter(clip.label for clip in clips)
    jobs = [
        (clip, recipe, voxels, max(CUBOIDS // (len(sizes) * sizes[clip.label]), 1), own)
        for clip, own in zip(clips, rng.spawn(len(clips)), strict=True)
    ]
    outcomes = workers.map("Reading clips", _survey_clip, jobs)
    refuse(list(dict.fromkeys(outcome for outcome in outcomes if isinstance(outcome, str))))
    return Survey(voxels, [outcome for outcome in outcomes if isinstance(outcome, Surveyed)])
