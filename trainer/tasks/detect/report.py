"""The report for a detector."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinegrove.trainer.data.boxes.geometry import overlaps
from kinegrove.trainer.data.pictures import Dataset, Picture
from kinegrove.trainer.report import findings
from kinegrove.trainer.report.charts import Bar, binned, table
from kinegrove.trainer.report.confusion import Confusion, Pair
from kinegrove.trainer.report.markup import Content
from kinegrove.trainer.report.page import CLASSES, Report
from kinegrove.trainer.report.pictures import Photo, add_mistakes
from kinegrove.trainer.report.shares import percent
from kinegrove.trainer.tasks.detect.accuracy import Found, matches
from kinegrove.trainer.tasks.detect.checks import FEW_OBJECTS

MOST_BOXES = 30  # Of each kind, on one picture.
KEY = {"labelled and found": "truth", "missed": "missed", "right detection": "answer", "false detection": "false"}


class _Outcome(NamedTuple):
    """Of one picture, at the threshold: masks over its objects, and over its detections."""

    found: NDArray[np.bool_]
    missed: NDArray[np.bool_]
    right: NDArray[np.bool_]
    false: NDArray[np.bool_]


def _pairs(picture: Picture, found: Found, outcome: _Outcome, names: Sequence[str]) -> Iterator[Pair]:
    """A false detection on a missed object of another class is one mistake, between those classes."""
    xyxy, _, labels = found
    yield from ((names[label], names[label]) for label in labels[outcome.right])
    missed = outcome.missed.copy()
    for box, label in zip(xyxy[outcome.false], labels[outcome.false], strict=True):
        shared = overlaps(box[None], picture.boxes)[0] * (missed & (picture.labels != label))
        if shared.max(initial=0) >= 0.5:
            missed[shared.argmax()] = False
            yield names[picture.labels[shared.argmax()]], names[label]
        else:
            yield None, names[label]
    yield from ((names[label], None) for label in picture.labels[missed])


def _add_sizes(report: Report, data: Dataset, outcomes: Sequence[_Outcome], least: float) -> None:
    heights = np.concatenate([(each.boxes[:, 3] - each.boxes[:, 1])[~each.crowd] for each in data.pictures])
    found = np.concatenate([own.found[~each.crowd] for each, own in zip(data.pictures, outcomes, strict=True)])
    bands = findings.by_height(heights, least, found)
    if small := int(np.sum(~found & (heights < least))):
        report.advise(
            f"{small:,} of the {np.sum(~found):,} missed objects are under {least:.0f} pixels tall.",
            "The search starts at that height. Move the camera nearer, or give a lower --min-height.",
        )
    searched = bands[int((heights < least).any()) :]
    if bad := findings.failing(searched):
        report.advise(f"Fewer objects {bad[0].name} tall are found: {bad[0]}.", "Add photos with objects of that size.")
    note = f"Objects by height. The search starts at {least:.0f} pixels."
    findings.add_slices(report, "Sizes", note, ["Height", "Objects", "Found"], bands)


def _add_classes(report: Report, summary: dict[str, Any], confusion: Confusion, order: Sequence[str]) -> None:
    records = summary["classes"]
    rows = [
        (name, own["objects"], Bar(own["ap50"]), own["ap"], confusion.recall(name), confusion.precision(name))
        for name, own in zip(order, map(records.get, order), strict=True)
    ]
    tables = [table(["Class", "Objects", "AP50", "AP", "Recall", "Precision"], rows)]
    if masks := summary.get("masks"):
        report.figures["Mask AP50"] = percent(masks["ap50"], "%")
        outlined = zip(order, map(masks["classes"].get, order), strict=True)
        cells = [(name, own["objects"], Bar(own["ap50"]), own["ap"], own["iou"]) for name, own in outlined]
        tables.append(table(["Class", "Masks", "Mask AP50", "Mask AP", "IoU in the true box"], cells))
    note = "The weakest first, by average precision at IoU 0.5 (AP50). Recall and precision are at the threshold."
    report.section("Classes", note, tables, place=CLASSES)


def describe(
    report: Report,
    summary: dict[str, Any],
    data: Dataset,
    found: Sequence[Found],
    known: Sequence[str],
    min_height: float,
) -> None:
    """`known` are the model's classes."""
    threshold, records = float(np.float32(summary["threshold"])), summary["classes"]
    outcomes, counts, bins = list[_Outcome](), Counter[Pair](), binned([], [])
    for picture, own, (found_at, right, false) in zip(
        data.pictures, found, matches(data, found, threshold), strict=True
    ):
        hit, passes = found_at >= threshold, own[1].astype(np.float32) >= threshold
        outcomes.append(_Outcome(hit & ~picture.crowd, ~hit & ~picture.crowd, right & passes, false & passes))
        counts.update(_pairs(picture, own, outcomes[-1], data.classes))
        bins += binned(own[1][right | false], right[right | false])
    places: dict[str | None, int] = {name: number for number, name in enumerate(data.classes)}
    confusion = Confusion(dict(sorted(counts.items(), key=lambda item: places.get(item[0][0], len(places)))), "objects")
    report.figures = {
        "Images": f"{summary['images']:,}",
        "Objects": f"{summary['objects']:,}",
        **{name: percent(summary[name.lower()], "%") for name in ("AP50", "AP", "Precision", "Recall")},
    }

    aps = {name: record["ap50"] for name, record in records.items()}
    order = findings.weakest_first(aps)
    findings.advise_weakest(report, aps, "AP50", known, "Label more photos like those among the worst mistakes below.")
    findings.add_confusion(
        report, confusion, f"At threshold {threshold:.3g} and IoU 0.5. A false detection is on no object."
    )
    if alarms := confusion.true[None]:
        report.advise(
            f"{alarms:,} detection(s) match no labelled object.",
            "If those below are real objects, label them. If not, train with photos of such scenes by --negatives.",
        )
    _add_classes(report, summary, confusion, order)
    _add_sizes(report, data, outcomes, min_height)
    tested = {name: records[name]["objects"] if name in records else 0 for name in (*known, *records)}
    findings.advise_few(report, tested, report.learned("objects"), "objects", FEW_OBJECTS)

    def show(number: int) -> tuple[Path, str, Content]:
        picture, (xyxy, confidence, labels), own = data.pictures[number], found[number], outcomes[number]
        photo = Photo(picture.read())
        for kind, chosen, boxes in zip(KEY.values(), own, (picture.boxes, picture.boxes, xyxy, xyxy), strict=True):
            for i in np.flatnonzero(chosen)[:MOST_BOXES]:
                words = f"{data.classes[labels[i]]} {confidence[i]:.0%}" if kind == "false" else ""
                photo.box(boxes[i], kind, data.classes[picture.labels[i]] if kind == "missed" else words)
        return (
            picture.path,
            f"{own.found.sum()} found, {own.missed.sum()} missed, {own.false.sum()} false.",
            photo.markup(""),
        )

    def curve(name: str) -> tuple[str, list[float]]:
        return f"AP50 {percent(aps[name], '%')}", records[name]["curve"]["precision"]

    severity = (own.missed.sum() + each[1][own.false].sum() for own, each in zip(outcomes, found, strict=True))
    note, worst = "The images with most missed objects and sure false detections.", places[order[0]] if order else -1
    weakest = (
        worst in picture.labels[own.missed] or worst in each[2][own.false]
        for picture, each, own in zip(data.pictures, found, outcomes, strict=True)
    )
    add_mistakes(report, note, severity, show, kinds=KEY, weakest=weakest)
    findings.add_calibration(report, bins, "detections", "Those under the threshold are counted too.")
    findings.add_curves(report, (name for name in order if records[name]["objects"]), curve)
