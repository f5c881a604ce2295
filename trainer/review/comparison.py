"""Old against new, on reviewed recordings that neither has learned from.

The new model should learn from every correction, which would leave nothing to test it on. So the recordings are parted
in two, and each half is scored by a model that is trained in the same way without it.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from kinegrove.edge.action.events import MIN_DURATION
from kinegrove.edge.action.model import ActionModel
from kinegrove.edge.action.recogniser import Recogniser
from kinegrove.edge.results import Event
from kinegrove.edge.runner import no_lap
from kinegrove.edge.tasks import ACTION
from kinegrove.export.bundle import as_shipped
from kinegrove.firmware_runner.video.losses import Losses
from kinegrove.trainer.data.near_copies import SAME_MOVEMENT, find_learned
from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.learn.splits import assign_folds
from kinegrove.trainer.tasks.action.dataset import Clip
from kinegrove.trainer.tasks.action.event_accuracy import EventScores
from kinegrove.trainer.tasks.action.event_runs import Run, graces
from kinegrove.trainer.tasks.action.features import ClipFeatures, Extracted
from kinegrove.trainer.tasks.action.fit import fit_action
from kinegrove.trainer.tasks.action.spans import Span, read_span, spans_by_fold

HALVES = 2
SAME_EVENT = 1.5  # Seconds by which an event may differ between two clips of it.
APART = 1.0  # Seconds between two ranges of one recording that go to different halves.

# What a video was cut from, and its first and last second there.
Whence = Callable[[Path], tuple[object, float, float]]


def _chains(intervals: Sequence[tuple[object, float, float]]) -> Iterator[tuple[int, int]]:
    """Pairs of numbers that join all the intervals of a source that overlap."""
    sources = defaultdict(list)
    for number, (source, start, end) in enumerate(intervals):
        sources[source].append((start, end, number))
    for own in sources.values():
        reach, latest = -math.inf, -1
        for start, end, number in sorted(own):
            if latest >= 0 and start <= reach:
                yield latest, number
            reach, latest = max(reach, end), number


def _joined(count: int, pairs: Sequence[tuple[int, int]]) -> NDArray[np.intp]:
    ends = np.array(pairs, np.intp).reshape(-1, 2).T
    return np.asarray(connected_components(coo_array((np.ones(len(pairs)), tuple(ends)), (count, count)))[1])


def independent_parts(read: Sequence[ClipFeatures], whence: Whence) -> tuple[NDArray[np.intp], bool]:
    """A number for each clip, shared by those that show the same, and whether the parts are whole recordings.

    Clips of events overlap in time, and those count as one recording. A lone recording is parted between its ranges.
    """
    clips = [each.clip for each in read]
    cuts = [whence(clip.path) for clip in clips]
    parts = _joined(len(clips), [*_chains(cuts), *_chains([(clip.group, 0, 0) for clip in clips])])
    if len(set(parts)) > 1:
        return parts, True
    ranges = [(of, at + clip.start, at + clip.end + APART) for clip, (of, at, _) in zip(clips, cuts, strict=True)]
    # The groups of several videos tell which are copies.
    copies = _chains([(clip.group, 0, 0) for clip in clips]) if len({of for of, *_ in cuts}) > 1 else ()
    return _joined(len(clips), [*_chains(ranges), *copies]), False


def starts_to_score(events: Sequence[Event], clips: Sequence[Clip]) -> Iterator[Event]:
    """A verdict's range begins when the old model noticed the action, and a better model notices sooner. So an event
    that starts in unmarked time, and lasts into a marked action of its class, counts as starting with that.
    """
    for number, event in enumerate(events):
        if event.state != "start":
            continue
        own = [clip for clip in clips if clip.spot_check and clip.is_about(event.xyxy) and event.time <= clip.end]
        first = min(own, key=lambda clip: clip.start, default=None)
        end = next(each.time for each in events[number + 1 :] if each.tracker_id == event.tracker_id)
        is_early = first and first.label == event.label and event.time < first.start < end
        yield replace(event, time=first.start) if first and is_early else event


def _run(model: ActionModel, span: Span) -> Run:
    losses, grace = Losses(), max(graces(model, model.rule.durations).values())
    recogniser, events, time = Recogniser(model, None, no_lap, None), [], 0.0
    for frame in read_span(span, losses, grace):
        time = frame.time
        events += [each for each in recogniser.read(frame.image, time) if isinstance(each, Event)]
    events += [each for each in recogniser.flush() if isinstance(each, Event)]
    return span, list(starts_to_score(events, span.clips)), time, losses, {}


def score(model: ActionModel, spans: Sequence[Span], classes: Sequence[str], workers: Workers) -> EventScores:
    """The model may lack some of the `classes`, and then misses their actions."""
    least = {name: model.rule.durations.get(name, MIN_DURATION) for name in {*classes, *model.classes}}
    scores = EventScores(sorted(least), graces(model, least), least)
    for run in workers.map("Finding events", _run, [(model, span) for span in spans]):
        scores.add(*run)
    return scores


def count_unmarked(events: Sequence[tuple[Path, Event]], clips: Sequence[Clip], whence: Whence) -> int:
    """Clips overlap, so an event in one's lead-in may be marked in another, or lie in several."""
    marked = defaultdict(list)
    for clip in clips:
        source, at, _ = whence(clip.path)
        marked[source].append((at + clip.start, at + clip.end + SAME_EVENT, clip))
    seen: dict[tuple[object, str], list[tuple[float, Path]]] = defaultdict(list)
    for path, event in events:
        source, at, _ = whence(path)
        time, others = at + event.time, seen[source, event.label]
        if not (
            any(
                start <= time <= end and own.path != path and own.is_about(event.xyxy)
                for start, end, own in marked[source]
            )
            or any(abs(time - then) <= SAME_EVENT and video != path for then, video in others)
        ):
            others.append((time, path))
    return sum(map(len, seen.values()))


def distinct(mistakes: Sequence[dict[str, Any]], whence: Whence) -> Iterator[dict[str, Any]]:
    """Clips overlap, so one false alarm may lie in the marked ranges of several."""
    seen: dict[tuple[object, str], list[tuple[float, dict[str, Any]]]] = defaultdict(list)
    for each in mistakes:
        if each["kind"] == "false":
            source, at, _ = whence(Path(each["path"]))
            time, others = at + each["time"], seen[source, each["label"]]
            if any(
                abs(time - then) <= SAME_EVENT and other["path"] != each["path"] and _touch(other["xyxy"], each["xyxy"])
                for then, other in others
            ):
                continue
            others.append((time, each))
        yield each


def _touch(one: Sequence[float], other: Sequence[float]) -> bool:
    return all(one[axis] < other[axis + 2] and other[axis] < one[axis + 2] for axis in (0, 1))


def counted(scores: EventScores, clips: Sequence[Clip], whence: Whence) -> dict[str, Any]:
    record = scores.record()
    mistakes = list(distinct(record["mistakes"], whence))
    return {key: record[key] for key in ("recordings", "found", "missed")} | {
        "false_alarms": sum(each["kind"] == "false" for each in mistakes),
        "mistakes": mistakes,
        "unchecked": count_unmarked(scores.unchecked, clips, whence),
    }


def unseen_by(old: ActionModel, read: Sequence[ClipFeatures], original: Sequence[ClipFeatures]) -> list[ClipFeatures]:
    """Those of recordings that are no part of the `original` data, and of which the old model has learned nothing."""
    paths, groups = {each.clip.path for each in original}, {each.clip.group for each in original}
    if old.training_set is not None:
        moving = [each for each in read if each.moves]
        learned = find_learned(old.training_set, [each.fingerprint for each in moving], SAME_MOVEMENT)
        paths |= {each.clip.path for each, known in zip(moving, learned, strict=True) if known}
    paths |= {each.clip.path for each in read if each.clip.group in groups}
    return [each for each in read if each.clip.path not in paths]


def compare(
    old: ActionModel, extracted: Extracted, unseen: Sequence[ClipFeatures], whence: Whence, workers: Workers
) -> dict[str, Any] | None:
    """`extracted` is all that the new model learns from, `unseen` among it. None if that cannot be parted."""
    if len(unseen) < HALVES:
        return None
    parts, whole = independent_parts(unseen, whence)
    if len(set(parts)) < HALVES:
        return None
    clips, classes = [each.clip for each in unseen], sorted({each.clip.label for each in extracted.clips})
    halves = assign_folds([clip.label for clip in clips], list(map(str, parts)), HALVES)
    spans, scores = spans_by_fold(clips, halves.tolist()), []
    for half, own in spans.items():
        held_out: dict[Clip, None] = dict.fromkeys(clip for span in own for clip in span.clips)
        known = [each for each in extracted.clips if each.clip not in held_out]
        within = workers.within(f"Without half {half + 1} of your labels: ")
        taught = sorted({each.clip.label for each in known})
        checkpoint, _ = fit_action(replace(extracted, clips=known), taught, within, list(held_out))
        scores.append(score(as_shipped(checkpoint, "the new model").model(ACTION), own, classes, within))
    scores[0].include(scores[1])
    before = score(old, [span for own in spans.values() for span in own], classes, workers.within("The old model: "))
    return {"whole_recordings": whole, "old": counted(before, clips, whence), "new": counted(scores[0], clips, whence)}
