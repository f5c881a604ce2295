"""The second pass over the clips: the snippets that the heads learn from."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.action.hsrm import pair_bins
from kinegrove.edge.action.points import Found
from kinegrove.edge.action.snippets import Features, Window
from kinegrove.edge.action.textons import Textons
from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.learn.sampling import Reservoir, share_out
from kinegrove.trainer.tasks.action.dataset import Clip
from kinegrove.trainer.tasks.action.features import SNIPPETS, Extracted, count_views
from kinegrove.trainer.tasks.action.point_cache import PointCache
from kinegrove.trainer.tasks.action.recipe import Recipe
from kinegrove.trainer.tasks.action.views import VIEWS


@dataclass(frozen=True)
class Examples:
    """A row for each snippet: its features, label and clip's number, and if it is free of augmentation, or mirrored."""

    bost: NDArray[np.uint8]
    hsrm: NDArray[np.uint8]
    labels: NDArray[np.intp]
    clips: NDArray[np.intp]
    plain: NDArray[np.bool_]
    mirrored: NDArray[np.bool_]


def replayed(windows: Iterable[tuple[Window, Iterable[Found]]]) -> Iterator[Features | None]:
    """What `Snippets` would give for the same frames."""
    for window, frames in windows:
        yield from (window.describe() for found in frames if window.replay(found))
        if window.pending:
            yield window.describe()


def _encode_clip(
    clip: Clip, recipe: Recipe, seed: int, textons: Textons, quota: int, width: int, rng: np.random.Generator
) -> NDArray[np.uint8]:
    """Rows of the view's number, whether it is mirrored, the BOST features and the HSRM features."""
    rows = []
    with PointCache(clip, recipe, seed, count_views(quota)) as points:
        for number, (settings, stretches) in enumerate(points.views):
            sample = Reservoir(-(-quota // len(points.views)), rng)
            windows = ((Window(settings, textons, recipe.linear_heads, size), frames) for size, frames in stretches)
            for features in replayed(windows):
                if features is not None and sample.admit(1).size:
                    sample.add(np.concatenate([np.array([number, points.mirrored[number]], np.uint8), *features])[None])
            rows.append(sample.rows(width))
    return np.concatenate(rows)


def encode_clips(
    extracted: Extracted, labels: NDArray[np.intp], textons: Textons, rng: np.random.Generator, workers: Workers
) -> Examples:
    recipe, features, clips = extracted.recipe, extracted.recipe.features, extracted.clips
    split = 2 + 2 * len(textons.forest.nodes)
    width = split + len(pair_bins(features, distinct=recipe.linear_heads))
    # Snippets one hop apart are nearly the same, so half of them teach as much as all.
    wanted = np.array([(clip.moving_frames / features.hop / 2 + 1) * VIEWS for clip in clips])
    quotas = share_out(SNIPPETS, wanted, labels).tolist()
    jobs = [
        (clip.clip, recipe, extracted.seed, textons, quota, width, own)
        for clip, quota, own in zip(clips, quotas, rng.spawn(len(clips)), strict=True)
    ]
    encoded = workers.map("Encoding snippets", _encode_clip, jobs)
    numbers = np.repeat(np.arange(len(clips)), [len(rows) for rows in encoded])
    rows = np.concatenate(encoded)
    return Examples(rows[:, 2:split], rows[:, split:], labels[numbers], numbers, rows[:, 0] == 0, rows[:, 1] == 1)
