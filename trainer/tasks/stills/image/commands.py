"""What `train`, `eval` and `predict` do for the labels of whole images."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.imaging.pyramid import Pyramid
from kinegrove.edge.stills.classifier import Classifier
from kinegrove.edge.stills.model import ImageModel
from kinegrove.firmware_runner.files.json_lines import encode
from kinegrove.firmware_runner.files.settings import SWITCH, read_settings
from kinegrove.trainer.data.labels import check_known
from kinegrove.trainer.data.picture_copies import learned_pictures
from kinegrove.trainer.data.pictures import Picture, map_pyramids
from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.problems import refuse
from kinegrove.trainer.report.page import Report
from kinegrove.trainer.report.training_overlap import score_apart
from kinegrove.trainer.tasks.prediction import Prediction
from kinegrove.trainer.tasks.stills.image.accuracy import Answers, format_summary, summarise
from kinegrove.trainer.tasks.stills.image.checks import checked_images
from kinegrove.trainer.tasks.stills.image.dataset import find_labelled
from kinegrove.trainer.tasks.stills.image.fit import fit_image
from kinegrove.trainer.tasks.stills.image.report import describe
from kinegrove.trainer.tasks.trainer import Scoring, Trainer, Training

SETTINGS = {"mirror": SWITCH}


def train(paths: Sequence[Path], options: Training, workers: Workers) -> dict[str, Any]:
    mirror = read_settings(options.config, SETTINGS).get("mirror")
    return fit_image(checked_images(paths, options.negatives, workers), mirror, options.seed, workers)


def predict(model: ImageModel, job: Prediction, options: Scoring, workers: Workers) -> None:
    save = job.results(rb'{"path": ".*", "label": ".*", "scores": {', rb"}\n\Z", workers)

    def line(picture: Picture, pyramid: Pyramid, classify: Classifier) -> bytes:
        result, own_id = classify(pyramid), {"image_id": picture.id} if job.source.suffix.lower() == ".json" else {}
        return encode(
            {"path": str(picture.path), "label": result.label, "scores": result.to_dict()["scores"], **own_id}
        )

    lines = map_pyramids("Classifying", line, lambda: Classifier(model), job.pictures, workers)
    save(b"\n".join(lines), len(lines))
    job.draw(lambda: Classifier(model), workers)


def evaluate(
    model: ImageModel, path: Path, options: Scoring, workers: Workers, report: Report | None = None
) -> dict[str, Any]:
    """The record that `--json` prints. It gives AP if either the model or the data has several labels an image."""
    data, problems = find_labelled([path], None, model.several)
    refuse(problems)
    check_known(path, data.classes, model.classes, workers)
    if report:
        report.reads([each.path for each in data.pictures])

    def job(_: Picture, pyramid: Pyramid, classify: Classifier) -> tuple[NDArray[np.float64], bool]:
        result = classify(pyramid)
        return np.fromiter(result.scores.values(), np.float64), result._unknown  # An eighth of the size of a result.

    answers = map_pyramids("Classifying", job, lambda: Classifier(model), data.pictures, workers)
    scores, unknown = map(np.array, zip(*answers, strict=True))

    def score(numbers: NDArray[np.intp], report: Report | None) -> dict[str, Any]:
        part, own = data.part(numbers), Answers(model.classes, scores[numbers], unknown[numbers])
        summary = summarise(part, own)
        if report:
            describe(report, summary, part, own)
        return summary

    learned = learned_pictures(model.training_set, data.pictures, workers)
    return score_apart(learned, len(scores), "images", score, report)


TRAINER = Trainer(("negatives",), ("photos", "videos"), train, evaluate, format_summary, predict)
