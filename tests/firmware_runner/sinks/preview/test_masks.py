import cv2
import numpy as np
import pytest

from kinegrove.edge.results import UNLABELLED, BoxMasks, Detections, Segments
from kinegrove.firmware_runner.overlay.palette import PALETTE
from kinegrove.firmware_runner.sinks.preview.masks import LONGEST_SIDE, OPACITY, mask_layer


def decoded(png):
    return cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED)[..., [2, 1, 0, 3]]


def objects(size, *boxes):
    rng, xyxy = np.random.default_rng(0), np.float32(boxes).reshape(-1, 4)
    sides = (np.ceil(xyxy[:, 2:]) - np.floor(xyxy[:, :2])).astype(int)
    patches = [rng.random((height, width)) < 0.7 for width, height in sides]
    return Detections(0, ["cart"] * len(xyxy), xyxy, np.ones(len(xyxy), np.float32), BoxMasks(patches, size))


@pytest.mark.parametrize(("size", "step"), [((121, 163), 1), ((810, 1440), 3)])
@pytest.mark.parametrize("classes", [(), ("wall", "floor")])
def test_the_surest_object_lies_over_the_others_and_over_classes(size, step, classes):
    found = objects(size, (10.5, 20.5, 90.2, 70), (50, 40, size[1], size[0]), (0, 0, 1, 1))
    mask = np.full(size, UNLABELLED, np.uint8)
    mask[60:] = 1 if classes else UNLABELLED
    segments = Segments(0, classes, mask.copy(), {}) if classes else None
    layer = decoded(mask_layer(segments, found))
    assert segments is None or np.array_equal(segments.mask, mask)
    for rank in (2, 1, 0):
        mask[found.mask[rank]] = len(classes) + rank
    expected = mask[step // 2 :: step, step // 2 :: step]
    assert np.array_equal(layer[..., 3], OPACITY * (expected != UNLABELLED))
    assert np.array_equal(layer[..., :3], PALETTE[expected])


@pytest.mark.parametrize(("size", "sent"), [((1, 1), (1, 1)), ((2, 8192), (1, 456)), ((960, 7), (LONGEST_SIDE, 4))])
def test_a_frame_of_any_shape_and_no_objects_gives_a_small_clear_layer(size, sent):
    assert np.array_equal(decoded(mask_layer(None, objects(size)))[..., 3], np.zeros(sent))


def test_boxes_alone_give_no_layer():
    assert mask_layer(None, Detections(0, ["cart"], np.float32([[0, 0, 9, 9]]), np.float32([1]))) is None
