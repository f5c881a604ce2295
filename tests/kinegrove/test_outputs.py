"""A command replaces only what the same kind of command wrote."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from kinegrove import InputError, export_bundle, read_frames, train
from kinegrove._cli.run_options import RunOptions
from kinegrove._cli.run_outputs import plan_outputs
from kinegrove.edge.results import ActionResult, Event
from kinegrove.firmware_runner.loop import open_outputs
from tests.landscapes import write_themes
from tests.scenes import scene
from tests.videos import write_video
from tests.windows import follow_windows

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's devices")
FROZEN = Path(__file__).parents[1] / "fixtures/format-1"


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("video") / "short.mp4", scene("bounce", 8))


@pytest.fixture
def run(cli, bundle, video):
    return lambda *options: cli("run", video, "--model", bundle, *options)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refused(call, *arguments):
    before = contents()
    code, _, error = call(*arguments)
    return code == 2 and contents() == before and error


def test_each_output_replaces_its_own_kind_and_no_other(cli, bundle, video, stills_bundle):
    photo = write_themes(Path("themes"), count=1).parent / "sky/0.png"
    run = "run", video, "--model", bundle
    commands = {
        "results": (*run, "-o"),
        "log": (*run, "--log"),
        "video": (*run, "--save-video"),
        "labels": ("predict", photo, "--task", "image", "--model", stills_bundle, "-o"),
        "boxes": ("predict", photo, "--task", "detector", "-o"),
        "bundle": ("export", FROZEN / "default", "-o"),
        "report": ("eval", stills_bundle, "themes/themes.csv", "--report"),
    }
    Path("notes.html").write_text("<!doctype html><title>mine</title>")
    shutil.copy(video, "clip.html")
    for name, command in commands.items():
        Path(f"{name}.html").touch()
        assert [cli(*command, f"{name}.html")[0] for _ in range(2)] == [0, 0], name
    for name, command in commands.items():
        for other in {*commands, "notes", "clip"} - {name}:
            assert f"{other}.html would be lost" in refused(cli, *command, f"{other}.html"), (name, other)


def test_pose_results_do_not_replace_a_detectors(cli, video):
    row = {"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9], "score": 0.5}
    photo = write_themes(Path("themes"), count=1).parent / "sky/0.png"
    for more, own, other in [({}, "detector", "pose"), ({"keypoints": [1.0]}, "pose", "detector")]:
        Path("found.json").write_text(json.dumps([row | more | {"file_name": 'a "b".png'}]) + "\n")
        assert refused(cli, "predict", photo, "--task", other, "-o", "found.json")
        assert cli("predict", photo, "--task", own, "-o", "found.json")[0] == 0


def test_train_and_python_follow_the_rule_before_any_work(cli):
    shutil.copytree(FROZEN / "default", "run")
    assert "holds the model for action" in refused(cli, "train", "image", "missing", "-o", "run")
    Path("checkpoint.msgpack").write_text("mine")
    with pytest.raises(InputError, match="would be lost"):
        train("action", "missing", ".")
    with pytest.raises(InputError, match="would be lost"):
        export_bundle("run", "checkpoint.msgpack")


@pytest.mark.parametrize("name", ["clips/clips.csv", "model.kgb", "results.jsonl"])
def test_the_demo_replaces_nothing_of_the_users_even_of_the_same_kind(cli, run, bundle, name):
    Path("clips").mkdir()
    run("-o", name) if name == "results.jsonl" else shutil.copy(bundle, name)
    assert f"{Path(name)} would be lost" in refused(cli, "demo", "-o", ".")


def test_a_live_runs_history_is_kept_by_the_next_and_safe_from_a_run_on_a_file(run):
    outputs = {"-o": "results.jsonl", "--log": "fps.jsonl", "--save-video": "out.mp4"}
    flags = [word for pair in outputs.items() for word in pair]
    assert [run(*flags, *live)[0] for live in ([], ["--live"], ["--live"])] == [0, 0, 0]
    assert [len(list(read_frames(path))) > 0 for path in Path().glob("out*.mp4")] == [True] * 3
    assert Path("fps.jsonl").read_text().count('"final": true') == 3
    shutil.copy("results.jsonl", "results.jsonl.1")
    for flag, name in [*outputs.items(), ("-o", "results.jsonl.1"), ("--save-video", "out.part-000002.mp4")]:
        assert "of a live run" in refused(run, flag, name)


@pytest.mark.parametrize("name", ["out.jsonl", "out.jsonl.3", "out.events.jsonl", "fps.jsonl.1", "out.mp4"])
def test_a_live_run_does_not_start_with_a_users_file_in_its_way(run, name):
    Path(name).write_text("mine")
    assert name in refused(run, "--live", "-o", "out.jsonl", "--log", "fps.jsonl", "--save-video", "out.mp4")


@pytest.mark.parametrize(("option", "flag"), [("output", "-o"), ("log", "--log"), ("save_video", "--save-video")])
def test_a_file_has_one_writer_at_a_time(run, option, flag):
    options = RunOptions("0", **{option: Path("out")})
    first, second = (plan_outputs(options, ("action",), live=True) for _ in range(2))
    with ExitStack() as opened:
        open_outputs(opened, *first)
        assert all("another run" in refused(run, flag, "out", *live) for live in ([], ["--live"]))
        with pytest.raises(InputError, match="another run"):
            open_outputs(opened, *second)
    assert run(flag, "out")[0] == 0


@linux
def test_devices_and_redirected_streams_are_written_to(cli, run, bundle, video):
    assert run("-o", os.devnull, "--log", os.devnull, "--save-video", os.devnull)[0] == 0
    assert cli("export", FROZEN / "default", "-o", os.devnull)[0] == 0
    with Path("messages").open("a+") as messages:
        print("earlier", file=messages, flush=True)
        command = [sys.executable, "-m", "kinegrove", "run", video, "--model", bundle, "--log", "/dev/stderr"]
        subprocess.run(command, stderr=messages, stdout=subprocess.DEVNULL, check=True)
    assert Path("messages").read_text().startswith('earlier\n{"type": "fps"')


def live_run(batches, **options):
    sinks, log = plan_outputs(RunOptions("0", output=Path("results.jsonl"), **options), ("action",), live=True)
    log.status.origin = 1.8e9
    with ExitStack() as opened:
        open_outputs(opened, sinks, log)
        for results in batches:
            for sink in sinks:
                sink.write(None, results)


def times(pattern, kind):
    lines = (line for path in sorted(Path().glob(pattern), reverse=True) for line in path.read_bytes().splitlines())
    return [record["time"] for record in map(json.loads, lines) if record["type"] == kind]


def test_a_year_of_events_outlasts_the_other_lines():
    """At a 256th of the size: an event a day stands for 256, and each day's idle lines fill a 25th of a file."""
    idle = [[ActionResult(day, "idle", 0, {})] * 20 for day in range(365)]
    days = ([*lines, Event(day, "wave", "start"), Event(day, "wave", "end")] for day, lines in enumerate(idle))
    live_run(days, rotate_mb=16 / 256)
    assert times("results.events.jsonl*", "event") == [day for day in range(365) for _ in range(2)]
    assert 0 < times("results.jsonl*", "action")[0] <= times("results.jsonl*", "event")[0]
    assert times("results.jsonl", "action")[-1] == times("results.jsonl", "event")[-1] == 364


def test_events_from_before_there_was_a_file_for_them_are_kept_too():
    live_run([[Event(time, "wave", "start")] for time in range(200)], rotate_mb=0.01, events_only=True)
    assert not list(Path().glob("*events*"))
    for time in (200, 201):
        live_run([[Event(time, "wave", "start")]])
    assert times("results.events.jsonl", "event") == list(range(202))


@linux
def test_commands_work_under_windows_rules(cli, run, video, monkeypatch):
    follow_windows(monkeypatch)
    longer = write_video("longer.mp4", scene("bounce", 20))
    assert cli("record", longer, "--label", "a", "-o", "data", "--takes", 1, "--countdown", 0, "--seconds", 0.5)[0] == 0
    (take,) = Path("data").rglob("*.*")
    assert "not from `run --save-video`" in refused(run, "--save-video", take)
    for _ in range(2):
        assert cli("export", FROZEN / "default", "-o", "model.kgb", "--onnx", "graphs")[0] == 0
    live_run([[Event(time, "wave", "start")] for time in range(200)], rotate_mb=0.01)
    assert (times("results.jsonl*", "event"), Path("results.jsonl.2").exists()) == (list(range(200)), True)
