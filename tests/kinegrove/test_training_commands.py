import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from kinegrove import Pipeline, _workstation, export_bundle, train
from kinegrove.export.bundle import tasks_in
from kinegrove.export.run_folder import FILE
from kinegrove.trainer.tasks.action import crossval
from tests.processes import INTERRUPTIBLE
from tests.scenes import clip_label, play, scene, write_scenes
from tests.small_fits import little_clutter
from tests.videos import write_video

FROZEN = Path(__file__).parents[1] / "fixtures/format-1"


def test_the_bundle_depends_on_the_seed_but_not_on_jobs_or_where_the_data_lies(clips, tmp_path, monkeypatch):
    little_clutter(monkeypatch)
    moved = shutil.copytree(clips.parent, tmp_path / "elsewhere") / clips.name

    def made(data, **options):
        return export_bundle(train("action", data, tmp_path / "run", **options), tmp_path / "m.kgb").read_bytes()

    assert made(clips, jobs=1) == made(moved, jobs=3) != made(moved, seed=1)


def test_train_reports_each_head_and_prints_nothing_to_standard_output(cli, clips, tmp_path):
    code, out, error = cli("train", "action", clips.parent, "-o", tmp_path / "a/b", "--preset", "paper")
    assert (code, out) == (0, "")
    assert all(text in error for text in ("BOST", "HSRM", "by clip (9)", "by snippet", "kinegrove export"))
    cli("export", tmp_path / "a/b", "-o", tmp_path / "paper.kgb")
    assert json.loads(cli("inspect", tmp_path / "paper.kgb", "--json")[1])["tasks"]["action"]["heads"] == {
        "bost": "forest",
        "hsrm": "kmeans",
    }


def test_eval_gives_the_same_for_a_run_folder_and_its_bundle(cli, clips, run_folder, bundle):
    summary = json.loads(cli("eval", bundle, clips, "--json")[1])
    assert summary == json.loads(cli("eval", run_folder, clips, "--json")[1])
    assert summary["confusion"]["counts"] == [[3, 0, 0, 0], [0, 3, 0, 0], [0, 0, 3, 0]]
    assert [summary["events"][key] for key in ("actions", "found", "repeats", "false_alarms")] == [9, 9, 0, 0]


def test_eval_names_a_class_that_the_model_lacks(cli, bundle, tmp_path):
    write_video(tmp_path / "juggle/a.mp4", scene("sweep", 5))
    code, _, error = cli("eval", bundle, tmp_path)
    assert code == 2
    assert "lacks: juggle" in error


def test_crossval_never_trains_on_the_group_that_it_tests(cli, clips, monkeypatch):
    def fit(extracted, *rest):
        trained.append({each.clip.group for each in extracted.clips})
        return real(extracted, *rest)

    little_clutter(monkeypatch)
    trained, real = [], crossval.fit_action
    monkeypatch.setattr(crossval, "fit_action", fit)
    summary = json.loads(cli("crossval", "action", clips, "--json")[1])
    assert trained == [{"block1", "block2"}, {"block0", "block2"}, {"block0", "block1"}]
    assert (summary["folds"], summary["clips"], summary["clip_accuracy"]["fused"]) == (3, 9, 1)
    assert "3 groups" in cli("crossval", "action", clips, "--folds", 4)[2]


def test_one_gesture_in_long_recordings_with_gaps_as_background(cli, tmp_path):
    for seed in range(2):
        write_video(tmp_path / f"{seed}.mkv", scene("bounce", 50, seed) + scene("sweep", 50, seed))
    (tmp_path / "ranges.csv").write_text("path,label,start,end\n0.mkv,<b>手</b>,2,4\n1.mkv,<b>手</b>,2,4", "utf-8")
    assert "only the class" in cli("train", "action", tmp_path / "ranges.csv", "-o", tmp_path / "run")[2]
    assert cli("train", "action", tmp_path / "ranges.csv", "--gaps", "-o", tmp_path / "run")[0] == 0
    pipeline = Pipeline(export_bundle(tmp_path / "run", tmp_path / "m.kgb"))
    assert [clip_label(play(pipeline, scene(move, seed=9))) for move in ("sweep", "bounce")] == [
        "<b>手</b>",
        "background",
    ]


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_still_negatives_and_a_lone_group_train_with_warnings(cli, tmp_path, preset):
    write_video(tmp_path / "data/swipe_left/a.mp4", scene("sweep"))
    write_video(tmp_path / "empty/a.mp4", scene("still"))
    options = "--negatives", tmp_path / "empty", "--preset", preset, "-o", tmp_path / "run"
    code, _, error = cli("train", "action", tmp_path / "data", *options)
    assert code == 0
    assert "nothing moves in the background clips" in error
    assert "scores are not calibrated" in error
    assert ("mirroring" in error.lower()) == (preset == "default")


def test_a_class_without_motion_is_refused_by_name(cli, tmp_path):
    code, _, error = cli("train", "action", write_scenes(tmp_path, ("sweep", "still"), 1), "-o", tmp_path / "run")
    assert code == 2
    assert "Too little moves in the clips of 'still'" in error


def test_all_unreadable_clips_are_named_before_anything_is_fitted(cli, clips, tmp_path):
    for name in ("first.mp4", "second.avi"):
        (tmp_path / name).write_text("not a video")
    rows = f"path,label,start,end\nfirst.mp4,a\nsecond.avi,b\n{clips.parent / 'sweep/0.mp4'},b,60,70"
    (tmp_path / "bad.csv").write_text(rows)
    code, _, error = cli("train", "action", clips, tmp_path / "bad.csv", "-o", tmp_path / "run")
    assert code == 2
    assert all(text in error for text in ("first.mp4", "second.avi", "(60 s to 70 s)"))
    assert "Growing" not in error
    assert not (tmp_path / "run").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_leaves_the_earlier_run_whole(clips, run_folder, tmp_path):
    folder = shutil.copytree(run_folder, tmp_path / "run")
    command = [*INTERRUPTIBLE, "train", "action", clips, "--seed", "5", "-o", folder]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "Growing" in line)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert [path.read_bytes() for path in folder.iterdir()] == [(run_folder / FILE).read_bytes()]


def test_a_run_is_not_saved_among_its_data(cli, clips):
    code, _, error = cli("train", "action", clips.parent, "-o", clips.parent / "sweep/..")
    assert (code, "holds the training data" in error, (clips.parent / FILE).exists()) == (2, True, False)


@pytest.mark.parametrize(("before", "after"), [("default", {"action"}), ("detector", {"action", "detector"})])
def test_the_hint_after_training_loses_no_other_task(cli, tmp_path, monkeypatch, before, after):
    monkeypatch.chdir(tmp_path)
    shutil.copy(FROZEN / f"{before}.kgb", "model.kgb")
    monkeypatch.setattr(_workstation, "train", lambda task, output, **_: shutil.copytree(FROZEN / "paper", output))
    hint = cli("train", "action", "clips", "-o", "run")[2].partition(": kinegrove ")[2].split()
    assert (cli(*hint)[0], hint.count("model.kgb")) == (0, len(after))
    assert tasks_in(Path("model.kgb")) == after
