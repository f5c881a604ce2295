"""Fits a whole detector: a component for each shape of each class, and masks for each class that has them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.detect.model import MIN_HEIGHTS, STREAM_MIN_HEIGHT
from kinegrove.edge.imaging.channels import Grid
from kinegrove.trainer.data.picture_copies import learned_from
from kinegrove.trainer.data.pictures import Dataset, Picture, fingerprint
from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.learn.boosting import Boosting
from kinegrove.trainer.learn.mirroring import choose_mirrored, provenance_of
from kinegrove.trainer.tasks.detect import cascade, rescorer
from kinegrove.trainer.tasks.detect.cameras import EXPOSURE, camera_view
from kinegrove.trainer.tasks.detect.masks import fit_masks
from kinegrove.trainer.tasks.detect.mirroring import mirror_trial
from kinegrove.trainer.tasks.detect.regressors import fit_regressor
from kinegrove.trainer.tasks.detect.sampler import FEW_SCENES, MANY_SCENES, Sampler, View
from kinegrove.trainer.tasks.detect.scene_views import least_height, scene_view
from kinegrove.trainer.tasks.detect.scenes import Scene
from kinegrove.trainer.tasks.detect.shapes import LEAST_OBJECTS, Shape, choose_shapes, cut_shape, nearest_shapes

MIN_HEIGHT = 96
THRESHOLD, INSIDE = 0.5, 0.85
SCENE_OVERLAPS = 0.45, 0.85  # In its own scene, a detector can be asked for tighter boxes.
AT_EDGE = 0.03  # Of an object's height. A label that ends this near to the picture's lower edge may be cut by it.
MOST_COPIES = 6
CUT_DRAWS = 4  # Times as many, as a picture has few windows along its lower edge.
PLANS = cascade.PLAN, rescorer.PLAN
# For more scenes, which have more to teach.
WIDE_PLANS = replace(cascade.PLAN, features=1024, rows=8192), replace(rescorer.PLAN, features=512, rows=8192)
LARGE_PLANS = (
    WIDE_PLANS[0],
    replace(rescorer.PLAN, trees=448, rate=0.1, features=1024, rows=16384, proposals=48, looser=1),
)


@dataclass(frozen=True)
class Recipe:
    search: str = "cascade"
    mirror: bool | None = None  # None leaves it to the data.
    masks: bool = True
    min_height: int | None = None  # None leaves it to `default_min_height`.
    fixed_camera: bool | None = None  # None leaves it to the data.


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
    plans: tuple[Boosting, rescorer.Plan] = PLANS,
) -> tuple[dict[str, Any], NDArray[np.intp]]:
    """A component's section, but for its label, and the tally of its held-out scenes.

    `patch` replaces the shape's own, and `plans` are for its two forests.
    """
    grid, once = patch or shape.patch, sampler.workers.once
    component: dict[str, Any] = {"rows": grid.rows, "columns": grid.columns}
    component["cascade"] = once("Cascade", sampler.rng, lambda: cascade.fit_cascade(sampler, shape, plans[0]))
    component["rough"], component["fine"] = once(
        "Regressors", sampler.rng, lambda: [fit_regressor(sampler, grid, width) for width in (shape.width, None)]
    )
    rescored, tally = once("Rescorer", sampler.rng, lambda: rescorer.fit_rescorer(sampler, component, plans[1]))
    component["cascade"]["stages"] = cascade.stages_of(search, component["cascade"]["stages"])
    return component | rescored, tally


def _objects(picture: Picture, label: int) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """The boxes of one class, and whether each reaches the lower edge."""
    boxes = picture.boxes[(picture.labels == label) & ~picture.crowd]
    bottom = picture.size[1] if picture.size else np.inf
    return boxes, boxes[:, 3] + AT_EDGE * (boxes[:, 3] - boxes[:, 1]) >= bottom


def _shapes(pictures: Sequence[Picture], label: int, fixed: bool) -> list[Shape]:
    """A fixed camera gets none for cut objects unless its lower edge does cut them."""
    boxes, low = map(np.concatenate, zip(*(_objects(each, label) for each in pictures), strict=True))
    shapes = choose_shapes(boxes if low.mean() > 0.8 else boxes[~low])
    return [*shapes, cut] if (cut := cut_shape(shapes)) and (not fixed or low.sum() >= LEAST_OBJECTS) else shapes


def _scene(picture: Picture, label: int, shapes: list[Shape], shape: int) -> Scene:
    objects, low = _objects(picture, label)
    whole = [each for each in shapes if not each.cut]
    nearest = np.where(low, nearest_shapes(objects, shapes), nearest_shapes(objects, whole))
    sought = nearest == shape
    if shapes[shape].cut:  # Upright objects are cut for it.
        sought |= nearest == np.argmin([each.aspect for each in whole])
    # A crowd of another class may hide this one's objects too.
    return Scene(picture, objects, sought, picture.boxes[picture.crowd], at_bottom=nearest == len(whole))


def fit_detector(
    data: Dataset, empty: Sequence[Picture], recipe: Recipe, seed: int, workers: Workers
) -> dict[str, Any]:
    """The content of a checkpoint. The `empty` pictures hold no object of any class."""
    boxes = np.concatenate([each.boxes[~each.crowd] for each in data.pictures])
    labels = np.concatenate([each.labels[~each.crowd] for each in data.pictures])
    fixed = data.fixed_camera
    heights = boxes[:, 3] - boxes[:, 1]
    min_height = recipe.min_height or default_min_height(heights)
    if fixed:
        min_height = recipe.min_height or min(least_height(heights[labels == own]) for own in np.unique(labels))
        workers.say(
            f"These frames are of a fixed camera, so the model is for its scene, from {min_height} pixels tall."
        )
    elif recipe.min_height is None and min_height != MIN_HEIGHT:
        workers.say(f"Many objects are small, so this model searches from {min_height} pixels tall, not {MIN_HEIGHT}.")
    mirrored = choose_mirrored(
        recipe.mirror, data.classes, partial(mirror_trial, data, seed, workers), seed, workers.say
    )
    workers.journal.begin(fingerprint([*data.pictures, *empty]), recipe, seed)
    rng, components, tallies = np.random.default_rng(seed), [], np.zeros((len(data.classes), 4), np.intp)
    for label, name in enumerate(data.classes):
        shapes = _shapes(data.pictures, label, fixed)
        for number, shape in enumerate(shapes):
            scenes = [_scene(each, label, shapes, number) for each in (*data.pictures, *empty)]
            prefix = f"{name}, shape {number + 1} of {len(shapes)}: " if len(shapes) > 1 else f"{name}: "
            view: View = scene_view if fixed and not shape.cut else partial(camera_view, shape.cut)
            more_empty = CUT_DRAWS if shape.cut else 1
            sampler = Sampler(
                scenes, min_height, bool(mirrored[label]), rng, workers.within(prefix), view, MOST_COPIES, more_empty
            )
            count = sum(each.sought.any() for each in scenes)
            plans = WIDE_PLANS if count > FEW_SCENES else PLANS
            plans = LARGE_PLANS if count > MANY_SCENES and not shape.cut else plans
            plans = (plans[0], replace(plans[1], overlaps=SCENE_OVERLAPS)) if fixed else plans
            component, tally = fit_component(sampler, shape, recipe.search, plans=plans)
            components.append({**component, "label": label})
            tallies[label] += tally
    provenance = {
        "seed": seed,
        "search": recipe.search,
        "augmentation": provenance_of(data.classes, mirrored),
        "fixed_camera": fixed,
        **({"model_labelled": list(data.model_labelled)} if data.model_labelled else {}),
        "images": len(data.pictures),
        "negative_images": len(empty),
        "objects": dict(zip(data.classes, np.bincount(labels).tolist(), strict=True)),
        "held_out": dict(zip(data.classes, map(rescorer.held_out_score, tallies), strict=True)),
    }
    section = {
        "classes": data.classes,
        "category_ids": data.category_ids,
        "min_height": min_height,
        "stream_min_height": min_height if fixed or recipe.min_height else min(min_height, STREAM_MIN_HEIGHT),
        "exposure": EXPOSURE,
        "rescorings": 2,
        "inside": INSIDE,
        **({"soft_nms": 1} if fixed else {}),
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
