"""Matches events to labelled ranges, and counts what became of both. No video is opened here."""

import heapq
import math
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from statistics import median
from typing import Any, Literal

from kinegrove.edge.results import BACKGROUND, Event
from kinegrove.firmware_runner.video.losses import Losses
from kinegrove.trainer.tasks.action.dataset import Clip
from kinegrove.trainer.tasks.action.spans import Span

Verdict = Literal["repeat", "wrong label", "false"]


@dataclass
class _Tally:
    """What became of one class's labelled actions, and of the events with its label."""

    actions: int = 0
    repeats: int = 0
    false_alarms: int = 0
    wrong_labels: int = 0  # The false alarms that came during an action of another class.
    delays: list[float] = field(default_factory=list)  # One for each action found.


def _match(
    starts: Iterable[Event], clips: Iterable[Clip], grace: Mapping[str, float]
) -> Iterator[tuple[Event, Clip | Verdict]]:
    """Each event, with the action that it finds or else what it is. An action lasts until its `grace` is over.

    Of several that an event could find, it takes the one that ends first, which leaves the most for later events.
    """
    actions = sorted((clip for clip in clips if clip.label != BACKGROUND), key=lambda clip: clip.start)
    coming = deque(enumerate(actions))
    unfound: dict[str, list[tuple[float, int]]] = defaultdict(list)
    lasts_until: dict[str, float] = defaultdict(lambda: -math.inf)
    for event in sorted(starts, key=lambda event: event.time):
        while coming and coming[0][1].start <= event.time:
            number, clip = coming.popleft()
            deadline = clip.end + grace[clip.label]
            heapq.heappush(unfound[clip.label], (deadline, number))
            lasts_until[clip.label] = max(lasts_until[clip.label], deadline)
        waiting = unfound[event.label]
        while waiting and waiting[0][0] < event.time:
            heapq.heappop(waiting)
        if waiting:
            yield event, actions[heapq.heappop(waiting)[1]]
        elif event.time <= lasts_until[event.label]:
            yield event, "repeat"
        else:
            yield event, "wrong label" if event.time <= max(lasts_until.values()) else "false"


def _seconds(span: Span, last_time: float, losses: Losses) -> float:
    """The length of a span, less its holes, what is scored apart and what nobody has checked."""
    start, end = max(span.start, losses.begins), span.end if span.end < losses.ends else last_time
    holes = [(loss.start, loss.end) for loss in losses.within(start, end) if loss.kind == "hole"]
    if span.spot_checked:
        reached = accumulate((clip.end for clip in span.clips), max, initial=start)
        holes += [
            (low, high) for low, high in zip(reached, [*(c.start for c in span.clips), end], strict=True) if low < high
        ]
    total = 0.0
    for low, high in sorted([*holes, *((clip.start, clip.end) for clip in span.apart), (end, end)]):
        total += max(min(low, end) - start, 0)
        start = max(start, high)
    return total


def _counts(tallies: Sequence[_Tally], seconds: float) -> dict[str, Any]:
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
        "median_delay": round(float(median(delays)), 3) if delays else None,
        "max_delay": round(float(max(delays)), 3) if delays else None,
    }


class EventScores:
    """The events of some spans. An action can be found from its start until its class's `grace` after its end.

    `least` is each class's least duration, which the record states.
    """

    def __init__(self, classes: Sequence[str], grace: Mapping[str, float], least: Mapping[str, float]) -> None:
        self._tallies = {name: _Tally() for name in classes if name != BACKGROUND}
        self._grace, self._least = grace, least
        self._recordings: set[Path] = set()
        self._seconds = 0.0
        self.unchecked: list[tuple[Path, Event]] = []  # Of spot checks: no label is about them, so they do not count.
        self._missed: list[Clip] = []
        self._false: list[tuple[Path, Event]] = []
        self._instead: dict[Clip, dict[str, Any]] = {}

    def add(
        self,
        span: Span,
        starts: Iterable[Event],
        last_time: float,
        losses: Losses,
        instead: Mapping[Clip, dict[str, Any]] | None = None,
    ) -> None:
        """Count the `starts` of all that `read_span` gave, whose last frame came at `last_time`.

        An event outside the span can find one of the span's actions. Otherwise it is left to the span that it lies in.
        `instead` is what a `Witness` recorded.
        """
        self._recordings.add(span.clip.path)
        self._seconds += _seconds(span, last_time, losses)
        unfound = dict.fromkeys(clip for clip in span.clips if clip.label != BACKGROUND)
        for clip in unfound:
            self._tallies[clip.label].actions += 1
        counted: Iterable[Event] = (event for event in starts if not self._is_apart(event, span))
        if span.spot_checked:
            counted = self._checked(counted, span)
        for event, outcome in _match(counted, (*span.before, *span.clips), self._grace):
            tally = self._tallies[event.label]
            if isinstance(outcome, Clip):
                if outcome in unfound:
                    del unfound[outcome]
                    tally.delays.append(event.time - max(outcome.start, losses.begins))
            elif not span.start <= event.time < span.end:
                continue
            elif outcome == "repeat":
                tally.repeats += 1
            else:
                tally.false_alarms += 1
                tally.wrong_labels += outcome == "wrong label"
                self._false.append((span.clip.path, event))
        self._missed += unfound
        self._instead |= {clip: instead[clip] for clip in unfound} if instead else {}

    def include(self, other: "EventScores") -> None:
        """Count the spans of another fold too. Of a class's two least durations, the record states the longer."""
        for name, tally in self._tallies.items():
            for key, value in vars(other._tallies[name]).items():
                setattr(tally, key, getattr(tally, key) + value)
        self._least = {name: max(self._least[name], other._least[name]) for name in self._tallies}
        self._recordings |= other._recordings
        self._seconds += other._seconds
        self.unchecked += other.unchecked
        self._missed += other._missed
        self._instead |= other._instead
        self._false += other._false

    def _checked(self, events: Iterable[Event], span: Span) -> Iterator[Event]:
        for event in events:
            if any(
                clip.start <= event.time <= clip.end + self._grace[event.label] * (clip.label == event.label)
                and clip.is_about(event.xyxy)
                for clip in span.clips
            ):
                yield event
            elif span.start <= event.time < span.end:
                self.unchecked.append((span.clip.path, event))

    def _is_apart(self, event: Event, span: Span) -> bool:
        def during(clip: Clip) -> bool:
            return clip.start <= event.time <= clip.end + self._grace[event.label]

        return any(map(during, span.apart)) and not any(during(own) for own in span.clips if own.label == event.label)

    def counts(self) -> dict[str, Any]:
        """The record without its mistakes."""
        least = {name: float(self._least[name]) for name in self._tallies}
        return {
            "recordings": len(self._recordings),
            "seconds": round(float(self._seconds), 3),
            "min_duration": max(least.values()),
            **_counts(list(self._tallies.values()), float(self._seconds)),
            "classes": {
                name: {**_counts([tally], float(self._seconds)), "min_duration": least[name]}
                for name, tally in self._tallies.items()
            },
        }

    def record(self) -> dict[str, Any]:
        """The `events` record; docs/scoring.md gives its fields."""

        def mistake(kind: str, path: Path, time: float, label: str) -> dict[str, Any]:
            return {"kind": kind, "path": str(path), "time": round(float(time), 3), "label": label}

        why = {clip: {"instead": own} for clip, own in self._instead.items()}
        mistakes = [mistake("missed", clip.path, clip.start, clip.label) | why.get(clip, {}) for clip in self._missed]
        for path, event in self._false:
            actor = {"confidence": round(float(event.confidence), 4), "xyxy": [round(float(x), 1) for x in event.xyxy]}
            mistakes.append(mistake("false", path, event.time, event.label) | actor)
        return {**self.counts(), "mistakes": sorted(mistakes, key=lambda each: (each["path"], each["time"]))}
