"""What a fold's model learned must stay the same when that fold's data is swapped for other data."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from kinegrove.edge.action.events import EventRule
from kinegrove.edge.action.hsrm import pair_bins
from kinegrove.edge.action.model import ActionModel
from kinegrove.edge.action.textons import Textons
from kinegrove.edge.bundle.fields import Fields
from kinegrove.export.quantise import quantise_task
from kinegrove.trainer.jobs.workers import start_workers
from kinegrove.trainer.learn import linear_head
from kinegrove.trainer.tasks.action.encode import Examples
from kinegrove.trainer.tasks.action.features import Extracted, choose_voxels
from kinegrove.trainer.tasks.action.heads import fit_heads
from kinegrove.trainer.tasks.action.held_out import rule_section
from kinegrove.trainer.tasks.action.recipe import DEFAULT
from kinegrove.trainer.tasks.action.textons import grow_textons

FEATURES = replace(DEFAULT.features, pair_trees=4, pair_depth=1, band_depth=2)
RECIPE = replace(DEFAULT, features=FEATURES, trees=5, depth=2)
FOLDS, LABELS, CLASSES = np.arange(6) % 3, np.arange(6) // 3, ["clap", "wave"]
SWAPPED = 1


def fitted(seed, workers):
    """The forest, the whole model and the folds' models.

    The `seed` draws all that comes from one fold: its cuboids, its snippets, and the bins of the trees grown on it.
    """
    fixed, drawn, clips = np.random.default_rng(9), np.random.default_rng(seed), np.arange(6).repeat(16)
    voxels = choose_voxels(FEATURES, fixed)
    cuboids = [
        (drawn if fold == SWAPPED else fixed).integers(0, 256, (60, voxels.size // 4), np.uint8) for fold in FOLDS
    ]
    extracted = Extracted(voxels, [SimpleNamespace(cuboids=own) for own in cuboids], RECIPE, 0)
    forest = grow_textons(extracted, LABELS, FOLDS, np.random.default_rng(0), workers)
    bost_bins = Textons.read(Fields(forest.section(), "textons"), FEATURES).bins(FEATURES)
    nodes, trees = 2 * forest.sizes, np.arange(RECIPE.trees)
    owners = [
        np.r_[trees.repeat(nodes), trees.repeat((bost_bins - nodes.sum()) // len(trees))],
        trees[: FEATURES.pair_trees].repeat(len(pair_bins(FEATURES, True)) // FEATURES.pair_trees),
    ]
    features = []
    for own in owners:
        usual, other = (rng.integers(0, 120, (len(clips), len(own))) for rng in (fixed, drawn))
        swapped = (FOLDS[clips, None] == SWAPPED) | (forest.folds[own] == SWAPPED)
        features.append(np.uint8(np.where(swapped, other, usual + 30 * LABELS[clips, None])))
    examples = Examples(*features, LABELS[clips], clips, 0 * clips, clips < 0, 0 * clips)
    return forest, *fit_heads(examples, None, forest, FOLDS, FOLDS >= 0, 2, RECIPE, fixed, workers)


def learned(model):
    """The heads are without the factor that calibration chose."""
    sections = model.sections
    heads = (np.c_[sections[name]["weights"], sections[name]["biases"]] for name in ("bost", "hsrm"))
    subspaces = (sections["familiarity"][key] for key in ("means", "axes", "scales", "typical"))
    return [sections["textons"]["probes"], *subspaces, *(head / np.linalg.norm(head) for head in heads)]


def alike(first, second):
    pairs = zip(learned(first), learned(second), strict=True)
    return [a.shape == b.shape and np.allclose(a, b, atol=1e-6) for a, b in pairs]


@pytest.fixture
def workers(empty_cache):
    with start_workers(1) as workers:
        yield workers


def test_no_tree_head_or_subspace_of_a_folds_model_has_seen_the_fold(workers, monkeypatch):
    monkeypatch.setattr(linear_head, "PENALTIES", linear_head.PENALTIES[:1])
    (_, whole, models), (_, other_whole, other_models) = fitted(0, workers), fitted(1, workers)
    assert all(alike(models[SWAPPED], other_models[SWAPPED]))
    assert not any(alike(whole, other_whole))
    assert not any(alike(models[0], other_models[0]))


def test_a_folds_model_loads_with_the_other_folds_trees(workers):
    forest, _, models = fitted(0, workers)
    assert list(models) == [0, 1, 2]
    for fold, own in models.items():
        section = {"classes": CLASSES, **own.sections, "events": rule_section(EventRule({}, {}), CLASSES)}
        model = ActionModel(Fields(quantise_task("action", section), "action"))
        assert model.textons.forest.trees == np.count_nonzero(forest.folds != fold) < RECIPE.trees
