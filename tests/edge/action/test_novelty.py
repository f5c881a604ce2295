import numpy as np
import pytest
from hypothesis import given
from kinegrove.edge.action.novelty import Novelty
from scipy.special import softmax

from kinegrove import InputError, Pipeline
from kinegrove.edge.bundle.container import BUNDLE, read_container
from kinegrove.edge.results import Event
from kinegrove.export.container import pack_container
from kinegrove.trainer.learn.linear_head import fit_linear_head
from kinegrove.trainer.tasks.action.calibration import LEAST_LIMIT, NOVELTY_MARGIN, UNFITTED_LIMIT, fit_novelty
from tests.scenes import play, scene
from tests.seeds import rngs


@given(rngs)
def test_novelty_is_the_ridge_fits_distance_from_its_target(rng):
    features, classes = rng.integers(0, 256, (41, 12), np.uint8), int(rng.integers(2, 7))
    head = fit_linear_head(features[1:], rng.integers(classes, size=40), classes)
    outputs = (head["weights"] @ features[0] + head["biases"]).astype(float)
    novelty, label = Novelty(rng.uniform(1, 20), rng.uniform(0.3, 1, classes)), rng.integers(classes)
    expected = np.linalg.norm(outputs - np.eye(classes)[label]) / novelty.limits[label]
    assert novelty(softmax(novelty.sharpening * outputs), label) == pytest.approx(expected, abs=1e-3)


def test_a_limit_follows_its_class_but_is_never_tight():
    outputs = np.array([[1, 0, 0], [0.3, 0.7, 0], [0.4, 0.6, 0], [0.9, 0.1, 0]])
    limits = fit_novelty(softmax(5 * outputs, axis=1), np.array([0, 1, 1, 1]), 5).limits
    assert limits == pytest.approx([LEAST_LIMIT, 0.4 * np.sqrt(2) + NOVELTY_MARGIN, UNFITTED_LIMIT])


def test_a_bundles_limits_hold_events_back_and_leave_labels_alone(bundle, tmp_path):
    def with_limits(*limits):
        content = read_container(bundle, BUNDLE)
        content["tasks"]["action"]["novelty"]["limits"] = np.array(limits, np.float32)
        (tmp_path / "model.kgb").write_bytes(pack_container(content, BUNDLE))
        return Pipeline(tmp_path / "model.kgb")

    images = scene("sweep", seed=9) + scene("bounce", seed=9)
    strict = with_limits(1, 1, 0.01)
    assert play(strict, images) == play(Pipeline(bundle), images)
    assert [event.label for event in play(Pipeline(bundle), images, kind=Event)[::2]] == ["sweep", "bounce"]
    assert [event.label for event in play(strict, images, kind=Event)[::2]] == ["bounce"]
    with pytest.raises(InputError, match="a limit outside"):
        with_limits(1, 1, 0)
