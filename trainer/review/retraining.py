"""Fits a model on the original data and the reviewed labels, and says how it does beside the old one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kinegrove.edge.errors import InputError
from kinegrove.edge.results import BACKGROUND
from kinegrove.edge.tasks import ACTION
from kinegrove.export.bundle import quantised
from kinegrove.trainer.data.labels import case_clashes, listed
from kinegrove.trainer.data.paths import real
from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.review.comparison import Whence, compare, counted, score, unseen_by
from kinegrove.trainer.review.label_file import LabelFile
from kinegrove.trainer.review.model import Model
from kinegrove.trainer.tasks.action.checks import checked_features
from kinegrove.trainer.tasks.action.dataset import Clip, load_clips
from kinegrove.trainer.tasks.action.fit import fit_action
from kinegrove.trainer.tasks.action.origin import Origin
from kinegrove.trainer.tasks.action.recipe import DEFAULT
from kinegrove.trainer.tasks.action.sources import Asked
from kinegrove.trainer.tasks.action.spans import spans_by_fold

GIVE_DATA = "Start review again with --data and the data that the model was trained on."


@dataclass(frozen=True)
class Retrained:
    """`scores` are for the page. Each of its keys has `old` and `new`, or is None:

    `unseen` is of reviewed recordings that neither learned from. `reviewed` is of all of them, which the new model has
    learned. `held_out` is what each training measured on its own data.
    """

    model: Model
    origin: Origin
    scores: dict[str, Any]


def _reviewed_clips(files: Sequence[Path], fps: float | None) -> list[Clip]:
    used = [path for path in files if any(r.clip.label for own in LabelFile(path).ranges().values() for r in own)]
    if not used:
        raise InputError("No action is labelled yet. Mark some events, or drag ranges on a video and name them.")
    clips = load_clips(used, asked=Asked(fps, fps_may_idle=True))
    return [replace(clip, path=real(clip.path)) for clip in clips]


def _original_clips(origin: Origin, reviewed: Sequence[Clip]) -> list[Clip]:
    """Where the two label the same time, the review is the later word."""
    try:
        clips = [replace(clip, path=real(clip.path)) for clip in origin.clips()]
    except InputError as error:
        raise InputError(f"The original data cannot be read.\n{error}\nIf it has moved: {GIVE_DATA}") from None
    later = defaultdict(list)
    for clip in reviewed:
        later[clip.path].append(clip)
    return [
        clip for clip in clips if not any(own.start < clip.end and clip.start < own.end for own in later[clip.path])
    ]


def _held_out(model: Model | None) -> dict[str, Any] | None:
    try:
        events = (model.provenance if model else {})["held_out"]["events"]
        return {key: int(events[key]) for key in ("found", "missed", "false_alarms")}
    except (KeyError, TypeError, ValueError):
        return None


def retrain(
    old: Model | None, origin: Origin, files: Sequence[Path], fps: float | None, whence: Whence, workers: Workers
) -> Retrained:
    """`files` are label files, and `fps` is for their raw streams. The old bundle's other tasks are kept."""
    labels = tuple(dict.fromkeys(real(path) for path in (*origin.labels, *files) if path.exists()))
    reviewed, before = _reviewed_clips(labels, fps or origin.fps), old and old.action
    if before:  # Someone who corrects a model does not label all that it got right.
        reviewed = [replace(clip, spot_check=True, group=f"reviewed: {clip.group}") for clip in reviewed]
    clips = [*_original_clips(origin, reviewed), *reviewed]
    if lost := before and sorted(set(before.classes) - {clip.label for clip in clips} - {BACKGROUND}):
        raise InputError(f"The new model would forget {listed(lost)}, of which there are no clips. {GIVE_DATA}")
    recipe, seed = old.recipe() if old else (DEFAULT, 0)
    clashes = list(case_clashes("label", ((clip.label, str(clip.path)) for clip in clips)))
    extracted = checked_features(clips, clashes, recipe, seed, workers)
    classes = sorted({each.clip.label for each in extracted.clips})
    checkpoint, _ = fit_action(extracted, classes, workers.within("The new model: "))
    if old and "terms" in old.provenance:
        checkpoint["provenance"][ACTION.name]["terms"] = old.provenance["terms"]
    content = quantised(checkpoint, "the new model")
    new = Model({key: (old.content[key] if old else {}) | own for key, own in content.items()}, "the new model")
    scores = {"unseen": None, "reviewed": None, "held_out": {"old": _held_out(old), "new": _held_out(new)}}
    if before and new.action:
        read, original = extracted.clips[-len(reviewed) :], extracted.clips[: -len(reviewed)]
        scores["unseen"] = compare(before, extracted, unseen_by(before, read, original), whence, workers)
        shown = {video for path in files for video in LabelFile(path).ranges()}  # Not those of earlier reviews.
        if marked := [clip for clip in reviewed if clip.path in shown]:
            spans, checking = spans_by_fold(marked, [0] * len(marked))[0], workers.within("Checking your labels: ")
            scores["reviewed"] = {
                key: counted(score(model, spans, classes, checking), marked, whence)
                for key, model in (("old", before), ("new", new.action))
            }
    return Retrained(new, replace(origin, labels=labels), scores)
