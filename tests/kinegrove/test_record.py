import signal
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from kinegrove._cli import record as _record
from kinegrove.edge.errors import InputError
from kinegrove.edge.region import Region
from kinegrove.edge.tracking.layout import Layout
from kinegrove.firmware_runner.record import recorder
from kinegrove.firmware_runner.record.folder import class_folder
from kinegrove.firmware_runner.record.preview import Preview
from kinegrove.firmware_runner.record.recorder import Recorder
from kinegrove.firmware_runner.sources import LiveFrame
from kinegrove.firmware_runner.video.frame_rate import MORE_LIGHT
from kinegrove.firmware_runner.video.reading import read_frames
from kinegrove.trainer.data.folders import SYSTEM_FOLDERS
from kinegrove.trainer.data.labels import MAX_LABEL_LENGTH
from kinegrove.trainer.tasks.action.dataset import load_clips
from tests.camera_frames import number, numbered
from tests.processes import INTERRUPTIBLE
from tests.programs import free_port, wait_for
from tests.videos import write_video

IMAGES = [np.dstack([image] * 3) for image in numbered(200)]


class Camera:
    """Gives frames at `times` without waiting. Those whose index is in `gaps` follow an outage."""

    trouble, allowance, rate_fix = "it is away.", 0.0, MORE_LIGHT

    def __init__(self, times, gaps=(), ends=True, images=IMAGES):
        self._frames = (LiveFrame(images[n], time, 0.0, n in gaps) for n, time in enumerate(times))
        self._ends, self.ended = ends, False

    def take(self, timeout, not_before=0.0):
        frame = next((frame for frame in self._frames if frame.time >= not_before), None)
        self.ended = self._ends and frame is None
        return frame


def record(folder, camera, takes=1, seconds=1.0, countdown=0.0, from_file=False, roi=None):
    region, page = Region(Layout(roi)), Preview("wave", takes)
    Recorder(camera, "camera", from_file, class_folder(folder, "wave"), region, page).record(takes, seconds, countdown)


def saved(folder):
    """The frame numbers of each take that training would read."""
    return sorted([number(frame.image) for frame in read_frames(clip.path)] for clip in load_clips([folder]))


def everything(folder):
    return sorted(path.name for path in folder.rglob("*"))


def test_takes_follow_their_countdowns(tmp_path, capsys):
    record(tmp_path, Camera(np.arange(200) / 8), takes=2, countdown=2)
    assert saved(tmp_path) == [list(range(16, 24)), list(range(40, 48))]
    lines = [line.removeprefix("kinegrove: ") for line in capsys.readouterr().err.splitlines()]
    assert lines[:3] == [f"wave, take 1 of 2: {words}" for words in ("in 2", "in 1", "go!")]
    assert lines[3].startswith(f"Saved {tmp_path}/wave/")


def test_a_take_has_true_times_and_one_size(tmp_path):
    times = [0, 0.03, 0.2, 0.25, 0.9, 1.0]
    larger = [np.dstack([image] * 3) for image in numbered(6, 320, 128)]
    record(tmp_path, Camera(np.add(times, 7), images=IMAGES[:3] + larger[3:]), roi=(0, 2, 160, 43))
    frames = list(read_frames(load_clips([tmp_path])[0].path))
    assert [frame.time for frame in frames] == pytest.approx(times[:5])
    assert [(number(frame.image), frame.image.shape) for frame in frames] == [(n, (40, 160, 3)) for n in range(5)]


def test_takes_of_the_same_second_are_all_kept(tmp_path):
    for _ in range(3):
        record(tmp_path, Camera(np.arange(50) / 8), takes=2)
    assert len(saved(tmp_path)) == 6


@pytest.mark.parametrize(("gaps", "hole"), [({4}, 0), ((), 2)])
def test_a_take_that_breaks_off_is_made_again(tmp_path, gaps, hole):
    record(tmp_path, Camera(np.arange(50) / 8 + hole * (np.arange(50) >= 4), gaps))
    assert saved(tmp_path) == [list(range(4, 12))]
    assert len(everything(tmp_path)) == 2


@pytest.mark.parametrize(
    ("camera", "options", "words"),
    [
        ({"gaps": range(0, 50, 3)}, {}, "broke off 3 times in a row"),
        ({"ends": False}, {"seconds": 60}, "gave up after 0.1 s, as it is away"),
        ({}, {"seconds": 60}, "ended before a take"),
        ({}, {"countdown": 5.5, "from_file": True}, "ended before a take"),
        ({}, {"roi": (0, 0, 999, 16), "countdown": 60}, "reaches outside"),
    ],
)
def test_failures_leave_nothing(tmp_path, monkeypatch, camera, options, words):
    monkeypatch.setattr(recorder, "GIVE_UP", 0.1)
    with pytest.raises(InputError, match=words):
        record(tmp_path, Camera(np.arange(50) / 8, **camera), **options)
    assert everything(tmp_path) == []


def test_a_file_that_ends_early_keeps_what_is_useful(tmp_path, cli, monkeypatch):
    monkeypatch.setattr(_record, "PATIENCE", 60)
    clip = write_video(tmp_path / "a.mp4", numbered(28))
    code, out, err = cli("record", clip, "--label", "wave", "-o", tmp_path / "data", "--countdown", 0)
    assert (code, out) == (0, "")
    assert "ended after 1 of 5 takes" in err
    assert saved(tmp_path / "data") == [list(range(28))]


def test_an_absent_camera_is_given_up_with_the_cause(tmp_path, cli, monkeypatch):
    monkeypatch.setattr(recorder, "GIVE_UP", 1)
    code, _, err = cli("record", f"rtsp://me:secret@127.0.0.1:{free_port()}/", "--label", "wave", "-o", tmp_path)
    assert code == 2
    assert "gave up after 1 s, as it refused the connection" in err
    assert "secret" not in err


@pytest.mark.parametrize(
    "arguments",
    [
        *(["--label", label] for label in ("", "a/b", "..", " wave", "Idle", "WAVE", "file", "é" * 101)),
        ["--takes", 0],
        ["--seconds", "nan"],
        ["--countdown", -1],
        ["--size", "320x240"],
        ["-o", "file"],
        ["--preview", "http://x"],
        ["--preview", ""],
    ],
)
def test_bad_arguments_are_refused_before_the_countdown(tmp_path, cli, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "wave").mkdir()
    write_video(tmp_path / "a.mp4", numbered(2))
    (tmp_path / "file").touch()
    usual = [f"{flag}={value}" for flag, value in (("--label", "wave"), ("-o", ".")) if flag not in arguments]
    code, _, err = cli("record", "a.mp4", *usual, *arguments)
    assert (code, err.count("\n"), "take 1" in err) == (2, 1, False)
    assert everything(tmp_path) == ["a.mp4", "file", "wave"]


@given(st.text(max_size=5) | st.text(" .a\u0301\u2028/", max_size=3) | st.sampled_from(sorted(SYSTEM_FOLDERS)))
@example("UNKNOWN")
@example("a" * (MAX_LABEL_LENGTH + 1))
def test_training_reads_every_label_that_is_accepted(tmp_path_factory, label):
    data, folder = tmp_path_factory.mktemp("data"), None
    with suppress(InputError):
        folder = class_folder(data, label)
    if folder:
        folder.mkdir()
        (folder / "a.mp4").touch()
        assert [clip.label for clip in load_clips([data])] == [folder.name]


@pytest.fixture(scope="module")
def long_clip(tmp_path_factory):
    noise = np.random.default_rng(0).integers(0, 256, (10, 64, 160), np.uint8)
    return write_video(tmp_path_factory.mktemp("clip") / "a.mp4", [*noise] * 100)


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_stopped_recording_leaves_nothing_for_training(tmp_path, long_clip, stop, code):
    arguments = ["record", long_clip, "--label", "wave", "-o", tmp_path, "--countdown", "0", "--seconds", "39"]
    with subprocess.Popen([*INTERRUPTIBLE, *arguments], stderr=subprocess.DEVNULL) as process:
        wait_for(lambda: list(tmp_path.glob("*.part")), 120)
        process.send_signal(stop)
    assert process.returncode == code
    assert [name[0] for name in everything(tmp_path)] == (["."] if stop == signal.SIGKILL else [])


def test_a_full_disk_leaves_nothing_and_needs_no_workstation_library(tmp_path, long_clip):
    code = (
        "import resource, sys; from kinegrove._cli import main\n"
        "sys.modules.update(cv2=None, trainer=None)\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)); sys.exit(main())"
    )
    arguments = ["record", long_clip, "--label", "wave", "-o", tmp_path, "--countdown", "0", "--seconds", "0.5"]
    done = subprocess.run([sys.executable, "-B", "-c", code, *arguments], capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith(f"kinegrove: {tmp_path}")
    assert everything(tmp_path) == []
