"""What `train`, `eval` and `predict` do for the classes of pixels."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.errors import InputError
from kinegrove.edge.imaging.pyramid import Pyramid
from kinegrove.edge.stills.model import SegmentModel
from kinegrove.edge.stills.segmenter import Segmenter
from kinegrove.firmware_runner.files.settings import SWITCH, Setting, is_number, read_settings
from kinegrove.trainer.data.labels import check_known, listed
from kinegrove.trainer.data.picture_copies import learned_pictures
from kinegrove.trainer.data.pictures import Picture, map_pyramids
from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.problems import refuse
from kinegrove.trainer.report.page import Report
from kinegrove.trainer.report.training_overlap import score_apart
from kinegrove.trainer.tasks.prediction import Prediction
from kinegrove.trainer.tasks.stills.segment.accuracy import format_summary, same_name, summarise, tally
from kinegrove.trainer.tasks.stills.segment.checks import BLACK_AND_WHITE, checked_masks
from kinegrove.trainer.tasks.stills.segment.dataset import MaskedImages, find_masked
from kinegrove.trainer.tasks.stills.segment.fit import BALANCE, fit_segment
from kinegrove.trainer.tasks.stills.segment.report import describe
from kinegrove.trainer.tasks.trainer import Scoring, Trainer, Training

SETTINGS: dict[str, Setting] = {
    "mirror": SWITCH,
    "balance": (lambda value: is_number(value, 0, 1), "a number from 0 to 1"),
}


def train(paths: Sequence[Path], options: Training, workers: Workers) -> dict[str, Any]:
    settings = read_settings(options.config, SETTINGS)
    balance = float(settings.get("balance", BALANCE))
    return fit_segment(checked_masks(paths, workers), settings.get("mirror"), balance, options.seed, workers)


def predict(model: SegmentModel, job: Prediction, options: Scoring, workers: Workers) -> None:
    """Each mask is saved at once, as they may not all fit in memory."""
    masks = job.masks()

    def save(picture: Picture, pyramid: Pyramid, segment: Segmenter) -> None:
        masks.save(picture, segment(pyramid).mask)

    map_pyramids("Segmenting", save, lambda: Segmenter(model), job.pictures, workers)
    workers.say(f"Saved {job.output}: {len(job.pictures):,} masks.")
    job.draw(lambda: Segmenter(model), workers)


def evaluate(
    model: SegmentModel, path: Path, options: Scoring, workers: Workers, report: Report | None = None
) -> dict[str, Any]:
    """The record that `--json` prints, at the size of the masks. Classes are matched by name."""
    data, problems = find_masked([path])
    refuse(problems)
    if report:
        report.reads([*data.masks, *(each.path for each in data.masks.values())])

    learned = learned_pictures(model.training_set, data.pictures, workers)
    summary = score_apart(learned, len(data.pictures), "images", partial(_score, model, data, workers), report)
    if not (shown := list(summary["classes"] | summary.get("training", summary)["classes"])):
        raise InputError(f"{path}: the masks show no class, so nothing can be scored. {BLACK_AND_WHITE}")
    check_known(path, shown, model.classes, workers)
    if len(shown) == 1:
        workers.say(f"Warning: the masks of {path} show only {listed(shown)}. {BLACK_AND_WHITE}")
    return summary


def _score(
    model: SegmentModel, data: MaskedImages, workers: Workers, numbers: NDArray[np.intp], report: Report | None
) -> dict[str, Any]:
    data = replace(data, pictures=[data.pictures[each] for each in numbers])
    right, lock = same_name(data.classes, model.classes), threading.Lock()
    # Running sums, as a tally for each image would take 500 KB with 255 classes.
    pixels, images = np.zeros(right.shape, np.int64), np.zeros(len(data.classes), np.int64)

    def job(picture: Picture, pyramid: Pyramid, segment: Segmenter) -> float:
        """The share of the image that is wrong."""
        truth = data.masks[picture.path].read(pyramid.size)
        own = tally(truth, len(data.classes), segment(pyramid).mask, len(model.classes))
        with lock:
            pixels[:] += own
            images[:] += own.any(axis=1)
        return float(own[~right].sum()) / truth.size

    wrong = map_pyramids("Segmenting", job, lambda: Segmenter(model), data.pictures, workers)
    summary = summarise(pixels, data.classes, model.classes, len(wrong))
    if report and summary["classes"]:
        describe(report, summary, data, model, pixels, dict(zip(data.classes, images.tolist(), strict=True)), wrong)
    return summary


TRAINER = Trainer((), ("masks", "photos", "videos"), train, evaluate, format_summary, predict)
