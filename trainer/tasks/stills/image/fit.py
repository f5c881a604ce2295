"""Fits the labels of whole images: a texton forest, and a linear head on the bag of its leaves."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_expit, log_softmax

from kinegrove.trainer.data.labels import listed
from kinegrove.trainer.data.picture_copies import MORE_VARIED, NO_TEST, learned_from
from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.learn.mirroring import Trial, choose_mirrored, mirrored_examples, provenance_of
from kinegrove.trainer.learn.splits import balancing_weights, testable
from kinegrove.trainer.report.shares import percent
from kinegrove.trainer.tasks.stills.bags import fit_bags, folds_of, rescaled, shown_bags
from kinegrove.trainer.tasks.stills.image.accuracy import Answers, summarise
from kinegrove.trainer.tasks.stills.image.dataset import LabelledImages
from kinegrove.trainer.tasks.stills.image.novelty import fit_novelty
from kinegrove.trainer.tasks.stills.planes import map_planes
from kinegrove.trainer.tasks.stills.textons import grow_textons, views

TREES = 64
UNFITTED = 6.0, 0.5  # The slope and middle that turn ridge outputs into logits, if no picture can be held out.
BOUNDS = (2.0, 50.0), (0.1, 0.6)


def calibrate(
    outputs: NDArray[np.float64], targets: NDArray[np.bool_], several: bool, weights: NDArray[np.float64]
) -> tuple[float, ...]:
    """The slope and middle that make held-out outputs likeliest. All labels share them, so that rare ones have some.

    As in Platt's scaling, smoothing the labels by one picture keeps a few without a mistake from proving certainty.
    """
    smoothing = 1 / (len(outputs) + 2)
    truth = (1 - smoothing) * targets + smoothing / (2 if several else targets.shape[1])

    def loss(line: NDArray[np.float64]) -> float:
        logits = line[0] * (outputs - line[1])
        if several:
            return -float(weights @ (truth * log_expit(logits) + (1 - truth) * log_expit(-logits)).sum(axis=1))
        return -float(weights @ (truth * log_softmax(logits, axis=1)).sum(axis=1))

    return tuple(minimize(loss, UNFITTED, bounds=BOUNDS).x)


def _held_out_line(
    outputs: NDArray[np.float64] | None,
    data: LabelledImages,
    weights: NDArray[np.float64],
    folds: NDArray[np.intp],
    workers: Workers,
) -> tuple[float, ...]:
    """The calibration, from the pictures that could be held out. Says how they did."""
    rows = np.arange(len(folds)) if data.several else np.flatnonzero(testable(data.targets.argmax(axis=1), folds))
    if outputs is None or not rows.size:
        workers.say(f"{NO_TEST} {MORE_VARIED}")
        return UNFITTED
    measure, key = ("mean AP", "mean_ap") if data.several else ("top-1", "top1")
    held, answers = data.part(rows), Answers(data.classes, outputs[rows], np.zeros(len(rows), bool))
    workers.say(f"On held-out images: {measure} {percent(summarise(held, answers)[key], '%')}.")
    if untested := [name for name in data.classes if name not in held.classes]:
        workers.say(f"That leaves out {listed(untested)}, whose photos are all of one group.")
    return calibrate(outputs[rows], data.targets[rows], data.several, weights[rows] / weights[rows].sum())


def fit_image(data: LabelledImages, mirror: bool | None, seed: int, workers: Workers) -> dict[str, Any]:
    """The content of a checkpoint. If `mirror` is None, the data decides."""
    section, textons = grow_textons(data.pictures, TREES, np.random.default_rng(seed), workers)
    count = len(data.pictures)
    read = map_planes(
        "Reading textons",
        lambda _, stored: [each.bag.copy() for each in views(textons, stored)],
        data.pictures,
        workers,
    )
    bags = np.array(read)
    mirrored = choose_mirrored(
        mirror, data.classes, partial(Trial.of_pairs, bags, data.targets, data.groups), seed, workers.say
    )
    bags = shown_bags(bags, mirrored_examples(data.targets, mirrored))
    weights = np.full(count, 1 / count) if data.several else balancing_weights(data.targets.argmax(axis=1))
    folds = folds_of(data.targets, data.groups)
    head, outputs = fit_bags(bags, data.targets, weights, folds, workers)
    provenance = {
        "seed": seed,
        "augmentation": provenance_of(data.classes, mirrored),
        "images": count,
        "labelled": dict(zip(data.classes, data.targets.sum(axis=0).tolist(), strict=True)),
    }
    task = {
        "classes": data.classes,
        "labels": "several" if data.several else "one",
        "textons": section,
        "head": rescaled(head, *_held_out_line(outputs, data, weights, folds, workers)),
        "novelty": fit_novelty(bags, TREES),
        **learned_from(data.pictures),
    }
    return {"provenance": {"image": provenance}, "tasks": {"image": task}}
