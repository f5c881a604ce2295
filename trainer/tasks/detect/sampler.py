"""Draws many views of the scenes, evenly and in parallel, and gathers rows to learn from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.tasks.detect.scenes import Augmented, Scene, augment

FEW_SCENES, MANY_SCENES = 60, 600
PER_DECODING = 8  # Draws of one scene in a job.

View = Callable[[Scene, float, bool, np.random.Generator], Augmented]
Extractor = Callable[[Augmented, np.random.Generator], Sequence[NDArray[Any]]]


@dataclass(frozen=True)
class Sampler:
    """Draws augmented scenes, and gathers the training rows that a function extracts from each."""

    scenes: Sequence[Scene]
    min_height: float
    mirror: bool
    rng: np.random.Generator
    workers: Workers
    view: View = augment
    most_copies: int = 1
    more_empty: int = 1  # Times as many draws from scenes without objects.

    def __call__(self, stage: str, extract: Extractor, occupied: int, empty: int = 0) -> list[NDArray[Any]]:
        """Make about `occupied` draws from scenes with sought objects and `empty` from the rest, spread evenly.

        Returns each of the arrays from `extract`, joined, and then the number of the scene that each row came from.
        """
        has_objects = np.array([scene.sought.any() for scene in self.scenes])
        groups = np.flatnonzero(has_objects), np.flatnonzero(~has_objects)
        # A few scenes have little more to show after some draws, and very many deserve more.
        effort = min(groups[0].size / FEW_SCENES, 1) * np.clip(groups[0].size / MANY_SCENES, 1, 3)
        empty *= self.more_empty
        if not groups[1].size:
            occupied, empty = occupied + empty // 2, 0
        occupied, empty = (round(max(effort, 0.05) * count) for count in (occupied, empty))
        draws = np.r_[self._spread(groups[0], occupied), self._spread(groups[1], empty)]
        rngs, order = self.rng.spawn(len(draws)), np.argsort(draws, kind="stable")
        batches = [
            own[start : start + PER_DECODING]
            for own in np.split(order, np.flatnonzero(np.diff(draws[order])) + 1)
            for start in range(0, len(own), PER_DECODING)
        ]
        jobs = [(self.scenes[draws[own[0]]], draws[own[0]], [rngs[n] for n in own]) for own in batches]
        draw = partial(_draw, self.view, extract, self.min_height, self.mirror)
        drawn = [rows for batch in self.workers.map(stage, draw, jobs) for rows in batch]
        return [np.concatenate(parts) for parts in zip(*(drawn[n] for n in np.argsort(order)), strict=True)]

    def _spread(self, numbers: NDArray[np.intp], count: int) -> NDArray[np.intp]:
        """A small file of labels counts up to `most_copies` times, so that a large one does not drown it."""
        sources = np.array([self.scenes[n].picture.source for n in numbers], np.intp)
        sizes = np.bincount(sources, minlength=1)
        copies = np.rint(sizes.max() / sizes[sources]).astype(int).clip(1, self.most_copies)
        return np.resize(self.rng.permutation(numbers.repeat(copies)), count)


def _draw(
    view: View,
    extract: Extractor,
    min_height: float,
    mirror: bool,
    scene: Scene,
    number: int,
    rngs: Sequence[np.random.Generator],
) -> list[list[NDArray[Any]]]:
    scene = replace(scene, decoded=scene.read())
    drawn = (extract(view(scene, min_height, mirror, rng), rng) for rng in rngs)
    return [[*rows, np.full(len(rows[0]), number)] for rows in drawn]
