"""Windows' Python and wheels, under Wine, as `.ci/wine` installs them. That holds a copy of the package."""

import json
import os
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest

from kinegrove import read_frames
from tests.camera_frames import jpegs
from tests.cameras import MjpegCamera
from tests.programs import free_port, program, wait_for
from tests.scenes import scene, write_scenes

LABEL, FOLDER = "手を振る", "Zoë ü 猫"
PIPES = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)  # Wine needs all three.
KINEGROVE = "-m", "kinegrove"
# Each start of Python costs Wine some seconds.
SEVERAL = "import sys; from kinegrove._cli import main; print(*(main(each.split()) for each in sys.argv[1:]))"
# Windows itself tells a process of Ctrl-Break (1) or a closing console (2) by calling CtrlRoutine in a new thread.
WITH_EVENT = """
import ctypes, os, runpy, sys, threading, time
def send(event):
    while not os.path.exists("stop"):
        time.sleep(0.05)
    os.remove("stop")
    ctypes.windll.kernelbase.CtrlRoutine(ctypes.c_void_p(event))
threading.Thread(target=send, args=(int(sys.argv.pop(1)),), daemon=True).start()
runpy.run_module("kinegrove", run_name="__main__")
"""


class Windows:
    def __init__(self, folder):
        self.folder, self._python = folder, program("wine-python")

    @contextmanager
    def start(self, *words):
        """The test's own Python settings stay outside."""
        kept = {
            name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "KINEGROVE", "XDG"))
        }
        with subprocess.Popen(
            [self._python, *map(str, words)],
            cwd=self.folder,
            env=kept,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            **PIPES,
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def run(self, *words):
        with self.start(*words) as process:
            out, errors = process.communicate(timeout=900)
        assert process.returncode == 0, errors.decode()
        return out, errors.decode()

    def lines(self, name):
        path = self.folder / name
        return [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1]] if path.exists() else []

    def wait_for_event(self, process, name):
        wait_for(lambda: process.poll() is not None or any(each["type"] == "event" for each in self.lines(name)), 300)
        assert process.poll() is None, process.stderr.read().decode()

    def check_ended_whole(self, name):
        """Every event has ended, and has a clip that plays. Nothing unfinished is left."""
        events = [each for each in self.lines(f"{name}.jsonl") if each["type"] == "event"]
        assert LABEL in {each["label"] for each in events}
        assert sum(each["state"] == "start" for each in events) * 2 == len(events)
        files = list((self.folder / name).iterdir())
        assert {path.suffix for path in files} == {".mp4", ".jpg", ".json"}
        assert all(list(read_frames(path)) for path in files if path.suffix == ".mp4")
        last = self.lines(f"{name}-log.jsonl")[-1]
        assert last["final"]
        assert 20 < last["rss_mb"] <= last["peak_rss_mb"] < 2000


@pytest.fixture(scope="module")
def windows(tmp_path_factory):
    windows = Windows(tmp_path_factory.mktemp("wine") / FOLDER)
    # Wine would start up again for each command, unless a program stays.
    with subprocess.Popen([program("wine-python"), "-c", "print(flush=True); input()"], **PIPES) as first:
        first.stdout.readline()  # Wine's services keep the pipes of whoever starts them, which then never end.
        yield windows


@pytest.fixture(scope="module")
def trained(windows):
    manifest = write_scenes(windows.folder / "data", moves=("sweep", "bounce"))
    manifest.write_text(manifest.read_text().replace(",sweep,", f",{LABEL},"), encoding="utf-8")
    _, said = windows.run(
        *KINEGROVE, "train", "action", r"data\clips.csv", "-o", FOLDER, "--jobs", 1
    )  # Threads cost Wine much.
    assert f'kinegrove export "{FOLDER}" -o' in said
    windows.run(*KINEGROVE, "export", FOLDER, "-o", "model.kgb")
    return windows


def outputs(name):
    return "--model", "model.kgb", "-o", f"{name}.jsonl", "--log", f"{name}-log.jsonl", "--clips", name


def test_the_main_job_gives_what_linux_gives(trained, cli):
    video = trained.folder / "data/sweep/0.mp4"
    out, _ = trained.run(*KINEGROVE, "run", r"data\sweep\0.mp4", "--model", "model.kgb", "--log", "NUL")
    assert f'"label": "{LABEL}"' in out.decode()
    assert out.decode() == cli("run", video, "--model", trained.folder / "model.kgb")[1]


def test_record_from_a_file(trained):
    options = "--takes", 1, "--seconds", 1, "--countdown", 0
    trained.run(*KINEGROVE, "record", r"data\sweep\0.mp4", "--label", LABEL, "-o", "takes", *options)
    (take,) = (trained.folder / "takes" / LABEL).iterdir()
    assert len(list(read_frames(take))) == 25


def test_a_quiet_pipe_is_read_and_ctrl_break_stops_it(trained):
    with trained.start("-c", WITH_EVENT, 1, "run", "-", "--live", *outputs("é pipe")) as process:
        pictures = jpegs(scene("sweep", seed=0))

        def feed():
            for picture in pictures:
                process.stdin.write(picture)
                process.stdin.flush()
                time.sleep(1 / 25)
            return any(each["type"] == "event" for each in trained.lines("é pipe.jsonl"))

        wait_for(feed, 300)
        (trained.folder / "stop").touch()
        assert process.wait(60) == 0, process.stderr.read().decode()
    trained.check_ended_whole("é pipe")


def test_a_camera_comes_back_and_closing_the_console_stops_it(trained, tmp_path):
    with (
        MjpegCamera(tmp_path, scene("sweep", seed=0)) as camera,
        trained.start("-c", WITH_EVENT, 2, "run", camera.url, *outputs("é camera")) as process,
    ):
        trained.wait_for_event(process, "é camera.jsonl")
        camera.restart()
        assert any(b"coming again" in line for line in process.stderr)
        (trained.folder / "stop").touch()
        assert process.wait(60) == 0, process.stderr.read().decode()
    trained.check_ended_whole("é camera")


def test_ctrl_c_stops_the_wait_for_a_camera(trained):
    with trained.start(
        *KINEGROVE, "record", f"http://127.0.0.1:{free_port()}/", "--label", "wave", "-o", "takes"
    ) as process:
        assert b"refused the connection" in next(line for line in process.stderr if b"Waiting" in line)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130


def test_refusals(trained):
    reasons = {
        "record 0 --label wave -o takes": "camera 0: there is no such camera. No camera is connected.",
        "record 0 --label aux -o takes": "Windows keeps the name aux for a device",
        "export model.kgb -o 12:30.kgb": "Windows allows no : in a name",
    }
    out, said = trained.run("-c", SEVERAL, *reasons)
    assert out.split() == [b"2"] * len(reasons)
    assert all(reason in said for reason in reasons.values()), said
