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
from kinegrove.trainer.problems import refuse
from kinegrove.trainer.tasks.action.accuracy import ClipTally, summarise
from kinegrove.trainer.tasks.action.checks import still_classes
from kinegrove.trainer.tasks.action.dataset import Clip
from kinegrove.trainer.tasks.action.encode import Examples, encode_clips
from kinegrove.trainer.tasks.action.features import Extracted, extract_features
from kinegrove.trainer.tasks.action.heads import Heads, fit_heads
from kinegrove.trainer.tasks.action.textons import grow_textons


def _held_out_summary(
    examples: Examples, heads: Heads, clips: Sequence[Clip], classes: Sequence[str]
) -> dict[str, Any] | None:
    tallies: dict[int, ClipTally] = {}
    for row, scores in zip(heads.rows, heads.scores, strict=True):
        if examples.plain[row]:
            number = examples.clips[row]
            tally = tallies.setdefault(number, ClipTally(clips[number], classes))
            tally.add(scores, heads.sections["fusion"]["threshold"])
    return summarise(list(tallies.values()), classes) if tallies else None


def _encode(
    extracted: Extracted, labels: NDArray[np.intp], rng: np.random.Generator, workers: Workers
) -> tuple[dict[str, Any], Examples]:
    """The `textons` section, and the snippets as it reads them."""
    names = [each.clip.label for each in extracted.clips]
    refuse(still_classes(set(names), {each.clip.label for each in extracted.clips if len(each.cuboids)}))
    forest = grow_textons(extracted, labels, rng, workers)
    textons = Textons.read(Fields(forest, "textons"), extracted.recipe.features)
    examples = encode_clips(extracted, labels, textons, rng, workers)
    refuse(still_classes(set(names), {names[number] for number in examples.clips}))
    return forest, examples


def fit_action(extracted: Extracted, classes: Sequence[str], workers: Workers) -> dict[str, Any]:
    """The content of a checkpoint. Nothing in it depends on the time, the machine or where the data lies."""
    rng = np.random.default_rng([extracted.seed, 1])
    clips, recipe = [each.clip for each in extracted.clips], extracted.recipe
    numbers = {name: number for number, name in enumerate(classes)}
    labels, groups = np.array([numbers[clip.label] for clip in clips]), [clip.group for clip in clips]
    forest, examples = _encode(extracted, labels, rng, workers)

    targets = np.eye(len(classes), dtype=bool)[examples.labels]
    trial = partial(Trial, examples.bost, targets, examples.mirrored, examples.clips, groups)
    mirrored = choose_mirrored(
        recipe.mirror, classes, trial, extracted.seed, lambda text: workers.say(workers.prefix + text)
    )
    if recipe.mirror is None and not mirrored.all():
        recipe = replace(recipe, directional=frozenset(compress(classes, ~mirrored)))
        forest, examples = _encode(extract_features(clips, recipe, extracted.seed, workers), labels, rng, workers)
    if BACKGROUND in numbers and numbers[BACKGROUND] not in examples.labels:
        workers.say(
            f"Warning: nothing moves in the {BACKGROUND} clips, so any movement will be taken for an action. "
            "A still scene is idle anyway: record ordinary comings and goings instead."
        )

    heads = fit_heads(examples, clips, len(classes), recipe, rng, workers)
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
        "held_out": _held_out_summary(examples, heads, clips, classes),
    }
    section = {
        "classes": list(classes),
        "settings": asdict(recipe.features),
        "textons": forest,
        **heads.sections,
        "training_set": training_set([each.fingerprint for each in extracted.clips]),
    }
    return {"provenance": {"action": provenance}, "tasks": {"action": section}}
