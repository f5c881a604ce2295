"""Grows the semantic texton forest: random voxel tests, chosen by information gain."""

import math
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

MOTION_CANDIDATES, GREY_CANDIDATES = 24, 100
SPLIT_SAMPLE = 400  # The cuboids of a node on which its candidates are compared.
LEAST_TO_SPLIT = 16


Tests = tuple[NDArray[np.int64], NDArray[np.int16]]  # Voxels by number, and the paper's w1 and -w2: (2, candidates).


def _motion_tests(voxels: NDArray[np.int8], rng: np.random.Generator) -> Tests:
    """Two voxels of one plane. These planes have a true zero, so a voxel may stand alone."""
    (planes, per_plane, _), count = voxels.shape, MOTION_CANDIDATES
    pairs = rng.integers(planes, size=count) * per_plane + rng.integers(per_plane, size=(2, count))
    return pairs, np.array([np.ones(count), -1 * (rng.random(count) > 0.3)], np.int16)


def _grey_tests(voxels: NDArray[np.int8], rng: np.random.Generator) -> Tests:
    """Most tests of a grey cuboid read brightness and texture, and so learn clothes. Half are therefore given equal
    weights, and half read one pixel in two frames. `voxels` are in the order of `choose_voxels`, with time last.
    """
    frames, count = len(np.unique(voxels[..., 3])), GREY_CANDIDATES
    pairs, weights = rng.integers(voxels.shape[1], size=(2, count)), rng.integers(1, 9, (2, count))
    equal, in_place = rng.random((2, count)) < 0.5
    pixels, times = np.divmod(pairs[0], frames)
    pairs[1, in_place] = (pixels * frames + (times + rng.integers(1, frames, count)) % frames)[in_place]
    weights[1, equal] = weights[0, equal]
    return pairs, (weights * [[1], [-1]]).astype(np.int16)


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
    draw_tests = _motion_tests if recipe.features.motion_planes else _grey_tests
    leaves = 0

    def split(members: NDArray[np.intp], depth: int) -> int:
        nonlocal leaves
        if depth == recipe.depth or (depth and len(members) < LEAST_TO_SPLIT):
            leaves += 1
            return -leaves
        sample = members[:SPLIT_SAMPLE]  # Members stay in their random order.
        pairs, weights = draw_tests(voxels, rng)
        values = (weights[..., None] * cuboids[pairs[..., None], sample]).sum(axis=0, dtype=np.int16)
        # A threshold is one of the values themselves, short of the extremes.
        ranks = (rng.uniform(0.05, 0.95, len(values)) * len(sample)).astype(int)
        thresholds = np.sort(values, axis=1)[np.arange(len(values)), ranks]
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

    split(rng.choice(len(labels), math.ceil(recipe.bootstrap * len(labels)), p=balancing_weights(labels)), 0)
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
