"""Each head, fitted, quantised and run as a device runs it."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from sklearn.tree import DecisionTreeClassifier

from kinegrove.edge.action.forest_head import ForestHead
from kinegrove.edge.action.model import read_head
from kinegrove.edge.bundle.fields import Fields
from kinegrove.export.quantise import quantise_head
from kinegrove.trainer.learn.linear_head import fit_linear_heads
from kinegrove.trainer.learn.trees import forest_table, from_sklearn
from kinegrove.trainer.tasks.action.forest_head import fit_forest_head
from kinegrove.trainer.tasks.action.kmeans_head import fit_kmeans_head
from kinegrove.trainer.tasks.action.recipe import PAPER
from tests import naive
from tests.seeds import rngs

SETTINGS = replace(PAPER.features, pair_trees=2, pair_depth=1)
WIDTH = 2 * 7 * 4


def scores(head, features, classes):
    out = np.zeros((len(features), classes))
    for row, own in zip(features, out, strict=True):
        head(row, own)
    return out


def shipped(section):
    return Fields(quantise_head(Fields(section, "head")), "head")


@pytest.mark.parametrize("kind", ["linear", "forest", "kmeans"])
def test_heads_learn_clusters_and_leave_room_for_an_absent_class(kind):
    rng = np.random.default_rng(0)
    labels = rng.choice([0, 1, 3], 400)
    features = (rng.integers(20, 120, (4, WIDTH))[labels] + rng.integers(0, 60, (400, WIDTH))).astype(np.uint8)
    known = features[:300], labels[:300], 4
    fit = {
        "linear": lambda: fit_linear_heads(*known),
        "forest": lambda: [fit_forest_head(*known, rng)],
        "kmeans": lambda: [fit_kmeans_head(*known, SETTINGS, rng)],
    }
    for section in fit[kind]():
        out = scores(read_head(shipped(section), kind, SETTINGS, WIDTH, 4), features[300:], 4)
        assert np.allclose(out.sum(axis=1), 1)
        assert np.array_equal(out.argmax(axis=1), labels[300:])


@given(rngs)
def test_converted_trees_answer_as_scikit_learns_do(rng):
    features, labels = rng.integers(0, rng.choice([1, 3, 256]), (80, 5), np.uint8), np.arange(40) % 3
    fitted = [DecisionTreeClassifier(max_depth=depth, random_state=0).fit(features[:40], labels) for depth in (2, 5)]
    trees, leaves = zip(*(from_sklearn(tree.tree_) for tree in fitted), strict=True)
    head = ForestHead(shipped({**forest_table(trees), "posteriors": np.concatenate(leaves, dtype=np.float32)}), 5, 3)
    expected = np.mean([tree.predict_proba(features) for tree in fitted], axis=0)
    assert np.abs(scores(head, features, 3) - expected).max() < 0.01


@settings(max_examples=10)
@given(rngs)
def test_the_kmeans_forest_follows_the_best_match_at_every_level(rng):
    features = rng.integers(0, 256, (260, WIDTH), np.uint8)
    section = fit_kmeans_head(features[:250], rng.integers(3, size=250), 3, SETTINGS, rng)
    table = shipped(section)
    assert len(section["nodes"]) > 40, "some clusters must have been split again"
    head = read_head(table, "kmeans", SETTINGS, WIDTH, 3)
    for query, out in zip(features[250:], scores(head, features[250:], 3), strict=True):
        votes = np.zeros(3)
        for tree, own in enumerate(np.split(query, 2)):
            nodes, child = section["nodes"][section["roots"][tree] :], 0
            while child >= 0:
                siblings = [child]
                while nodes[siblings[-1], 3] >= 0:
                    siblings.append(nodes[siblings[-1], 3])
                similar = [naive.pyramid_match(own, section["centroids"][nodes[each, 0]], 2) for each in siblings]
                child = nodes[siblings[np.argmax(similar)], 2]
            votes += table.content["posteriors"][section["roots"][tree] + tree + ~child]
        assert np.allclose(out, votes / votes.sum())
