"""MOTChallenge files and folders, as data sets, labelling tools and spreadsheets leave them."""

import shutil

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinegrove import InputError
from kinegrove.trainer.data.mot import file
from kinegrove.trainer.data.mot.file import read_truth
from kinegrove.trainer.data.mot.footage import find_footage, find_truth, holds_tracks, read_footage

CLEAN = "1,1,10.5,20,30,60,1,1,1\n1,2,-4,5,10,20,1,1,0.25\n2,1,12,20,30,60,1,1,1\n"
SHORT = [row.rsplit(",", 3)[0] for row in CLEAN.split()]
HEADER = "frame,id,bb_left,bb_top,bb_width,bb_height,conf,class,visibility\n"


def written(path, text=CLEAN):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\n".join(SHORT),
        "".join(f"{row},1,-1,-1,-1\n" for row in SHORT),
        "".join(f"{row},1,-4.1554,7.3591,0\n" for row in SHORT),
        "".join(f"{row},0.9,-1,-1\n" for row in SHORT),
        "\ufeff" + CLEAN.replace("\n", "\r\n") + "\r\n",
        CLEAN.replace(",", ", ").replace("\n", " \n"),
        CLEAN.replace(",", "  "),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", ",\n") + ",,,,\n",
        "Yard, camera 2\n" + HEADER + CLEAN + "# checked\n",
        "".join(HEADER + row + "\n" for row in CLEAN.split()),
        "\n".join(",".join(f"{float(cell):.18e}" for cell in row.split(",")) for row in CLEAN.split()),
    ],
)
def test_each_form_of_a_file_gives_the_same_boxes(tmp_path, text):
    truth = read_truth(written(tmp_path / "yard.txt", text))
    assert holds_tracks(truth.path)
    assert (truth.frames.tolist(), truth.ids.tolist()) == ([1, 1, 2], [1, 2, 1])
    assert truth.xyxy.tolist() == [[10.5, 20, 40.5, 80], [-4, 5, 6, 25], [12, 20, 42, 80]]
    assert (truth.considered.all(), truth.classes.any()) == (True, False)


def test_cvat_names_its_classes_beside_the_file(tmp_path):
    written(tmp_path / "gt/labels.txt", "\ufeffdog\r\nred van\r\n")
    truth = read_truth(written(tmp_path / "gt/gt.txt", "1,1,1,2,30,40,1,2,1.0\n1,2,1,2,30,40,0,1,1.0\n"))
    assert [truth.names[number] for number in truth.classes] == ["red van", "dog"]
    assert truth.considered.tolist() == [True, False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows of frame,id"),
        (CLEAN + "0,1,1,1,9,9,1,1,1", "line 4: the frame .* The first frame is 1"),
        (CLEAN + "3,-1,1,1,9,9,1,1,1\n3,-1,1,1,9,9,1,1,1", "line 4 and 1 more: the box has no track's id"),
        (CLEAN + "2,1,1,1,9,9,1,1,1", "line 4: this id is in this frame already"),
        (CLEAN + "3,1,1,1,-9,9,1,1,1", "line 4: the box has a negative width"),
        (CLEAN + "3,1,1e999,1,9,9,1,1,1", "line 4: a coordinate is past"),
        (CLEAN + "3,1,nan,1,9,9,1,1,1", "line 4: 'nan' is not a number"),
        (CLEAN + "3,1,1,5,1,9,9,1,1,1", "line 4: 10 numbers, where the first row has 9"),
        (CLEAN + "3,1,1,1,9,9,1,14,1", "line 4: the class.*labels.txt"),
        ("frame,id,x1,y1,x2,y2\n1,1,5,5,9,9", "line 1: these are not MOTChallenge's columns"),
        ("1,1,0.1,0.2,0.3,0.4", "Give pixels"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_truth(written(tmp_path / "gt.txt", text))


@pytest.mark.parametrize(("limit", "message"), [("MAX_ROWS", "1 rows"), ("MAX_TRACKS", "1 tracks")])
def test_a_file_past_a_limit_is_refused(tmp_path, monkeypatch, limit, message):
    monkeypatch.setattr(file, limit, 1)
    with pytest.raises(InputError, match=f"more than {message}"):
        read_truth(written(tmp_path / "gt.txt"))


@given(st.integers(0, len(CLEAN)), st.integers(0, 4), st.text('0123456789,;.-e" \t\r\n#x', max_size=6))
def test_a_damaged_file_is_refused_or_gives_sound_boxes(tmp_path_factory, start, length, noise):
    path = written(tmp_path_factory.getbasetemp() / "damaged.txt", CLEAN[:start] + noise + CLEAN[start + length :])
    try:
        truth = read_truth(path)
    except InputError as error:
        assert str(path) in str(error)
    else:
        assert truth.frames.min() >= 1
        assert np.isfinite(truth.xyxy).all() and (truth.xyxy[:, 2:] >= truth.xyxy[:, :2]).all()


def test_other_data_is_not_taken_for_tracks(tmp_path):
    clips = written(tmp_path / "clips.csv", "path,label,group,start,end\n1.mp4,2,3,4,5\n")
    coco = written(tmp_path / "labels.json", '{"keypoints": [\n1, 2, 2, 4, 5, 2\n]}')
    assert not any(map(holds_tracks, [clips, coco, tmp_path, tmp_path / "absent.txt"]))


def test_a_zip_from_cvat_or_the_video_in_place_of_its_labels_gets_the_fix(tmp_path):
    written(tmp_path / "job/gt/gt.txt")
    written(tmp_path / "yard.txt")
    shutil.make_archive(tmp_path / "job", "zip", tmp_path / "job")
    for path, message in [(tmp_path / "job.zip", "Unzip it"), (written(tmp_path / "yard.mp4"), r"such as .*yard\.txt")]:
        assert holds_tracks(path)
        with pytest.raises(InputError, match=message):
            find_truth(path)
    assert not holds_tracks(written(tmp_path / "door.mp4"))


def test_a_sequence_gives_its_pictures_in_order_and_at_its_rate(tmp_path):
    truth = written(tmp_path / "MOT17-02/gt/gt.txt")
    (pictures := tmp_path / "MOT17-02/frames").mkdir()
    for number in (10, 9, 1):
        cv2.imwrite(str(pictures / f"{number}.png"), np.full((8, 8, 3), number, np.uint8))
    with pytest.raises(InputError, match="Give --fps"):
        read_footage(pictures, False, None)
    written(tmp_path / "MOT17-02/seqinfo.ini", "[Sequence]\r\nimDir=frames\r\nframeRate=4\r\n")
    assert {find_truth(folder) for folder in (tmp_path, truth.parents[1], truth.parent)} == {truth}
    frames = read_footage(find_footage(truth), False, None)
    assert [(frame.image.max(), frame.time) for frame in frames] == [(1, 0), (9, 0.25), (10, 0.5)]
    written(tmp_path / "MOT17-04/gt/gt.txt")
    with pytest.raises(InputError, match="holds 2 files of tracks"):
        find_truth(tmp_path)


def test_the_video_is_the_one_of_the_same_name(tmp_path):
    truth = written(tmp_path / "yard.txt")
    written(tmp_path / "door.mp4")
    with pytest.raises(InputError, match=r"no video of its name.*--video"):
        find_footage(truth)
    assert written(tmp_path / "Yard.MP4") == find_footage(truth)
    written(tmp_path / "yard.avi")
    with pytest.raises(InputError, match="both lie beside it"):
        find_footage(truth)
