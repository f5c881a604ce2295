"""Fits a whole detector: a component for each shape of each class, and masks for each class that has them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.detect.model import MIN_HEIGHTS
from kinegrove.edge.imaging.channels import Grid
from kinegrove.trainer.data.picture_copies import learned_from
from kinegrove.trainer.data.pictures import Dataset, Picture, fingerprint
from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.learn.boosting import Boosting
from kinegrove.trainer.learn.mirroring import choose_mirrored, provenance_of
from kinegrove.trainer.tasks.detect import cascade, rescorer
from kinegrove.trainer.tasks.detect.masks import fit_masks
from kinegrove.trainer.tasks.detect.mirroring import mirror_trial
from kinegrove.trainer.tasks.detect.regressors import fit_regressor
from kinegrove.trainer.tasks.detect.scenes import Sampler, Scene
from kinegrove.trainer.tasks.detect.shapes import Shape, choose_shapes, nearest_shapes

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


def fit_component(
    sampler: Sampler,
    shape: Shape,
    search: str = "cascade",
    patch: Grid | None = None,
    plans: tuple[Boosting, Boosting] = (cascade.PLAN, rescorer.PLAN),
) -> tuple[dict[str, Any], NDArray[np.intp]]:
    """A component's section, but for its label, and the tally of its held-out scenes.

    `patch` replaces the shape's own, and `plans` are for its two forests.
    """
    grid, once = patch or shape.patch, sampler.workers.once
    component: dict[str, Any] = {"rows": grid.rows, "columns": grid.columns}
    component["cascade"] = once("Cascade", sampler.rng, lambda: cascade.fit_cascade(sampler, shape.width, plans[0]))
    component["rough"], component["fine"] = once(
        "Regressors", sampler.rng, lambda: [fit_regressor(sampler, grid, width) for width in (shape.width, None)]
    )
    rescored, tally = once("Rescorer", sampler.rng, lambda: rescorer.fit_rescorer(sampler, component, plans[1]))
    component["cascade"]["stages"] = cascade.stages_of(search, component["cascade"]["stages"])
    return component | rescored, tally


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
    rng, components, tallies = np.random.default_rng(seed), [], np.zeros((len(data.classes), 4), np.intp)
    for label, name in enumerate(data.classes):
        shapes = choose_shapes(boxes[labels == label])
        for number, shape in enumerate(shapes):
            scenes = [_scene(each, label, shapes, number) for each in (*data.pictures, *empty)]
            prefix = f"{name}, shape {number + 1} of {len(shapes)}: " if len(shapes) > 1 else f"{name}: "
            sampler = Sampler(scenes, min_height, bool(mirrored[label]), rng, workers.within(prefix))
            component, tally = fit_component(sampler, shape, recipe.search)
            components.append({**component, "label": label})
            tallies[label] += tally
    provenance = {
        "seed": seed,
        "search": recipe.search,
        "augmentation": provenance_of(data.classes, mirrored),
        "images": len(data.pictures),
        "negative_images": len(empty),
        "objects": dict(zip(data.classes, np.bincount(labels).tolist(), strict=True)),
        "held_out": dict(zip(data.classes, map(rescorer.held_out_score, tallies), strict=True)),
    }
    section = {
        "classes": data.classes,
        "category_ids": data.category_ids,
        "min_height": min_height,
        "threshold": THRESHOLD,
        "components": components,
        **learned_from([*data.pictures, *empty]),
    }
    # Masks come last, so that the components are the same with them and without.
    masks = [
        own.once("Masks", rng, partial(fit_masks, data.pictures, label, bool(mirrored[label]), rng, own))
        for label, own in enumerate(workers.within(f"{name}: ") for name in data.classes)
    ]
    if any(masks):
        section["masks"] = [each for each in masks if each]
    return {"provenance": {"detector": provenance}, "tasks": {"detector": section}}
