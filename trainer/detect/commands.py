"""What `train`, `eval` and `predict` do for a detector."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.detect.detector import Detector
from edge.detect.model import MAX_CLASSES, MIN_HEIGHTS, DetectorModel
from edge.errors import InputError
from edge.pyramid import Pyramid
from edge.results import Detections
from firmware_runner.settings_file import SWITCH, Setting, read_settings
from trainer.coco import Picture, check_pictures, folder_pictures, map_pictures, read_coco
from trainer.coco_results import box_results
from trainer.detect.accuracy import summarise
from trainer.detect.cascade import SEARCHES
from trainer.detect.fit import Recipe, fit_detector
from trainer.workers import Workers

FEW_OBJECTS = 50
SETTINGS: dict[str, Setting] = {
    "search": (lambda value: value in SEARCHES, "one of " + ", ".join(f'"{name}"' for name in SEARCHES)),
    "mirror": SWITCH,
    "masks": SWITCH,
    "min_height": (
        lambda value: type(value) is int and MIN_HEIGHTS[0] <= value <= MIN_HEIGHTS[1],
        "a whole number of pixels from {} to {}".format(*MIN_HEIGHTS),
    ),
}


def train(
    paths: Sequence[Path],
    images: Path | None,
    negatives: Path | None,
    preset: str,
    config: Path | None,
    seed: int,
    workers: Workers,
) -> dict[str, Any]:
    """The content of a checkpoint. Warnings go to standard error."""
    if preset != "default":
        raise InputError(f"A detector has no preset {preset!r}. Leave out --preset.")
    recipe = Recipe(**read_settings(config, SETTINGS))
    data, empty = read_coco(paths, images, masks=recipe.masks), folder_pictures(negatives)
    if len(data.classes) > MAX_CLASSES:
        raise InputError(f"The labels use {len(data.classes)} categories. Keep at most {MAX_CLASSES}.")
    check_pictures(data.pictures, empty, workers)
    counts = Counter(data.classes[label] for each in data.pictures for label in each.labels[~each.crowd])
    for name, count in counts.items():
        if count < FEW_OBJECTS:
            workers.say(f"Warning: {name!r} has only {count} labelled object(s). A hundred or more work far better.")
    if all(len(each.boxes) for each in (*data.pictures, *empty)):
        workers.say("Warning: every photo holds an object. Add some with none, by --negatives, for fewer false alarms.")
    return fit_detector(data, empty, recipe, seed, workers)


def detect_all(
    model: DetectorModel, pictures: Sequence[Picture], min_height: float | None, workers: Workers
) -> list[Detections]:
    """With no threshold, as average precision needs."""

    def detect(picture: Picture, image: NDArray[np.uint8]) -> Detections:
        try:
            return Detector(model, min_height, 0)(Pyramid(image.shape).load(image))
        except InputError as error:
            raise InputError(f"{picture.path}: {error}") from None

    return map_pictures("Detecting", detect, pictures, workers)


def predict(
    model: DetectorModel, pictures: Sequence[Picture], min_height: float | None, workers: Workers
) -> list[dict[str, Any]]:
    ids = dict(zip(model.classes, model.category_ids, strict=True))
    return [
        {**row, "file_name": str(picture.path)}
        for picture, found in zip(pictures, detect_all(model, pictures, min_height, workers), strict=True)
        for row in box_results(picture.id, found.xyxy, found.confidence, [ids[name] for name in found.labels])
    ]


def evaluate(
    model: DetectorModel,
    path: Path,
    images: Path | None,
    min_height: float | None,
    threshold: float | None,
    workers: Workers,
) -> dict[str, Any]:
    """Classes are matched by name. The model's detections of a class that the file never labels are left out."""
    data = read_coco([path], images)
    if strange := [name for name in data.classes if name not in model.classes]:
        words = (
            f"{path} labels {', '.join(map(repr, strange))}, but the model knows {', '.join(map(repr, model.classes))}"
        )
        if strange == data.classes:
            raise InputError(f"{words}. Rename the categories to match.")
        workers.say(f"Warning: {words}. Those objects count as missed.")
    numbers, found = {name: number for number, name in enumerate(data.classes)}, []
    for each in detect_all(model, data.pictures, min_height, workers):
        labels = np.array([numbers.get(name, -1) for name in each.labels], np.intp)
        found.append((each.xyxy[labels >= 0], each.confidence[labels >= 0], labels[labels >= 0]))
    return summarise(data, found, model.threshold if threshold is None else threshold)
