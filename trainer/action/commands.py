"""What `train`, `crossval` and `eval` do for actions."""

import re
from collections.abc import Sequence
from typing import Any

from edge.action.model import ActionModel
from edge.results import BACKGROUND
from trainer.action.accuracy import format_summary, summarise
from trainer.action.crossval import count_folds, fold_models
from trainer.action.dataset import Clip, check_trainable
from trainer.action.evaluate import score_clips
from trainer.action.event_accuracy import score_events
from trainer.action.fit import fit_action
from trainer.action.recipe import Recipe
from trainer.action.survey import Survey, survey_clips
from trainer.manifest import MAX_PROBLEMS
from trainer.workers import Workers

SIDES = re.compile(r"(?<![a-z])(left|right|clockwise|anticlockwise|counterclockwise)(?![a-z])", re.IGNORECASE)


def _warnings(survey: Survey, classes: Sequence[str], recipe: Recipe) -> list[str]:
    still = (each.clip for each in survey.clips if each.moving_frames < recipe.features.least_frames)
    actions = [clip for clip in still if clip.label != BACKGROUND]
    warnings = [f"almost nothing moves in {clip}, so it teaches little." for clip in actions[:MAX_PROBLEMS]]
    if {"train", "test"} <= {name.lower() for name in classes}:
        warnings.append("`train` and `test` are being learned as classes. Give the folder of the class folders.")
    if recipe.mirror and (sided := [name for name in classes if SIDES.search(name)]):
        warnings.append(
            f"clips are also shown mirrored, which may confuse {sided[0]!r} with its opposite. "
            "Put `mirror = false` in a --config file."
        )
    return warnings


def train(clips: Sequence[Clip], recipe: Recipe, seed: int, workers: Workers) -> dict[str, Any]:
    """The content of a checkpoint. Warnings and the held-out accuracy go to standard error."""
    check_trainable(clips)
    survey = survey_clips(clips, recipe, seed, workers)
    readable = [each.clip for each in survey.clips]
    check_trainable(readable)  # Background may have been nothing but empty gaps.
    classes = sorted({clip.label for clip in readable})
    for warning in _warnings(survey, classes, recipe):
        workers.say(f"Warning: {warning}")
    checkpoint = fit_action(survey, classes, recipe, seed, workers)
    if summary := checkpoint["provenance"]["action"]["held_out"]:
        workers.say(f"\n{format_summary(summary)}\n")
        workers.say("These clips were held out from the heads alone. `kinegrove crossval` is the stricter test.")
    else:
        workers.say(
            "Warning: no clips could be held out, so accuracy is not known and scores are not calibrated. "
            "Two classes need moving clips from two or more groups (people, days or files) each."
        )
    return checkpoint


def crossval(clips: Sequence[Clip], folds: int | None, recipe: Recipe, seed: int, workers: Workers) -> dict[str, Any]:
    check_trainable(clips)
    count, tallies = count_folds(clips, folds), []
    for model, held_out in fold_models(clips, count, recipe, seed, workers):
        tallies += score_clips(model, held_out, workers)
    return {**summarise(tallies, model.classes), "folds": count}


def evaluate(model: ActionModel, clips: Sequence[Clip], min_duration: float | None, workers: Workers) -> dict[str, Any]:
    summary = summarise(score_clips(model, clips, workers), model.classes)
    return {**summary, "events": score_events(model, clips, min_duration, workers)}
