"""The part of the report for actions that tells of events."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kinegrove.edge.results import BACKGROUND
from kinegrove.trainer.report import findings
from kinegrove.trainer.report.charts import table
from kinegrove.trainer.report.markup import Content, Markup, shortened, tag
from kinegrove.trainer.report.page import Report
from kinegrove.trainer.report.pictures import Photo, add_mistakes
from kinegrove.trainer.tasks.action.dataset import Clip
from kinegrove.trainer.tasks.action.event_text import COUNTS
from kinegrove.trainer.tasks.action.views import read_clip

FRAMES, FRAME_SIDE = 5, 240
SHOWN = 2.0  # Seconds: those up to a false event, and the most of a missed action.
KINDS = {"missed": "Missed", "false": "False alarm"}


def strip(clip: Clip, start: float, end: float, xyxy: Sequence[float] = ()) -> Markup:
    """Frames of the clip's recording, spread from `start` to `end`. The last has the box of a false event."""
    due, frames = list(np.linspace(start, end, FRAMES)), list[Markup]()
    for frame in read_clip(clip, grey=False, span=(start, np.inf)):
        if frame.time >= due[0] - 0.02:  # Timestamps are rounded.
            photo, due = Photo(frame.image, FRAME_SIDE), [time for time in due[1:] if time > frame.time]
            if any(xyxy) and not due:
                photo.box(np.array(xyxy), "false")
            frames.append(photo.markup(f"{frame.time:.2f} s"))
            if not due:
                break
    return tag("div", frames, class_="strip")


def _seconds(value: float | None) -> str:
    return "-" if value is None else f"{value:.1f} s"


def _advise(report: Report, events: dict[str, Any]) -> None:
    if unlabelled := events["false_alarms"] - events["wrong_labels"]:
        report.advise(
            f"{unlabelled:,} false alarm(s) came while no action was labelled.",
            f"Record that ordinary movement as {findings.quoted(BACKGROUND)}, or train with --gaps.",
        )
    if missed := [findings.quoted(name) for name, own in events["classes"].items() if own["missed"]]:
        report.advise(
            f"{events['missed']:,} action(s) gave no right event, in {findings.some(missed)}.",
            "Record more of them, by other people too. A higher --sensitivity finds more, with more false alarms.",
        )


def _add_pictures(report: Report, mistakes: Sequence[dict[str, Any]], clips: Sequence[Clip]) -> None:
    """Of misses and of the surest false alarms by turns, so that neither kind crowds the other out."""
    recordings: dict[str, list[Clip]] = defaultdict(list)
    for clip in clips:
        recordings[str(clip.path)].append(clip)
    severity = np.zeros(len(mistakes))
    for kind in KINDS:
        own = [number for number, each in enumerate(mistakes) if each["kind"] == kind]
        own.sort(key=lambda number: -mistakes[number].get("confidence", 0))
        severity[own] = 1 / np.arange(1, len(own) + 1)

    def show(number: int) -> tuple[Path, str, Content]:
        mistake = mistakes[number]
        time, ranges = mistake["time"], recordings[mistake["path"]]
        words = f"{KINDS[mistake['kind']]}: {findings.quoted(mistake['label'])} at {time:.1f} s."
        if mistake["kind"] == "false":
            return ranges[0].path, words, strip(ranges[0], max(time - SHOWN, 0), time, mistake["xyxy"])
        clip = min((own for own in ranges if own.label == mistake["label"]), key=lambda own: abs(own.start - time))
        return clip.path, words, strip(clip, time, min(clip.end, time + SHOWN))

    note = "The first misses, and the surest false alarms."
    add_mistakes(report, note, severity, show, "strips", title="Missed and false events, in pictures")


def add_events(report: Report, events: dict[str, Any], clips: Sequence[Clip]) -> None:
    """The figures, advice and sections for the `events` record of `clips`."""
    report.figures |= {
        "Actions found": f"{events['found']:,} of {events['actions']:,}",
        "Missed": f"{events['missed']:,}",
        "False alarms": f"{events['false_alarms']:,}",
        "Repeats": f"{events['repeats']:,}",
        "Median delay": _seconds(events["median_delay"]),
    }
    _advise(report, events)
    worst_first = sorted(events["classes"].items(), key=lambda item: -item[1]["missed"] - item[1]["false_alarms"])
    rows = [(name, *(own[key] for key in COUNTS), _seconds(own["median_delay"])) for name, own in worst_first]
    titles = ["Class", "Actions", "Found", "Missed", "Repeats", "False alarms", "Median delay"]
    report.section("Events", f"What a camera would announce in these {events['seconds']:,.0f} s.", table(titles, rows))
    if mistakes := events["mistakes"]:
        rows = [
            (report.file_name(Path(x["path"])), _seconds(x["time"]), KINDS[x["kind"]], shortened(x["label"], 40))
            for x in mistakes
        ]
        note = "A miss has the time at which its range starts. --json gives the same list, at any length."
        report.section("Missed and false events", note, table(["File", "Time", "Mistake", "Label"], rows))
        _add_pictures(report, mistakes, clips)
