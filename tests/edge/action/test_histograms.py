"""The sliding histograms against ones counted afresh from the snippet's points."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given

from kinegrove.edge.action.bands import BANDS, SCALE, Bands, band_bins
from kinegrove.edge.action.bost import Bag
from kinegrove.edge.action.hsrm import Pairs
from kinegrove.edge.action.textons import Textons
from kinegrove.edge.models.trees import Forest
from kinegrove.trainer.learn.trees import forest_table
from kinegrove.trainer.tasks.action.recipe import DEFAULT
from tests import naive
from tests.seeds import rngs


def random_forest(rng):
    return Forest(**forest_table([naive.random_tree(rng, rng.integers(1, 20), 6) for _ in range(2)]))


def random_frame(rng, forest):
    """For up to five points, their paths down each tree, and the `leaves` array that `walk` would give."""
    samples = rng.integers(-60, 200, (rng.integers(6), 6))
    paths = [[naive.path(forest, tree, values.__getitem__) for tree in range(2)] for values in samples]
    leaves = np.zeros((2, 5), np.int32)
    for point, own in enumerate(paths):
        leaves[:, point] = [leaf for _, leaf in own]
    return paths, leaves


def codewords(paths, depth):
    turns = [["".join(str(side) for _, side in steps) for steps, _ in own] for own in paths]
    return [[int(each.ljust(depth, "0")[:depth], 2) for each in own] for own in turns]


@given(rngs)
def test_the_bag_counts_every_branch_taken_in_the_snippet(rng):
    forest, history = random_forest(rng), []
    bag = Bag(forest, 5, 5, np.zeros(2 * len(forest.nodes), np.uint8))
    for now in range(rng.integers(1, 14)):
        paths, leaves = random_frame(rng, forest)
        history.append(paths)
        bag.slide(leaves, len(paths), now % 5)
        bag.describe(30)
    counts = np.zeros((len(forest.nodes), 2))
    for step in (step for paths in history[-5:] for own in paths for steps, _ in own for step in steps):
        counts[step] += 1
    assert np.abs(bag.features - 255 * np.sqrt(counts.ravel() / 30)).max() < 0.501


@given(rngs)
def test_pairs_count_all_seven_relations_in_the_snippet(rng):
    depth = int(rng.integers(1, 4))
    rules = {"overlap": 2, "before": 6, "near": 6, "far": 14}
    settings = replace(DEFAULT.features, snippet=8, pair_points=3, pair_trees=2, pair_depth=depth, **rules)
    forest, history = random_forest(rng), []
    codes = Textons(forest, None).codes(depth)
    full, distinct = Pairs(settings, codes, distinct=False), Pairs(settings, codes, distinct=True)
    for now in range(rng.integers(1, 25)):
        (paths, leaves), points = random_frame(rng, forest), rng.integers(0, 20, (5, 3), np.int32)
        words, kept = codewords(paths, depth), min(len(paths), 3)
        history.append([(*points[i, :2], now, words[i]) for i in (k * len(paths) // kept for k in range(kept))])
        for pairs in (full, distinct):
            pairs.slide(points, leaves, len(paths), now % 8)
            pairs.describe()
    snippet = [point for frame in history[-8:] for point in frame]
    shares = naive.pair_histogram(snippet, settings) / max(len(snippet) * (len(snippet) - 1), 1)
    assert np.abs(full.features - np.minimum(512 * np.sqrt(shares.ravel()), 255)).max() < 0.501

    upper = np.triu_indices(1 << depth)
    blocks = full.features.reshape(shares.shape)
    once = [tree[r].ravel() if r == 1 else tree[r][upper] for tree in blocks for r in (0, 1, 3, 4, 5, 6)]
    assert np.array_equal(distinct.features, np.concatenate(once))


@pytest.mark.parametrize("spread", [1, 20])
def test_pairs_are_counted_beyond_what_a_byte_holds(spread):
    rng, rules = np.random.default_rng(0), {"overlap": 18, "before": 20, "near": 6, "far": 14}
    settings = replace(DEFAULT.features, snippet=20, pair_points=16, pair_trees=1, pair_depth=1, **rules)
    pairs, history = Pairs(settings, np.arange(2, dtype=np.uint8), distinct=False), []
    for now in range(27):
        points, leaves = rng.integers(0, spread, (16, 3), np.int32), (rng.random((1, 16)) < 0.05).astype(np.int32)
        pairs.slide(points, leaves, 16, now % 20)
        history += [(*point[:2], now, [word]) for point, word in zip(points, leaves[0], strict=True)]
    pairs.describe()
    shares = naive.pair_histogram(history[-320:], settings) / (320 * 319)
    assert np.abs(pairs.features - np.minimum(512 * np.sqrt(shares.ravel()), 255)).max() < 0.501


@given(rngs)
def test_bands_count_the_codewords_of_each_third_of_the_actor(rng):
    depth, total, forest, history = int(rng.integers(1, 6)), int(rng.integers(1, 200)), random_forest(rng), []
    settings = replace(DEFAULT.features, snippet=5, points=5, actor_size=6 * BANDS, band_depth=depth)
    features = np.zeros(band_bins(settings, 2), np.uint8)
    bands = Bands(settings, 2, Textons(forest, None).codes(depth), features)
    for now in range(rng.integers(1, 14)):
        (paths, leaves), points = random_frame(rng, forest), rng.integers(-7, 8, (5, 3), np.int32)
        bands.slide(points, leaves, len(paths), len(history[-5]) if now >= 5 else 0, now % 5)
        history.append(list(zip(points[:, 1], codewords(paths, depth), strict=False)))
    bands.describe(total)
    counts = np.zeros((2, BANDS, 1 << depth))
    for y, words in (point for frame in history[-5:] for point in frame):
        counts[[0, 1], 0 if y < -3 else 2 if y > 3 else 1, words] += 1
    assert np.abs(features - np.minimum(SCALE * np.sqrt(counts.ravel() / total), 255)).max() < 0.501
