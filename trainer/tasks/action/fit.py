"""The features of clips to a checkpoint."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.action.textons import Textons
from kinegrove.edge.bundle.fields import Fields
from kinegrove.edge.results import BACKGROUND
from kinegrove.trainer.data.near_copies import training_set
from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.learn.mirroring import Trial, choose_mirrored, provenance_of
from kinegrove.trainer.learn.splits import assign_folds
from kinegrove.trainer.problems import refuse
from kinegrove.trainer.tasks.action.accuracy import ClipTally, summarise
from kinegrove.trainer.tasks.action.checks import still_classes
from kinegrove.trainer.tasks.action.encode import Examples, encode_clips
from kinegrove.trainer.tasks.action.features import Extracted, extract_again
from kinegrove.trainer.tasks.action.heads import Heads, fit_heads
from kinegrove.trainer.tasks.action.recipe import Recipe
from kinegrove.trainer.tasks.action.textons import grow_textons

FOLDS = 3


def _refuse_still(labels: NDArray[np.intp], moving: NDArray[np.intp], classes: Sequence[str]) -> None:
    refuse(still_classes({classes[label] for label in labels}, {classes[label] for label in moving}))


def _held_out_summary(
    examples: Examples, heads: Heads, labels: NDArray[np.intp], classes: Sequence[str]
) -> dict[str, Any] | None:
    tallies: dict[int, ClipTally] = {}
    for row, scores in zip(heads.rows, heads.scores, strict=True):
        if examples.plain[row]:
            clip = examples.clips[row]
            tally = tallies.setdefault(clip, ClipTally(labels[clip], len(classes)))
            tally.add(scores, heads.sections["fusion"]["threshold"])
    return summarise(list(tallies.values()), classes) if tallies else None


def _encode(
    extracted: Extracted,
    labels: NDArray[np.intp],
    classes: Sequence[str],
    recipe: Recipe,
    rng: np.random.Generator,
    workers: Workers,
) -> tuple[dict[str, Any], Examples]:
    """The `textons` section, and the snippets as it reads them."""
    cuboids = [each.cuboids for each in extracted.clips]
    _refuse_still(labels, labels[[len(each) > 0 for each in cuboids]], classes)
    forest = grow_textons(cuboids, labels, extracted.voxels, recipe, rng, workers)
    textons = Textons.read(Fields(forest, "textons"), recipe.features)
    examples = encode_clips(extracted, labels, recipe, textons, rng, workers)
    _refuse_still(labels, labels[examples.clips], classes)
    return forest, examples


def fit_action(extracted: Extracted, classes: Sequence[str], recipe: Recipe, workers: Workers) -> dict[str, Any]:
    """The content of a checkpoint. Nothing in it depends on the time, the machine or where the data lies."""
    rng = np.random.default_rng([extracted.seed, 1])
    clips = [each.clip for each in extracted.clips]
    numbers = {name: number for number, name in enumerate(classes)}
    labels, groups = np.array([numbers[clip.label] for clip in clips]), [clip.group for clip in clips]
    forest, examples = _encode(extracted, labels, classes, recipe, rng, workers)

    targets = np.eye(len(classes), dtype=bool)[labels[examples.clips]]
    trial = partial(Trial, examples.bost, targets, examples.mirrored, examples.clips, groups)
    mirrored = choose_mirrored(
        recipe.mirror, classes, trial, extracted.seed, lambda text: workers.say(workers.prefix + text)
    )
    if recipe.mirror is None and not mirrored.all():
        recipe = replace(recipe, directional=frozenset(compress(classes, ~mirrored)))
        forest, examples = _encode(extract_again(extracted, recipe, workers), labels, classes, recipe, rng, workers)
    if BACKGROUND in numbers and numbers[BACKGROUND] not in labels[examples.clips]:
        workers.say(
            f"Warning: nothing moves in the {BACKGROUND} clips, so any movement will be taken for an action. "
            "A still scene is idle anyway: record ordinary comings and goings instead."
        )

    folds = assign_folds([clip.label for clip in clips], groups, FOLDS)
    heads = fit_heads(examples, labels[examples.clips], folds[examples.clips], len(classes), recipe, rng, workers)
    provenance = {
        "preset": recipe.preset,
        "seed": extracted.seed,
        "augmentation": {
            **provenance_of(classes, mirrored),
            "zoom": list(recipe.zoom),
            "tempo": recipe.tempo,
            "contrast": list(recipe.contrast),
            "slow_share": recipe.slow_share,
        },
        "clips": dict(zip(classes, np.bincount(labels, minlength=len(classes)).tolist(), strict=True)),
        "groups": len(set(groups)),
        "held_out": _held_out_summary(examples, heads, labels, classes),
    }
    section = {
        "classes": list(classes),
        "settings": asdict(recipe.features),
        "textons": forest,
        **heads.sections,
        "training_set": training_set([each.fingerprint for each in extracted.clips]),
    }
    return {"provenance": {"action": provenance}, "tasks": {"action": section}}
