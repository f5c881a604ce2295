"""Runs whole recordings as `run` does, and matches their events to the labelled ranges."""

import heapq
import math
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from kinegrove.edge.action.events import MIN_DURATION
from kinegrove.edge.action.model import ActionModel
from kinegrove.edge.action.recogniser import Recogniser
from kinegrove.edge.results import BACKGROUND, Event
from kinegrove.edge.runner import no_lap
from kinegrove.firmware_runner.video.losses import Losses
from kinegrove.firmware_runner.video.reading import Frame
from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.problems import refuse
from kinegrove.trainer.tasks.action.dataset import Clip
from kinegrove.trainer.tasks.action.footage import missing_frames, name_losses
from kinegrove.trainer.tasks.action.views import read_clip


@dataclass
class EventTally:
    """What became of one class's labelled actions, and of the events with its label."""

    actions: int = 0
    repeats: int = 0
    false_alarms: int = 0
    wrong_labels: int = 0  # The false alarms that came during an action of another class.
    delays: list[float] = field(default_factory=list)  # One for each action found.


def event_starts(
    model: ActionModel, frames: Iterable[Frame], min_duration: float | None = None
) -> tuple[list[Event], float]:
    """The start of every event in a stream, and the time of its last frame."""
    recogniser, events, time = Recogniser(model, min_duration, no_lap), [], 0.0
    for frame in frames:
        time = frame.time
        events += [result for result in recogniser.read(frame.image, time) if isinstance(result, Event)]
    events += [result for result in recogniser.flush() if isinstance(result, Event)]
    return [event for event in events if event.state == "start"], time


def match_events(starts: Iterable[Event], clips: Iterable[Clip], grace: float, tallies: dict[str, EventTally]) -> None:
    """Add one recording to `tallies`. An action can be found from its start until `grace` seconds after its end.

    Of several that an event could find, it takes the one that ends first, which leaves the most for later events.
    """
    coming = deque(sorted((clip.start, clip.end + grace, clip.label) for clip in clips if clip.label != BACKGROUND))
    for *_, label in coming:
        tallies[label].actions += 1
    unfound: dict[str, list[tuple[float, float]]] = defaultdict(list)
    lasts_until: dict[str, float] = defaultdict(lambda: -np.inf)
    for event in starts:
        while coming and coming[0][0] <= event.time:
            start, deadline, label = coming.popleft()
            heapq.heappush(unfound[label], (deadline, start))
            lasts_until[label] = max(lasts_until[label], deadline)
        tally, waiting = tallies[event.label], unfound[event.label]
        while waiting and waiting[0][0] < event.time:
            heapq.heappop(waiting)
        if waiting:
            tally.delays.append(event.time - heapq.heappop(waiting)[1])
        elif event.time <= lasts_until[event.label]:
            tally.repeats += 1
        else:
            tally.false_alarms += 1
            tally.wrong_labels += event.time <= max(lasts_until.values())


def _record(tallies: Sequence[EventTally], seconds: float) -> dict[str, Any]:
    delays = [delay for tally in tallies for delay in tally.delays]
    actions, false_alarms = sum(tally.actions for tally in tallies), sum(tally.false_alarms for tally in tallies)
    return {
        "actions": actions,
        "found": len(delays),
        "missed": actions - len(delays),
        "repeats": sum(tally.repeats for tally in tallies),
        "false_alarms": false_alarms,
        "wrong_labels": sum(tally.wrong_labels for tally in tallies),
        "false_alarms_per_hour": round(3600 * false_alarms / seconds, 2) if seconds else None,
        "median_delay": round(float(np.median(delays)), 3) if delays else None,
        "max_delay": round(max(delays), 3) if delays else None,
    }


def _run_recording(model: ActionModel, clip: Clip, min_duration: float) -> tuple[list[Event], float, Losses]:
    losses = Losses()
    return *event_starts(model, read_clip(clip, losses, span=(0, math.inf)), min_duration), losses


def _during(clips: Iterable[Clip], event: Event, grace: float, own: bool = False) -> bool:
    """Whether one of `clips` could have set off `event`; with `own`, one of its class."""
    return any(
        clip.start <= event.time <= clip.end + grace and (not own or clip.label == event.label) for clip in clips
    )


def _covered(clips: Iterable[Clip], start: float, end: float) -> float:
    """The seconds from `start` to `end` that lie in any of `clips`."""
    total = 0.0
    for clip in sorted(clips, key=lambda clip: clip.start):
        total += max(min(clip.end, end) - max(clip.start, start), 0)
        start = max(start, clip.end)
    return total


def score_events(
    model: ActionModel, clips: Sequence[Clip], min_duration: float | None, workers: Workers, apart: Sequence[Clip] = ()
) -> dict[str, Any]:
    """The `events` record; docs/events.md gives its fields. Says what the recordings lack.

    The time of the clips that are scored `apart` counts neither way, nor do the events that it sets off.
    """
    least = MIN_DURATION if min_duration is None else min_duration
    recordings: dict[Path, list[Clip]] = defaultdict(list)
    for clip in clips:
        recordings[clip.path].append(clip)
    outcomes = workers.map("Finding events", _run_recording, [(model, own[0], least) for own in recordings.values()])
    lacking = {path: losses for path, (*_, losses) in zip(recordings, outcomes, strict=True)}
    name_losses(((path, loss) for path, losses in lacking.items() for loss in losses.within()), workers)
    refuse([problem for clip in clips if (problem := missing_frames(clip, lacking[clip.path]))])
    # A result looks a snippet back, and an event then waits for its least duration.
    grace = model.settings.snippet / model.settings.rate + least
    tallies = {name: EventTally() for name in model.classes if name != BACKGROUND}
    seconds = 0.0
    others: dict[Path, list[Clip]] = defaultdict(list)
    for clip in apart:
        others[clip.path].append(clip)
    for (starts, last, losses), (path, ranges) in zip(outcomes, recordings.items(), strict=True):
        starts = [
            each for each in starts if not _during(others[path], each, grace) or _during(ranges, each, grace, own=True)
        ]
        seconds -= _covered(others[path], losses.begins, last)
        match_events(starts, [replace(clip, start=max(clip.start, losses.begins)) for clip in ranges], grace, tallies)
        holes = [loss for loss in losses.within(losses.begins) if loss.kind == "hole"]
        seconds += last - losses.begins - sum(hole.end - hole.start for hole in holes)
    return {
        "recordings": len(recordings),
        "seconds": round(seconds, 3),
        "min_duration": least,
        **_record(list(tallies.values()), seconds),
        "classes": {name: _record([tally], seconds) for name, tally in tallies.items()},
    }


def format_events(events: dict[str, Any]) -> str:
    """An `events` record as a plain text table."""
    counts = ("actions", "found", "missed", "repeats", "false_alarms")
    measures = ("false_alarms_per_hour", "median_delay", "max_delay")
    titles = (*counts[:-1], "false", "an hour", "delay, s", "at most")
    lines = [
        f"Events in {events['recordings']:,} recording(s), {events['seconds']:,.0f} s in all:",
        "".join(f"{title:>9}" for title in titles),
    ]
    for name, record in [*events["classes"].items(), ("(all)", events)]:
        cells = [record[key] for key in counts]
        cells += ["-" if record[key] is None else f"{record[key]:.1f}" for key in measures]
        lines.append("".join(f"{cell:>9}" for cell in cells) + f"  {name}")
    if events["wrong_labels"]:
        lines.append(f"{events['wrong_labels']:,} of the false alarms came during an action of another class.")
    return "\n".join(lines)
