import numpy as np
import pytest

from edge.errors import InputError
from edge.results import ActionResult, Detections, Poses
from firmware_runner.region import Region


def test_a_crop_follows_the_frames_size_and_results_return_to_its_pixels():
    image, region = np.arange(48 * 64).reshape(48, 64).astype(np.uint8), Region((10, 4, 40, 30))
    assert np.array_equal(region.crop(image), image[4:30, 10:40])
    doubled = image.repeat(2, 0).repeat(2, 1)
    assert np.array_equal(region.crop(doubled), doubled[8:60, 20:80])
    box, sure, action = np.float32([[1, 2, 3, 4]]), np.float32([0.5]), ActionResult(0, "idle", 0, {})
    poses = Poses(0, np.array([1]), box, sure, np.ones((1, 10, 3), np.float32))
    same, objects, people = region.restore([action, Detections(0, ["cart"], box, sure), poses])
    assert same is action
    assert objects.xyxy.tolist() == people.xyxy.tolist() == [[21, 10, 23, 12]]
    assert people.keypoints[0].tolist() == [[21, 9, 1]] * 10
    assert region.crop(image[:1, :1]).shape == (1, 1)


def test_a_region_outside_the_picture_names_its_size():
    with pytest.raises(InputError, match="outside the 64x48 picture"):
        Region((0, 0, 65, 48)).crop(np.zeros((48, 64), np.uint8))
