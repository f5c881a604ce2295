import json

import cv2
import pytest

from kinegrove import InputError
from kinegrove.trainer.data.coco.dataset import read_coco
from kinegrove.trainer.data.coco.labelled_frames import add_annotation, new_coco, read_labelled
from tests.browser import Page
from tests.programs import wait_for
from tests.reviews import Client, serving
from tests.scenes import wall

SIGN = [120, 10, 150, 60]


@pytest.fixture
def folder(tmp_path):
    """Three frames, each with a person and a sign that was taken for one. The second has a doubtful dog too."""
    coco, folder = new_coco(["person", "<i>dog"], {"teacher": "someone"}), tmp_path / "data"
    (folder / "images").mkdir(parents=True)
    for number in range(3):
        cv2.imwrite(str(folder / f"images/{number}.jpg"), wall())
        place = {"width": 160, "height": 120, "video": "yard.mp4", "time": number}
        coco["images"].append({"id": number, "file_name": f"images/{number}.jpg", **place})
        add_annotation(coco, number, 1, [10 + 20 * number, 10, 30 + 20 * number, 60], False)
        add_annotation(coco, number, 1, [SIGN[0] + number, *SIGN[1:]], False)
    add_annotation(coco, 1, 2, [10, 80, 50, 110], True)
    (folder / "labels.json").write_text(json.dumps(coco))
    return folder


def objects(folder):
    """The left edge of each box, and whether it is a crowd."""
    pictures = read_coco([folder / "labels.json"]).pictures
    return [sorted(zip(each.boxes[:, 0].round().tolist(), each.crowd.tolist(), strict=True)) for each in pictures]


def test_a_wrong_box_is_removed_and_a_missing_one_drawn(folder, browser):
    def saved(*expected):
        wait_for(lambda: objects(folder) == [[(left, False) for left in own] for own in expected])
        wait_for(lambda: page.run("document.querySelectorAll('#objects div').length") == len(expected[1]))

    with serving(folder) as (_, address):
        page = Page(browser, address, "mouse")
        page.resize(1280, 720)
        wait_for(
            lambda: page.text("#title") == "2 objects + 1 doubtful" and page.run("document.images[0].naturalWidth")
        )
        page.tap("#picture", (0.2, 0.8))
        page.press("2")
        saved([10, 120], [10, 30, 121], [50, 122])
        page.tap("#picture", (0.85, 0.3))
        page.press("a")
        saved([10], [10, 30], [50])
        page.drag("#picture", (0.5, 0.5), (0.6, 0.6), (0.75, 0.9))
        saved([10], [10, 30, 80], [50])
        page.tap("#picture", (0.25, 0.3))
        page.press("w")
        saved([10], [10, 80], [50])
        page.press("uuu")
        saved([10, 120], [10, 30, 121], [50, 122])
        page.press("r")
        wait_for(lambda: page.text("#count") == "1 of 3 frames marked" and page.text("#title") == "2 objects")
        page.resize(390, 800)
        assert page.run("[document.documentElement.scrollWidth <= 390, document.querySelector('i')]") == [True, None]


def test_a_stale_or_bad_change_is_refused_and_no_picture_outside_is_served(folder):
    page, before = Client(folder), objects(folder)
    frame = f"/frames/{page.ids['images/0.jpg']}"
    for change, code in (
        ({"remove": "gone"}, 409),
        ({"add": {"label": "cat", "xyxy": SIGN}}, 400),
        ({"add": {"label": "person", "xyxy": [200, 0, 300, 9]}}, 400),
    ):
        assert page.post(f"{frame}/boxes", json=change).status_code == code
    assert objects(folder) == before
    assert page.get(f"{frame}/image").status_code == 200
    (folder / "images/0.jpg").rename(folder.parent / "outside.jpg")
    (folder / "labels.json").write_text((folder / "labels.json").read_text().replace("images/0.jpg", "../outside.jpg"))
    page.get("/library")
    assert page.get(f"{frame}/image").status_code == 404


@pytest.mark.parametrize("box", [[1, 2, 3], [1, 2, 3, "4"], [1, 2, 3, None]])
def test_a_box_that_is_not_four_numbers_is_refused(folder, box):
    coco = read_labelled(path := folder / "labels.json")
    coco["annotations"][0]["bbox"] = box
    path.write_text(json.dumps(coco))
    with pytest.raises(InputError, match="damaged"):
        read_labelled(path)
