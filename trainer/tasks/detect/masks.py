"""Fits the masks of one class."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from kinegrove.edge.bundle.fields import Fields
from kinegrove.edge.detect.masks import (
    LOGIT,
    MARGIN,
    MEAN_STEP,
    PLANES,
    WINDOW,
    MaskModel,
    MaskScorer,
    mask_grid,
    window_offsets,
)
from kinegrove.edge.imaging.channels import GRADIENT, Grid
from kinegrove.edge.imaging.pyramid import Pyramid
from kinegrove.edge.models.boosted import Boosted
from kinegrove.trainer.data.augment import recolour
from kinegrove.trainer.data.coco.masks import pixels
from kinegrove.trainer.data.pictures import Picture
from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.learn.boosting import Boosting, boost
from kinegrove.trainer.tasks.detect.samples import read_cells

PLAN = Boosting(trees=128, depth=2, rate=0.9, unit=LOGIT, features=256, rows=16384, prior=20)
STAGES = 3
CELLS = 960  # Inside a box.
VIEWS, VIEWS_EACH = 3000, 16  # The most of a class, and of one object.
EXAMPLES = 60  # Cells for each view that a stage learns from.
SLACK = 1.6  # Cells. Each edge of a view's box is moved by noise of up to this deviation, as a detector's are.
LONGEST_SIDE = 400  # Of an object, in pixels. Larger ones are shrunk.
PAIRS = 50_000
OWN_SHARE, SINGLE_SHARE, CROSS_SHARE = 0.3, 0.4, 0.15
INSIDE = np.s_[MARGIN:-MARGIN, MARGIN:-MARGIN]


def choose_grid(boxes: NDArray[np.float32]) -> Grid:
    """Cells are square in a box of the median proportions."""
    aspect = np.median((boxes[:, 2] - boxes[:, 0]) / (boxes[:, 3] - boxes[:, 1]))
    return mask_grid(*np.rint(np.sqrt(CELLS * aspect ** np.array([-1, 1]))).clip(12, 80).astype(int).tolist())


def _cut_out(image: NDArray[Any], mask: NDArray[np.bool_], box: NDArray[Any]) -> tuple[Any, Any, NDArray[Any]]:
    """An object's surroundings in its image and in its mask, and its box there."""
    corners = box.reshape(2, 2)
    sides = corners[1] - corners[0]
    start = np.floor(corners[0] - sides).clip(0).astype(int)
    end = np.ceil(corners[1] + sides).clip(0, image.shape[1::-1]).astype(int)
    size = np.ceil((end - start) * min(1, LONGEST_SIDE / sides.max())).astype(int)
    part = np.s_[start[1] : end[1], start[0] : end[0]]
    image, shares = (
        cv2.resize(each, tuple(size), interpolation=cv2.INTER_AREA)
        for each in (image[part], mask[part] * np.uint8(255))
    )
    return image, shares, ((corners - start) * size / (end - start)).ravel()


def _view(
    image: NDArray[Any], mask: NDArray[Any], box: NDArray[Any], grid: Grid, mirror: bool, rng: np.random.Generator
) -> tuple[NDArray[np.uint8], NDArray[Any]]:
    """The channels of a box near the object's, and the object's share of each cell inside it, up to 255."""
    if mirror and rng.random() < 0.5:
        image, mask, box = cv2.flip(image, 1), cv2.flip(mask, 1), box[[2, 1, 0, 3]] * (-1, 1, -1, 1)
        box[::2] += mask.shape[1]
    cells = np.array([grid.columns, grid.rows]) - 2 * MARGIN
    box = box + np.tile((box[2:] - box[:2]) / cells, 2) * SLACK * rng.random() * rng.normal(size=4).clip(-3, 3)
    step = (box[2:] - box[:2]) / (2 * cells)
    lattice = np.column_stack([np.diag(step), box[:2] + step / 2 - 0.5])
    fine = cv2.warpAffine(mask, lattice, tuple(2 * cells), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    channels = read_cells(Pyramid(image.shape).load(recolour(image, rng)), box[None], grid)[0]
    return channels, cv2.resize(fine, tuple(cells), interpolation=cv2.INTER_AREA)


def _views(
    picture: Picture, counts: dict[int, int], grid: Grid, mirror: bool, rng: np.random.Generator
) -> list[tuple[NDArray[np.uint8], NDArray[Any]]]:
    """`counts` says how many to take of which of the picture's objects."""
    image, views = picture.read(), []
    size = image.shape[0], image.shape[1]
    for number, count in counts.items():
        box, mask = picture.boxes[number].clip(0, size[::-1] * 2), picture.masks[number]
        if mask and (box[2:] > box[:2]).all():
            parts = _cut_out(image, pixels(mask, size), box)
            views += [_view(*parts, grid, mirror, rng) for _ in range(count)]
    return views


def _tested_cells() -> NDArray[np.intp]:
    """(planes, places): the cells of a window that trees choose from. They lie on a star, its middle first."""
    places = [(0, 0), *((r * y, r * x) for r in (1, 2, 3, MARGIN) for y in (-1, 0, 1) for x in (-1, 0, 1) if x or y)]
    y, x = np.transpose(places) + MARGIN
    return np.ravel_multi_index((np.arange(PLANES)[:, None], y, x), WINDOW)


def _pairs(places: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Among `_tested_cells`: single cells, two in one plane, and two planes at one place."""
    plane, kind = rng.integers(PLANES, size=PAIRS), rng.random(PAIRS)
    place = np.where(rng.random(PAIRS) < OWN_SHARE, 0, rng.integers(places, size=PAIRS))
    beside = plane * places + rng.integers(places, size=PAIRS)
    across = rng.integers(GRADIENT, PLANES, PAIRS) * places + place
    pairs = np.column_stack([plane * places + place, np.where(kind > 1 - CROSS_SHARE, across, beside)])
    pairs[(kind < SINGLE_SHARE) | (pairs[:, 0] == pairs[:, 1]), 1] = -1
    return pairs


def _fit_stage(
    model: MaskModel, channels: NDArray[np.uint8], targets: NDArray[np.float32], rng: np.random.Generator
) -> dict[str, Any]:
    """The trees that best follow `model`'s. Cells are drawn by how much it has to learn there, and weighed to match."""
    scorer, tested = MaskScorer(model), _tested_cells()
    scores = np.array([scorer(each)[INSIDE].copy() for each in channels])
    likely = expit(scores / np.float32(LOGIT))
    worth = (np.abs(targets - likely) + likely * (1 - likely) + 0.03).ravel()
    running, count = np.cumsum(worth, dtype=np.float64), max(EXAMPLES * len(channels), PLAN.rows)
    drawn = np.searchsorted(running, (np.arange(count) + rng.random(count)) * (running[-1] / count))
    view, y, x = np.unravel_index(drawn.clip(0, len(worth) - 1), scores.shape)
    offsets, cells = window_offsets(scorer.grid)[tested.reshape(-1, 1)], np.empty((tested.size, count), np.uint8)
    bounds = np.searchsorted(view, np.arange(len(channels) + 1))
    for each, own in zip(channels, map(slice, bounds[:-1], bounds[1:]), strict=True):
        scorer(each)
        cells[:, own] = scorer.cues()[offsets + y[own] * scorer.grid.columns + x[own]]
    weights, pairs = 1 / worth.reshape(scores.shape)[view, y, x], _pairs(tested.shape[1], rng)
    stage, _ = boost(cells, targets[view, y, x], weights / weights.mean(), pairs, PLAN, rng, scores[view, y, x])
    return {**stage, "pairs": np.where(stage["pairs"] < 0, -1, tested.ravel()[stage["pairs"]]).astype(np.int16)}


def fit_masks(
    pictures: Sequence[Picture], label: int, mirror: bool, rng: np.random.Generator, workers: Workers
) -> dict[str, Any] | None:
    """A class's entry in `masks`, or None if none of its objects has one."""
    objects = [
        (picture, number)
        for picture in pictures
        for number in np.flatnonzero(picture.masked & (picture.labels == label)).tolist()
    ]
    if not objects:
        return None
    grid = choose_grid(np.array([picture.boxes[number] for picture, number in objects]))
    counts: dict[Picture, Counter[int]] = defaultdict(Counter)
    for chosen in np.resize(rng.permutation(len(objects)), min(VIEWS, VIEWS_EACH * len(objects))):
        picture, number = objects[chosen]
        counts[picture][number] += 1
    jobs = [(*each, grid, mirror, own) for each, own in zip(counts.items(), rng.spawn(len(counts)), strict=True)]
    views = [view for some in workers.map("Reading masks", _views, jobs) for view in some]
    if not views:
        return None
    channels, shares = map(np.array, zip(*views, strict=True))
    targets = shares / np.float32(255)
    mean = np.rint(logit(targets.mean(axis=0).clip(0.02, 0.98)) * LOGIT / MEAN_STEP).astype(np.int8)
    model, stages = MaskModel(mean, []), []
    for number in range(1, STAGES + 1):
        stages += workers.here().map(
            f"Fitting masks, stage {number} of {STAGES}", _fit_stage, [(model, channels, targets, rng)]
        )
        trees = Boosted.read(Fields(stages[-1], "masks"), int(np.prod(WINDOW)))
        model = replace(model, stages=[*model.stages, trees])
    return {"label": label, "mean": mean, "stages": stages}
