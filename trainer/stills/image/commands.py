"""What `train`, `eval` and `predict` do for the labels of whole images."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.pyramid import Pyramid
from edge.results import ImageResult
from edge.stills.classifier import Classifier
from edge.stills.model import ImageModel
from firmware_runner.settings_file import SWITCH, read_settings
from trainer.labels import check_known
from trainer.options import Scoring, Training
from trainer.picture_copies import learned_pictures
from trainer.pictures import Picture, map_pyramids
from trainer.report.page import Report
from trainer.stills.image.accuracy import summarise
from trainer.stills.image.checks import checked_images
from trainer.stills.image.dataset import load_images
from trainer.stills.image.fit import fit_image
from trainer.stills.image.report import describe
from trainer.training_overlap import score_apart
from trainer.workers import Workers

OPTIONS = ("negatives",)
SETTINGS = {"mirror": SWITCH}


def train(paths: Sequence[Path], options: Training, workers: Workers) -> dict[str, Any]:
    """The content of a checkpoint. Warnings go to standard error."""
    mirror = read_settings(options.config, SETTINGS).get("mirror")
    return fit_image(checked_images(paths, options.negatives, workers), mirror, options.seed, workers)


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


def evaluate(
    model: ImageModel, path: Path, options: Scoring, workers: Workers, report: Report | None = None
) -> dict[str, Any]:
    """The record that `--json` prints. It gives AP if either the model or the data has several labels an image."""
    data = load_images([path], several=model.several)
    check_known(path, data.classes, model.classes, workers)
    if report:
        report.reads([each.path for each in data.pictures])

    def job(_: Picture, pyramid: Pyramid, classify: Classifier) -> tuple[NDArray[np.float64], bool]:
        result = classify(pyramid)
        return np.fromiter(result.scores.values(), np.float64), result._unknown  # An eighth of the size of a result.

    answers = map_pyramids("Classifying", job, lambda: Classifier(model), data.pictures, workers)
    scores, unknown = map(np.array, zip(*answers, strict=True))

    def score(numbers: NDArray[np.intp], report: Report | None) -> dict[str, Any]:
        part = data.part(numbers)
        summary = summarise(part, model.classes, scores[numbers], unknown[numbers])
        if report:
            describe(report, summary, part, model.classes, scores[numbers], unknown[numbers])
        return summary

    learned = learned_pictures(model.training_set, data.pictures, workers)
    return score_apart(learned, len(scores), "images", score, report)
