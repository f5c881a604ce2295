"""Pixel accuracy and intersection over union, with the pixels of all images counted together."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.results import UNLABELLED
from kinegrove.trainer.report.shares import percent, ratio


def tally(
    truth: NDArray[np.uint8], classes: Sequence[str], answer: NDArray[np.uint8], known: Sequence[str]
) -> NDArray[np.int64]:
    """(3, classes): the labelled pixels that are of each class, that were given its name, and both.

    `truth` holds indices into `classes` or `UNLABELLED`, and `answer` indices into `known`.
    """
    numbers = {name: number for number, name in enumerate(classes)}
    labelled = truth != UNLABELLED
    true = truth[labelled]
    given = np.array([numbers.get(name, UNLABELLED) for name in known], np.uint8)[answer[labelled]]
    parts = true, given, true[true == given]
    return np.array([np.bincount(part, minlength=len(classes))[: len(classes)] for part in parts], np.int64)


def summarise(tallies: Sequence[NDArray[np.int64]], classes: Sequence[str]) -> dict[str, Any]:
    """The record that `--json` prints. Shares are from 0 to 1, and a class that no mask shows is left out."""
    true, given, both = np.sum(tallies, axis=0).tolist()
    overlaps = {n: both[n] / (true[n] + given[n] - both[n]) for n in range(len(classes)) if true[n]}
    return {
        "task": "segment",
        "images": len(tallies),
        "pixel_accuracy": ratio(sum(both), sum(true)),
        "mean_iou": ratio(sum(overlaps.values()), len(overlaps)),
        "classes": {classes[n]: {"pixels": true[n], "iou": round(iou, 4)} for n, iou in overlaps.items()},
    }


def format_summary(summary: dict[str, Any]) -> str:
    """A summary as a plain text table. Names come last, where their width cannot upset the columns."""
    lines = [
        f"{summary['images']} images. Pixel accuracy: {percent(summary['pixel_accuracy'], '%')}. "
        f"Mean IoU: {percent(summary['mean_iou'], '%')}.",
        "",
        f"{'Pixels':>15}  IoU, %",
    ]
    lines += [f"{row['pixels']:15,}{percent(row['iou']):>8}  {name}" for name, row in summary["classes"].items()]
    return "\n".join(lines)
