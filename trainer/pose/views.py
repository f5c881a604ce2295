"""Training people as a search would meet them: a little different each time, and in an imperfect box."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.pose.body import NECK, Floats
from edge.pose.states import MARGIN, SPAN
from edge.pose.window import Planes, Window
from edge.pyramid import Pyramid
from trainer.augment import recolour
from trainer.pose.people import OTHER_SIDE, Person
from trainer.pose.recipe import Recipe
from trainer.workers import Workers

WIDTH = 72  # Pixels across a box, at most: a little more than a window samples.
SMALL_WIDTH, SMALL_SHARE = 24, 0.2
SHIFT, ZOOM = 0.055, 0.11  # Standard deviations of a box's errors, in widths and in log width.
TILT, STRETCH = 6.0, 0.06  # Likewise, in degrees and in log aspect.
MOST_VIEWS = 24  # Of one person.
RUN = 60  # People in a row who share a fold, as neighbours in a file are often frames of one shot.


@dataclass(eq=False)
class View:
    """`joints` are in body coordinates. `states` lists each part's, at the level that is being fitted."""

    person: int
    fold: int
    planes: Planes
    joints: Floats
    states: list[NDArray[np.int32]] = field(default_factory=list)
    scores: list[NDArray[np.int16]] = field(default_factory=list)


def _shown(image: NDArray[Any], joints: Floats, width: float, mirror: bool, rng: np.random.Generator) -> Any:
    """An augmented image, the joints in it, and the neck and width of a box."""
    zoom = min(1, (rng.uniform(SMALL_WIDTH, WIDTH / 2) if rng.random() < SMALL_SHARE else WIDTH) / width)
    noise = rng.normal(size=5).clip(-2.5, 2.5)
    size = np.array(image.shape[1::-1])
    new = np.rint(size * zoom * np.exp(STRETCH * noise[0] * np.array([0.5, -0.5]))).clip(1).astype(int)
    image = cv2.resize(image, tuple(new), interpolation=cv2.INTER_AREA if zoom < 0.7 else cv2.INTER_LINEAR)
    joints, width = joints * new / size, width * zoom
    turn = cv2.getRotationMatrix2D(tuple(joints[NECK] + (0, width / 2)), TILT * noise[1], 1)
    if mirror and rng.random() < 0.5:
        turn[0], joints = (0, 0, new[0] - 1) - turn[0], joints[OTHER_SIDE]
    image = recolour(cv2.warpAffine(image, turn, tuple(new), borderMode=cv2.BORDER_REFLECT), rng)
    joints = (joints - 0.5) @ turn[:, :2].T + turn[:, 2] + 0.5
    return image, joints, joints[NECK] + SHIFT * width * noise[2:4], width * np.exp(ZOOM * noise[4])


def _views_of(person: Person, number: int, fold: int, count: int, recipe: Recipe, rng: np.random.Generator) -> Any:
    image: NDArray[Any] = person.picture.read()
    reach, size = 1.25 * (SPAN / 2 + MARGIN) * person.width, np.array(image.shape[1::-1])
    start = (person.joints[NECK] - reach).clip(0, size - 1).astype(int)
    end = (person.joints[NECK] + reach).clip(start + 1, size).astype(int)
    new = np.rint((end - start) * min(1, WIDTH / person.width)).clip(1).astype(int)
    image = cv2.resize(image[start[1] : end[1], start[0] : end[0]], tuple(new), interpolation=cv2.INTER_AREA)
    joints = (person.joints - start) * new / (end - start)
    window, views = Window(recipe.stages[-1].space.grid, recipe.colour), []
    for _ in range(count):
        shown, moved, neck, width = _shown(image, joints, min(person.width, WIDTH), recipe.mirror, rng)
        planes = window(Pyramid(shown.shape).load(shown), neck, width)
        views.append(View(number, fold, {grid: own.flatten() for grid, own in planes.items()}, (moved - neck) / width))
    return views


def make_views(people: Sequence[Person], recipe: Recipe, rng: np.random.Generator, workers: Workers) -> list[View]:
    """About `recipe.views`, shared evenly among the people."""
    counts = np.bincount(np.resize(rng.permutation(len(people)), recipe.views), minlength=len(people)).clip(
        0, MOST_VIEWS
    )
    chosen = np.flatnonzero(counts)
    folds = np.arange(len(chosen)) // min(RUN, len(chosen) // 4) % 2
    jobs = [
        (people[number], number, fold, counts[number], recipe, own)
        for number, fold, own in zip(chosen.tolist(), folds, rng.spawn(len(chosen)), strict=True)
    ]
    return [view for views in workers.map("Reading people", _views_of, jobs) for view in views]
