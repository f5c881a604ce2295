"""Grows the texton forest of stills, which needs no labels, and reads pictures through it."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeRegressor

from kinegrove.edge.bundle.fields import Fields
from kinegrove.edge.stills.planes import CHANNELS, HEIGHT, MARGIN, PLANES, Planes
from kinegrove.edge.stills.textons import TextonMap, Textons
from kinegrove.trainer.data.pictures import Picture
from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.learn.trees import forest_table, from_sklearn
from kinegrove.trainer.tasks.stills.planes import CachedPlanes, map_planes

DEPTH = 7
POOL = 96  # The probes that one tree may choose from.
CANDIDATES = 6  # Of those, at each node.
PROJECTIONS = 16
LEAST_IN_LEAF = 5
SAMPLES, MOST_PICTURES = 8000, 400  # The places that the trees are grown on, and the pictures that they come from.
POSITION, LONE_CELL = 0.1, 0.2  # Shares of the probes. The others are differences of two cells.


def draw_probes(count: int, rng: np.random.Generator) -> NDArray[np.int8]:
    """Probes within one plane each, which reach further in the more blurred planes."""
    position, lone = rng.random((2, count)) < [[POSITION], [LONE_CELL]]
    planes = np.where(position, rng.integers(HEIGHT, PLANES, count), rng.integers(HEIGHT, size=count))
    reach = np.where(position, 0, (planes // CHANNELS + 1) * MARGIN // 3 // (1 + lone))[:, None, None]
    probes = np.ones((count, 2, 4), np.int8)
    probes[..., 0], probes[..., 1:3] = planes[:, None], rng.integers(-reach, reach + 1, (count, 2, 2))
    probes[:, 1, 3] = np.where(position | lone, 0, -1)
    return probes


def _grow_tree(values: NDArray[np.int16], rng: np.random.Generator) -> Any:
    """Splits that most reduce the variance of all the probes, so that places in one leaf look alike."""
    inputs = values.astype(np.float32)
    standard = (inputs - inputs.mean(axis=0)) / (inputs.std(axis=0) + 1)
    tree = DecisionTreeRegressor(
        max_depth=DEPTH, max_features=CANDIDATES, min_samples_leaf=LEAST_IN_LEAF, random_state=rng.integers(1 << 31)
    )
    return from_sklearn(tree.fit(inputs, standard @ rng.normal(size=(POOL, PROJECTIONS))).tree_)[0]


def grow_textons(
    pictures: Sequence[Picture], trees: int, rng: np.random.Generator, workers: Workers
) -> tuple[dict[str, Any], Textons]:
    """The `textons` section, and the forest as a device reads it."""
    probes = draw_probes(trees * POOL, rng)
    chosen = [pictures[i] for i in rng.permutation(len(pictures))[:MOST_PICTURES]]
    own_rng = dict(zip(chosen, rng.spawn(len(chosen)), strict=True))

    def probe(picture: Picture, stored: CachedPlanes) -> Any:
        planes = Planes(stored.size).restore(stored.views[0])
        places = own_rng[picture].permutation(planes.places)[: SAMPLES // len(chosen), None]
        first, weight, second, other = planes.taps(probes).T
        return (weight * planes.data.take(places + first) + other * planes.data.take(places + second)).astype(np.int16)

    pools = np.hsplit(np.concatenate(map_planes("Sampling textures", probe, chosen, workers)), trees)
    table = forest_table(workers.map("Growing texton trees", _grow_tree, [*zip(pools, rng.spawn(trees), strict=True)]))
    features = table["nodes"][:, 0] + POOL * np.repeat(np.arange(trees), np.diff(table["roots"]))
    used, table["nodes"][:, 0] = np.unique(features, return_inverse=True)
    section = {**table, "probes": probes[used]}
    return section, Textons.read(Fields(section, "textons"))


def views(textons: Textons, stored: CachedPlanes) -> Iterator[TextonMap]:
    """The picture, and then its mirror image. Each is valid until the next is asked for."""
    found = TextonMap(textons, stored.size)
    for sharp in stored.views:
        found.planes.restore(sharp)
        yield found.encode()
