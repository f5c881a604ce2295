"""Pixel accuracy and intersection over union, with the pixels of all images counted together."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.results import UNLABELLED
from kinegrove.trainer.report.shares import percent, ratio


def tally(truth: NDArray[np.uint8], classes: int, answer: NDArray[np.uint8], known: int) -> NDArray[np.int64]:
    """The confusion matrix (classes, known) of the pixels whose `truth` is not `UNLABELLED`."""
    labelled = truth != UNLABELLED
    cells = truth[labelled].astype(np.uint16) * np.uint16(known) + answer[labelled]
    return np.bincount(cells, minlength=classes * known).reshape(classes, known).astype(np.int64)


def same_name(classes: Sequence[str], known: Sequence[str]) -> NDArray[np.bool_]:
    """The cells of a `tally` that are right."""
    return np.asarray(np.array(classes)[:, None] == np.array(known))


def summarise(pixels: NDArray[np.int64], classes: Sequence[str], known: Sequence[str], images: int) -> dict[str, Any]:
    """The record that `--json` prints. Shares are from 0 to 1, and a class that no mask shows is left out."""
    same = same_name(classes, known)
    true, given, both = (each.sum(axis=1).tolist() for each in (pixels, same * pixels.sum(axis=0), same * pixels))
    overlaps = {n: both[n] / (true[n] + given[n] - both[n]) for n in range(len(classes)) if true[n]}
    return {
        "task": "segment",
        "images": images,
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
