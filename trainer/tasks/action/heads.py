"""Fits both heads, their fusion and the classes' subspaces: once on everything, and once without each fold.

A texton tree is grown on one fold. So the model of a fold is the other folds' trees with heads of its own, and learns
nothing from that fold, though the clips are encoded only once. Its calibration comes from the other folds' models.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.action.bands import band_bins
from kinegrove.edge.action.familiarity import Familiarity
from kinegrove.edge.action.fusion import class_shares
from kinegrove.edge.action.model import read_head
from kinegrove.edge.action.settings import FeatureSettings
from kinegrove.edge.bundle.fields import Fields
from kinegrove.export.quantise import quantise_head
from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.learn.linear_head import fit_linear_heads
from kinegrove.trainer.tasks.action import calibration
from kinegrove.trainer.tasks.action.encode import Examples
from kinegrove.trainer.tasks.action.forest_head import fit_forest_head
from kinegrove.trainer.tasks.action.kmeans_head import fit_kmeans_head
from kinegrove.trainer.tasks.action.recipe import Recipe
from kinegrove.trainer.tasks.action.subspaces import fit_subspaces
from kinegrove.trainer.tasks.action.textons import Grown

UNFITTED_SHARPENING = 6.0  # For a linear head when nothing can be held out. Fits on real data give more.
HEADS = "bost", "hsrm"

Candidates = list[tuple[dict[str, Any], calibration.Scores]]


@dataclass(frozen=True)
class Fitted:
    """A model's sections but for its `events`, and the familiarity of each class's snippets that were held out and
    came out right. Those of a fold's model are from the other folds.
    """

    sections: dict[str, Any]
    familiarities: list[list[float]]


@dataclass(frozen=True)
class _Part:
    """One model before calibration, and the labels, clips and BOST bins of the rows that test it.

    For each of its two heads there are candidates, with their scores for those rows.
    """

    sections: dict[str, Any]
    labels: NDArray[np.intp]
    clips: NDArray[np.intp]
    bost: NDArray[np.uint8]
    heads: Sequence[Candidates]


def _fit_and_score(
    kind: str,
    settings: FeatureSettings,
    known: Sequence[tuple[NDArray[np.uint8], NDArray[np.intp], NDArray[np.intp]]],
    tested: NDArray[np.intp],
    columns: NDArray[np.bool_],
    outputs: int,
    rng: np.random.Generator,
) -> Candidates:
    """Heads, and their scores as a device would give them. A linear head is fitted with several penalties.

    `known` holds features, labels and the rows to learn from. The rows that are `tested` are of the first.
    """
    features = np.concatenate([own[rows][:, columns] for own, _, rows in known])
    labels = np.concatenate([own[rows] for _, own, rows in known])
    if kind == "linear":
        sections = fit_linear_heads(features, labels, outputs)
    elif kind == "forest":
        sections = [fit_forest_head(features, labels, outputs, rng)]
    else:
        sections = [fit_kmeans_head(features, labels, outputs, settings, rng)]
    rows, candidates = np.ascontiguousarray(known[0][0][tested][:, columns]), []
    for section in sections:
        head = read_head(Fields(quantise_head(Fields(section, kind)), kind), kind, settings, rows.shape[1], outputs)
        scores = np.zeros((len(rows), outputs))
        for row, out in zip(rows, scores, strict=True):
            head(row, out)
        candidates.append(({"kind": kind, **section}, scores))
    return candidates


def _columns(forest: Grown, trees: NDArray[np.bool_], examples: Examples, settings: FeatureSettings) -> list[Any]:
    """The bins of BOST and of HSRM that come from those trees."""
    pairs = trees[: settings.pair_trees]
    bost = np.concatenate([trees.repeat(2 * forest.sizes), trees.repeat(band_bins(settings, 1))])
    return [bost, pairs.repeat(examples.hsrm.shape[1] // len(pairs))]


def _best(others: Sequence[_Part], head: int, truth: calibration.HeldOut) -> tuple[int, float]:
    """The number of the linear head's best candidate, and its sharpening."""
    losses = []
    for number, candidate in enumerate(zip(*(each.heads[head] for each in others), strict=True)):
        scores = np.concatenate([own for _, own in candidate])
        factor = calibration.fit_sharpening(scores, truth)
        losses.append((truth.loss(calibration.sharpen(scores, factor)), number, factor))
    return min(losses)[1:]


def _calibrated(own: _Part, others: Sequence[_Part], classes: int, recipe: Recipe) -> Fitted:
    """`own`, with what the scores of the `others` show."""
    sections, familiarities = dict(own.sections), [list[float]() for _ in range(classes)]
    chosen = [(len(each) // 2, UNFITTED_SHARPENING) for each in own.heads]
    fusion = calibration.unfitted_fusion(classes, classes + sections["clutter"])
    labels = np.concatenate([own.labels[:0], *(each.labels for each in others)])
    if len(np.unique(labels)) > 1:
        truth = calibration.HeldOut(labels, sum(len(np.unique(each.clips)) for each in others))
        if recipe.linear_heads:
            chosen = [_best(others, head, truth) for head in range(2)]
        raw = [[each.heads[head][number][1] for each in others] for head, (number, _) in enumerate(chosen)]
        bost, hsrm = map(np.concatenate, raw)
        if recipe.linear_heads:
            bost, hsrm = calibration.sharpen(bost, chosen[0][1]), calibration.sharpen(hsrm, chosen[1][1])
        fusion = calibration.fit_fusion(bost, hsrm, truth, classes, not recipe.linear_heads)
        fused = np.split(class_shares(fusion(bost, hsrm), classes), np.cumsum([len(each) for each in raw[0]]))
        for other, scores, answers in zip(others, raw[0], fused, strict=False):
            _add_familiarities(other, scores, answers, familiarities)
    for name, candidates, (number, factor) in zip(HEADS, own.heads, chosen, strict=True):
        head = candidates[number][0]
        sections[name] = head | {key: factor * head[key] for key in ("weights", "biases") if key in head}
    if "familiarity" in sections:
        sections["familiarity"] = sections["familiarity"] | {"sharpening": chosen[0][1]}
    return Fitted(sections | {"fusion": asdict(fusion)}, familiarities)


def _add_familiarities(
    part: _Part, bost: calibration.Scores, fused: calibration.Scores, out: list[list[float]]
) -> None:
    """Of the rows that come out right. `bost` has not been sharpened."""
    measure = Familiarity(1.0, **part.sections["familiarity"]) if "familiarity" in part.sections else None
    for row in np.flatnonzero(fused.argmax(axis=1) == part.labels).tolist():
        label = int(part.labels[row])
        out[label].append(measure(part.bost[row], bost[row], label) if measure else fused[row, label])


def fit_heads(
    examples: Examples,
    clutter: Examples | None,
    forest: Grown,
    folds: NDArray[np.intp],
    tested: NDArray[np.bool_],
    classes: int,
    recipe: Recipe,
    rng: np.random.Generator,
    workers: Workers,
) -> tuple[Fitted, dict[int, Fitted]]:
    """The whole model, and that of each fold. `folds` and `tested` are by clip."""
    kinds = ("linear", "linear") if recipe.linear_heads else ("forest", "kmeans")
    outputs, numbers = classes + (clutter is not None), [-1, *np.unique(folds[tested]).tolist()]
    jobs, plans = [], []
    for fold in numbers:
        held_out, trees = folds[examples.clips] == fold, forest.folds != fold
        settings = replace(recipe.features, pair_trees=int(trees[: recipe.features.pair_trees].sum()))
        columns, rows = (
            _columns(forest, trees, examples, recipe.features),
            np.flatnonzero(held_out & tested[examples.clips]),
        )
        sources = [
            (examples, np.flatnonzero(~held_out)),
            *([(clutter, np.arange(len(clutter.labels)))] if clutter else []),
        ]
        for kind, name, own in zip(kinds, HEADS, columns, strict=True):
            known = [(getattr(source, name), source.labels, used) for source, used in sources]
            jobs.append((kind, settings, known, rows, own, outputs, rng.spawn(1)[0]))
        plans.append((settings, trees, columns[0], ~held_out, rows))
    fitted, parts = workers.map("Fitting heads", _fit_and_score, jobs), []
    for number, (settings, trees, bins, learned, rows) in enumerate(plans):
        sections = {"settings": asdict(settings), "textons": forest.section(trees), "clutter": outputs - classes}
        if bands := band_bins(settings, int(trees.sum())):
            features = examples.bost[:, np.flatnonzero(bins)[-bands:]]
            sections["familiarity"] = fit_subspaces(features[learned], examples.labels[learned], classes)
        bost = np.ascontiguousarray(examples.bost[rows][:, bins])
        parts.append(
            _Part(sections, examples.labels[rows], examples.clips[rows], bost, fitted[2 * number : 2 * number + 2])
        )
    whole, *rest = (_calibrated(own, [x for x in parts[1:] if x is not own], classes, recipe) for own in parts)
    return whole, dict(zip(numbers[1:], rest, strict=True))
