"""Runs a model over recordings as `run` does, for their events."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from kinegrove.edge.action.model import ActionModel
from kinegrove.edge.action.recogniser import Recogniser
from kinegrove.edge.pipeline import Options
from kinegrove.edge.results import ActionResult, Event
from kinegrove.edge.runner import no_lap
from kinegrove.firmware_runner.video.losses import Losses
from kinegrove.firmware_runner.video.reading import Frame
from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.problems import refuse
from kinegrove.trainer.tasks.action.dataset import Clip
from kinegrove.trainer.tasks.action.event_accuracy import EventScores
from kinegrove.trainer.tasks.action.footage import missing_frames, name_losses
from kinegrove.trainer.tasks.action.misses import Witness
from kinegrove.trainer.tasks.action.spans import Span, read_span, spans_by_fold

Run = tuple[Span, list[Event], float, Losses, dict[Clip, dict[str, Any]]]  # As `EventScores.add` takes it.


def graces(model: ActionModel, least: Mapping[str, float]) -> dict[str, float]:
    """How late each class's event may come: a result looks a snippet back, and then the least duration must pass."""
    return {name: model.settings.snippet_seconds + own for name, own in least.items()}


def event_starts(
    model: ActionModel,
    frames: Iterable[Frame],
    min_duration: float | None = None,
    sensitivity: float | None = None,
    witness: Callable[[ActionResult], None] = lambda _: None,
) -> tuple[list[Event], float]:
    """The start of every event in a stream, and the time of its last frame. `witness` is shown every action result."""
    recogniser, events, time = Recogniser(model, min_duration, no_lap, sensitivity), [], 0.0

    def take(results: Iterable[ActionResult | Event]) -> None:
        for result in results:
            if isinstance(result, ActionResult):
                witness(result)
            elif result.state == "start":
                events.append(result)

    for frame in frames:
        time = frame.time
        take(recogniser.read(frame.image, time))
    take(recogniser.flush())
    return events, time


def _run_span(model: ActionModel, span: Span, options: Options, grace: Mapping[str, float]) -> Run:
    losses, witness = Losses(), Witness(span.clips, grace)
    frames = read_span(span, losses, max(grace.values()))
    found = event_starts(model, frames, options.min_duration, options.sensitivity, witness)
    return span, *found, losses, witness.records()


def _run_spans(
    model: ActionModel, spans: Sequence[Span], options: Options, workers: Workers
) -> tuple[EventScores, list[Run]]:
    least = model.rule.moved(options.min_duration, options.sensitivity).durations
    grace = graces(model, least)
    runs = workers.map("Finding events", _run_span, [(model, span, options, grace) for span in spans])
    scores = EventScores(model.classes, grace, least)
    for run in runs:
        scores.add(*run)
    return scores, runs


def score_fold(
    model: ActionModel, held_out: Sequence[Clip], clips: Sequence[Clip], options: Options, workers: Workers
) -> EventScores:
    """The events in the share of the recordings that falls to `held_out`. The model learned the rest of `clips`."""
    tested = set(held_out)
    spans = spans_by_fold(held_out, [0] * len(held_out), [clip for clip in clips if clip not in tested])[0]
    return _run_spans(model, spans, options, workers)[0]


def score_events(
    model: ActionModel, clips: Sequence[Clip], options: Options, workers: Workers, apart: Sequence[Clip] = ()
) -> dict[str, Any]:
    """The `events` record of the whole recordings of `clips`, less the ranges `apart`. Says what they lack."""
    others: dict[Path, list[Clip]] = defaultdict(list)
    for clip in apart:
        others[clip.path].append(clip)
    spans = [replace(span, apart=tuple(others[span.clip.path])) for span in spans_by_fold(clips, [0] * len(clips))[0]]
    scores, runs = _run_spans(model, spans, options, workers)
    lacking = {span.clip.path: losses for span, *_, losses, _ in runs}
    name_losses(((path, loss) for path, losses in lacking.items() for loss in losses.within()), workers)
    refuse([problem for clip in clips if (problem := missing_frames(clip, lacking[clip.path]))])
    return scores.record()
