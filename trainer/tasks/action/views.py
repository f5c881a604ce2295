"""Augmentation: the ways in which one clip is shown to the model."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.action.settings import FeatureSettings
from kinegrove.firmware_runner.video.losses import Losses
from kinegrove.firmware_runner.video.reading import Frame, read_frames
from kinegrove.trainer.tasks.action.dataset import Clip
from kinegrove.trainer.tasks.action.degradation import DEGRADATIONS, Degrader
from kinegrove.trainer.tasks.action.recipe import Recipe

VIEWS = 8
BUSY = (0.1, 0.24)  # The longest time that a slow device spends on a frame, in seconds: the least and most drawn.


@dataclass(frozen=True)
class View:
    zoom: float = 1.0
    mirrored: bool = False
    tempo: float = 1.0
    contrast: float = 1.0
    busy: float = 0.0  # After each frame, those of up to this many seconds are dropped.
    seed: int = 0  # Chooses how many, and how bad the degradation is.
    degradation: str | None = None

    def settings(self, features: FeatureSettings) -> FeatureSettings:
        """No feature knows the window's size, so working at more rows is the same as a nearer person."""
        rows, columns = (2 * round(side * self.zoom / 2) for side in (features.rows, features.columns))
        return replace(features, rows=rows, columns=columns, actor_size=round(features.actor_size * self.zoom))

    def show(self, image: NDArray[np.uint8]) -> NDArray[np.uint8]:
        shown = cv2.flip(image, 1) if self.mirrored else image
        if self.contrast != 1:
            shown = cv2.addWeighted(shown, self.contrast, shown, 0, 128 * (1 - self.contrast))
        return np.asarray(shown, np.uint8)


def draw_views(recipe: Recipe, label: str, rng: np.random.Generator) -> list[View]:
    """The clip as it is, then zooms over the recipe's range, in an order that spreads any first few of them too.

    Where only a mirror may change, there are at most two.
    """
    mirror = recipe.mirror is not False and label not in recipe.directional
    if recipe.zoom == recipe.contrast == (1, 1) and recipe.tempo == 1:
        return [View(), View(mirrored=True)][: 1 + mirror]
    (low, high), count = recipe.zoom, VIEWS - 1
    turns = np.arange(count) + rng.integers(2 * count)
    shares = (turns * (count // 2) % count + rng.random(count)) / count
    mirrored = mirror & (turns % 2 == 0)
    tempos = recipe.tempo ** rng.uniform(-1, 1, count)
    zooms = low * (high / low) ** shares
    contrasts = np.exp(np.interp(rng.random(count), [0, 1], np.log(recipe.contrast)))
    slow = rng.permutation(count) + rng.random() < recipe.slow_share * count
    busy = slow * rng.uniform(*BUSY, count)
    kinds = np.array([*DEGRADATIONS, *[None] * (count - len(DEGRADATIONS))])
    fields = zooms, mirrored, tempos, contrasts, busy, rng.integers(1 << 32, size=count), rng.permutation(kinds)
    return [View(), *map(View, *(each.tolist() for each in fields))]


def read_clip(
    clip: Clip, losses: Losses | None = None, *, grey: bool = True, span: tuple[float, float] | None = None
) -> Iterator[Frame]:
    """The frames of the clip, or of another `span` of its recording, in seconds."""
    start, end = span or (clip.start, clip.end)
    return read_frames(clip.path, grey=grey, start=start, end=end, fps=clip.fps, losses=losses)


def play(frames: Iterable[Frame], views: Sequence[View]) -> Iterator[tuple[int, NDArray[np.uint8], float]]:
    """The view's number, grey image and time, for every frame that a view keeps."""
    free, rngs = [-np.inf] * len(views), [np.random.default_rng(view.seed) for view in views]
    degraders: list[Degrader | None] = [
        DEGRADATIONS[view.degradation](rng) if view.degradation else None for view, rng in zip(views, rngs, strict=True)
    ]
    for frame in frames:
        for number, view in enumerate(views):
            if view.busy:
                if frame.time < free[number]:
                    continue
                free[number] = frame.time + view.busy * rngs[number].random()
            image, degrade = view.show(frame.image), degraders[number]
            yield number, degrade(image, frame.time) if degrade else image, frame.time / view.tempo
