import copy

import numpy as np
import pytest
from hypothesis import given

from kinegrove.edge.bundle.container import BUNDLE, read_container
from kinegrove.edge.bundle.models import Bundle
from kinegrove.edge.detect.masks import WINDOW, Masker, MaskModel, MaskScorer, paint_mask
from kinegrove.edge.errors import InputError
from kinegrove.edge.imaging.pyramid import Pyramid
from tests import naive_masks as naive
from tests.naive_pose import random_full_trees
from tests.seeds import rngs

CELLS = int(np.prod(WINDOW))


def random_model(rng, stages):
    mean = rng.integers(-128, 128, rng.integers(1, 9, 2), np.int8)
    return MaskModel(mean, [random_full_trees(rng, 2, CELLS) for _ in range(stages)])


def random_channels(rng, scorer):
    """Often of little contrast, so that cells share colours and links."""
    return rng.normal(128, rng.choice([5, 20, 200]), scorer.grid.shape).clip(0, 255).astype(np.uint8)


@given(rngs)
def test_every_stage_sees_and_scores_as_its_twin_does(rng):
    model = random_model(rng, rng.integers(3))
    scorer = MaskScorer(model)
    scorer(random_channels(rng, scorer).ravel())  # Nothing of an earlier box may linger.
    channels, scores = random_channels(rng, scorer), naive.start(model.mean)
    for trees in model.stages:
        scores = naive.staged(trees, naive.planes(channels, scores), scores)
    assert np.array_equal(scorer(channels.ravel()), scores)
    assert np.array_equal(scorer.cues(), naive.planes(channels, scores).ravel())


@pytest.mark.parametrize(("leaf", "score"), [(-128, -4096), (127, 4096)])
def test_the_largest_model_of_one_colour_does_not_overflow(leaf, score):
    trees = random_full_trees(np.random.default_rng(0), 2, CELLS, 256)
    trees.values[:] = leaf
    scorer = MaskScorer(MaskModel(np.full((53, 55), leaf, np.int8), [trees] * 8))
    channels = np.full(scorer.grid.shape, 255, np.uint8)
    scores = scorer(channels.ravel()).astype(int)
    assert (scores[naive.INSIDE] == score).all()
    assert np.array_equal(scorer.cues(), naive.planes(channels, scores).ravel())


@given(rngs)
def test_painting_interpolates_the_scores(rng):
    scores = rng.integers(-4096, 4097, rng.integers(11, 40, 2), np.int16)
    corner = rng.integers(500, size=2)
    box = np.r_[corner, corner + rng.integers(1, rng.choice([20, 200, 2000], 2))].astype(np.int32)
    expected = naive.painted(scores, box / 16) > 0
    out = np.full(expected.shape, 9, np.uint8)
    paint_mask(scores, box, np.full((3, out.shape[1]), 9999, np.int32), out)
    assert np.array_equal(out, expected)


@given(rngs)
def test_a_patch_covers_the_pixels_that_its_box_touches(rng):
    size = rng.integers(1, 60, 2).tolist()
    pyramid = Pyramid(size).load(rng.integers(0, 256, size, np.uint8))
    xyxy = np.float32([*np.sort(rng.random((3, 2, 2)) * size[::-1], axis=1).reshape(-1, 4), [0, 0, *size[::-1]]])
    patches = Masker({"cat": random_model(rng, 1)})(pyramid, ["cat", "dog", "cat", "cat"], xyxy)
    assert [each.shape[::-1] for each in patches] == list(map(tuple, np.ceil(xyxy[:, 2:]) - np.floor(xyxy[:, :2])))
    assert patches[1].all(), "a class without masks fills its box"


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda masks: masks.clear(), "`masks`, a list of 1 to 2"),
        (lambda masks: masks[0].update(label=2), "`label`"),
        (lambda masks: masks[1].update(label=0), r"masks\[1\] repeats a label"),
        (lambda masks: masks[0].update(mean=np.zeros((4, 4), np.int16)), "`mean`"),
        (lambda masks: masks[0].update(mean=np.zeros((54, 54), np.int8)), "too large"),
        (lambda masks: masks[0].update(mean=np.zeros((119, 1), np.int8)), "too large"),
        (lambda masks: masks[0].update(stages=masks[0]["stages"][:1] * 9), "`stages`"),
        (lambda masks: masks[0]["stages"][0]["pairs"].put(0, CELLS), "a cell outside"),
        (lambda masks: masks[0]["stages"][0]["pairs"].put(1, CELLS), "a cell outside"),
        (lambda masks: masks[0]["stages"][0]["nodes"].put([2, 3], [2, 1]), "full trees"),
    ],
)
def test_damaged_masks_are_refused(detector, harm, message):
    content = copy.deepcopy(read_container(detector, BUNDLE))
    harm(content["tasks"]["detector"]["masks"])
    with pytest.raises(InputError, match=message):
        Bundle.check(content, "model.kgb")
