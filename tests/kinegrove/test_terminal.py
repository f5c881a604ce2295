"""SIGHUP, for commands that are typed into a real shell on a real pseudo-terminal."""

import json
import os
import shlex
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest

from kinegrove.firmware_runner.video.reading import read_frames
from tests.programs import program, wait_for
from tests.scenes import scene
from tests.videos import write_video

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

# The command, which tells its process id, and waits at its first slow import for as long as a file named `hold` exists.
START = """import os, runpy, sys, time
def hold(event, details):
    if event == "import" and details[0] == "numpy" and not os.path.lexists("pid"):
        os.symlink(str(os.getpid()), "pid")
        while os.path.exists("hold"):
            time.sleep(0.01)
sys.addaudithook(hold)
runpy.run_module("kinegrove")
"""


class Terminal:
    def __init__(self, folder):
        self.folder, self.pid, self.shown, self._closed = folder, None, b"", threading.Event()
        (folder / "start.py").write_text(START)
        self._master, slave = os.openpty()
        command = [program("setsid"), "--ctty", program("env"), "--default-signal", "bash", "--norc", "-i"]
        variables = os.environ | {"HISTFILE": "", "PYTHONPATH": str(Path(__file__).parents[2])}
        self.shell = subprocess.Popen(command, stdin=slave, stdout=slave, stderr=slave, cwd=folder, env=variables)
        os.close(slave)
        os.set_blocking(self._master, False)
        self._screen = threading.Thread(target=self._show)
        self._screen.start()

    def _show(self):
        while not self._closed.wait(0.002):
            with suppress(OSError):
                self.shown += os.read(self._master, 1 << 16)
        os.close(self._master)

    def type(self, *arguments, line="{}"):
        words = shlex.join([sys.executable, "start.py", *map(str, arguments)])
        os.write(self._master, line.format(words).encode() + b"\n")
        wait_for((self.folder / "pid").is_symlink, 120)
        self.pid = int((self.folder / "pid").readlink().name)

    def close(self):
        self._closed.set()
        self._screen.join()

    def is_running(self):
        with suppress(OSError):
            return Path(f"/proc/{self.pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
        return False

    def has_ended(self):
        return wait_for(lambda: not self.is_running())

    def text(self, name):
        return (self.folder / name).read_text() if (self.folder / name).exists() else ""

    def last_line(self):
        return json.loads(self.text("fps.jsonl").splitlines()[-1])


@pytest.fixture
def terminal(tmp_path):
    made = Terminal(tmp_path)
    yield made
    if made.is_running():
        os.kill(made.pid, signal.SIGKILL)
    made.close()
    made.shell.kill()
    made.shell.wait()


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("video") / "a.mkv", scene("bounce", 250))


@pytest.fixture
def live(video, bundle):
    return "run", video, "--loop", "--model", bundle, "--log", "fps.jsonl"


def test_sighup_spares_the_start_then_reloads_and_closing_the_terminal_stops(terminal, live, tmp_path):
    (tmp_path / "hold").touch()
    terminal.type(*live)
    os.kill(terminal.pid, signal.SIGHUP)
    (tmp_path / "hold").unlink()
    wait_for(lambda: b'"start"' in terminal.shown or not terminal.is_running(), 120)
    assert terminal.is_running()
    os.kill(terminal.pid, signal.SIGHUP)
    wait_for(lambda: b'"action"' in terminal.shown.partition(b"loaded again")[2])
    time.sleep(1.5)  # So that only the terminal's own signal can stop it.
    assert terminal.is_running()
    terminal.close()
    assert terminal.has_ended()
    assert terminal.last_line()["final"]


def test_a_terminal_may_signal_before_it_closes(terminal, live):
    terminal.type(*live)
    wait_for(lambda: b'"action"' in terminal.shown, 120)
    terminal.shell.send_signal(signal.SIGHUP)
    assert terminal.has_ended()
    assert terminal.last_line()["final"]


def test_closing_the_terminal_ends_a_run_that_is_still_starting(terminal, live, tmp_path):
    (tmp_path / "hold").touch()
    terminal.type(*live)
    terminal.close()
    assert terminal.has_ended()


@pytest.mark.parametrize(("line", "seconds"), [("nohup {} 2>said &", 1), ("{} 2>said & disown", 2.5)])
def test_a_run_that_was_set_free_outlives_the_terminal_and_still_reloads(terminal, live, tmp_path, line, seconds):
    (tmp_path / "start.py").write_text(
        f"import kinegrove.firmware_runner.live.terminal as t; t.LATE_SECONDS = 1\n{START}"
    )
    terminal.type(*live, line=line)
    wait_for((tmp_path / "fps.jsonl").exists, 120)
    terminal.close()
    time.sleep(seconds)
    reloads = terminal.text("said").count("loaded again")
    os.kill(terminal.pid, signal.SIGHUP)
    wait_for(lambda: terminal.text("said").count("loaded again") > reloads)
    time.sleep(0.6)
    assert terminal.is_running()


def test_a_run_on_a_file_finishes_its_files_though_it_writes_to_the_terminal(terminal, bundle, tmp_path):
    stream = write_video(tmp_path / "a.h264", scene("bounce", 250))
    arguments = "run", "-", "--model", bundle, "--log", "fps.jsonl", "--save-video", "out.mp4"
    terminal.type(*arguments, line=f"(trap '' HUP; while cat {stream.name}; do :; done) | {{}}")
    wait_for(lambda: b'"action"' in terminal.shown, 120)
    terminal.close()
    assert terminal.has_ended()
    last = terminal.last_line()
    assert (last["final"], sum(1 for _ in read_frames(tmp_path / "out.mp4"))) == (
        True,
        pytest.approx(last["frames"], abs=1),
    )


def test_record_keeps_whole_takes_and_no_draft(terminal, video, tmp_path):
    terminal.type("record", video, "--label=wave", "-o", "data", "--takes=9", "--seconds=1", "--countdown=0")
    wait_for(lambda: b"take 2" in terminal.shown and list(tmp_path.glob("data/wave/.*.part")), 120)
    terminal.close()
    assert terminal.has_ended()
    assert {path.suffix for path in (tmp_path / "data/wave").iterdir()} == {".mp4"}
