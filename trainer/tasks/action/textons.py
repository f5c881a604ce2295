"""Grows the semantic texton forest: random voxel tests, chosen by information gain."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.learn.splits import balancing_weights
from kinegrove.trainer.learn.trees import forest_table
from kinegrove.trainer.tasks.action.features import Extracted
from kinegrove.trainer.tasks.action.recipe import Recipe

CANDIDATES = 24
SPLIT_SAMPLE = 400  # The cuboids of a node on which its candidates are compared.
LEAST_TO_SPLIT = 16


def _draw_weights(recipe: Recipe, rng: np.random.Generator) -> NDArray[np.int16]:
    """(2, candidates): the paper's w1 and -w2. Motion planes have a true zero, so a voxel may stand alone."""
    if recipe.features.motion_planes:
        return np.array([np.ones(CANDIDATES), -1 * (rng.random(CANDIDATES) > 0.3)], np.int16)
    return (rng.integers(1, 9, (2, CANDIDATES)) * [[1], [-1]]).astype(np.int16)


def _entropy_mass(counts: NDArray[np.float32]) -> Any:
    """The entropy of each row of class counts, times the row's total."""
    totals = counts.sum(axis=1)
    return xlogy(totals, totals) - xlogy(counts, counts).sum(axis=1)


def _grow_tree(
    cuboids: NDArray[np.uint8],
    labels: NDArray[np.intp],
    voxels: NDArray[np.int8],
    recipe: Recipe,
    rng: np.random.Generator,
) -> tuple[list[list[int]], list[NDArray[Any]]]:
    """A tree's nodes and their probes. `cuboids` is (voxels, points)."""
    nodes: list[list[int]] = []
    probes: list[NDArray[Any]] = []
    one_hot = np.eye(labels.max() + 1, dtype=np.float32)
    planes, per_plane, _ = voxels.shape
    leaves = 0

    def split(members: NDArray[np.intp], depth: int) -> int:
        nonlocal leaves
        if depth == recipe.depth or (depth and len(members) < LEAST_TO_SPLIT):
            leaves += 1
            return -leaves
        sample = members[:SPLIT_SAMPLE]  # Members stay in their random order.
        pairs = rng.integers(planes, size=CANDIDATES) * per_plane + rng.integers(per_plane, size=(2, CANDIDATES))
        weights = _draw_weights(recipe, rng)
        values = (weights[..., None] * cuboids[pairs[..., None], sample]).sum(axis=0, dtype=np.int16)
        # A threshold is one of the values themselves, short of the extremes.
        ranks = (rng.uniform(0.05, 0.95, CANDIDATES) * len(sample)).astype(int)
        thresholds = np.sort(values, axis=1)[np.arange(CANDIDATES), ranks]
        classes = one_hot[labels[sample]]
        right = (values > thresholds[:, None]).astype(np.float32) @ classes
        best = np.argmin(_entropy_mass(right) + _entropy_mass(classes.sum(axis=0) - right))

        pair, weight = pairs[:, best], weights[:, best]
        goes_right = weight[0] * cuboids[pair[0], members] + weight[1] * cuboids[pair[1], members] > thresholds[best]
        number, node = len(nodes), [0, int(thresholds[best])]
        nodes.append(node)
        probes.append(np.column_stack([voxels.reshape(-1, 4)[pair], weight]))
        node += split(members[~goes_right], depth + 1), split(members[goes_right], depth + 1)
        return number

    split(rng.choice(len(labels), len(labels), p=balancing_weights(labels)), 0)
    return nodes, probes


@dataclass(frozen=True)
class Grown:
    """The nodes and probes of each tree, and the fold that it was grown on."""

    trees: Sequence[tuple[list[list[int]], list[NDArray[Any]]]]
    folds: NDArray[np.intp]

    @property
    def sizes(self) -> NDArray[np.intp]:
        return np.array([len(nodes) for nodes, _ in self.trees])

    def section(self, chosen: NDArray[np.bool_] | None = None) -> dict[str, Any]:
        """The `textons` of a bundle, with all trees or the `chosen`."""
        trees = self.trees if chosen is None else list(compress(self.trees, chosen))
        table = forest_table([nodes for nodes, _ in trees])
        table["nodes"][:, 0] = np.arange(len(table["nodes"]))
        return {**table, "probes": np.concatenate([probes for _, probes in trees]).astype(np.int8)}


def grow_textons(
    extracted: Extracted, labels: NDArray[np.intp], folds: NDArray[np.intp], rng: np.random.Generator, workers: Workers
) -> Grown:
    """From each clip's cuboids, label and fold. The folds in which something moves take turns to grow a tree."""
    counts, recipe, samples = np.array([len(each.cuboids) for each in extracted.clips]), extracted.recipe, {}
    for fold in np.unique(folds[counts > 0]).tolist():
        cuboids = np.concatenate([each.cuboids for each in compress(extracted.clips, folds == fold)])
        samples[fold] = np.ascontiguousarray(cuboids.T), np.repeat(labels, counts * (folds == fold))
    turns = np.resize(list(samples), recipe.trees)
    jobs = [
        (*samples[fold], extracted.voxels, recipe, own) for fold, own in zip(turns, rng.spawn(len(turns)), strict=True)
    ]
    return Grown(workers.map("Growing texton trees", _grow_tree, jobs), turns)
