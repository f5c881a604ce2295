"""What `train`, `eval` and `predict` do for the classes of pixels."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.errors import InputError
from edge.pyramid import Pyramid
from edge.stills.model import SegmentModel
from edge.stills.segmenter import Segmenter
from firmware_runner.settings_file import SWITCH, Setting, is_number, read_settings
from trainer.labels import check_known, listed
from trainer.options import Scoring, Training
from trainer.picture_copies import learned_pictures
from trainer.pictures import Picture, map_pyramids
from trainer.report.page import Report
from trainer.stills.segment.accuracy import summarise, tally
from trainer.stills.segment.checks import BLACK_AND_WHITE, checked_masks
from trainer.stills.segment.dataset import MaskedImages, load_masked
from trainer.stills.segment.fit import BALANCE, fit_segment
from trainer.stills.segment.report import Mixups, describe
from trainer.training_overlap import score_apart
from trainer.workers import Workers

OPTIONS = ()
SETTINGS: dict[str, Setting] = {
    "mirror": SWITCH,
    "balance": (lambda value: is_number(value, 0, 1), "a number from 0 to 1"),
}


def train(paths: Sequence[Path], options: Training, workers: Workers) -> dict[str, Any]:
    """The content of a checkpoint. Warnings go to standard error."""
    settings = read_settings(options.config, SETTINGS)
    data, pictures = checked_masks(paths, workers)
    return fit_segment(
        data, pictures, settings.get("mirror"), float(settings.get("balance", BALANCE)), options.seed, workers
    )


def predict(
    model: SegmentModel,
    pictures: Sequence[Picture],
    save: Callable[[Picture, NDArray[np.uint8]], None],
    workers: Workers,
) -> None:
    """Each mask goes to `save` at once, as they may not all fit in memory."""

    def job(picture: Picture, pyramid: Pyramid, segment: Segmenter) -> None:
        save(picture, segment(pyramid).mask)

    map_pyramids("Segmenting", job, lambda: Segmenter(model), pictures, workers)


def evaluate(
    model: SegmentModel, path: Path, options: Scoring, workers: Workers, report: Report | None = None
) -> dict[str, Any]:
    """The record that `--json` prints, at the size of the masks. Classes are matched by name."""
    data = load_masked([path])
    if report:
        report.reads([file for each in data.pictures for file in (each.path, each.mask_path)])

    def score(numbers: NDArray[np.intp], report: Report | None) -> dict[str, Any]:
        return _score(model, MaskedImages(data.classes, [data.pictures[each] for each in numbers]), workers, report)

    learned = learned_pictures(model.training_set, list(data.by_picture()), workers)
    summary = score_apart(learned, len(data.pictures), "images", score, report)
    if not (shown := list(summary["classes"] | summary.get("training", summary)["classes"])):
        raise InputError(f"{path}: the masks show no class, so nothing can be scored. {BLACK_AND_WHITE}")
    check_known(path, shown, model.classes, workers)
    if len(shown) == 1:
        workers.say(f"Warning: the masks of {path} show only {listed(shown)}. {BLACK_AND_WHITE}")
    return summary


def _score(model: SegmentModel, data: MaskedImages, workers: Workers, report: Report | None) -> dict[str, Any]:
    masked = data.by_picture()
    # Running sums, as a tally for each image would take 6 KB with 255 classes.
    total, lock = np.zeros((3, len(data.classes)), np.int64), threading.Lock()
    mixups = Mixups(data.classes, model.classes)

    def job(picture: Picture, pyramid: Pyramid, segment: Segmenter) -> float:
        """The share of the image that is wrong."""
        truth, answer = masked[picture].read_mask(pyramid.size), segment(pyramid).mask
        own = tally(truth, data.classes, answer, model.classes)
        with lock:
            total[:] += own
            if report:
                mixups.add(truth, answer)
        return float(own[0].sum() - own[2].sum()) / truth.size

    wrong = map_pyramids("Segmenting", job, lambda: Segmenter(model), list(masked), workers)
    summary = summarise([total], data.classes)
    summary["images"] = len(masked)
    if report and summary["classes"]:
        describe(report, summary, data, model, mixups, wrong)
    return summary
