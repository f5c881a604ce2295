"""What a detector is shown as objects and as background."""

import cv2
import numpy as np
import pytest

from kinegrove.trainer.data.pictures import Picture
from kinegrove.trainer.tasks.detect.fit import default_min_height
from kinegrove.trainer.tasks.detect.rescorer import fit_calibration
from kinegrove.trainer.tasks.detect.scenes import Augmented, Scene, augment
from kinegrove.trainer.tasks.detect.shapes import choose_shapes

NONE = np.zeros((0, 4))


def boxes_of(*aspects, count=40):
    widths = 100 * np.repeat(aspects, count) * np.random.default_rng(0).uniform(0.8, 1.25, len(aspects) * count)
    return np.column_stack([np.zeros((len(widths), 2)), widths, np.full(len(widths), 100)])


@pytest.mark.parametrize("aspects", [(0.4,), (1.0, 3.0), (0.3, 1.0, 3.5)])
def test_a_class_gets_a_window_for_each_of_its_shapes(aspects):
    assert [shape.aspect for shape in choose_shapes(boxes_of(*aspects))] == pytest.approx(aspects, rel=0.15)


def test_a_few_objects_share_one_window():
    assert len(choose_shapes(boxes_of(1.0, 3.0, count=5))) == 1


def test_crowds_and_unlabelled_regions_are_not_background():
    objects, crowd = np.array([[0, 0, 10, 20.0]]), np.array([[0, 0, 50, 50.0]])
    boxes = np.array([[0, 0, 10, 20], [20, 20, 30, 40], [60, 0, 70, 20], [90, 0, 100, 20.0]])
    assert Augmented(None, objects, objects, crowd, None, 12).match(boxes)[0] == pytest.approx([1, -1, 0, 0])
    known = np.array([[55, 0, 75, 50.0]])
    assert Augmented(None, objects, objects, NONE, known, 12).match(boxes)[0] == pytest.approx([1, -1, 0, -1])


@pytest.mark.parametrize("size", [(200, 300), (2400, 3600)])
def test_boxes_move_with_the_augmented_picture(tmp_path, size):
    image, box = np.zeros(size, np.uint8), np.array([[0.1, 0.3, 0.3, 0.7]]) * (size[::-1] * 2)
    cv2.rectangle(image, box[0, :2].astype(int), box[0, 2:].astype(int) - 1, 255, -1)
    cv2.imwrite(str(tmp_path / "a.png"), image)
    scene, sides = Scene(Picture.unlabelled(tmp_path / "a.png", 1), box, np.ones(1, bool), NONE), set()
    for rng in np.random.default_rng(0).spawn(8):
        augmented = augment(scene, 96, True, rng)
        luma = augmented.pyramid.planes[0, : np.prod(augmented.pyramid.size)].reshape(augmented.pyramid.size)
        middle = np.argwhere(luma > np.mean([luma.min(), luma.max()])).mean(axis=0)[::-1] + 0.5
        assert augmented.sought.reshape(2, 2).mean(axis=0) == pytest.approx(middle, abs=1)
        assert max(luma.shape) < 1200
        sides.add(middle[0] > luma.shape[1] / 2)
    assert sides == {False, True}


def test_the_smallest_height_falls_only_for_small_objects():
    assert default_min_height(np.r_[[50] * 10, [200] * 90]) == 96
    assert default_min_height(np.r_[[50] * 40, [200] * 60]) == 50


def test_calibration_finds_the_true_line_and_survives_having_no_mistake():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 4, 20_000)
    right = rng.random(20_000) < 1 / (1 + np.exp(1 - 0.5 * logits))
    assert fit_calibration(logits, right) == pytest.approx((0.5, -1), abs=0.05)
    assert fit_calibration(np.full(9, 5.0), np.ones(9, bool)) == pytest.approx((1, 0), abs=0.2)
