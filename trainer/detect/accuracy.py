"""A detector's average precision, by COCO's own evaluator."""

import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from trainer.coco import Dataset

MAX_DETECTIONS = 100  # For each image and class, in COCO's definition of AP.

Found = tuple[NDArray[np.floating[Any]], NDArray[np.floating[Any]], NDArray[np.integer[Any]]]


def summarise(data: Dataset, found: Sequence[Found], threshold: float) -> dict[str, Any]:
    """The record that `--json` prints, from each picture's xyxy, confidences and labels. Shares are from 0 to 1.

    A curve is at IoU 0.5. Its precision and confidence are 0 at a recall that is never reached.
    """
    evaluation = _evaluate(data, found, threshold)
    objects = np.zeros(len(data.classes), int)
    for picture in data.pictures:
        np.add.at(objects, picture.labels[~picture.crowd], 1)
    hits = false = 0
    for image in filter(None, evaluation.evalImgs):
        counted = (np.array(image["dtScores"], np.float32) >= np.float32(threshold)) & ~image["dtIgnore"][0]
        hits += int(np.sum(counted & (image["dtMatches"][0] > 0)))
        false += int(np.sum(counted & (image["dtMatches"][0] == 0)))

    # Both are (IoU, recall, class), and -1 for a class with no objects.
    precision, confidence = (evaluation.eval[key][..., 0, 0] for key in ("precision", "scores"))
    classes = {
        name: {
            "objects": int(objects[label]),
            **_average_precisions(precision[..., label]),
            "curve": {
                "recall": evaluation.params.recThrs.round(2).tolist(),
                "precision": precision[0, :, label].clip(0).round(4).tolist(),
                "confidence": np.where(objects[label], confidence[0, :, label], 0).round(5).tolist(),
            },
        }
        for label, name in enumerate(data.classes)
    }
    return {
        "task": "detector",
        "images": len(data.pictures),
        "objects": int(objects.sum()),
        **_average_precisions(precision),
        "threshold": float(threshold),
        "precision": ratio(hits, hits + false),
        "recall": ratio(hits, int(objects.sum())),
        "false_per_image": ratio(false, len(data.pictures)),
        "classes": classes,
    }


def format_summary(summary: dict[str, Any]) -> str:
    """A summary as a plain text table."""
    lines = [
        f"{summary['objects']} objects in {summary['images']} images. "
        f"AP50: {percent(summary['ap50'], '%')}. AP (IoU 0.5:0.95): {percent(summary['ap'], '%')}.",
        f"At threshold {summary['threshold']:.3g} and IoU 0.5: precision {percent(summary['precision'], '%')}, "
        f"recall {percent(summary['recall'], '%')}, {summary['false_per_image'] or 0:.2f} false detections an image.",
        "",
        f"{'':21}Precision, %, at IoU 0.5 and a recall of",
        "Objects  AP50    AP" + "".join(f"{tenth / 10:6.1f}" for tenth in range(1, 11)),
    ]
    # Names come last, where their width, which varies with the script, cannot upset the columns.
    for name, row in summary["classes"].items():
        shares = [row["ap50"], row["ap"], *(share or None for share in row["curve"]["precision"][10::10])]
        lines.append(f"{row['objects']:7}" + "".join(f"{percent(share):>6}" for share in shares) + f"  {name}")
    return "\n".join(lines)


def _evaluate(data: Dataset, found: Sequence[Found], threshold: float) -> Any:
    truth, guesses, most = [], [], MAX_DETECTIONS
    for image, (picture, (xyxy, confidence, labels)) in enumerate(zip(data.pictures, found, strict=True)):
        truth += _rows(image, picture.boxes, picture.labels, "iscrowd", picture.crowd)
        guesses += _rows(image, xyxy, labels, "score", confidence)
        most = max(most, int(np.sum(np.asarray(confidence, np.float32) >= np.float32(threshold))))
    with redirect_stdout(io.StringIO()):
        evaluation = COCOeval(_index(data, truth), _index(data, guesses), "bbox")
        evaluation.params.areaRng, evaluation.params.areaRngLbl = [[-np.inf, np.inf]], ["all"]
        # The second limit lets the counts at the threshold take in every detection that passes it.
        evaluation.params.maxDets = sorted({MAX_DETECTIONS, most})
        evaluation.evaluate()
        evaluation.accumulate()
    return evaluation


def _rows(image: int, xyxy: NDArray[Any], labels: NDArray[Any], key: str, values: NDArray[Any]) -> list[dict[str, Any]]:
    return [
        {
            "image_id": image,
            "category_id": label,
            "bbox": [x, y, x2 - x, y2 - y],
            "area": (x2 - x) * (y2 - y),
            key: value,
        }
        for (x, y, x2, y2), label, value in zip(xyxy.tolist(), labels.tolist(), values.tolist(), strict=True)
    ]


def _index(data: Dataset, rows: list[dict[str, Any]]) -> Any:
    """Built directly, as `loadRes` fails on an empty list. Ids start at 1, as COCOeval takes 0 for no match."""
    index = COCO()
    index.dataset = {
        "images": [{"id": image} for image in range(len(data.pictures))],
        "categories": [{"id": label} for label in range(len(data.classes))],
        "annotations": [{"id": number, **row} for number, row in enumerate(rows, 1)],
    }
    index.createIndex()
    return index


def _average_precisions(precision: NDArray[np.float64]) -> dict[str, float | None]:
    parts = {"ap50": precision[0], "ap": precision}
    return {key: ratio(float(part[part >= 0].sum()), int(np.sum(part >= 0))) for key, part in parts.items()}


def ratio(part: float, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None


def percent(share: float | None, unit: str = "") -> str:
    return "-" if share is None else f"{100 * share:.1f}{unit}"
