"""Runs each fold's model on the recordings that it never saw, and chooses the rule for events by what it gives.

The models run once. Their answers are then played through the rule at several thresholds and least durations.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.action.events import MIN_DURATION, Answer, EventRule, Events
from kinegrove.edge.action.model import ActionModel
from kinegrove.edge.action.recogniser import Labeller
from kinegrove.edge.results import BACKGROUND
from kinegrove.firmware_runner.video.losses import Losses
from kinegrove.trainer.tasks.action.accuracy import ClipTally
from kinegrove.trainer.tasks.action.evaluate import hops_of, tally_hop
from kinegrove.trainer.tasks.action.event_accuracy import EventScores
from kinegrove.trainer.tasks.action.spans import Span, read_span

# A class's usual threshold is a quantile of its held-out snippets' familiarity, augmented ones included, within limits.
# A model that has been shown no background has only that to keep it silent, so it is stricter.
USUAL = {True: (0.15, 0.2, 0.42), False: (0.18, 0.3, 0.65)}
UNFITTED = 0.35
LEAST_SNIPPETS = 10
SHIFTS = np.arange(-4, 9) * 0.05  # From that usual threshold.
DURATIONS = 0.15, MIN_DURATION, 0.45, 0.6, 0.9
# In mistakes: the cost of a repeat, of lowering and of raising a threshold by 1, and of a second more or less.
REPEAT, LOWERING, RAISING, SHORTENING, LENGTHENING = 0.5, 8.0, 10.0, 7.0, 7.0


@dataclass(frozen=True)
class Trace:
    """The answers of each hop of a span, in which a break of the stream shows as actors that have gone."""

    span: Span
    hops: list[tuple[float, list[Answer]]]
    last_time: float
    losses: Losses
    tallies: list[ClipTally]


def trace_span(model: ActionModel, span: Span) -> Trace:
    label, losses, hops, last = Labeller(model), Losses(), list[tuple[float, list[Answer]]](), span.start
    tallies = [ClipTally(clip, model.classes) for clip in span.clips]
    seconds = model.settings.snippet_seconds
    coming, current = tallies[::-1], list[ClipTally]()
    for last, actors in hops_of(model, read_span(span, losses, seconds + DURATIONS[-1])):
        while coming and coming[-1].clip.start <= last:
            current.append(coming.pop())
        current = [each for each in current if last <= each.clip.end + seconds]
        answers, heads = [], []
        for actor in actors:
            answers.append(label(actor))
            heads += [model.shares(label.heads).copy()] if answers[-1].scores else []
        tally_hop(current, model, last, heads)
        if answers or (hops and hops[-1][1]):
            hops.append((last, answers))
    return Trace(span, hops, last, losses, [each for each in tallies if each.idle or each.votes.any()])


def _without_passers_by(trace: Trace) -> Trace:
    """Whoever else is about during an action may well do a taught thing, which nobody has labelled."""
    times, hops = np.array([time for time, _ in trace.hops]), list(trace.hops)
    others: dict[int, set[int]] = defaultdict(set)
    doers: dict[int, set[int]] = defaultdict(set)
    for clip in (each for each in trace.span.clips if each.label != BACKGROUND):
        during, sums = range(*np.searchsorted(times, [clip.start, clip.end + 1])), defaultdict[int, float](float)
        for answer in (answer for number in during for answer in hops[number][1]):
            sums[answer.tracker_id] += answer.scores.get(clip.label, 0) ** 2
        for number in during if sums else ():
            doers[number].add(max(sums, key=sums.__getitem__))
            others[number] |= sums.keys()
    for number, ids in others.items():
        time, answers = hops[number]
        hops[number] = time, [each for each in answers if each.tracker_id not in ids - doers[number]]
    return replace(trace, hops=hops)


def score_traces(traces: Iterable[Trace], classes: Sequence[str], rule: EventRule, seconds: float) -> EventScores:
    """`seconds` is the length of a snippet."""
    scores = EventScores(classes, {name: seconds + own for name, own in rule.durations.items()}, rule.durations)
    for trace in traces:
        events = Events(rule)
        starts = [each for hop in trace.hops for each in events.push(*hop) if each.state == "start"]
        scores.add(trace.span, starts, trace.last_time, trace.losses)
    return scores


def usual_thresholds(classes: Sequence[str], familiarities: Sequence[Sequence[float]]) -> dict[str, float]:
    """Recordings hold few of the things that could be mistaken, so a threshold is as high as its action allows."""
    named = dict(zip(classes, familiarities, strict=True))
    quantile, low, high = USUAL[len(named.pop(BACKGROUND, ())) >= LEAST_SNIPPETS]
    return {
        name: float(np.clip(np.quantile(own, quantile), low, high)) if len(own) >= LEAST_SNIPPETS else UNFITTED
        for name, own in named.items()
    }


def _mistakes(
    traces: Sequence[Trace], classes: Sequence[str], usual: Mapping[str, float], seconds: float
) -> Iterator[list[float]]:
    """For each shift and duration, the cost to each class."""
    traces = list(map(_without_passers_by, traces))
    for shift, duration in product(SHIFTS.tolist(), DURATIONS):
        rule = EventRule({name: own + shift for name, own in usual.items()}, dict.fromkeys(usual, duration))
        counts = score_traces(traces, classes, rule, seconds).counts()["classes"]
        yield [
            counts[name]["missed"] + counts[name]["false_alarms"] + REPEAT * counts[name]["repeats"] for name in usual
        ]


def choose_rule(
    traces: Sequence[Trace], classes: Sequence[str], usual: Mapping[str, float], seconds: float
) -> EventRule:
    """Each class leaves its `usual` threshold and least duration only as far as that spares it mistakes.

    A threshold's mistakes are averaged with those of its neighbours, so that it keeps clear of both kinds.
    """
    mistakes = np.array(list(_mistakes(traces, classes, usual, seconds))).reshape(len(SHIFTS), len(DURATIONS), -1)
    padded, longer = np.pad(mistakes, ((1, 1), (0, 0), (0, 0)), "edge"), np.array(DURATIONS) - MIN_DURATION
    moves = np.maximum(-LOWERING * SHIFTS, RAISING * SHIFTS)[:, None] + np.maximum(
        -SHORTENING * longer, LENGTHENING * longer
    )
    costs = (padded[:-2] + padded[1:-1] + padded[2:]) / 3 + moves[..., None]
    shifts, durations = np.divmod(costs.reshape(-1, len(usual)).argmin(axis=0), len(DURATIONS))
    return EventRule(
        {name: round(own + float(SHIFTS[shift]), 3) for (name, own), shift in zip(usual.items(), shifts, strict=True)},
        {name: DURATIONS[duration] for name, duration in zip(usual, durations, strict=True)},
    )


def rule_section(rule: EventRule, classes: Sequence[str]) -> dict[str, NDArray[Any]]:
    tables = {"thresholds": rule.thresholds, "durations": rule.durations}
    return {key: np.array([own.get(name, 0) for name in classes], np.float32) for key, own in tables.items()}
