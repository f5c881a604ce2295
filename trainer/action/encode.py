"""The second pass over the clips: the snippets that the heads learn from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge.action.hsrm import pair_bins
from edge.action.snippets import Features, Snippets
from edge.action.textons import Textons
from trainer.action.dataset import Clip
from trainer.action.recipe import Recipe
from trainer.action.survey import Surveyed
from trainer.action.views import draw_views, play
from trainer.sampling import Reservoir, share_out
from trainer.workers import Workers

SNIPPETS = 6000  # For the whole data set. The heads' time and memory follow this, not the number of clips.
VIEWS = 8
LEAST_VIEWS = 3
SNIPPETS_PER_VIEW = 3  # A clip with a smaller share is shown in fewer views.


@dataclass(frozen=True)
class Examples:
    """A row for each snippet: its features, the number of its clip, and whether it is free of augmentation."""

    bost: NDArray[np.uint8]
    hsrm: NDArray[np.uint8]
    clips: NDArray[np.intp]
    plain: NDArray[np.bool_]


def _encode_clip(
    clip: Clip, recipe: Recipe, textons: Textons, quota: int, width: int, rng: np.random.Generator
) -> NDArray[np.uint8]:
    """Rows of the view's number, the BOST features and the HSRM features."""
    views = draw_views(recipe, min(max(quota // SNIPPETS_PER_VIEW, LEAST_VIEWS), VIEWS), rng)
    streams = [Snippets(view.settings(recipe.features), textons, recipe.linear_heads) for view in views]
    samples = [Reservoir(-(-quota // len(views)), rng) for _ in views]

    def keep(number: int, snippets: Iterable[tuple[float, Features | None]]) -> None:
        for _, features in snippets:
            if features is not None and samples[number].admit(1).size:
                samples[number].add(np.concatenate([np.array([number], np.uint8), *features])[None])

    for number, image, time in play(clip, views, rng):
        keep(number, streams[number].push(image, time))
    for number, stream in enumerate(streams):
        keep(number, stream.flush())
    return np.concatenate([sample.rows(width) for sample in samples])


def encode_clips(
    clips: Sequence[Surveyed],
    labels: NDArray[np.intp],
    recipe: Recipe,
    textons: Textons,
    rng: np.random.Generator,
    workers: Workers,
) -> Examples:
    features = recipe.features
    split = 1 + 2 * len(textons.forest.nodes)
    width = split + len(pair_bins(features, distinct=recipe.linear_heads))
    # Snippets one hop apart are nearly the same, so half of them teach as much as all.
    wanted = np.array([(clip.moving_frames / features.hop / 2 + 1) * VIEWS for clip in clips])
    quotas = share_out(SNIPPETS, wanted, labels).tolist()
    jobs = [
        (clip.clip, recipe, textons, quota, width, own)
        for clip, quota, own in zip(clips, quotas, rng.spawn(len(clips)), strict=True)
    ]
    encoded = workers.map("Encoding snippets", _encode_clip, jobs)
    numbers = np.repeat(np.arange(len(clips)), [len(rows) for rows in encoded])
    rows = np.concatenate(encoded)
    return Examples(rows[:, 1:split], rows[:, split:], numbers, rows[:, 0] == 0)
