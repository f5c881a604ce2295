"""Fits a whole detector: a finder for each shape of each class, and masks for each class that has them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.channels import Grid
from edge.detect.model import MIN_HEIGHTS
from trainer.boosting import Boosting
from trainer.detect import cascade, judge
from trainer.detect.masks import fit_masks
from trainer.detect.mirroring import mirror_trial
from trainer.detect.refiners import fit_refiner
from trainer.detect.scenes import Scene, Tour
from trainer.detect.shapes import Shape, choose_shapes, nearest_shapes
from trainer.mirroring import choose_mirrored, provenance_of
from trainer.picture_copies import learned_from
from trainer.pictures import Dataset, Picture, fingerprint
from trainer.workers import Workers

MIN_HEIGHT = 96
THRESHOLD = 0.5


@dataclass(frozen=True)
class Recipe:
    search: str = "cascade"
    mirror: bool | None = None  # None leaves it to the data.
    masks: bool = True
    min_height: int | None = None  # None leaves it to `default_min_height`.


def default_min_height(heights: np.ndarray[Any, Any]) -> int:
    """`MIN_HEIGHT`, unless that would pass over a fifth of the labelled objects."""
    if np.quantile(heights, 0.2) >= MIN_HEIGHT:
        return MIN_HEIGHT
    return max(int(np.quantile(heights, 0.05)), 2 * MIN_HEIGHTS[0])


def fit_finder(
    tour: Tour,
    shape: Shape,
    search: str = "cascade",
    patch: Grid | None = None,
    plans: tuple[Boosting, Boosting] = (cascade.PLAN, judge.PLAN),
) -> tuple[dict[str, Any], NDArray[np.intp]]:
    """A finder's section, but for its label, and the tally of its held-out scenes.

    `patch` replaces the shape's own, and `plans` are for its two forests.
    """
    grid, once = patch or shape.patch, tour.workers.once
    finder: dict[str, Any] = {"rows": grid.rows, "columns": grid.columns}
    finder["cascade"] = once("Cascade", tour.rng, lambda: cascade.fit_cascade(tour, shape.width, plans[0]))
    finder["rough"], finder["fine"] = once(
        "Refiners", tour.rng, lambda: [fit_refiner(tour, grid, width) for width in (shape.width, None)]
    )
    judged, tally = once("Judge", tour.rng, lambda: judge.fit_judge(tour, finder, plans[1]))
    finder["cascade"]["stages"] = cascade.stages_of(search, finder["cascade"]["stages"])
    return finder | judged, tally


def _scene(picture: Picture, label: int, shapes: list[Shape], shape: int) -> Scene:
    own = picture.labels == label
    objects = picture.boxes[own & ~picture.crowd]
    # A crowd of another class may hide this one's objects too.
    return Scene(picture, objects, nearest_shapes(objects, shapes) == shape, picture.boxes[picture.crowd])


def fit_detector(
    data: Dataset, empty: Sequence[Picture], recipe: Recipe, seed: int, workers: Workers
) -> dict[str, Any]:
    """The content of a checkpoint. The `empty` pictures hold no object of any class."""
    boxes = np.concatenate([each.boxes[~each.crowd] for each in data.pictures])
    labels = np.concatenate([each.labels[~each.crowd] for each in data.pictures])
    min_height = recipe.min_height or default_min_height(boxes[:, 3] - boxes[:, 1])
    if recipe.min_height is None and min_height != MIN_HEIGHT:
        workers.say(f"Many objects are small, so this model searches from {min_height} pixels tall, not {MIN_HEIGHT}.")
    mirrored = choose_mirrored(
        recipe.mirror, data.classes, partial(mirror_trial, data, seed, workers), seed, workers.say
    )
    workers.journal.begin(fingerprint([*data.pictures, *empty]), recipe, seed)
    rng, finders, tallies = np.random.default_rng(seed), [], np.zeros((len(data.classes), 4), np.intp)
    for label, name in enumerate(data.classes):
        shapes = choose_shapes(boxes[labels == label])
        for number, shape in enumerate(shapes):
            scenes = [_scene(each, label, shapes, number) for each in (*data.pictures, *empty)]
            prefix = f"{name}, shape {number + 1} of {len(shapes)}: " if len(shapes) > 1 else f"{name}: "
            tour = Tour(scenes, min_height, bool(mirrored[label]), rng, workers.within(prefix))
            finder, tally = fit_finder(tour, shape, recipe.search)
            finders.append({**finder, "label": label})
            tallies[label] += tally
    provenance = {
        "seed": seed,
        "search": recipe.search,
        "augmentation": provenance_of(data.classes, mirrored),
        "images": len(data.pictures),
        "negative_images": len(empty),
        "objects": dict(zip(data.classes, np.bincount(labels).tolist(), strict=True)),
        "held_out": dict(zip(data.classes, map(judge.held_out_score, tallies), strict=True)),
    }
    section = {
        "classes": data.classes,
        "category_ids": data.category_ids,
        "min_height": min_height,
        "threshold": THRESHOLD,
        "finders": finders,
        **learned_from([*data.pictures, *empty]),
    }
    # Masks come last, so that the finders are the same with them and without.
    masks = [
        own.once("Masks", rng, partial(fit_masks, data.pictures, label, bool(mirrored[label]), rng, own))
        for label, own in enumerate(workers.within(f"{name}: ") for name in data.classes)
    ]
    if any(masks):
        section["masks"] = [each for each in masks if each]
    return {"provenance": {"detector": provenance}, "tasks": {"detector": section}}
