import gc
import json
import os
import shutil
import signal
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import cv2
import pytest

from kinegrove import Pipeline, read_frames
from kinegrove.firmware_runner.sources import drawn as bench
from tests.memory import array_bytes
from tests.processes import INTERRUPTIBLE, copy_package
from tests.scenes import play, scene
from tests.videos import write_video

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("video") / "clip.mkv", scene("bounce", seed=9))


def records(text):
    return [json.loads(line) for line in text.splitlines()]


def through_python(bundle, video, grey):
    frames = list(read_frames(video, grey=grey))
    return play(Pipeline(bundle), [frame.image for frame in frames], [frame.time for frame in frames], object)


def test_run_writes_what_the_python_api_gives_and_logs_its_speed(cli, bundle, video, tmp_path):
    outputs = "-o", tmp_path / "results.jsonl", "--log", tmp_path / "fps.jsonl"
    assert cli("run", video, "--model", bundle, "--tasks", "action", *outputs)[:2] == (0, "")
    lines = records((tmp_path / "results.jsonl").read_text())
    assert lines == [result.to_dict() for result in through_python(bundle, video, grey=True)]
    assert [line["label"] for line in lines] == [result.label for result in through_python(bundle, video, grey=False)]
    assert {line["label"] for line in lines} == {"bounce"}
    last = records((tmp_path / "fps.jsonl").read_text())[-1]
    assert (last["final"], last["frames"]) == (True, 50)
    assert {"decode", "resample", "motion", "vfast", "textons", "hsrm", "classify"} <= set(last["stages_ms"])


def test_run_reads_a_pipe(cli, bundle, video):
    command = [sys.executable, "-m", "kinegrove", "run", "-", "--model", bundle]
    done = subprocess.run(command, input=video.read_bytes(), capture_output=True, check=True)
    assert done.stdout.decode() == cli("run", video, "--model", bundle)[1]
    assert b"50 frames" in done.stderr


def test_run_never_overwrites_its_inputs(cli, bundle, video, tmp_path):
    before, new = (video.read_bytes(), bundle.read_bytes()), tmp_path / "new"
    (link := tmp_path / "link").symlink_to(video)
    (other := tmp_path / "other").symlink_to(bundle)
    for options in (["-o", link], ["--save-video", link], ["--log", other], ["-o", new, "--log", new]):
        code, _, error = cli("run", video, "--model", bundle, *options)
        assert (code, "named twice" in error) == (2, True)
    assert (video.read_bytes(), bundle.read_bytes()) == before


def test_a_slip_in_one_output_costs_no_file(cli, bundle, video, tmp_path):
    other, results = shutil.copy(video, tmp_path / "other.mkv"), tmp_path / "results.jsonl"
    results.write_text("earlier")
    for options, message in [
        (["-o", other], "a video's name"),
        (["--save-video", other], "End it in .mp4"),
        (["-o", results, "--log", results / "fps.jsonl"], "as a file and as a folder"),
        (["-o", results, "--log", tmp_path], "cannot be written"),
    ]:
        code, _, error = cli("run", video, "--model", bundle, *options)
        assert (code, message in error) == (2, True)
    with results.open() as redirected:
        command = [sys.executable, "-m", "kinegrove", "run", "-", "-o", results]
        assert b"named twice" in subprocess.run(command, stdin=redirected, capture_output=True).stderr
    assert (other.read_bytes(), results.read_text()) == (video.read_bytes(), "earlier")


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize(("name", "code"), [("SIGINT", 130), ("SIGTERM", 0)])
def test_a_signal_ends_a_quiet_pipe_with_whole_outputs(bundle, tmp_path, name, code):
    stream = write_video(tmp_path / "long.mkv", scene("bounce", 250)).read_bytes()
    outputs = "--log", tmp_path / "fps.jsonl", "--save-video", tmp_path / "out.mp4"
    command = [*INTERRUPTIBLE, "run", "-", "--model", bundle, *outputs]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(stream)
        process.stdin.flush()
        next(line for line in process.stdout if json.loads(line)["time"] > 9.5)
        time.sleep(0.5)  # The last frames drain, and it waits for more.
        process.send_signal(getattr(signal, name))
        assert process.wait(60) == code
    last = records((tmp_path / "fps.jsonl").read_text())[-1]
    assert (last["final"], last["frames"]) == (True, sum(1 for _ in read_frames(tmp_path / "out.mp4")))


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_exit_1_and_one_line(cli, bundle, video):
    assert cli("run", video, "--model", bundle, "-o", "/dev/full") == (
        1,
        "",
        "kinegrove: /dev/full: No space left on device.\n",
    )


@pytest.mark.parametrize(
    "arguments", [[], ["run"], ["run", "missing.mp4"], ["train", "pose", "x", "-o", "y"], ["inspect", "--js"]]
)
def test_wrong_usage_is_exit_2_and_at_most_two_lines(cli, arguments):
    code, out, error = cli(*arguments)
    assert (code, out) == (2, "")
    assert 1 <= error.count("\n") <= 2


def test_bench_times_every_stage_with_or_without_a_source(cli, video, monkeypatch):
    monkeypatch.setattr(bench, "SECONDS", 0.2)
    for source in ([], [video]):
        record = json.loads(cli("bench", *source, "--json")[1])
        assert record["compute_fps"] >= record["fps"] > 0
        assert record["stages_ms"]["vfast"] > 0


def test_the_bench_figure_gives_the_model_work_to_do():
    results = play(Pipeline(), [frame.image for frame in bench.star_jumps()] * 3)
    assert all(result.scores for result in results)


def test_inspect_shows_the_classes_and_how_they_were_learned(cli, bundle):
    record = json.loads(cli("inspect", bundle, "--json")[1])
    assert (record["format_version"], record["bytes"]) == (2, bundle.stat().st_size)
    assert record["tasks"]["action"]["classes"] == ["bounce", "slant", "sweep"]
    assert record["provenance"]["action"]["clips"] == {"bounce": 3, "slant": 3, "sweep": 3}
    assert '"bounce", "slant", "sweep"' in cli("inspect", bundle)[1]


def test_an_install_where_nothing_can_be_cached_still_runs(cli, video, tmp_path):
    bundle = ROOT / "tests/fixtures/format-1/image.kgb"  # Its task has the fewest kernels.
    # Files stand where the cache folders would go, which stops the superuser too.
    copy_package(tmp_path)
    for init in list(tmp_path.rglob("__init__.py")):
        init.with_name("__pycache__").touch()
    blocked = str(tmp_path / "kinegrove/edge/__pycache__")
    environment = {**os.environ, "HOME": blocked, "XDG_CACHE_HOME": blocked, "NUMBA_CACHE_DIR": blocked}
    command = [sys.executable, "-m", "kinegrove", "run", video, "--model", bundle]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == cli("run", video, "--model", bundle)[:2]
    assert done.stderr.count("Compiling kernels") == 1


@pytest.mark.parametrize("size", [(160, 120), (640, 480), (1080, 1920), (3840, 1080)])
@pytest.mark.parametrize("model", ["kinegrove/starter.kgb", "tests/fixtures/format-1/paper.kgb"])
def test_inspect_tells_the_memory_that_a_pipeline_really_holds(cli, model, size):
    record = json.loads(cli("inspect", ROOT / model, "--size", "{}x{}".format(*size), "--json")[1])
    images = [cv2.cvtColor(cv2.resize(image, size), cv2.COLOR_GRAY2BGR) for image in scene("sweep", 6)]
    Pipeline(ROOT / model)  # Loads the kernels, which are no part of the figure.
    tracemalloc.start()
    pipeline = Pipeline(ROOT / model)
    results = [result for number in range(30) for result in pipeline.push(images[number % 6], number / 25)]
    gc.collect()
    snapshot = tracemalloc.take_snapshot()
    tracemalloc.stop()
    assert results[0].scores
    arrays = array_bytes(snapshot)
    stated = record["tasks"]["action"]
    window, rest = divmod(stated["working_bytes"] - arrays, max(stated["actors"] - 1, 1))  # Of each further actor.
    assert rest == 0
    assert 600_000 < window < 900_000 if stated["actors"] > 1 else window == 0
    assert sum(trace.size for trace in snapshot.traces) < arrays + 125_000  # Objects, mostly round its 300 tables.
