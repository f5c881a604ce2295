"""Learns a level's weights by stochastic subgradient descent on the filtering hinge loss.

    loss = max(0, margin + alpha * best + (1 - alpha) * mean max-marginal - score of the true pose)
    w += rate * (f(true) - alpha * f(best) - (1 - alpha) * mean f(witnesses) - decay * w)

A pose's features f are its part scores, in logits, and a count for each bin of each link.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from kinegrove.edge.pose.body import Floats
from kinegrove.edge.pose.level import Workspace
from kinegrove.edge.pose.limbs import WEIGHT
from kinegrove.edge.pose.links import LIMIT, NEVER, Link, Neighbours, in_frame, trig_table
from kinegrove.edge.pose.max_marginals import MOST, Links
from kinegrove.edge.pose.states import Space
from kinegrove.edge.skeleton import Skeleton
from kinegrove.trainer.tasks.pose.detectors import UNIT
from kinegrove.trainer.tasks.pose.truth import PartDistances
from kinegrove.trainer.tasks.pose.views import View

SCORE = 64  # The unit of a level's scores, in parts of a logit.
COVERED = 0.985  # The share of labelled links that fall in a table's bins.
STEPS, RATE, DECAY = 3000, 0.005, 0.01
MARGIN = 6.0  # Logits. With 1, stray labels shrink the part scores' weights, and pruning suffers.
GEOMETRY, FAR = 0.25, -8.0


def _frequencies(values: Floats, shape: tuple[int, ...], blur: float, mode: str) -> Floats:
    counts = np.zeros(shape)
    np.add.at(counts, tuple(values.astype(int)), 1)
    smooth: Floats = gaussian_filter(counts, blur, mode=mode) + 1e-9
    smooth /= smooth.sum()
    return smooth


class Weights:
    """`vector` holds a weight for each kind's score, then each link's places, bends and far score.

    It starts from the labels' log frequencies, which also settle which places are near.
    """

    def __init__(self, skeleton: Skeleton, space: Space, views: Sequence[View]) -> None:
        self._skeleton, self.kinds = skeleton, len(skeleton.kinds)
        self.space, self._trig, self._wide = space, trig_table(space), 2 * space.reach + 1
        self._each = self._wide**2 + space.angles + 1
        ends = skeleton.sticks(np.array([view.joints for view in views]))
        points = (np.floor(ends[:, :, 0] / space.cell)).transpose(1, 2, 0)
        angles = np.floor(np.arctan2(*(ends[:, :, 1] - ends[:, :, 0]).T) / (2 * np.pi) * space.angles) % space.angles
        tables, self._near = [np.ones(self.kinds)], []
        for kind in range(1, self.kinds):
            seen = []
            for part in skeleton.of_kind(kind):
                parent, side = skeleton.parent[part], 1 - 2 * skeleton.mirrored[part]
                rows = np.vstack(
                    [points[part] - points[parent], angles[parent], side * (angles[part] - angles[parent])]
                )
                dx, dy, angle, bend = rows[:, np.isfinite(rows).all(axis=0)].astype(int)
                seen.append([*in_frame(dx, dy, self._trig[angle, 0], self._trig[angle, 1], side), bend % space.angles])
            values = np.hstack(seen)
            offsets = (values[:2] + space.reach).clip(0, self._wide - 1)
            places = _frequencies(offsets, (self._wide,) * 2, max(0.03 / space.cell, 0.3), "constant").ravel()
            bends = _frequencies(values[2:], (space.angles,), space.angles / 24, "wrap")
            ranked = np.sort(places)[::-1]
            self._near.append(places >= ranked[np.searchsorted(ranked.cumsum(), COVERED)])
            tables += [GEOMETRY * np.log(each / each.max()).clip(FAR / 2) for each in (places, bends)] + [
                np.array([FAR])
            ]
        self.vector: Floats = np.concatenate(tables)
        self._neighbours = Neighbours(self.links(), space, skeleton)

    def links(self) -> list[Link]:
        rows = (
            np.rint(SCORE * self.vector[self.kinds :])
            .clip(1 - LIMIT, LIMIT)
            .astype(np.int16)
            .reshape(self.kinds - 1, -1)
        )
        size = self._wide**2
        return [
            Link(np.where(near, row[:size], np.int16(NEVER)).reshape(self._wide, -1), row[size:-1].copy(), int(row[-1]))
            for row, near in zip(rows, self._near, strict=True)
        ]

    def tables(self) -> Links:
        return self._neighbours.scores(self.links())

    def part_weights(self) -> NDArray[np.int32]:
        """As `edge.pose.search.Part` holds them."""
        return np.rint(self.vector[: self.kinds] * SCORE * WEIGHT / UNIT).clip(0, 16 * WEIGHT).astype(np.int32)

    def load(self, view: View, workspace: Workspace) -> None:
        """Put a view's states and unary scores in the workspace."""
        weights = self.part_weights()
        for part, (states, scores) in enumerate(zip(view.states, view.scores, strict=True)):
            workspace.states[part] = states
            workspace.limbs.scores[part, : len(states)] = (
                scores.astype(np.int32) * weights[self._skeleton.kind[part]] // WEIGHT
            ).clip(-MOST, MOST)

    def features(self, view: View, parts: Sequence[int], poses: NDArray[np.intp], shares: Floats) -> Floats:
        """The sum of the features of these `parts` of `poses` (all parts, n), each pose times its share."""
        space, total = self.space, np.zeros(len(self.vector))
        states = {part: view.states[part][poses[part]] for part in parts}
        for part in parts:
            kind, above, mirrored = self._skeleton.parts[part][:3]
            total[kind] += view.scores[part][poses[part]] @ shares / UNIT
            if part:
                child, parent, side = states[part], states[above], 1 - 2 * mirrored
                dy, dx = np.subtract(np.divmod(child >> 8, space.side), np.divmod(parent >> 8, space.side))
                along, across = in_frame(dx, dy, self._trig[parent & 31, 0], self._trig[parent & 31, 1], side)
                inside = np.abs([along, across, dx, dy]).max(axis=0) <= space.reach
                place = np.where(inside, (along + space.reach) * self._wide + across + space.reach, 0)
                bend = self._wide**2 + side * ((child & 31) - (parent & 31)) % space.angles
                first = self.kinds + (kind - 1) * self._each
                own = self.vector[first : first + self._each]
                near = inside & self._near[kind - 1][place] & (own[place] + own[bend] >= own[-1])
                for bins, weights in ((np.where(near, place, self._each - 1), shares), (bend, shares * near)):
                    total[first : first + self._each] += np.bincount(bins, weights, self._each)
        return total

    def subgradient(
        self, view: View, errors: list[Floats], slack: float, alpha: float, workspace: Workspace
    ) -> tuple[float, Floats]:
        """The loss, and the direction that lowers it. The true pose is the best of the states nearest the labels.

        A leg that is not labelled is left out.
        """
        links, inference, unary = self.tables(), workspace.inference, workspace.limbs.scores
        self.load(view, workspace)
        allowed, counts, poses, shares = unary.copy(), workspace.states.counts, [], []
        for part, own in enumerate(errors):
            allowed[part, : len(own)][own > own.min(initial=np.inf) + slack] = -MOST
            if self._skeleton.optional[part] and (np.isnan(own).any() or not counts[self._skeleton.parent[part]]):
                counts[part] = 0
        parts = np.flatnonzero(counts).tolist()
        for scores, share in ((allowed, 1.0), (unary, -alpha)):
            inference(workspace.states, scores, links)
            poses.append(inference.witnesses(0, inference.scores[0, : counts[0]].argmax(0, keepdims=True)))
            shares.append(np.array([share]))
        for part in parts:
            poses.append(inference.witnesses(part, np.arange(counts[part])))
            shares.append(np.full(counts[part], (alpha - 1) / counts[part] / len(parts)))
        direction = self.features(view, parts, np.hstack(poses), np.concatenate(shares))
        loss = MARGIN - float(direction @ self.vector)
        return max(loss, 0), direction * (loss > 0)


def fit_weights(
    distances: PartDistances, views: Sequence[View], workspace: Workspace, rng: np.random.Generator
) -> Weights:
    """The mean of the second half of the steps, at alpha 0. A view whose true pose is already lost teaches nothing."""
    weights, steps = Weights(distances.skeleton, distances.space, views), min(STEPS, 2 * len(views))
    late = []
    for step, number in enumerate(np.resize(rng.permutation(len(views)), steps).tolist()):
        errors = distances.all_errors(views[number].states, views[number].joints)
        lost = np.array([own.min(initial=np.inf) > distances.wrong for own in errors])
        if not (lost & ~np.array(distances.skeleton.optional)).any():
            errors = [own * np.nan if gone else own for own, gone in zip(errors, lost, strict=True)]
            direction = weights.subgradient(views[number], errors, distances.right / 2, 0, workspace)[1]
            direction[: weights.kinds] *= 0.1
            weights.vector = weights.vector + RATE * (direction - DECAY * weights.vector)
        if 2 * step >= steps - 1:
            late.append(weights.vector)
    if late:
        weights.vector = np.mean(late, axis=0)
    weights.vector = weights.vector / max(weights.vector[2:4].mean(), 0.1)
    return weights
