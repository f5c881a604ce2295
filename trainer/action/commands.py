"""What `train`, `crossval` and `eval` do for actions."""

from collections.abc import Sequence
from typing import Any

from edge.action.model import ActionModel
from trainer.action.accuracy import format_summary, summarise
from trainer.action.checks import checked_survey
from trainer.action.crossval import count_folds, fold_models
from trainer.action.dataset import Clip
from trainer.action.evaluate import score_clips
from trainer.action.event_accuracy import score_events
from trainer.action.fit import fit_action
from trainer.action.recipe import Recipe
from trainer.action.report import describe
from trainer.report.page import Report
from trainer.workers import Workers

Found = tuple[list[Clip], list[str]]  # What `find_clips` gives.


def train(data: Found, recipe: Recipe, seed: int, workers: Workers) -> dict[str, Any]:
    """The content of a checkpoint. Warnings and the held-out accuracy go to standard error."""
    survey = checked_survey(*data, recipe, seed, workers)
    classes = sorted({each.clip.label for each in survey.clips})
    checkpoint = fit_action(survey, classes, recipe, workers)
    if summary := checkpoint["provenance"]["action"]["held_out"]:
        workers.say(f"\n{format_summary(summary)}\n")
        workers.say("These clips were held out from the heads alone. `kinegrove crossval` is the stricter test.")
    else:
        workers.say(
            "Warning: no clips could be held out, so accuracy is not known and scores are not calibrated. "
            "Two classes need moving clips from two or more groups (people, days or files) each."
        )
    return checkpoint


def crossval(
    data: Found, folds: int | None, recipe: Recipe, seed: int, workers: Workers, report: Report | None = None
) -> dict[str, Any]:
    if report:
        report.reads([clip.path for clip in data[0]])
    if not data[1]:
        count_folds(data[0], folds)  # A wrong --folds is refused before any clip is read.
    survey = checked_survey(*data, recipe, seed, workers)
    count, tallies = count_folds([each.clip for each in survey.clips], folds), []
    for model, held_out in fold_models(survey, count, recipe, workers):
        tallies += score_clips(model, held_out, workers, traced=bool(report))
    summary = {**summarise(tallies, model.classes), "folds": count}
    if report:
        describe(report, summary, model, tallies)
    return summary


def evaluate(
    model: ActionModel,
    clips: Sequence[Clip],
    min_duration: float | None,
    workers: Workers,
    report: Report | None = None,
) -> dict[str, Any]:
    if report:
        report.reads([clip.path for clip in clips])
    tallies = score_clips(model, clips, workers, traced=bool(report))
    summary = {**summarise(tallies, model.classes), "events": score_events(model, clips, min_duration, workers)}
    if report:
        describe(report, summary, model, tallies)
    return summary
