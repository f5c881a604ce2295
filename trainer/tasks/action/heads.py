"""Fits both heads and their fusion, holding groups out in turn to see how far each can be trusted."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.action.model import read_head
from kinegrove.edge.bundle.fields import Fields
from kinegrove.export.quantise import quantise_head
from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.learn.linear_head import fit_linear_head
from kinegrove.trainer.learn.splits import assign_folds, testable
from kinegrove.trainer.tasks.action import calibration
from kinegrove.trainer.tasks.action.dataset import Clip
from kinegrove.trainer.tasks.action.encode import Examples
from kinegrove.trainer.tasks.action.forest_head import fit_forest_head
from kinegrove.trainer.tasks.action.kmeans_head import fit_kmeans_head
from kinegrove.trainer.tasks.action.recipe import Recipe

FOLDS = 3
UNFITTED_SHARPENING = 6.0  # For a linear head when nothing can be held out. Fits on real data give more.


@dataclass(frozen=True)
class Heads:
    """The sections from `bost` on, and (rows, 3, classes) out-of-fold scores of some examples."""

    sections: dict[str, Any]
    rows: NDArray[np.intp]
    scores: NDArray[np.float64]


def _fit_and_score(
    kind: str,
    recipe: Recipe,
    features: NDArray[np.uint8],
    labels: NDArray[np.intp],
    classes: int,
    held_out: NDArray[np.bool_],
    rng: np.random.Generator,
) -> tuple[dict[str, Any], calibration.Scores]:
    """A head fitted without the `held_out` rows, and its scores for them, as a device would give them."""
    known = features[~held_out], labels[~held_out], classes
    if kind == "linear":
        section = fit_linear_head(*known)
    elif kind == "forest":
        section = fit_forest_head(*known, rng)
    else:
        section = fit_kmeans_head(*known, recipe.features, rng)
    shipped = Fields(quantise_head(Fields(section, kind)), kind)
    head = read_head(shipped, kind, recipe.features, features.shape[1], classes)
    scores = np.zeros((np.count_nonzero(held_out), classes))
    for row, out in zip(features[held_out], scores, strict=True):
        head(row, out)
    return {"kind": kind, **section}, scores


def fit_heads(
    examples: Examples, clips: Sequence[Clip], classes: int, recipe: Recipe, rng: np.random.Generator, workers: Workers
) -> Heads:
    labels = examples.labels
    folds = assign_folds([clip.label for clip in clips], [clip.group for clip in clips], FOLDS)[examples.clips]
    kinds = ("linear", "linear") if recipe.linear_heads else ("forest", "kmeans")
    tested = testable(labels, folds)
    splits = [np.zeros(len(labels), bool), *(folds == fold for fold in np.unique(folds[tested]))]
    jobs = [
        (kind, recipe, features, labels, classes, held_out, rng.spawn(1)[0])
        for held_out in splits
        for kind, features in zip(kinds, (examples.bost, examples.hsrm), strict=True)
    ]
    fitted = workers.map("Fitting heads", _fit_and_score, jobs)

    rows = np.flatnonzero(tested)
    truth = calibration.HeldOut(labels[rows], len(np.unique(examples.clips[rows])))
    sections, scores = {}, np.zeros((len(rows), 3, classes))
    for head, name in enumerate(("bost", "hsrm")):
        sections[name] = section = fitted[head][0]
        everyone = np.zeros((len(labels), classes))
        for held_out, (_, own) in zip(splits, fitted[head::2], strict=True):
            everyone[held_out] = own
        scores[:, head] = everyone[rows]
        if recipe.linear_heads:
            factor = calibration.fit_sharpening(everyone[rows], truth) if rows.size else UNFITTED_SHARPENING
            scores[:, head] = calibration.sharpen(everyone[rows], factor)
            section["weights"] *= factor
            section["biases"] *= factor
            if name == "bost":
                sections["novelty"] = asdict(calibration.fit_novelty(scores[:, head], truth.labels, factor))
    bost, hsrm = scores[:, 0], scores[:, 1]
    fusion = (
        calibration.fit_fusion(bost, hsrm, truth, not recipe.linear_heads)
        if rows.size
        else calibration.unfitted_fusion(classes)
    )
    scores[:, 2] = fusion(bost, hsrm)
    return Heads({**sections, "fusion": asdict(fusion)}, rows, scores)
