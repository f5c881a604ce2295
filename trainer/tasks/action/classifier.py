"""The features of clips to a texton forest and its heads: all of a model but its rule for events."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.action.events import EventRule
from kinegrove.edge.action.model import ActionModel
from kinegrove.edge.action.textons import Textons
from kinegrove.edge.bundle.fields import Fields
from kinegrove.edge.results import BACKGROUND
from kinegrove.export.quantise import quantise_task
from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.learn.mirroring import Trial, choose_mirrored
from kinegrove.trainer.learn.splits import assign_folds, testable
from kinegrove.trainer.problems import refuse
from kinegrove.trainer.tasks.action.checks import still_classes
from kinegrove.trainer.tasks.action.encode import Examples, encode_clips, encode_clutter
from kinegrove.trainer.tasks.action.features import Extracted, extract_features
from kinegrove.trainer.tasks.action.heads import Fitted, fit_heads
from kinegrove.trainer.tasks.action.held_out import (
    rule_section,
)
from kinegrove.trainer.tasks.action.passers_by import without_passers_by
from kinegrove.trainer.tasks.action.textons import Grown, grow_textons

FOLDS = 3


@dataclass(frozen=True)
class Classifiers:
    """The `whole` one, and one without each fold. `folds` and `tested` are by clip, and `mirrored` by class."""

    whole: Fitted
    by_fold: dict[int, Fitted]
    folds: NDArray[np.intp]
    tested: NDArray[np.bool_]
    mirrored: NDArray[np.bool_]


def _encode(
    extracted: Extracted,
    labels: NDArray[np.intp],
    folds: NDArray[np.intp],
    classes: Sequence[str],
    rng: np.random.Generator,
    workers: Workers,
) -> tuple[Grown, Textons, Examples]:
    """The texton forest, and the snippets as it reads them."""
    names = [each.clip.label for each in extracted.clips]
    refuse(still_classes(set(names), {each.clip.label for each in extracted.clips if len(each.cuboids)}))
    forest = grow_textons(extracted, labels, folds, rng, workers)
    textons = Textons.read(Fields(forest.section(), "textons"), extracted.recipe.features)
    examples = encode_clips(extracted, labels, textons, rng, workers)
    refuse(still_classes(set(names), {names[number] for number in examples.clips}))
    background = classes.index(BACKGROUND) if BACKGROUND in classes else None
    return forest, textons, without_passers_by(examples, background, rng)


def _tested(
    examples: Examples, labels: NDArray[np.intp], folds: NDArray[np.intp], forest: Grown, pair_trees: int
) -> NDArray[np.bool_]:
    """The clips that a model without their fold can be asked about: it has trees, and knows their class and another."""
    own = folds[examples.clips]
    rows = testable(examples.labels, own) & (forest.folds[:pair_trees, None] != own).any(axis=0)
    asked = np.zeros((folds.max() + 1, labels.max() + 1), bool)
    asked[own[rows], examples.labels[rows]] = True
    still = ~np.isin(np.arange(len(labels)), examples.clips)
    return np.asarray(asked[folds, labels] | (still & asked[folds].any(axis=1)))


def fit_classifiers(extracted: Extracted, classes: Sequence[str], workers: Workers) -> Classifiers:
    rng = np.random.default_rng([extracted.seed, 1])
    clips, recipe = [each.clip for each in extracted.clips], extracted.recipe
    numbers = {name: number for number, name in enumerate(classes)}
    labels, groups = np.array([numbers[clip.label] for clip in clips]), [clip.group for clip in clips]
    folds = assign_folds([clip.label for clip in clips], groups, FOLDS)
    forest, textons, examples = _encode(extracted, labels, folds, classes, rng, workers)

    targets = np.eye(len(classes), dtype=bool)[examples.labels]
    trial = partial(Trial, examples.bost, targets, examples.mirrored, examples.clips, groups)
    mirrored = choose_mirrored(
        recipe.mirror, classes, trial, extracted.seed, lambda text: workers.say(workers.prefix + text)
    )
    if recipe.mirror is None and not mirrored.all():
        recipe = replace(recipe, directional=frozenset(compress(classes, ~mirrored)))
        again = extract_features(clips, recipe, extracted.seed, workers)
        forest, textons, examples = _encode(again, labels, folds, classes, rng, workers)
    if BACKGROUND in numbers and numbers[BACKGROUND] not in examples.labels:
        workers.say(
            f"Warning: nothing moves in the {BACKGROUND} clips, so they teach nothing. "
            "A still scene is idle anyway: record ordinary comings and goings instead."
        )

    clutter = encode_clutter(recipe, textons, len(classes), workers)
    tested = _tested(examples, labels, folds, forest, recipe.features.pair_trees)
    whole, by_fold = fit_heads(examples, clutter, forest, folds, tested, len(classes), recipe, rng, workers)
    return Classifiers(whole, by_fold, folds, tested, mirrored)


def without_events(fitted: Fitted, classes: Sequence[str]) -> ActionModel:
    """It scores snippets as its bundle would, but its rule for events is blank."""
    events = rule_section(EventRule({}, {}), classes)
    section = quantise_task("action", {"classes": list(classes), **fitted.sections, "events": events})
    return ActionModel(Fields(section, "action"))
