"""What `train` says of a data set before it fits anything."""

import shutil

import pytest

from export.run_folder import load_run
from tests.landscapes import write_themes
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
    (tmp_path / "ranges.csv").write_text("path,label,start,end\nshort.mp4,slant,0,2000\nshort.mp4,tilt,1,2")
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
        "has only 2.0 s of video",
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
    assert (code, "again.png, a copy of" in error) == (0, True)


@pytest.mark.parametrize(("classes", "message"), [(257, "257 classes"), (1, "only the class 'class0'")])
def test_too_many_classes_and_too_few(cli, tmp_path, classes, message):
    write_video(tmp_path / "a.mp4", scene("sweep", 5))
    rows = [f"a.mp4,class{number},{number}" for number in range(classes)]
    (tmp_path / "clips.csv").write_text("\n".join(["path,label,start", *rows]))
    code, _, error = cli("train", "action", tmp_path / "clips.csv", "-o", tmp_path / "run")
    assert (code, message in error) == (2, True)
