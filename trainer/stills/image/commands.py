"""What `train`, `eval` and `predict` do for the labels of whole images."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from edge.errors import InputError
from edge.results import ImageResult
from edge.stills.classifier import Classifier
from edge.stills.model import MAX_CLASSES, ImageModel
from firmware_runner.settings_file import SWITCH, read_settings
from trainer.coco import Picture
from trainer.labels import check_class_count, check_known, listed
from trainer.pyramids import map_pyramids
from trainer.splits import join_copies
from trainer.stills.image.accuracy import summarise
from trainer.stills.image.dataset import LabelledImages, load_images
from trainer.stills.image.fit import fit_image
from trainer.stills.planes import map_planes, say_cached
from trainer.workers import Workers

FEW_IMAGES = 10
SETTINGS = {"mirror": SWITCH}


def train(
    paths: Sequence[Path], negatives: Path | None, config: Path | None, seed: int, workers: Workers
) -> dict[str, Any]:
    """The content of a checkpoint. Warnings go to standard error."""
    settings, data = read_settings(config, SETTINGS), load_images(paths, negatives)
    _check_classes(", ".join(map(str, paths)), data, workers)
    say_cached(map_planes("Reading images", lambda _, stored: stored.cached, data.pictures, workers), workers)
    data = replace(data, groups=join_copies([each.path for each in data.pictures], data.groups, workers.say))
    return fit_image(data, settings.get("mirror", True), seed, workers)


def _check_classes(source: str, data: LabelledImages, workers: Workers) -> None:
    if len(data.classes) < 2:
        raise InputError(
            f"{source}: the only class is {listed(data.classes)}. Add another, or photos without it by --negatives."
        )
    check_class_count(len(data.classes), MAX_CLASSES)
    counts = dict(zip(data.classes, data.targets.sum(axis=0).tolist(), strict=True))
    if everywhere := [name for name, count in counts.items() if count == len(data.pictures)]:
        raise InputError(
            f"{source}: every image has the label {listed(everywhere)}, so there is nothing to tell it from. "
            "Add photos without it, or remove the label."
        )
    if data.several:
        shared = np.flatnonzero(data.targets.sum(axis=1) > 1)
        workers.say(
            f"{len(shared):,} image(s) have several labels, first {data.pictures[shared[0]].path}, "
            "so each label is scored on its own."
        )
    if few := [name for name, count in counts.items() if count < FEW_IMAGES]:
        workers.say(f"Warning: under {FEW_IMAGES} images show {listed(few)}. Some dozens of each work far better.")


def classify_all(model: ImageModel, pictures: Sequence[Picture], workers: Workers) -> list[ImageResult]:
    return map_pyramids(
        "Classifying", lambda _, pyramid, classify: classify(pyramid), lambda: Classifier(model), pictures, workers
    )


def predict(model: ImageModel, pictures: Sequence[Picture], keep_ids: bool, workers: Workers) -> list[dict[str, Any]]:
    return [
        {
            "path": str(picture.path),
            "label": result.label,
            "scores": result.to_dict()["scores"],
            **({"image_id": picture.id} if keep_ids else {}),
        }
        for picture, result in zip(pictures, classify_all(model, pictures, workers), strict=True)
    ]


def evaluate(model: ImageModel, path: Path, workers: Workers) -> dict[str, Any]:
    """The record that `--json` prints. It gives AP if either the model or the data has several labels an image."""
    data = load_images([path], several=model.several)
    check_known(path, data.classes, model.classes, workers)
    scores = [[each.scores[name] for name in model.classes] for each in classify_all(model, data.pictures, workers)]
    return summarise(data, model.classes, np.array(scores))
