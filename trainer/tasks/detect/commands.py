"""What `train`, `eval` and `predict` do for a detector."""

import json
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.detect.detector import Detector
from kinegrove.edge.detect.masks import Masker
from kinegrove.edge.detect.model import MIN_HEIGHTS, DetectorModel
from kinegrove.edge.detect.runner import DetectorRunner
from kinegrove.edge.imaging.pyramid import Pyramid
from kinegrove.edge.results import BoxMasks, Detections
from kinegrove.firmware_runner.files.settings import SWITCH, Setting, read_settings
from kinegrove.trainer.data.boxes.dataset import objects_to_score
from kinegrove.trainer.data.coco.masks import Rle, box_rle, patch_rle, rle_overlap
from kinegrove.trainer.data.coco.results import box_results
from kinegrove.trainer.data.labels import check_known
from kinegrove.trainer.data.picture_copies import learned_pictures
from kinegrove.trainer.data.pictures import Picture, map_pictures, naming
from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.report.page import Report
from kinegrove.trainer.report.shares import percent
from kinegrove.trainer.report.training_overlap import score_apart
from kinegrove.trainer.tasks.detect.accuracy import Found, PictureMasks, format_summary, summarise, summarise_masks
from kinegrove.trainer.tasks.detect.cascade import SEARCHES
from kinegrove.trainer.tasks.detect.checks import checked_objects
from kinegrove.trainer.tasks.detect.fit import Recipe, fit_detector
from kinegrove.trainer.tasks.detect.report import describe
from kinegrove.trainer.tasks.prediction import COCO_END, COCO_START, Prediction
from kinegrove.trainer.tasks.trainer import Scoring, Trainer, Training

SETTINGS: dict[str, Setting] = {
    "search": (lambda value: value in SEARCHES, "one of " + ", ".join(f'"{name}"' for name in SEARCHES)),
    "mirror": SWITCH,
    "masks": SWITCH,
    "fixed_camera": SWITCH,
    "min_height": (
        lambda value: type(value) is int and MIN_HEIGHTS[0] <= value <= MIN_HEIGHTS[1],
        "a whole number of pixels from {} to {}".format(*MIN_HEIGHTS),
    ),
}


def train(paths: Sequence[Path], options: Training, workers: Workers) -> dict[str, Any]:
    recipe = Recipe(**read_settings(options.config, SETTINGS))
    data, empty = checked_objects(paths, options.images, options.negatives, recipe.masks, workers, recipe.fixed_camera)
    checkpoint = fit_detector(data, empty, recipe, options.seed, workers)
    for name, score in checkpoint["provenance"]["detector"]["held_out"].items():
        figures = ", ".join(f"{key} {percent(share, '%')}" for key, share in (score or {}).items())
        workers.say(f"On held-out photos of {name!r}: {figures or 'too few differ from the rest for a score'}.")
    workers.say("These were held out from the last trees alone. `kinegrove eval` on other photos is the stricter test.")
    return checkpoint


def _detect(model: DetectorModel, picture: Picture, pyramid: Pyramid, min_height: float | None) -> Detections:
    """With no threshold, as average precision needs."""
    with naming(picture):
        return Detector(model, min_height, 0)(pyramid)


def _rles(xyxy: NDArray[np.float32], masks: BoxMasks) -> list[Rle]:
    corners = xyxy[:, :2].astype(int).tolist()
    return [patch_rle(patch, x, y, masks.size) for patch, (x, y) in zip(masks.patches, corners, strict=True)]


def predict(model: DetectorModel, job: Prediction, options: Scoring, workers: Workers) -> None:
    save = job.results(COCO_START, rb"[^\]]" + COCO_END, workers)
    ids = dict(zip(model.classes, model.category_ids, strict=True))

    def results(picture: Picture, image: NDArray[np.uint8]) -> list[dict[str, Any]]:
        found = _detect(model, picture, Pyramid(image.shape).load(image), options.min_height)
        rows = box_results(picture.id, found.xyxy, found.confidence, [ids[name] for name in found.labels])
        if found._masks:
            for row, rle in zip(rows, _rles(found.xyxy, found._masks), strict=True):
                row["segmentation"] = rle
        return [{**row, "file_name": str(picture.path)} for row in rows]

    rows = [row for own in map_pictures("Detecting", results, job.pictures, workers) for row in own]
    save(json.dumps(rows).encode(), len(rows))
    # Unlike the results, at the model's threshold.
    job.draw(lambda: DetectorRunner(model, options.min_height), workers)


def _true_box_overlaps(
    model: DetectorModel, names: Sequence[str], boxes: NDArray[np.float32], truth: Sequence[Rle], pyramid: Pyramid
) -> NDArray[np.float64]:
    """Each true mask's IoU with the one that the model finds in its true box: 0 for a class that the model lacks."""
    boxes, overlaps = boxes.clip(0, pyramid.size[::-1] * 2).astype(np.float32), np.zeros(len(boxes))
    known = np.flatnonzero(np.isin(names, model.classes) & (boxes[:, 2:] > boxes[:, :2]).all(axis=1)).tolist()
    patches = Masker(model.masks)(pyramid, [names[i] for i in known], boxes[known])
    for number, rle in zip(known, _rles(boxes[known], BoxMasks(patches, pyramid.size)), strict=True):
        overlaps[number] = rle_overlap(rle, truth[number])
    return overlaps


def evaluate(
    model: DetectorModel, path: Path, options: Scoring, workers: Workers, report: Report | None = None
) -> dict[str, Any]:
    """Classes are matched by name. The model's detections of a class that the file never labels are left out."""
    data = objects_to_score(path, options.images, bool(model.masks), workers.say)
    check_known(path, data.classes, model.classes, workers)
    if report:
        report.reads([each.path for each in data.pictures])
    numbers = {name: number for number, name in enumerate(data.classes)}
    masked = any(each.masked.any() for each in data.pictures)
    if not masked:
        model = copy(model)
        model.masks = {}

    def examine(picture: Picture, image: NDArray[np.uint8]) -> tuple[Found, PictureMasks | None]:
        pyramid = Pyramid(image.shape).load(image)
        each, size = _detect(model, picture, pyramid, options.min_height), pyramid.size
        labels = np.array([numbers.get(name, -1) for name in each.labels], np.intp)
        found = each.xyxy[labels >= 0], each.confidence[labels >= 0], labels[labels >= 0]
        if not each._masks:
            return found, None
        objects = zip(picture.masks, picture.boxes, strict=True)
        truth = [mask.rle(size) if mask else box_rle(box, size) for mask, box in objects]
        overlaps = _true_box_overlaps(model, [data.classes[n] for n in picture.labels], picture.boxes, truth, pyramid)
        return found, PictureMasks(truth, list(compress(_rles(each.xyxy, each._masks), labels >= 0)), overlaps)

    found, masks = zip(*map_pictures("Detecting", examine, data.pictures, workers), strict=True)

    def score(numbers: NDArray[np.intp], report: Report | None) -> dict[str, Any]:
        part, own = replace(data, pictures=[data.pictures[n] for n in numbers]), [found[n] for n in numbers]
        summary = summarise(part, own, model.threshold if options.threshold is None else options.threshold)
        if masked:
            summary["masks"] = summarise_masks(part, own, [masks[n] for n in numbers])
        if report:
            describe(report, summary, part, own, model.classes, options.min_height or model.min_height)
        return summary

    learned = learned_pictures(model.training_set, data.pictures, workers)
    return score_apart(learned, len(found), "images", score, report)


TRAINER = Trainer(
    ("negatives", "images", "min_height", "threshold"), ("boxes", "keypoints"), train, evaluate, format_summary, predict
)
