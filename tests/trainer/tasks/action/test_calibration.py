import numpy as np
import pytest
from scipy.special import softmax

from kinegrove.trainer.tasks.action.calibration import HeldOut, fit_fusion, fit_sharpening, sharpen


def honest_scores(rng, count=4000, classes=4):
    """Scores, and labels that are drawn from them."""
    scores = softmax(rng.normal(0, 2, (count, classes)), axis=1)
    return scores, (rng.random((count, 1)) > scores.cumsum(axis=1)).sum(axis=1)


def test_timid_scores_are_sharpened_back_to_the_truth():
    scores, labels = honest_scores(np.random.default_rng(0))
    assert fit_sharpening(sharpen(scores, 1 / 8), HeldOut(labels, 4000)) == pytest.approx(8, rel=0.1)


def test_fusion_ignores_a_useless_head_and_tames_a_boastful_one():
    rng = np.random.default_rng(0)
    (scores, labels), (noise, _) = honest_scores(rng), honest_scores(rng)
    boastful = sharpen(scores, 1.5)
    fusion = fit_fusion(noise, boastful, HeldOut(labels, 4000), 4, by_sensitivity=False)
    fused = fusion(noise, boastful)
    assert fusion.alphas.min() >= 0.8
    assert fused.max(axis=1).mean() == pytest.approx((fused.argmax(axis=1) == labels).mean(), abs=0.03)


@pytest.mark.parametrize("by_sensitivity", [False, True])
def test_each_class_gets_its_own_weight(by_sensitivity):
    cases = np.arange(900) % 4
    labels = np.minimum(cases, 2)
    # Each head is sure of its own false alarms for one class, so that class must lean on the other head.
    bost = np.array([[0.6, 0.2, 0.2], [0.2, 0.6, 0.2], [0.9, 0.0, 0.1], [0.2, 0.2, 0.6]])[cases]
    hsrm = np.array([[0.6, 0.2, 0.2], [0.2, 0.6, 0.2], [0.2, 0.2, 0.6], [0.0, 0.9, 0.1]])[cases]
    fusion = fit_fusion(bost, hsrm, HeldOut(labels, 900), 3, by_sensitivity)
    assert fusion.alphas[0] > fusion.alphas[1]


def test_a_few_faultless_clips_do_not_prove_certainty():
    labels = np.arange(200) % 2
    scores = np.array([[0.7, 0.3], [0.3, 0.7]])[labels]
    few, many = (sharpen(scores, fit_sharpening(scores, HeldOut(labels, clips))).max() for clips in (4, 200))
    assert few < 0.93 < 0.99 < many
