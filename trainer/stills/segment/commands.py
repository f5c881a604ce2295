"""What `train`, `eval` and `predict` do for the classes of pixels."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.errors import InputError
from edge.pyramid import Pyramid
from edge.results import UNLABELLED
from edge.stills.model import SegmentModel
from edge.stills.segmenter import Segmenter
from firmware_runner.settings_file import SWITCH, Setting, is_number, read_settings
from trainer.coco import Picture
from trainer.labels import check_known, listed
from trainer.pyramids import map_pyramids
from trainer.splits import join_copies
from trainer.stills.planes import Stored, map_planes, say_cached
from trainer.stills.segment.accuracy import summarise, tally
from trainer.stills.segment.dataset import load_masked
from trainer.stills.segment.fit import BALANCE, fit_segment
from trainer.workers import Workers

FEW_IMAGES = 20
SETTINGS: dict[str, Setting] = {
    "mirror": SWITCH,
    "balance": (lambda value: is_number(value, 0, 1), "a number from 0 to 1"),
}
BLACK_AND_WHITE = f"{UNLABELLED} is unlabelled, so in a black and white mask, make the white pixels 1."


def train(paths: Sequence[Path], config: Path | None, seed: int, workers: Workers) -> dict[str, Any]:
    """The content of a checkpoint. Warnings go to standard error."""
    settings, data = read_settings(config, SETTINGS), load_masked(paths)
    masked = data.by_picture()

    def count(picture: Picture, stored: Stored) -> tuple[NDArray[np.intp], bool]:
        return np.bincount(masked[picture].read_mask(stored.size).ravel(), minlength=UNLABELLED + 1), stored.cached

    counts, cached = zip(*map_planes("Reading images and masks", count, list(masked), workers), strict=True)
    say_cached(cached, workers)
    paths_of = [each.path for each in masked]
    groups = join_copies(paths_of, list(map(str, paths_of)), workers.say)
    pixels = np.sum(counts, axis=0)[: len(data.classes)]
    shown = [name for name, own in zip(data.classes, pixels, strict=True) if own]
    if len(shown) < 2:
        raise InputError(
            f"{', '.join(map(str, paths))}: the masks show {f'only {listed(shown)}' if shown else 'no class'}, "
            f"and two or more are needed. {BLACK_AND_WHITE}"
        )
    if unseen := [name for name in data.classes if name not in shown]:
        workers.say(f"Warning: no mask shows {listed(unseen)}. Those classes cannot be learned.")
    if len(masked) < FEW_IMAGES:
        workers.say(f"Warning: only {len(masked)} image(s) to learn from. Some dozens work far better.")
    return fit_segment(
        data, groups, settings.get("mirror", True), float(settings.get("balance", BALANCE)), seed, workers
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


def evaluate(model: SegmentModel, path: Path, workers: Workers) -> dict[str, Any]:
    """The record that `--json` prints, at the size of the masks. Classes are matched by name."""
    data = load_masked([path])
    masked = data.by_picture()

    def job(picture: Picture, pyramid: Pyramid, segment: Segmenter) -> NDArray[np.int64]:
        return tally(masked[picture].read_mask(pyramid.size), data.classes, segment(pyramid).mask, model.classes)

    tallies = map_pyramids("Segmenting", job, lambda: Segmenter(model), list(masked), workers)
    summary = summarise(tallies, data.classes)
    if not (shown := list(summary["classes"])):
        raise InputError(f"{path}: the masks show no class, so nothing can be scored. {BLACK_AND_WHITE}")
    check_known(path, shown, model.classes, workers)
    if len(shown) == 1:
        workers.say(f"Warning: the masks of {path} show only {listed(shown)}. {BLACK_AND_WHITE}")
    return summary
