from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from scipy.special import softmax

from kinegrove import InputError, Pipeline
from kinegrove.edge.action.events import THRESHOLDS
from kinegrove.edge.action.familiarity import WEIGHT, Familiarity, Novelty, off_subspace
from kinegrove.edge.bundle.container import BUNDLE, read_container
from kinegrove.edge.results import Event
from kinegrove.export.container import pack_container
from kinegrove.trainer.learn.linear_head import fit_linear_heads
from kinegrove.trainer.tasks.action.subspaces import fit_subspaces
from tests.scenes import play, scene
from tests.seeds import rngs

FROZEN = Path(__file__).parents[2] / "fixtures/format-1/default.kgb"


@given(rngs)
def test_the_distance_from_a_subspace_is_what_its_axes_leave(rng):
    size, count = rng.integers(8, 2000), rng.integers(5)
    features, mean = rng.choice(np.uint8(rng.choice([[0, 255], [3, 9]])), (2, size))
    basis = np.linalg.qr(rng.normal(size=(size, count)))[0].T
    scales = np.float32(np.abs(basis).max(axis=1) / 127)
    axes, away = np.ascontiguousarray(np.rint(basis / scales[:, None]), np.int8), features - mean.astype(float)
    left = away - basis.T @ (basis @ away)
    assert off_subspace(features, mean, axes, scales) == pytest.approx(left @ left, abs=1 + 0.02 * away @ away)
    exact = away @ away - np.sum((axes @ away * scales) ** 2)
    assert off_subspace(features, mean, axes, scales) == pytest.approx(max(exact, 1), abs=1.01)
    assert off_subspace(mean, mean, axes, scales) == 1


def test_familiarity_falls_with_the_output_and_with_what_the_class_never_varies_in():
    rng, (usual, novel) = np.random.default_rng(0), np.kron(np.eye(2), np.ones(150))
    noise = rng.normal(0, 8, (81, 300))
    features = np.uint8(100 + noise[1:] + rng.uniform(-40, 40, (80, 1)) * usual)
    measure = Familiarity(5.0, **fit_subspaces(features, np.ones(80, int), 2))

    def familiarity(change, output):
        bost = np.uint8(np.r_[rng.integers(256, size=9), 100 + noise[0] + change])
        return measure(bost, softmax(5 * np.array([1 - output, output])), 1)

    typical = familiarity(0, 1)
    assert typical == pytest.approx(1, abs=0.1)
    assert [familiarity(0, 1.4), familiarity(0, 0.6)] == pytest.approx([typical, typical - 0.4])
    assert familiarity(40 * usual, 1) == pytest.approx(typical, abs=0.05)
    assert familiarity(40 * novel, 1) == pytest.approx(typical - WEIGHT * np.log(np.hypot(1, 5 / 2**0.5)), abs=0.08)


@given(rngs)
def test_novelty_is_the_ridge_fits_distance_from_its_target(rng):
    features, classes = rng.integers(0, 256, (41, 12), np.uint8), int(rng.integers(2, 7))
    head = rng.choice(fit_linear_heads(features[1:], rng.integers(classes, size=40), classes))
    outputs = (head["weights"] @ features[0] + head["biases"]).astype(float)
    novelty, label = Novelty(rng.uniform(1, 20), rng.uniform(0.3, 1, classes)), rng.integers(classes)
    expected = 1 - np.linalg.norm(outputs - np.eye(classes)[label]) / novelty.limits[label]
    assert novelty(features[0], softmax(novelty.sharpening * outputs), label) == pytest.approx(expected, abs=1e-3)


def held_back(lenient, strict):
    """The events that each bundle starts. The labels of their snippets must be the same."""
    images = scene("sweep", seed=9) + scene("bounce", seed=9)
    assert play(Pipeline(strict), images) == play(Pipeline(lenient), images)
    events = (play(Pipeline(path), images, kind=Event) for path in (lenient, strict))
    return [[event.label for event in own if event.state == "start"] for own in events]


def altered(source, path, section, **fields):
    content = read_container(source, BUNDLE)
    content["tasks"]["action"].setdefault(section, {}).update(fields)
    path.write_bytes(pack_container(content, BUNDLE))
    return path


def test_a_bundles_thresholds_hold_events_back_and_leave_labels_alone(bundle, tmp_path):
    def with_sweep_at(value):
        return altered(bundle, tmp_path / "model.kgb", "events", thresholds=np.float32([0, 0, value]))

    assert held_back(bundle, with_sweep_at(THRESHOLDS[1])) == [["sweep", "bounce"], ["bounce"]]
    with pytest.raises(InputError, match="a threshold outside"):
        Pipeline(with_sweep_at(THRESHOLDS[1] + 1))


def test_the_limits_of_format_1_hold_events_back_and_leave_labels_alone(tmp_path):
    def with_sweep_at(value):
        return altered(FROZEN, tmp_path / "model.kgb", "novelty", sharpening=6.0, limits=np.float32([9, 9, value]))

    assert held_back(FROZEN, with_sweep_at(0.01)) == [["sweep", "bounce"], ["bounce"]]
    with pytest.raises(InputError, match="a limit outside"):
        Pipeline(with_sweep_at(0))
