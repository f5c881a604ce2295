"""What `train`, `crossval` and `eval` do for actions."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.action.model import ActionModel
from trainer.action.accuracy import format_summary, summarise
from trainer.action.checks import checked_survey
from trainer.action.crossval import count_folds, fold_models
from trainer.action.dataset import Clip, find_clips, load_clips
from trainer.action.evaluate import check_classes, learned_clips, score_clips
from trainer.action.event_accuracy import score_events
from trainer.action.fit import fit_action
from trainer.action.footage import with_fps
from trainer.action.recipe import load_recipe
from trainer.action.report import describe
from trainer.options import Scoring, Training
from trainer.report.page import Report
from trainer.training_overlap import score_apart
from trainer.workers import Workers

OPTIONS = "preset", "negatives", "gaps", "fps", "min_duration"


def _find(paths: Sequence[Path], options: Training) -> tuple[list[Clip], list[str]]:
    clips, problems = find_clips(paths, options.negatives, options.gaps)
    return with_fps(clips, options.fps), problems


def train(paths: Sequence[Path], options: Training, workers: Workers) -> dict[str, Any]:
    """The content of a checkpoint. Warnings and the held-out accuracy go to standard error."""
    recipe = load_recipe(options.preset, options.config)
    survey = checked_survey(*_find(paths, options), recipe, options.seed, workers)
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
    paths: Sequence[Path], folds: int | None, options: Training, workers: Workers, report: Report | None = None
) -> dict[str, Any]:
    recipe = load_recipe(options.preset, options.config)
    clips, problems = _find(paths, options)
    if report:
        report.reads([clip.path for clip in clips])
    if not problems:
        count_folds(clips, folds)  # A wrong --folds is refused before any clip is read.
    survey = checked_survey(clips, problems, recipe, options.seed, workers)
    count, tallies = count_folds([each.clip for each in survey.clips], folds), []
    for model, held_out in fold_models(survey, count, recipe, workers):
        tallies += score_clips(model, held_out, workers, traced=bool(report))
    summary = {**summarise(tallies, model.classes), "folds": count}
    if report:
        describe(report, summary, model, tallies)
    return summary


def evaluate(
    model: ActionModel, path: Path, options: Scoring, workers: Workers, report: Report | None = None
) -> dict[str, Any]:
    clips = with_fps(load_clips([path], gaps=options.gaps), options.fps)
    check_classes(model, clips)
    if report:
        report.reads([clip.path for clip in clips])
    clips, learned = learned_clips(model, clips, workers)

    def score(numbers: NDArray[np.intp], report: Report | None) -> dict[str, Any]:
        part, apart = ([clips[n] for n in own] for own in (numbers, np.delete(np.arange(len(clips)), numbers)))
        tallies = score_clips(model, part, workers, traced=bool(report))
        summary = summarise(tallies, model.classes)
        summary["events"] = score_events(model, part, options.min_duration, workers, apart)
        if report:
            describe(report, summary, model, tallies)
        return summary

    return score_apart(learned, len(clips), "clips", score, report)
