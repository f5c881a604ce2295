"""The features of clips to a checkpoint."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

from kinegrove.trainer.data.near_copies import training_set
from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.learn.mirroring import provenance_of
from kinegrove.trainer.tasks.action.accuracy import summarise
from kinegrove.trainer.tasks.action.classifier import fit_classifiers, without_events
from kinegrove.trainer.tasks.action.dataset import Clip
from kinegrove.trainer.tasks.action.features import Extracted
from kinegrove.trainer.tasks.action.heads import Fitted
from kinegrove.trainer.tasks.action.held_out import (
    Trace,
    choose_rule,
    rule_section,
    score_traces,
    trace_span,
    usual_thresholds,
)
from kinegrove.trainer.tasks.action.spans import spans_by_fold


def _trace(
    models: Mapping[int, Fitted],
    clips: Sequence[Clip],
    folds: Sequence[int],
    withheld: Sequence[Clip],
    classes: Sequence[str],
    workers: Workers,
) -> dict[int, list[Trace]]:
    jobs = []
    for fold, spans in spans_by_fold(clips, folds, withheld).items():
        model = without_events(models[fold], classes)
        jobs += [(fold, model, span) for span in spans]
    traces = workers.map("Finding events", trace_span, [job[1:] for job in jobs])
    return {fold: [trace for trace, job in zip(traces, jobs, strict=True) if job[0] == fold] for fold in models}


def _summary(
    models: Mapping[int, Fitted], traces: Mapping[int, list[Trace]], classes: Sequence[str], seconds: float
) -> dict[str, Any] | None:
    """Each fold's rule is chosen on the other folds."""
    scores = []
    for fold, model in models.items():
        others = [trace for other, own in traces.items() if other != fold for trace in own]
        rule = choose_rule(others, classes, usual_thresholds(classes, model.familiarities), seconds)
        scores.append(score_traces(traces[fold], classes, rule, seconds))
    for other in scores[1:]:
        scores[0].include(other)
    tallies = [tally for own in traces.values() for trace in own for tally in trace.tallies]
    return {"events": scores[0].record(), **summarise(tallies, classes)} if tallies else None


def fit_action(
    extracted: Extracted, classes: Sequence[str], workers: Workers, withheld: Sequence[Clip] = ()
) -> tuple[dict[str, Any], dict[str, Any] | None]:
    """The content of a checkpoint, and the scores of what could be held out, with each mistake.

    Nothing in the checkpoint depends on the time, the machine or where the data lies. `withheld` are other ranges of
    the same recordings, whose time is not looked at.
    """
    clips, recipe = [each.clip for each in extracted.clips], extracted.recipe
    fitted = fit_classifiers(extracted, classes, workers)
    whole, models, folds, tested = fitted.whole, fitted.by_fold, fitted.folds, fitted.tested
    apart, seconds = [*withheld, *compress(clips, ~tested)], recipe.features.snippet_seconds
    traces = _trace(models, list(compress(clips, tested)), folds[tested].tolist(), apart, classes, workers)
    usual = usual_thresholds(classes, whole.familiarities)
    rule = choose_rule([trace for own in traces.values() for trace in own], classes, usual, seconds)
    summary = _summary(models, traces, classes, seconds)
    provenance = {
        "preset": recipe.preset,
        "seed": extracted.seed,
        "augmentation": {
            **provenance_of(classes, fitted.mirrored),
            "zoom": list(recipe.zoom),
            "tempo": recipe.tempo,
            "contrast": list(recipe.contrast),
        },
        "clips": {name: sum(clip.label == name for clip in clips) for name in classes},
        "groups": len({clip.group for clip in clips}),
        "held_out": summary and summary | {"events": {k: v for k, v in summary["events"].items() if k != "mistakes"}},
    }
    section = {
        "classes": list(classes),
        **whole.sections,
        "events": rule_section(rule, classes),
        "training_set": training_set([each.fingerprint for each in extracted.clips]),
    }
    return {"provenance": {"action": provenance}, "tasks": {"action": section}}, summary
