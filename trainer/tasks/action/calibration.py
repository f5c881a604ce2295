"""Fits fusion, calibration, the `unknown` threshold and the limits of novelty, all on out-of-fold scores."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from kinegrove.edge.action.fusion import FLOOR, SHARPNESS, Fusion
from kinegrove.edge.action.novelty import SHARPENING, Novelty, ridge_outputs
from kinegrove.trainer.learn.splits import balancing_weights

Scores = NDArray[np.float64]  # (snippets, classes)

ALPHAS = np.linspace(0, 1, 11)
PULL = 0.05  # The cost, in nats a snippet, of every class's weight lying a whole unit from the common one.
NOVELTY_MARGIN = 0.1  # Over the median distance of a class's held-out snippets from their target.
LEAST_LIMIT = 0.35  # Takes of one person lie closer together than the next person will.
LEAST_ERROR = 0.18  # Allowed in each of the head's outputs, so that more classes widen the limits.
UNFITTED_LIMIT = 0.6


@dataclass(frozen=True)
class HeldOut:
    """The labels of held-out snippets, which come from `clips` different clips."""

    labels: NDArray[np.intp]
    clips: int

    def loss(self, scores: Scores) -> float:
        """Cross-entropy, with classes weighed equally and labels smoothed by the weight of one clip.

        As in Platt's scaling, that keeps a few clips without a mistake from proving certainty.
        """
        logs, smoothing = np.log(scores + 1e-12), 1 / (self.clips + 2)
        each = (1 - smoothing) * logs[np.arange(len(logs)), self.labels] + smoothing * logs.mean(axis=1)
        return -float(balancing_weights(self.labels) @ each)


def _least(cost: Callable[[float], float], low: float, high: float) -> float:
    found = minimize_scalar(lambda log: cost(np.exp(log)), bounds=np.log([low, high]), method="bounded")
    return float(np.clip(np.exp(found.x), low, high))


def sharpen(scores: Scores, factor: float) -> Scores:
    """What a linear head gives once its weights and biases are multiplied by `factor`."""
    sharpened: Scores = softmax(factor * np.log(scores), axis=1)
    return sharpened


def fit_sharpening(scores: Scores, truth: HeldOut) -> float:
    return _least(lambda factor: truth.loss(sharpen(scores, factor)), *SHARPENING)


def _fit_alphas(bost: Scores, hsrm: Scores, truth: HeldOut, by_sensitivity: bool) -> NDArray[np.float32]:
    """A line search for one weight that all classes share, then for each class's own.

    The paper maximises sensitivity, here its mean over the classes. Likelihood is less noisy.
    """
    labels, rows, weights = truth.labels, np.arange(len(bost)), balancing_weights(truth.labels)
    classes = bost.shape[1]

    def cost(true: Scores, total: Scores, best: Scores) -> float:
        return -float(weights @ (true >= best if by_sensitivity else np.log(true / total)))

    def shared_cost(alpha: float) -> float:
        mixed = bost + alpha * (hsrm - bost) + FLOOR
        return cost(mixed[rows, labels], mixed.sum(axis=1), mixed.max(axis=1))

    common = min(ALPHAS, key=lambda alpha: (shared_cost(alpha), abs(alpha - 0.5)))
    alphas, mixed = np.full(classes, common, np.float32), bost + common * (hsrm - bost) + FLOOR
    for c in range(classes):
        mixed[:, c] = 0
        true, total, best = mixed[rows, labels], mixed.sum(axis=1), mixed.max(axis=1)
        options = bost[:, c] + ALPHAS[:, None] * (hsrm[:, c] - bost[:, c]) + FLOOR
        costs = [cost(np.where(labels == c, own, true), total + own, np.maximum(best, own)) for own in options]
        chosen = np.argmin(costs + PULL / classes * (ALPHAS - common) ** 2)
        alphas[c], mixed[:, c] = ALPHAS[chosen], options[chosen]
    return alphas


def unfitted_fusion(classes: int) -> Fusion:
    """Even weights, and a threshold halfway from chance to certainty."""
    return Fusion(np.full(classes, 0.5, np.float32), 1.0, (1 + 1 / classes) / 2)


def fit_fusion(bost: Scores, hsrm: Scores, truth: HeldOut, by_sensitivity: bool) -> Fusion:
    plain = replace(unfitted_fusion(bost.shape[1]), alphas=_fit_alphas(bost, hsrm, truth, by_sensitivity))
    sharpness = _least(lambda value: truth.loss(replace(plain, sharpness=value)(bost, hsrm)), *SHARPNESS)
    fused = replace(plain, sharpness=sharpness)(bost, hsrm)
    # The threshold rises while that silences more wrong answers than right ones.
    gains = balancing_weights(truth.labels) * np.where(fused.argmax(axis=1) == truth.labels, 1, -1)
    thresholds = np.linspace(plain.threshold, 0.9, 16)
    threshold = thresholds[np.argmax([gains[fused.max(axis=1) >= each].sum() for each in thresholds])]
    return replace(plain, sharpness=sharpness, threshold=float(threshold))


def fit_novelty(bost: Scores, labels: NDArray[np.intp], sharpening: float) -> Novelty:
    """From the linear BOST head's sharpened scores for held-out snippets, of which a class may have none."""
    classes = bost.shape[1]
    distances = np.linalg.norm(ridge_outputs(bost, sharpening) - np.eye(classes)[labels], axis=1)
    limits = np.full(classes, UNFITTED_LIMIT)
    for label in np.unique(labels):
        limits[label] = np.median(distances[labels == label]) + NOVELTY_MARGIN
    least = max(LEAST_LIMIT, LEAST_ERROR * np.sqrt(classes))
    return Novelty(sharpening, np.maximum(limits, least).astype(np.float32))
