"""What `train` says of a data set before it fits anything."""

import json
import shutil

import cv2
import numpy as np
import pytest

from kinegrove.export.run_folder import load_run
from tests.landscapes import write_masks, write_themes
from tests.people import write_people
from tests.photos import write_photos
from tests.scenes import scene, write_scenes
from tests.videos import write_video


def test_every_kind_of_problem_is_named_in_one_go(cli, tmp_path):
    manifest = write_scenes(tmp_path, ("sweep", "bounce", "still"), 1)
    (tmp_path / "notes.mp4").write_text("not a video")
    for name in ("again.mp4", "relabelled.mp4"):
        shutil.copy(tmp_path / "sweep/0.mp4", tmp_path / name)
    write_video(tmp_path / "short.mp4", scene("slant"))
    rows = "missing.mp4,sweep,a", "notes.mp4,sweep,a", "again.mp4,sweep,b", "relabelled.mp4,bounce,b"
    manifest.write_text("\n".join([manifest.read_text(), *rows]))
    (tmp_path / "ranges.csv").write_text(
        "path,label,start,end\nshort.mp4,slant,0,2000\nshort.mp4,slant,0,2\nshort.mp4,tilt,1,2"
    )
    code, _, error = cli("train", "action", manifest, tmp_path / "ranges.csv", "-o", tmp_path / "run")
    assert (code, "Growing" in error) == (2, False)
    for words in (
        "no file 'missing.mp4'",
        "notes.mp4",
        "almost nothing moves in",
        "Too little moves in the clips of 'still'",
        "'slant' has only 1 clip",
        "could have been tested on itself",
        "but is labelled 'bounce', not 'sweep'",
        "(0 s to 2000 s): the video ends at 2.0 s",
        "taught as both 'tilt' and 'slant'",
    ):
        assert words in error


def test_a_copied_clip_never_stands_on_both_sides(cli, tmp_path):
    data = write_scenes(tmp_path / "data", ("sweep", "bounce"), 1).parent
    for name in ("sweep", "bounce"):
        shutil.copy(data / name / "0.mp4", data / name / "0 copy.mp4")
    assert "has only one group" in cli("crossval", "action", data)[2]
    assert cli("train", "action", data, "--preset", "paper", "-o", tmp_path / "run")[0] == 0
    assert load_run(tmp_path / "run")["provenance"]["action"]["held_out"] is None


def test_a_copied_image_is_named(cli, tmp_path):
    data = write_themes(tmp_path / "data", count=4).parent
    shutil.copy(data / "sky/0.png", data / "sky/again.png")
    code, _, error = cli("train", "image", data, "-o", tmp_path / "run")
    assert (code, f"again.png, which joins {data}/sky/0.png" in error) == (0, True)


@pytest.mark.parametrize(("classes", "message"), [(257, "257 classes"), (1, "only the class 'class0'")])
def test_too_many_classes_and_too_few(cli, tmp_path, classes, message):
    write_video(tmp_path / "a.mp4", scene("sweep", 5))
    rows = [f"a.mp4,class{number},{number}" for number in range(classes)]
    (tmp_path / "clips.csv").write_text("\n".join(["path,label,start", *rows]))
    code, _, error = cli("train", "action", tmp_path / "clips.csv", "-o", tmp_path / "run")
    assert (code, message in error) == (2, True)


def unsaid(cli, *arguments, words):
    """Those of `words` that a refused `train` leaves out."""
    code, _, error = cli("train", *arguments, "-o", arguments[1].parent / "run")
    assert code == 2
    return [each for each in words if each not in error]


def test_faults_in_a_list_of_images_come_with_those_of_the_images(cli, tmp_path):
    manifest = write_themes(tmp_path, count=1)
    (tmp_path / "bad.png").write_text("not an image")
    manifest.write_text(manifest.read_text() + "gone.png,sky\nbad.png,sky\n")
    words = "no file 'gone.png'", "bad.png: damaged", "the only class is 'sky'", "under 10 images show 'sky'"
    assert not unsaid(cli, "image", manifest, words=words)


def test_a_photo_that_cannot_be_read_hides_no_other_in_its_folder(cli, tmp_path):
    data = write_themes(tmp_path / "data", count=2).parent
    for name in ("phone.heic", "bad.png"):
        (data / "sky" / name).write_text("not an image")
    assert not unsaid(cli, "image", data, words=("phone.heic: damaged", "bad.png: damaged"))


@pytest.mark.parametrize(("classes", "fault"), [("a\nb\nc\nd\ne", "holds the index 9"), ("a\n\nc", "line 2: blank")])
def test_faults_in_a_folder_of_masks_come_with_those_of_the_pixels(cli, tmp_path, classes, fault):
    data = write_masks(tmp_path / "data", count=5)
    (data / "classes.txt").write_text(classes)
    (data / "masks/0.png").unlink()
    (data / "images/1.png").write_text("not an image")
    cv2.imwrite(str(data / "masks/2.png"), np.zeros((9, 9), np.uint8))
    cv2.imwrite(str(data / "masks/3.png"), np.full((96, 128), 9, np.uint8))
    words = "0.png: has no mask", "1.png: damaged", "the mask is 9x9", "only 4 image(s)", fault
    # With a faulty list of classes, no mask is blamed for its indices.
    assert unsaid(cli, "segment", data, words=(*words, "holds the index")) == ["holds the index"] * ("blank" in fault)


@pytest.mark.parametrize(
    ("task", "write", "few"),
    [("detector", write_photos, "'cart' has only"), ("pose", write_people, "people can be used")],
)
def test_faults_in_a_coco_file_come_with_those_of_its_photos(cli, tmp_path, task, write, few):
    path = write(tmp_path, range(5))
    content = json.loads(path.read_text())
    content["annotations"][-1]["bbox"] = [1, 2, 3]
    path.write_text(json.dumps(content))
    (tmp_path / "0.png").unlink()
    (tmp_path / "1.png").write_text("not an image")
    (tmp_path / "empty/phone.heic").touch()
    shutil.copy(tmp_path / "2.png", tmp_path / "empty/labelled.png")
    words = (
        "no file '0.png'",
        "bbox is [1, 2, 3]",
        "1.png: damaged",
        "phone.heic: the file is empty",
        "1 photo(s) with labelled",
        few,
    )
    assert not unsaid(cli, task, path, "--negatives", tmp_path / "empty", words=words)


@pytest.mark.parametrize(
    ("task", "typed", "meant"),
    [
        ("action", "snippet-seconds", "snippet_seconds"),
        ("detector", "minheight", "min_height"),
        ("pose", "color", "colour"),
        ("image", "Mirror", "mirror"),
        ("segment", "balanced", "balance"),
    ],
)
def test_a_mistyped_setting_is_refused_with_the_nearest_name(cli, tmp_path, task, typed, meant):
    (tmp_path / "a.toml").write_text(f"{typed} = 1")
    assert not unsaid(cli, task, tmp_path / "data", "--config", tmp_path / "a.toml", words=[f"Did you mean {meant!r}?"])


def test_recordings_joined_end_to_end_are_not_called_damaged(cli, tmp_path):
    part = write_video(tmp_path / "a.ts", scene("sweep", 30)).read_bytes()
    (tmp_path / "a.ts").write_bytes(2 * part)
    (tmp_path / "a.csv").write_text("path,label\na.ts,a")
    assert unsaid(cli, "action", tmp_path / "a.csv", words=("only the class 'a'", "damaged")) == ["damaged"]
