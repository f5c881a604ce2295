"""Grows the semantic texton forest: random voxel tests, chosen by information gain."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.learn.splits import balancing_weights
from kinegrove.trainer.learn.trees import forest_table
from kinegrove.trainer.tasks.action.features import Extracted
from kinegrove.trainer.tasks.action.recipe import Recipe

BOOTSTRAP = 0.7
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

    split(rng.choice(len(labels), int(np.ceil(BOOTSTRAP * len(labels))), p=balancing_weights(labels)), 0)
    return nodes, probes


def grow_textons(
    extracted: Extracted, labels: NDArray[np.intp], rng: np.random.Generator, workers: Workers
) -> dict[str, Any]:
    """The `textons` section, from each clip's cuboids and label."""
    cuboids, recipe = [each.cuboids for each in extracted.clips], extracted.recipe
    by_voxel = np.ascontiguousarray(np.concatenate(cuboids).T)
    by_point = np.repeat(labels, [len(each) for each in cuboids])
    jobs = [(by_voxel, by_point, extracted.voxels, recipe, own) for own in rng.spawn(recipe.trees)]
    trees = workers.map("Growing texton trees", _grow_tree, jobs)
    table = forest_table([nodes for nodes, _ in trees])
    table["nodes"][:, 0] = np.arange(len(table["nodes"]))
    return {**table, "probes": np.concatenate([probes for _, probes in trees]).astype(np.int8)}
