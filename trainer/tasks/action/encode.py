"""The second pass over the clips: the snippets that the heads learn from."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.action.hsrm import pair_bins
from kinegrove.edge.action.snippets import Window
from kinegrove.edge.action.textons import Textons
from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.learn.sampling import Reservoir, share_out
from kinegrove.trainer.tasks.action.dataset import Clip
from kinegrove.trainer.tasks.action.features import SNIPPETS, Extracted, count_views
from kinegrove.trainer.tasks.action.point_cache import PointCache, clutter_records
from kinegrove.trainer.tasks.action.recipe import Recipe
from kinegrove.trainer.tasks.action.recording import Record, replay
from kinegrove.trainer.tasks.action.taught import teaches
from kinegrove.trainer.tasks.action.views import VIEWS, View

CLUTTER_SNIPPETS = 10  # Of a film.
VIEW, MIRRORED, ACTOR, TAGS = range(4)  # The int32 numbers that a sampled row starts with.


@dataclass(frozen=True)
class Examples:
    """A row for each snippet: its features and label, and its clip, view and actor by number."""

    bost: NDArray[np.uint8]
    hsrm: NDArray[np.uint8]
    labels: NDArray[np.intp]
    clips: NDArray[np.intp]
    views: NDArray[np.int32]
    mirrored: NDArray[np.bool_]
    actors: NDArray[np.int32]

    def only(self, rows: NDArray[Any]) -> "Examples":
        return Examples(*(getattr(self, each.name)[rows] for each in fields(self)))


def _width(recipe: Recipe, textons: Textons) -> int:
    return 4 * TAGS + textons.bins(recipe.features) + len(pair_bins(recipe.features, distinct=recipe.linear_heads))


def _snippets(
    records: Iterable[Record], view: View, recipe: Recipe, textons: Textons
) -> Iterator[tuple[float, int, Window]]:
    """The time in the recording, the actor and the window of each that is not idle."""
    make = partial(Window, view.settings(recipe.features), textons, recipe.linear_heads)
    for time, windows in replay(records, make):
        yield from ((time * view.tempo, actor, window) for actor, window in windows.items() if window.moves())


def _row(window: Window, *tags: int) -> NDArray[np.uint8]:
    return np.concatenate([np.array(tags, np.int32).view(np.uint8), *window.describe()])[None]


def _encode_clip(
    clip: Clip, recipe: Recipe, seed: int, textons: Textons, quota: int, rng: np.random.Generator
) -> NDArray[np.uint8]:
    rows, width = [], _width(recipe, textons)
    with PointCache(clip, recipe, seed, count_views(quota)) as points:
        for number, (view, records) in enumerate(points.views):
            sample = Reservoir(-(-quota // len(points.views)), rng)
            for time, actor, window in _snippets(records, view, recipe, textons):
                if teaches(clip, recipe.features, time) and sample.admit(1).size:
                    sample.add(_row(window, number, view.mirrored, actor))
            rows.append(sample.rows(width))
    return np.concatenate(rows)


def _encode_clutter(number: int, recipe: Recipe, textons: Textons) -> NDArray[np.uint8]:
    sample = Reservoir(CLUTTER_SNIPPETS, np.random.default_rng(number))
    for _, actor, window in _snippets(clutter_records(number, recipe.features), View(), recipe, textons):
        if sample.admit(1).size:
            sample.add(_row(window, 0, False, actor))
    return sample.rows(_width(recipe, textons))


def _examples(encoded: Sequence[NDArray[np.uint8]], labels: NDArray[np.intp], bins: int) -> Examples:
    numbers, rows = np.repeat(np.arange(len(encoded)), [len(own) for own in encoded]), np.concatenate(encoded)
    tags, features = rows[:, : 4 * TAGS].copy().view(np.int32), rows[:, 4 * TAGS :]
    bost, hsrm, mirrored = features[:, :bins], features[:, bins:], tags[:, MIRRORED] == 1
    return Examples(bost, hsrm, labels[numbers], numbers, tags[:, VIEW], mirrored, tags[:, ACTOR])


def encode_clips(
    extracted: Extracted, labels: NDArray[np.intp], textons: Textons, rng: np.random.Generator, workers: Workers
) -> Examples:
    recipe, features, clips = extracted.recipe, extracted.recipe.features, extracted.clips
    # Snippets one hop apart are nearly the same, so half of them teach as much as all.
    wanted = np.array([(clip.moving_frames / features.hop / 2 + 1) * VIEWS for clip in clips])
    quotas = share_out(SNIPPETS, wanted, labels).tolist()
    jobs = [
        (clip.clip, recipe, extracted.seed, textons, quota, own)
        for clip, quota, own in zip(clips, quotas, rng.spawn(len(clips)), strict=True)
    ]
    return _examples(workers.map("Encoding snippets", _encode_clip, jobs), labels, textons.bins(features))


def encode_clutter(recipe: Recipe, textons: Textons, label: int, workers: Workers) -> Examples | None:
    if not recipe.clutter:
        return None
    encoded = workers.map("Encoding clutter", _encode_clutter, [(n, recipe, textons) for n in range(recipe.clutter)])
    return _examples(encoded, np.full(recipe.clutter, label), textons.bins(recipe.features))
