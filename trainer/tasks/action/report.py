"""The report for actions."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kinegrove.edge.action.model import ActionModel
from kinegrove.edge.results import BACKGROUND, IDLE
from kinegrove.trainer.report import findings
from kinegrove.trainer.report.charts import precisions
from kinegrove.trainer.report.confusion import Confusion, by_pair
from kinegrove.trainer.report.markup import Content
from kinegrove.trainer.report.page import DETAILS, Report, terms
from kinegrove.trainer.report.pictures import add_mistakes
from kinegrove.trainer.report.shares import percent
from kinegrove.trainer.tasks.action.accuracy import ClipTally
from kinegrove.trainer.tasks.action.checks import FEW_CLIPS
from kinegrove.trainer.tasks.action.event_report import add_events
from kinegrove.trainer.tasks.action.event_text import clock
from kinegrove.trainer.tasks.action.strips import strip


def describe(report: Report, summary: dict[str, Any], model: ActionModel, tallies: Sequence[ClipTally]) -> None:
    classes = list(model.classes)
    counts = by_pair(classes, [*classes, None], summary["confusion"]["counts"])
    confusion, learned = Confusion(counts, "clips", IDLE, BACKGROUND), report.learned("clips")
    add_events(report, summary["events"], [each.clip for each in tallies])
    report.figures["Clip accuracy"] = percent(summary["clip_accuracy"]["fused"], "%")
    details = {
        "Clips": f"{summary['clips']:,}",
        "Snippet accuracy": percent(summary["snippet_accuracy"]["fused"], "%"),
        "Snippets with no motion": percent(summary["idle_share"], "%"),
        "Moving ones with no likely class": percent(summary["unknown_share"], "%"),
        "Calibration error": f"{summary['calibration_error']:.3f}",
    }
    if "folds" in summary:
        report.facts["Folds"] = str(summary["folds"])
    labels = np.array([each.label for each in tallies])
    scores = np.array([each.sums[-1] / max(each.votes[-1].sum(), 1) for each in tallies])
    idle = scores.max(axis=1) == 0
    right = np.where(idle, np.array(classes)[labels] == BACKGROUND, scores.argmax(axis=1) == labels)

    note = "Here and below, each labelled range is scored as one clip, with no rule for events."
    report.section("Clips and snippets", note, terms(details.items(), "figures"))
    remedy = None if summary["events"]["mistakes"] else "Record more clips, of other people and days."
    order = findings.add_recalls(report, confusion, classes, classes, remedy, DETAILS)
    if still := int(np.sum(idle & ~right)):
        report.advise(
            f"{still:,} clip(s) of actions show too little motion to be scored.",
            "Film from nearer, so that the person fills a third of the frame's height, and trim clips to the action.",
        )
    findings.add_groups(report, [each.clip.group for each in tallies], right, "clips")
    findings.advise_few(report, {name: confusion.true[name] for name in classes}, learned, "clips", FEW_CLIPS)
    if BACKGROUND not in classes:
        report.advise(
            f"There is no class {findings.quoted(BACKGROUND)}.",
            "Record ordinary movement under that name, or the model may take it for one of its actions.",
        )

    def show(number: int) -> tuple[Path, str, Content]:
        clip, own = tallies[number].clip, scores[number]
        answer = IDLE if idle[number] else f"{findings.quoted(classes[own.argmax()])} ({own.max():.0%})"
        end = "the end" if clip.end == math.inf else clock(clip.end)
        span = f" From {clock(clip.start)} to {end}." if clip.start or clip.end < math.inf else ""
        worst = tallies[number].worst
        frames = strip(clip, max(clip.start, worst - model.settings.snippet_seconds), worst)
        return clip.path, f"Labelled {findings.quoted(clip.label)}, taken for {answer}.{span}", frames

    def curve(name: str) -> tuple[str, list[float]]:
        number = classes.index(name)
        return f"{confusion.true[name]:,} clips", precisions(labels == number, scores[:, number])

    severity = ~right * (1 + scores.max(axis=1) - scores[np.arange(len(labels)), labels])
    note, weakest = "The surest wrong clips, each at its worst snippet.", labels == classes.index(order[0])
    add_mistakes(report, note, severity, show, "strips", weakest=weakest, title="Wrong clips", place=DETAILS)
    findings.add_calibration(report, np.sum([each.bins for each in tallies], axis=0), "snippets")
    findings.add_curves(report, (name for name in order if confusion.true[name]), curve)
