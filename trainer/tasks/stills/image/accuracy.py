"""Top-1, top-5 and confusion for one label an image, or average precision for several."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score

from kinegrove.edge.results import UNKNOWN
from kinegrove.trainer.report.shares import percent, ratio
from kinegrove.trainer.tasks.stills.image.dataset import LabelledImages


class Answers(NamedTuple):
    """`scores` are (pictures, known), for the model's `known` classes. `unknown` marks the pictures given no label."""

    known: list[str]
    scores: NDArray[np.floating[Any]]
    unknown: NDArray[np.bool_]


def summarise(data: LabelledImages, answers: Answers) -> dict[str, Any]:
    """The record that `--json` prints. Shares are from 0 to 1.

    Classes are matched by name. One that is not `known` is always missed, and so is a picture that was `unknown`.
    """
    count, measures = len(answers.scores), (_precisions if data.several else _accuracies)(data, answers)
    return {"task": "image", "images": count, "unknown_share": ratio(int(answers.unknown.sum()), count), **measures}


def _accuracies(data: LabelledImages, answers: Answers) -> dict[str, Any]:
    known, scores, unknown = answers
    rows, columns = list(dict.fromkeys([*known, *data.classes])), known + [UNKNOWN] * bool(unknown.any())
    truth = np.array([rows.index(name) for name in data.classes])[data.targets.argmax(axis=1)]
    ranked = np.where(unknown[:, None], -1, np.argsort(-scores, axis=1, kind="stable"))
    counts = np.zeros((len(rows), len(columns)), int)
    np.add.at(counts, (truth, ranked[:, 0]), 1)
    return {
        **{f"top{best}": ratio(int(np.sum(ranked[:, :best] == truth[:, None])), len(truth)) for best in (1, 5)},
        "confusion": {"rows": rows, "columns": columns, "counts": counts.tolist()},
    }


def _precisions(data: LabelledImages, answers: Answers) -> dict[str, Any]:
    known, scores, _ = answers
    precisions = [
        float(average_precision_score(truth, scores[:, known.index(name)])) if name in known else 0.0
        for name, truth in zip(data.classes, data.targets.T, strict=True)
    ]
    rows = zip(data.classes, data.targets.sum(axis=0).tolist(), precisions, strict=True)
    return {
        "mean_ap": ratio(sum(precisions), len(precisions)),
        "classes": {name: {"images": count, "ap": round(ap, 4)} for name, count, ap in rows},
    }


def format_summary(summary: dict[str, Any]) -> str:
    """A summary as a plain text table. Names come last, where their width cannot upset the columns."""
    images = f"{summary['images']} images"
    if summary["unknown_share"]:
        images += f", {percent(summary['unknown_share'], '%')} of them unlike any that the model learned from"
    if "mean_ap" in summary:
        lines = [f"{images}. Mean AP: {percent(summary['mean_ap'], '%')}.", "", " Images  AP, %"]
        lines += [f"{row['images']:7}{percent(row['ap']):>7}  {name}" for name, row in summary["classes"].items()]
        return "\n".join(lines)
    rows, columns, counts = (summary["confusion"][key] for key in ("rows", "columns", "counts"))
    width = len(str(max(len(columns), *map(max, counts)))) + 1
    titles = [number if name in rows else "?" for number, name in enumerate(columns, 1)]
    lines = [
        f"{images}. Top-1: {percent(summary['top1'], '%')}."
        + (f" Top-5: {percent(summary['top5'], '%')}." if len(columns) > 5 else ""),
        "",
        "Images by true class (rows) and answer (columns):",
        "    " + "".join(f"{title:>{width}}" for title in titles),
    ]
    for number, (name, row) in enumerate(zip(rows, counts, strict=True), 1):
        lines.append(f"{number:>4}" + "".join(f"{count or '.':>{width}}" for count in row) + f"  {name}")
    return "\n".join(lines)
