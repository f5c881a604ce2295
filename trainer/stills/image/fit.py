"""Fits the labels of whole images: a texton forest, and a linear head on the bag of its leaves."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_expit, log_softmax

from trainer.shares import percent
from trainer.splits import balancing_weights
from trainer.stills.bags import fit_bags, folds_of, rescaled
from trainer.stills.image.accuracy import summarise
from trainer.stills.image.dataset import LabelledImages
from trainer.stills.planes import map_planes
from trainer.stills.textons import grow_textons, read_textons, views
from trainer.workers import Workers

TREES = 64
UNFITTED = 6.0, 0.5  # The slope and middle that turn ridge outputs into logits, if no picture can be held out.
BOUNDS = (2.0, 50.0), (0.1, 0.6)


def calibrate(outputs: NDArray[np.float64], data: LabelledImages, weights: NDArray[np.float64]) -> tuple[float, ...]:
    """The slope and middle that make held-out outputs likeliest. All labels share them, so that rare ones have some.

    As in Platt's scaling, a doubt of one picture keeps a few without a mistake from proving certainty.
    """
    doubt = 1 / (len(outputs) + 2)
    truth = (1 - doubt) * data.targets + doubt / (2 if data.several else len(data.classes))

    def loss(line: NDArray[np.float64]) -> float:
        logits = line[0] * (outputs - line[1])
        if data.several:
            return -float(weights @ (truth * log_expit(logits) + (1 - truth) * log_expit(-logits)).sum(axis=1))
        return -float(weights @ (truth * log_softmax(logits, axis=1)).sum(axis=1))

    return tuple(minimize(loss, UNFITTED, bounds=BOUNDS).x)


def fit_image(data: LabelledImages, mirror: bool, seed: int, workers: Workers) -> dict[str, Any]:
    """The content of a checkpoint."""
    section = grow_textons(data.pictures, TREES, np.random.default_rng(seed), workers)
    textons, count = read_textons(section), len(data.pictures)
    bags = map_planes(
        "Reading textons", lambda _, stored: [each.bag.copy() for each in views(textons, stored, mirror)],
        data.pictures, workers,
    )  # fmt: skip
    weights = np.full(count, 1 / count) if data.several else balancing_weights(data.targets.argmax(axis=1))
    head, outputs = fit_bags(np.array(bags), data.targets, weights, folds_of(data.targets, data.groups), workers)
    if outputs is None:
        workers.say("Warning: all images are of one group, so none can be held out, and scores are not calibrated.")
    else:
        measure, key = ("mean AP", "mean_ap") if data.several else ("top-1", "top1")
        workers.say(f"On held-out images: {measure} {percent(summarise(data, data.classes, outputs)[key], '%')}.")
    provenance = {
        "seed": seed,
        "augmentation": {"mirror": mirror},
        "images": count,
        "labelled": dict(zip(data.classes, data.targets.sum(axis=0).tolist(), strict=True)),
    }
    task = {
        "classes": data.classes,
        "labels": "several" if data.several else "one",
        "textons": section,
        "head": rescaled(head, *(UNFITTED if outputs is None else calibrate(outputs, data, weights))),
    }
    return {"provenance": {"image": provenance}, "tasks": {"image": task}}
