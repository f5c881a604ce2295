"""The report for actions."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kinegrove.edge.action.model import ActionModel
from kinegrove.edge.results import BACKGROUND, IDLE
from kinegrove.trainer.report import findings
from kinegrove.trainer.report.charts import precisions, table
from kinegrove.trainer.report.confusion import Confusion, by_pair
from kinegrove.trainer.report.markup import Content, Markup, tag
from kinegrove.trainer.report.page import Report
from kinegrove.trainer.report.pictures import Photo, add_mistakes
from kinegrove.trainer.report.shares import percent
from kinegrove.trainer.tasks.action.accuracy import ClipTally
from kinegrove.trainer.tasks.action.checks import FEW_CLIPS
from kinegrove.trainer.tasks.action.dataset import Clip
from kinegrove.trainer.tasks.action.views import read_clip

FRAMES, FRAME_SIDE = 5, 240


def _strip(clip: Clip, end: float, seconds: float) -> Markup:
    """Frames spread over the snippet that ends at `end`."""
    start = max(clip.start, end - seconds)
    due, frames = list(np.linspace(start, end, FRAMES)), list[Markup]()
    for frame in read_clip(clip, grey=False, span=(start, clip.end)):
        if frame.time >= due[0] - 0.02:  # Timestamps are rounded.
            frames.append(Photo(frame.image, FRAME_SIDE).markup(f"{frame.time:.2f} s"))
            if not (due := [time for time in due[1:] if time > frame.time]):
                break
    return tag("div", frames, class_="strip")


def _add_events(report: Report, events: dict[str, Any]) -> None:
    records = events["classes"]
    if events["false_alarms"] > events["wrong_labels"]:
        report.advise(
            f"{events['false_alarms'] - events['wrong_labels']:,} false alarm(s) came while no action was labelled.",
            f"Record that ordinary movement as {findings.quoted(BACKGROUND)}, or train with --gaps.",
        )
    if missed := [findings.quoted(name) for name, own in records.items() if own["missed"]]:
        report.advise(
            f"{events['missed']:,} action(s) gave no right event, in {findings.some(missed)}.",
            "Record more of them, by other people too. If they are brief, lower --min-duration.",
        )
    rows = [
        (
            name,
            *(own[key] for key in ("actions", "found", "missed", "repeats", "false_alarms")),
            None if own["median_delay"] is None else f"{own['median_delay']:.1f} s",
        )
        for name, own in sorted(records.items(), key=lambda item: -item[1]["missed"] - item[1]["false_alarms"])
    ]
    titles = ["Class", "Actions", "Found", "Missed", "Repeats", "False alarms", "Median delay"]
    report.section("Events", f"What a camera would announce in these {events['seconds']:,.0f} s.", table(titles, rows))


def describe(report: Report, summary: dict[str, Any], model: ActionModel, tallies: Sequence[ClipTally]) -> None:
    classes = list(model.classes)
    counts = by_pair(classes, [*classes, None], summary["confusion"]["counts"])
    confusion, learned = Confusion(counts, "clips", IDLE, BACKGROUND), report.learned("clips")
    report.figures = {
        "Clips": f"{summary['clips']:,}",
        "Clip accuracy": percent(summary["clip_accuracy"]["fused"], "%"),
        "Snippet accuracy": percent(summary["snippet_accuracy"]["fused"], "%"),
        "Idle snippets": percent(summary["idle_share"], "%"),
        "Unknown snippets": percent(summary["unknown_share"], "%"),
        "Calibration error": f"{summary['calibration_error']:.3f}",
    }
    if "folds" in summary:
        report.facts["Folds"] = str(summary["folds"])
    labels = np.array([each.label for each in tallies])
    scores = np.array([each.sums[-1] / max(each.votes[-1].sum(), 1) for each in tallies])
    idle = scores.max(axis=1) == 0
    right = np.where(idle, np.array(classes)[labels] == BACKGROUND, scores.argmax(axis=1) == labels)

    order = findings.add_recalls(report, confusion, classes, classes, "Record more clips, of other people and days.")
    if still := int(np.sum(idle & ~right)):
        report.advise(
            f"{still:,} clip(s) of actions show too little motion to be scored.",
            "Film from nearer, so that the person fills a third of the frame's height, and trim clips to the action.",
        )
    findings.add_groups(report, [each.clip.group for each in tallies], right, "clips")
    if "events" in summary:
        _add_events(report, summary["events"])
    findings.advise_few(report, {name: confusion.true[name] for name in classes}, learned, "clips", FEW_CLIPS)
    if BACKGROUND not in classes:
        report.advise(
            f"There is no class {findings.quoted(BACKGROUND)}.",
            "Record ordinary movement under that name, or the model may take it for one of its actions.",
        )

    def show(number: int) -> tuple[Path, str, Content]:
        clip, own = tallies[number].clip, scores[number]
        answer = IDLE if idle[number] else f"{findings.quoted(classes[own.argmax()])} ({own.max():.0%})"
        end = "the end" if clip.end == math.inf else f"{clip.end:g} s"
        span = f" From {clip.start:g} s to {end}." if clip.start or clip.end < math.inf else ""
        strip = _strip(clip, tallies[number].worst, model.settings.snippet / model.settings.rate)
        return clip.path, f"Labelled {findings.quoted(clip.label)}, taken for {answer}.{span}", strip

    def curve(name: str) -> tuple[str, list[float]]:
        number = classes.index(name)
        return f"{confusion.true[name]:,} clips", precisions(labels == number, scores[:, number])

    severity = ~right * (1 + scores.max(axis=1) - scores[np.arange(len(labels)), labels])
    add_mistakes(report, "The surest wrong clips, each at its worst snippet.", severity, show, "strips")
    findings.add_calibration(report, np.sum([each.bins for each in tallies], axis=0), "snippets")
    findings.add_curves(report, (name for name in order if confusion.true[name]), curve)
