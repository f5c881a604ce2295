"""The features of clips to a checkpoint."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.action.events import EventRule
from kinegrove.edge.action.model import ActionModel
from kinegrove.edge.action.textons import Textons
from kinegrove.edge.bundle.fields import Fields
from kinegrove.edge.results import BACKGROUND
from kinegrove.export.quantise import quantise_task
from kinegrove.trainer.data.near_copies import training_set
from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.learn.mirroring import Trial, choose_mirrored, provenance_of
from kinegrove.trainer.learn.splits import assign_folds, testable
from kinegrove.trainer.problems import refuse
from kinegrove.trainer.tasks.action.accuracy import summarise
from kinegrove.trainer.tasks.action.checks import still_classes
from kinegrove.trainer.tasks.action.dataset import Clip
from kinegrove.trainer.tasks.action.encode import Examples, encode_clips, encode_clutter
from kinegrove.trainer.tasks.action.features import Extracted, extract_features
from kinegrove.trainer.tasks.action.heads import Fitted, fit_heads
from kinegrove.trainer.tasks.action.held_out import (
    Trace,
    choose_rule,
    rule_section,
    score_traces,
    trace_span,
    usual_thresholds,
)
from kinegrove.trainer.tasks.action.passers_by import without_passers_by
from kinegrove.trainer.tasks.action.spans import spans_by_fold
from kinegrove.trainer.tasks.action.textons import Grown, grow_textons

FOLDS = 3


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


def _trace(
    models: Mapping[int, Fitted],
    clips: Sequence[Clip],
    folds: Sequence[int],
    withheld: Sequence[Clip],
    classes: Sequence[str],
    workers: Workers,
) -> dict[int, list[Trace]]:
    jobs, events = [], rule_section(EventRule({}, {}), classes)
    for fold, spans in spans_by_fold(clips, folds, withheld).items():
        section = quantise_task("action", {"classes": list(classes), **models[fold].sections, "events": events})
        model = ActionModel(Fields(section, "action"))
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
    whole, models = fit_heads(examples, clutter, forest, folds, tested, len(classes), recipe, rng, workers)
    apart, seconds = [*withheld, *compress(clips, ~tested)], recipe.features.snippet / recipe.features.rate
    traces = _trace(models, list(compress(clips, tested)), folds[tested].tolist(), apart, classes, workers)
    usual = usual_thresholds(classes, whole.familiarities)
    rule = choose_rule([trace for own in traces.values() for trace in own], classes, usual, seconds)
    summary = _summary(models, traces, classes, seconds)
    provenance = {
        "preset": recipe.preset,
        "seed": extracted.seed,
        "augmentation": {
            **provenance_of(classes, mirrored),
            "zoom": list(recipe.zoom),
            "tempo": recipe.tempo,
            "contrast": list(recipe.contrast),
        },
        "clips": dict(zip(classes, np.bincount(labels, minlength=len(classes)).tolist(), strict=True)),
        "groups": len(set(groups)),
        "held_out": summary and summary | {"events": {k: v for k, v in summary["events"].items() if k != "mistakes"}},
    }
    section = {
        "classes": list(classes),
        **whole.sections,
        "events": rule_section(rule, classes),
        "training_set": training_set([each.fingerprint for each in extracted.clips]),
    }
    return {"provenance": {"action": provenance}, "tasks": {"action": section}}, summary
