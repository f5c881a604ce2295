import json
import math

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kinegrove.edge.errors import InputError
from kinegrove.trainer.data.boxes.dataset import pictures_to_predict
from kinegrove.trainer.data.boxes.entries import MAX_ENTRIES
from kinegrove.trainer.data.coco.dataset import read_coco
from kinegrove.trainer.data.pictures import map_pictures
from kinegrove.trainer.jobs.workers import start_workers
from tests.damage import slots

ODD_JSON = st.recursive(
    st.sampled_from([None, True, 0, 1, -1, 0.5, 10**400, 1e39, math.nan, math.inf, "", "1", "\0", "\ud800", "x" * 999])
    | st.floats()
    | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(["id", "counts"]), inner),
    max_leaves=5,
)


def write(folder, content, name="data.json"):
    (folder / name).write_text(json.dumps(content))
    return folder / name


def note(category_id=3, **fields):
    return {"image_id": 0, "category_id": category_id, **fields}


def sample():
    return {
        "images": [{"id": 0, "file_name": "images\\a.png", "width": 40, "height": 30}],
        "categories": [{"id": 3, "name": "person", "keypoints": ["neck", "left_hip"]}, {"id": 5, "name": "dog"}],
        "annotations": [
            note(id=1, bbox=[-2, 4, 10, 40], area=99, keypoints=[2, 5, 1, 7, 8, 0], sticks=[[1, 2, 3, 4]] * 6),
            note(5, id=2, segmentation=[[1, 2, 9, 2, 9, 8], [3, 3, 4, 4, 3, 12]], iscrowd=0),
        ],
    }


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("coco")
    (folder / "images").mkdir()
    cv2.imwrite(str(folder / "images" / "a.png"), np.zeros((30, 40, 3), np.uint8))
    return folder


def test_boxes_are_read_as_given_or_outlined(folder):
    content = sample()
    content["annotations"] += [
        note(keypoints=[2, 5, 1, 7, 8, 2], ignore=1),
        note(bbox=["1", "1", "2", "2"], iscrowd="0", image_id="0"),
        note(bbox=[5, 5, 0, 9]),
    ]
    data = read_coco([write(folder, content)])
    (picture,) = data.pictures
    assert (data.classes, data.category_ids) == (["person", "dog"], [3, 5])
    assert (picture.path, picture.id, picture.size) == (folder / "images" / "a.png", 0, (40, 30))
    assert picture.boxes.tolist() == [[-2, 4, 8, 44], [1, 2, 9, 12], [2, 5, 7, 8], [1, 1, 3, 3]]
    assert picture.labels.tolist() == [0, 1, 0, 0]
    assert picture.crowd.tolist() == [False, False, True, False]
    assert picture.keypoints is None


def test_keypoints_pass_over_other_categories_and_keep_unlabelled_people(folder):
    content = sample()
    assert read_coco([write(folder, content)], need="keypoints").pictures[0].sticks[0, 5].tolist() == [[1, 2], [3, 4]]
    content["annotations"].append(note(bbox=[1, 1, 5, 5]))
    data = read_coco([write(folder, content)], need="keypoints")
    expected = np.zeros((2, 14, 3))
    expected[0, 1] = 2, 5, 1
    assert data.classes == ["person"] and data.pictures[0].sticks is None
    np.testing.assert_array_equal(data.pictures[0].keypoints, expected)
    del content["annotations"][0]
    with pytest.raises(InputError, match="Skeletons are needed, not loose points"):
        read_coco([write(folder, content)], need="keypoints")


def test_files_merge_by_name_and_unused_categories_go(folder):
    first, second = sample(), sample()
    first["categories"][:0] = [{"id": 0, "name": "person"}, {"id": 9, "name": "mob"}]
    first["annotations"].append(note(9, bbox=[1, 1, 5, 5], iscrowd=1))
    second["categories"] = [{"id": 3, "name": "cat"}, {"id": 5, "name": "person"}, {"id": 1, "name": "cow"}]
    second["annotations"].append(note(1, bbox=[1, 1, 5, 5]))
    data = read_coco([write(folder, first), write(folder, second, "second.json")])
    assert (data.classes, data.category_ids) == (["person", "dog", "cat", "cow"], [3, 5, 2, 1])
    assert [picture.labels.tolist() for picture in data.pictures] == [[0, 1], [2, 0, 3]]


def test_all_problems_come_at_once(folder):
    content = sample()
    content["images"] += [content["images"][0], {"id": 1, "file_name": "gone.png"}]
    content["images"].append({"id": 2, "file_name": "images/a.png"})
    content["annotations"] += [
        note(id=7, image_id=8),
        note(4),
        note(bbox=[1, math.nan, 2, 2]),
        note(bbox=[40, 1, 2, 2]),
        note(bbox=[9, 9, -2, 2]),
        note(),
        note(image_id=1, bbox=[1, 1, 5, 5]),
        note(image_id=2, bbox=[0.5, 0.5, 0.9, 0.9]),
    ]
    with pytest.raises(InputError) as caught:
        read_coco([write(folder, content), write(folder, [note()], "results.json"), folder / "images" / "a.png"])
    causes = ["image id 0: the id is used twice", "no file 'gone.png'", "annotation id 7: image_id 8", "category_id 4"]
    causes += [
        "bbox holds nan",
        "outside 'a.png'",
        "negative",
        "no bbox",
        "normalised",
        "as COCO results",
        "not valid JSON",
    ]
    for line, cause in zip(str(caught.value).splitlines(), causes, strict=True):
        assert cause in line and line.startswith(str(folder))


def test_limits(folder, monkeypatch):
    monkeypatch.setitem(MAX_ENTRIES, "annotations", 1)
    with pytest.raises(InputError, match="more than 1 annotations"):
        read_coco([write(folder, sample())])
    monkeypatch.setattr("kinegrove.trainer.data.coco.fields.MAX_BYTES", 9)
    with pytest.raises(InputError, match="larger than"):
        read_coco([folder / "data.json"])


def test_wrong_sizes_are_listed_together(folder):
    content = sample()
    content["images"] += [
        {"id": side + 1, "file_name": "images/a.png", "width": side, "height": 40} for side in (0, 30, 50)
    ]
    with start_workers(1) as workers, pytest.raises(InputError) as caught:
        map_pictures("Reading", lambda picture, image: None, read_coco([write(folder, content)]).pictures, workers)
    swapped, other = str(caught.value).splitlines()
    assert "a.png: the image is 40x30, but the COCO file says 30x40" in swapped and "EXIF" in swapped
    assert "50x40" in other and "EXIF" not in other


def test_pictures_to_predict(folder, tmp_path):
    image = folder / "images" / "a.png"
    listing = write(tmp_path, {"images": [{"id": "x", "file_name": "a.png"}], "annotations": "not read"})
    for source, id in ((image, 1), (folder, 1), (listing, "x")):
        (picture,) = pictures_to_predict(source, image.parent, print)
        assert (picture.path, picture.id, picture.boxes.shape) == (image, id, (0, 4))
    with pytest.raises(InputError, match="no such file or folder"):
        pictures_to_predict(folder / "absent", None, print)


@settings(max_examples=400)
@given(st.data(), ODD_JSON, st.sampled_from(["boxes", "keypoints", None]))
def test_any_changed_value_is_refused_or_read(folder, data, value, need):
    content = [json.loads(json.dumps(sample()))]
    places = list(slots(content))
    holder, key = places[data.draw(st.integers(0, len(places) - 1))]
    holder[key] = value
    try:
        found = read_coco([write(folder, content[0])], need=need)
    except InputError as error:
        assert "data.json" in str(error)
        return
    assert len(set(found.category_ids)) == len(set(found.classes)) == len(found.classes)
    for picture in found.pictures:
        assert (picture.boxes[:, :2] < picture.boxes[:, 2:]).all() and (picture.labels < len(found.classes)).all()
        arrays = (picture.boxes, picture.keypoints, picture.sticks)
        assert all(len(each) == len(picture.labels) and np.isfinite(each).all() for each in arrays if each is not None)


@pytest.mark.parametrize("need", ["boxes", "keypoints"])
def test_files_as_users_bring_them(real_data, need):
    inputs = real_data.parent / "inputs"
    if not inputs.is_dir():
        pytest.skip("no inputs folder beside the real data")
    for name in ("coco-exif.json", "coco-root-category.json"):
        data = read_coco([inputs / name], need=need)
        assert (data.classes, data.category_ids, data.pictures[0].read().shape) == (["person"], [1], (405, 720, 3))
    with pytest.raises(InputError, match=r"exif-rotated.jpg.*720x405.*405x720"):
        read_coco([inputs / "coco-size-swapped.json"], need=need).pictures[0].read()
    with pytest.raises(InputError, match="not loose points"):
        read_coco([inputs / "coco-no-annotations.json"], need=need)


@pytest.mark.parametrize(
    ("degrees", "segmentation", "box"),
    [
        (0, [], [16, 5, 24, 25]),
        (90.0, [], [10, 11, 30, 19]),
        ("270", [[16, 5, 24, 5, 24, 25, 16, 25]], [10, 11, 30, 19]),
        (135, [], [10.1, 5.1, 29.9, 24.9]),
        (90, [[10, 15, 20, 11, 30, 15, 20, 19]], [10, 11, 30, 19]),
    ],
)
def test_a_turned_box_gives_the_upright_one_round_it(folder, degrees, segmentation, box):
    turned = note(bbox=[16, 5, 8, 20], area=160, segmentation=segmentation, attributes={"rotation": degrees})
    (picture,) = read_coco([write(folder, {**sample(), "annotations": [turned]})], masks=True).pictures
    assert picture.boxes[0] == pytest.approx(box, abs=0.01)
    assert picture.masked.tolist() == [segmentation == [[10, 15, 20, 11, 30, 15, 20, 19]]]


def test_corners_in_place_of_sizes_are_refused(folder):
    content = {**sample(), "annotations": [note(bbox=[left, 10, left + 8, 28]) for left in (5, 15, 25)]}
    with pytest.raises(InputError, match="look like left, top, right, bottom"):
        read_coco([write(folder, content)])
    content["annotations"].append(note(bbox=[30, 10, 8, 15]))  # No pair of corners, so the others are cut off.
    assert len(read_coco([write(folder, content)]).pictures[0].boxes) == 4


def test_a_servers_folders_are_dropped_only_from_a_name_that_is_unique(folder):
    content = sample()
    content["images"][0]["file_name"] = "/data/upload/1/a.png"
    assert read_coco([write(folder, content)], folder / "images").pictures[0].path == folder / "images/a.png"
    content["images"].append({"id": 1, "file_name": "/data/upload/2/a.png"})
    with pytest.raises(InputError, match="no file"):
        read_coco([write(folder, content)], folder / "images")


def test_category_names_that_look_alike_are_joined_or_refused(folder):
    def named(*names):
        content = sample()
        for category, name in zip(content["categories"], names, strict=True):
            category["name"] = name
        return read_coco([write(folder, content)]).classes

    assert named("hot dog", "hot\xa0dog\u200b") == ["hot dog"]
    with pytest.raises(InputError, match="'dog' differs only in case from 'Dog'"):
        named("Dog", "dog")


def test_the_model_that_labelled_a_file_is_kept(folder):
    content, facts = sample(), {"teacher": "facebook/detr-resnet-50", "sure": 0.9}
    plain = write(folder, content, "plain.json")
    data = read_coco([write(folder, content | {"info": {"model_labelled": facts}}), plain])
    assert data.model_labelled == (facts,)
    assert read_coco([write(folder, content | {"info": "mine"})]).model_labelled == ()
    for faulty in (True, {"a": []}, {"a": "x" * 501}, {"a": math.nan}, {"\ud800": 1}, dict.fromkeys(range(17), 1)):
        with pytest.raises(InputError, match=r"info\.model_labelled is"):
            read_coco([write(folder, content | {"info": {"model_labelled": faulty}})])
