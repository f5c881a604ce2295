"""A detector's average precision, by COCO's own evaluator."""

import io
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from kinegrove.trainer.data.coco.masks import Rle
from kinegrove.trainer.data.pictures import Dataset
from kinegrove.trainer.report.shares import percent, ratio

MAX_DETECTIONS = 100  # For each image and class, in COCO's definition of AP.

Found = tuple[NDArray[np.floating[Any]], NDArray[np.floating[Any]], NDArray[np.integer[Any]]]


class PictureMasks(NamedTuple):
    """A picture's masks."""

    truth: list[Rle]  # For each labelled object. One without a mask has its box.
    found: list[Rle]  # For each detection.
    overlaps: NDArray[np.float64]  # Of each of `truth` with the model's mask inside the true box.


def summarise(data: Dataset, found: Sequence[Found], threshold: float) -> dict[str, Any]:
    """The record that `--json` prints, from each picture's xyxy, confidences and labels. Shares are from 0 to 1.

    A curve is at IoU 0.5. Its precision and confidence are 0 at a recall that is never reached.
    """
    evaluation = _evaluate(data, found, threshold)
    labels = np.concatenate([each.labels[~each.crowd] for each in data.pictures])
    objects = np.bincount(labels, minlength=len(data.classes))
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


def summarise_masks(data: Dataset, found: Sequence[Found], masks: Sequence[PictureMasks]) -> dict[str, Any]:
    """The record's `masks`. An object without a mask is taken for a crowd: neither sought, nor held against a model."""
    precision = _evaluate(data, found, np.inf, masks).eval["precision"][..., 0, 0]
    labels = np.concatenate([each.labels[each.masked] for each in data.pictures])
    overlaps = np.concatenate([own.overlaps[each.masked] for each, own in zip(data.pictures, masks, strict=True)])

    def figures(precision: NDArray[np.float64], overlaps: NDArray[np.float64]) -> dict[str, Any]:
        mean = ratio(float(overlaps.sum()), len(overlaps))
        return {"objects": len(overlaps), **_average_precisions(precision), "iou": mean}

    classes = {name: figures(precision[..., n], overlaps[labels == n]) for n, name in enumerate(data.classes)}
    return {**figures(precision, overlaps), "classes": classes}


def matches(
    data: Dataset, found: Sequence[Found], threshold: float
) -> Iterator[tuple[NDArray[np.float32], NDArray[np.bool_], NDArray[np.bool_]]]:
    """For each picture, as `summarise` counts them: the confidence at which each object is found, or -1, and which
    detections are right and which false. One on a crowd is neither.
    """
    objects = np.cumsum([len(each.boxes) for each in data.pictures])
    detections = np.cumsum([len(xyxy) for xyxy, *_ in found])
    found_at, (right, false) = np.full(objects[-1], -1, np.float32), np.zeros((2, detections[-1]), bool)
    for image in filter(None, _evaluate(data, found, threshold).evalImgs):
        own, partner = np.array(image["dtIds"], np.intp) - 1, image["dtMatches"][0].astype(np.intp)
        counted = ~image["dtIgnore"][0]
        right[own], false[own] = counted & (partner > 0), counted & (partner == 0)
        found_at[partner[right[own]] - 1] = np.array(image["dtScores"])[right[own]]
    parts = np.split(found_at, objects[:-1]), np.split(right, detections[:-1]), np.split(false, detections[:-1])
    return zip(*parts, strict=True)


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
    for name, row in summary["classes"].items():
        shares = [row["ap50"], row["ap"], *(share or None for share in row["curve"]["precision"][10::10])]
        lines.append(_line(row["objects"], shares, name))
    if masks := summary.get("masks"):
        lines += [
            "",
            f"{masks['objects']} masks. AP50: {percent(masks['ap50'], '%')}. AP: {percent(masks['ap'], '%')}. "
            f"Mean IoU inside the true boxes: {percent(masks['iou'], '%')}.",
            "  Masks  AP50    AP   IoU",
        ]
        for name, row in masks["classes"].items():
            lines.append(_line(row["objects"], [row["ap50"], row["ap"], row["iou"]], name))
    return "\n".join(lines)


def _line(count: int, shares: Sequence[float | None], name: str) -> str:
    # Names come last, where their width, which varies with the script, cannot upset the columns.
    return f"{count:7}" + "".join(f"{percent(share):>6}" for share in shares) + f"  {name}"


def _evaluate(data: Dataset, found: Sequence[Found], threshold: float, masks: Sequence[PictureMasks] = ()) -> Any:
    """Compares boxes, unless `masks` are given."""
    truth, guesses, most = [], [], MAX_DETECTIONS
    for image, (picture, (xyxy, confidence, labels)) in enumerate(zip(data.pictures, found, strict=True)):
        labelled = _rows(image, picture.boxes, picture.labels, "iscrowd", ~picture.masked if masks else picture.crowd)
        detected = _rows(image, xyxy, labels, "score", confidence)
        if masks:
            for row, rle in zip(labelled + detected, masks[image].truth + masks[image].found, strict=True):
                row["segmentation"] = rle
        truth += labelled
        guesses += detected
        most = max(most, int(np.sum(np.asarray(confidence, np.float32) >= np.float32(threshold))))
    with redirect_stdout(io.StringIO()):
        evaluation = COCOeval(_index(data, truth), _index(data, guesses), "segm" if masks else "bbox")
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
        # The sides must be there, but are used only for polygons.
        "images": [{"id": image, "height": 0, "width": 0} for image in range(len(data.pictures))],
        "categories": [{"id": label} for label in range(len(data.classes))],
        "annotations": [{"id": number, **row} for number, row in enumerate(rows, 1)],
    }
    index.createIndex()
    return index


def _average_precisions(precision: NDArray[np.float64]) -> dict[str, float | None]:
    parts = {"ap50": precision[0], "ap": precision}
    return {key: ratio(float(part[part >= 0].sum()), int(np.sum(part >= 0))) for key, part in parts.items()}
