"""Action models keep directions apart, and do not flatter themselves."""

import json

import cv2
import numpy as np
import pytest

from kinegrove import export_bundle, read_frames, train
from tests.scenes import scene, wall
from tests.small_fits import little_clutter
from tests.videos import write_video


def crossing(seed, leftwards):
    """A speckled block that crosses the picture."""
    rng = np.random.default_rng([seed, leftwards])
    block, top, speed = (
        rng.integers(2, size=(8, 6)).repeat(4, 0).repeat(4, 1) * 70 + 10,
        rng.integers(20, 60),
        rng.uniform(2, 2.6),
    )
    images = [wall(seed) for _ in range(50)]
    for number, image in enumerate(images):
        left = round(134 - speed * number if leftwards else 2 + speed * number)
        image[top : top + 32, left : left + 24] = block
    return images


def write_doorway(folder, seeds):
    for seed in seeds:
        write_video(folder / f"enter/{seed}.mp4", crossing(seed, False))
        write_video(folder / f"leave/{seed}.mp4", crossing(seed, True))
        write_video(folder / f"bounce/{seed}.mp4", scene("bounce", seed=seed))
    return folder


def test_classes_that_differ_by_direction_are_not_mirrored(cli, tmp_path):
    error = cli("train", "action", write_doorway(tmp_path / "seen", range(4)), "-o", tmp_path / "run")[2]
    assert "Not mirroring 'enter', 'leave': in this data, they differ by direction. The other classes are" in error
    events = json.loads(cli("eval", tmp_path / "run", write_doorway(tmp_path / "new", range(4, 8)), "--json")[1])[
        "events"
    ]
    assert [events["classes"][name]["found"] for name in ("enter", "leave")] == [4, 4]
    assert events["false_alarms"] == 0
    record = json.loads(cli("inspect", export_bundle(tmp_path / "run", tmp_path / "m.kgb"), "--json")[1])
    assert record["provenance"]["action"]["augmentation"]["except"] == ["enter", "leave"]


@pytest.mark.parametrize("mirror", [True, False])
def test_a_setting_overrules_the_data(cli, tmp_path, mirror, monkeypatch):
    little_clutter(monkeypatch)
    (tmp_path / "settings.toml").write_text(f"mirror = {json.dumps(mirror)}")
    run = train(
        "action", write_doorway(tmp_path / "seen", range(2)), tmp_path / "run", config=tmp_path / "settings.toml"
    )
    shown = json.loads(cli("inspect", export_bundle(run, tmp_path / "m.kgb"), "--json")[1])["provenance"]["action"]
    assert (shown["augmentation"]["mirror"], "except" in shown["augmentation"]) == (mirror, False)


def saved_again(source, target):
    """Smaller, coarser and without its start."""
    images = [cv2.resize(frame.image, (128, 96), interpolation=cv2.INTER_AREA) for frame in read_frames(source)]
    return write_video(target, images[5:], options={"crf": "24"})


def test_a_clip_saved_again_shares_its_original_s_group(cli, clips, tmp_path):
    saved_again(clips.parent / "sweep/0.mp4", tmp_path / "more/sweep/again.mkv")
    code, out, error = cli("crossval", "action", clips, tmp_path / "more", "--folds", 4, "--json")
    assert (code, out, "again.mkv, which joins" in error, "the data has 3 groups" in error) == (2, "", True, True)


def test_eval_on_the_training_clips_says_that_it_is_no_test(cli, bundle, clips):
    assert cli("eval", bundle, clips)[1].startswith("This is no test: the model learned from all these clips")
    summary = json.loads(cli("eval", bundle, clips, "--json")[1])
    assert (summary["held_out"], summary["training"]["clips"]) == (False, 9)


def test_eval_scores_training_clips_apart(cli, bundle, clips, tmp_path):
    """The old clip has a wrong label, so it would show in the score."""
    write_video(tmp_path / "data/sweep/new.mp4", scene("sweep", seed=7))
    new = json.loads(cli("eval", bundle, tmp_path / "data", "--json")[1])
    saved_again(clips.parent / "bounce/1.mp4", tmp_path / "data/sweep/old.mkv")
    mixed = json.loads(cli("eval", bundle, tmp_path / "data", "--json")[1])
    training = mixed.pop("training")
    assert (mixed, new["held_out"], training["clips"], training["clip_accuracy"]["fused"]) == (new, True, 1, 0)


def test_the_events_of_training_footage_within_a_recording_are_no_false_alarms(cli, bundle, tmp_path):
    old, new = scene("bounce", seed=1), scene("sweep", seed=7)
    write_video(tmp_path / "day.mp4", old + [old[-1]] * 50 + [new[0]] * 50 + new)
    (tmp_path / "day.csv").write_text("path,label,start,end\nday.mp4,bounce,0,2\nday.mp4,sweep,6,8")
    summary = json.loads(cli("eval", bundle, tmp_path / "day.csv", "--json")[1])
    for events, label in ((summary["events"], "sweep"), (summary["training"]["events"], "bounce")):
        assert (events["actions"], events["classes"][label]["found"], events["false_alarms"]) == (1, 1, 0)
        assert events["seconds"] == pytest.approx(6, abs=0.1)
