import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from pycocotools import mask as coco

from kinegrove.edge.errors import InputError
from kinegrove.trainer.data.coco.dataset import read_coco
from kinegrove.trainer.data.coco.masks import box_rle, parse_mask, patch_rle, pixels, strays
from tests.seeds import rngs

SIZE = 20, 30
TRIANGLE = [2, 3, 22, 3, 2, 13]


def encoded(image):
    rle = coco.encode(np.asfortranarray(image, np.uint8))
    return {"size": rle["size"], "counts": rle["counts"].decode()}


@pytest.fixture
def read(tmp_path):
    """Reads a data set of one object with this segmentation."""

    def picture(segmentation, stated=True, masks=True):
        cv2.imwrite(str(tmp_path / "a.png"), np.zeros(SIZE, np.uint8))
        content = {
            "images": [{"id": 1, "file_name": "a.png", **({"height": SIZE[0], "width": SIZE[1]} if stated else {})}],
            "categories": [{"id": 1, "name": "cat"}],
            "annotations": [
                {"id": 9, "image_id": 1, "category_id": 1, "bbox": [2, 3, 20, 10], "segmentation": segmentation}
            ],
        }
        (tmp_path / "a.json").write_text(json.dumps(content))
        return read_coco([tmp_path / "a.json"], masks=masks).pictures[0]

    return picture


@given(rngs)
def test_run_lengths_are_read_and_written_as_pycocotools_does(rng):
    size = tuple(rng.integers(1, rng.choice([5, 300]), 2).tolist())
    (top, bottom), (left, right) = (np.sort(rng.choice(side + 1, 2, replace=False)).tolist() for side in size)
    image = np.zeros(size, bool)
    image[top:bottom, left:right] = rng.random((bottom - top, right - left)) < rng.choice([0.01, 0.5, 1])
    image[top, left] = True
    assert patch_rle(image[top:bottom, left:right], left, top, size) == encoded(image)
    loose = [count for pixel in image.T.ravel().tolist()[:50] for count in (1 - pixel, int(pixel))]
    rest = np.diff(np.flatnonzero(np.diff(image.T.ravel()[50:], prepend=False)), prepend=0, append=image.size - 50)
    for counts in (encoded(image)["counts"], loose + (rest.tolist() if image.size > 50 else [])):
        mask = parse_mask({"size": list(size), "counts": counts}, (0, 0, 1, 1), "")
        assert np.array_equal(pixels(mask, size), image)
        assert mask.rle(size) == encoded(image)


def test_the_largest_image_can_have_one_run():
    rle = patch_rle(np.ones((1, 1), bool), 8191, 8191, (8192, 8192))
    assert parse_mask(rle, (0, 0, 1, 1), "").counts.tolist() == [8192**2 - 1, 1]


def test_a_box_covers_the_pixels_that_it_touches_inside_the_image():
    image = np.zeros(SIZE, bool)
    assert box_rle(np.array([40, 2, 50, 9]), SIZE) == encoded(image)
    image[2:, :6] = True
    assert box_rle(np.array([-4, 2.7, 5.1, 99]), SIZE) == encoded(image)


@pytest.mark.parametrize("value", [[TRIANGLE], TRIANGLE, [[1, 1, 5, 5], [], TRIANGLE], [list(map(str, TRIANGLE))]])
def test_polygons_are_filled(read, value):
    filled = pixels(read(value).masks[0], SIZE)
    assert (filled[4, 3], filled[11, 20], filled.sum()) == (True, False, pytest.approx(100, abs=5))


def test_runs_may_be_written_in_quotes(read):
    assert pixels(read({"size": ["20", "30"], "counts": ["1", "599"]}).masks[0], SIZE).sum() == 599


def test_polygons_are_joined_and_may_leave_the_image(read):
    filled = pixels(read([[-9, -9, 5, -9, 5, 5, -9, 5], [3, 0, 99, 0, 99, 2, 3, 2]]).masks[0], SIZE)
    assert filled.sum() == 25 + 50


@pytest.mark.parametrize(
    "value",
    [
        *(None, [], [[]], {}, [[2, 3, 22, 13]], {"size": SIZE, "counts": [600]}, {"size": [], "counts": []}),
        [[2, 3, 22, 3, 22, 13, 2, 13]],
        [[2, 12, 21, 12, 21, 3, 2, 3, 2, 12]],
    ],
)
def test_nothing_and_the_box_itself_are_no_mask(read, value):
    assert read(value).masks == (None,)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        *(({"size": size, "counts": [1, 599]}, "size is") for size in (None, [600], [-20, -30], [20, "x"], [1e9, 1])),
        ({"size": [30, 20], "counts": [1, 599]}, r"height and width are \[20, 30\]"),
        *(({"size": SIZE, "counts": bad}, "whole numbers") for bad in (None, 7, [-1, 601], [2**70], [0.5, 599.5])),
        *(({"size": SIZE, "counts": bad}, "not COCO's RLE") for bad in ("1 2", "1é", "1o", "~0", "o" * 40 + "0")),
        *(({"size": SIZE, "counts": bad}, "fill its size") for bad in ([1, 2], [600, 600], "12", "Oib0", "ooooo?")),
        ([[1, 2, 3, 4, 5, 6, 7]], "odd count"),
        ([[1, 2, 3, 4, 5, None]], "holds null"),
        ("mask.png", "Give a list"),
        ([[0.1, 0.1, 0.7, 0.1, 0.1, 0.6]], "normalised"),
        ([[0, 0, 9e5, 9e5, -9e5, 0]], "pixels long"),
    ],
)
def test_a_faulty_mask_is_refused_by_name_unless_masks_are_not_wanted(read, value, message):
    with pytest.raises(InputError, match=rf"a\.json, annotation id 9: .*{message}"):
        read(value)
    assert read(value, masks=False).masks == ()


def test_with_no_stated_size_a_mask_is_held_to_the_image(read):
    picture = read({"size": [30, 20], "counts": [1, 599]}, stated=False)
    with pytest.raises(InputError, match=r"a\.json, annotation id 9: .*\[30, 20\]"):
        picture.read()


def test_a_mask_at_another_scale_strays_from_its_box(read):
    polygon = read(TRIANGLE).masks[0]
    box = np.array([2, 3, 22, 13])
    for mask in (polygon, read(encoded(pixels(polygon, SIZE))).masks[0]):
        assert [strays(mask, scale * box) for scale in (1, 0.5, 4)] == [False, True, True]
