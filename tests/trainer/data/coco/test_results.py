import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kinegrove.edge.errors import InputError
from kinegrove.trainer.data.coco.results import box_results, read_boxes
from tests.damage import slots
from tests.trainer.data.coco.test_dataset import ODD_JSON, write


def test_results_are_rounded_and_read_back(tmp_path):
    rows = box_results("a", np.float32([[1.234, 2, 11.234, 22]]), np.float32([0.1234567]), np.array([7]))
    assert rows == [{"image_id": "a", "category_id": 7, "bbox": [1.23, 2, 10, 20], "score": 0.1234567}]
    rows += [{"image_id": 0, "bbox": box} for box in ([1, 2, 3, 4], [5, 5, 0, 5], [2, 2, 2, 2])]
    boxes = read_boxes(write(tmp_path, rows), {})
    np.testing.assert_allclose(boxes["a"], [[1.23, 2, 11.23, 22, 0.1234567]], rtol=1e-6)
    assert boxes[0].tolist() == [[1, 2, 4, 6, 1], [2, 2, 4, 4, 1]]
    assert list(read_boxes(write(tmp_path, rows), {"0": tmp_path})) == ["a", "0"]
    assert read_boxes(write(tmp_path, []), {}) == {}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"images": []}, "not COCO results"),
        ([{"image_id": 1, "bbox": [0.1, 0.1, 0.5, 0.5]}], "normalised"),
        ([{"image_id": 1, "bbox": [1, 2, 3, 4], "score": math.nan}, 3], "1: score is nan.*\n.*2: not a JSON object"),
    ],
)
def test_faults_are_named(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read_boxes(write(tmp_path, content), {})


@settings(max_examples=150)
@given(st.data(), ODD_JSON)
def test_any_changed_value_is_refused_or_read(tmp_path_factory, data, value):
    content = [json.loads('[{"image_id": 1, "bbox": [1, 2, 3, 4], "score": 0.5}]')]
    holder, key = data.draw(st.sampled_from(list(slots(content))))
    holder[key] = value
    try:
        found = read_boxes(write(tmp_path_factory.getbasetemp(), content[0], "results.json"), {})
    except InputError as error:
        assert "results.json" in str(error)
    else:
        assert all(np.isfinite(boxes).all() and (boxes[:, :2] < boxes[:, 2:4]).all() for boxes in found.values())


def test_boxes_of_another_photo_are_refused(tmp_path):
    path = write(tmp_path, [{"image_id": 1, "bbox": [2, 2, 9, 9], "file_name": "old\\b.jpg"}])
    assert list(read_boxes(path, {1: tmp_path / "b.jpg"})) == [1]
    with pytest.raises(InputError, match=r"found in old.b.jpg, but image_id 1 is now .*a.jpg"):
        read_boxes(path, {1: tmp_path / "a.jpg"})
