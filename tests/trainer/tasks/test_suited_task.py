import pytest

from kinegrove.trainer.tasks.suited_task import suited_task

ALL = ["action", "detector", "image", "segment"]


@pytest.mark.parametrize(
    ("tasks", "files", "data", "chosen"),
    [
        (ALL, ["open/1.JPG", "open/2.gif", "open/._1.mp4"], ".", "image"),
        (ALL, ["wave/1.mp4", "wave/1.jpg"], ".", "action"),
        (ALL, ["wave/1.gif"], ".", "action"),
        (ALL, ["images/1.jpg", "masks/1.png"], ".", "segment"),
        (ALL, ["coco.json"], "coco.json", "detector"),
        (["detector", "segment"], ["images/1.jpg"], ".", "segment"),
        (["image", "segment"], ["coco.json"], "coco.json", "image"),
        (ALL, [], "absent.csv", "action"),
    ],
)
def test_the_layout_chooses_the_task(tmp_path, tasks, files, data, chosen):
    for name in files:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert suited_task(tasks, tmp_path / data, print) == chosen


@pytest.mark.parametrize(("path", "chosen"), [("a.b\\1.PNG", "image"), ("1.mov", "action")])
def test_the_files_that_a_csv_lists_choose_the_task(tmp_path, path, chosen):
    (tmp_path / "list.csv").write_text(f"Label;Path\nopen;{path}\n")
    assert suited_task(ALL, tmp_path / "list.csv", print) == chosen
