"""Real V4L2 calls on what is no camera, and the rest with a file in the device's place."""

import errno
import json

import av
import pytest

from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.sources.webcams import v4l2
from kinegrove.firmware_runner.video.decoder import open_container
from tests.camera_frames import number, numbered
from tests.programs import wait_for
from tests.videos import write_video


@pytest.fixture(autouse=True)
def devices(tmp_path, monkeypatch):
    monkeypatch.setattr(v4l2, "DEVICES", tmp_path)
    monkeypatch.setattr(v4l2, "DESCRIPTIONS", tmp_path / "sys")
    return tmp_path


def plug(devices, first, name):
    """A node for the pictures and one for metadata, as Linux makes them."""
    for index in 0, 1:
        (devices / f"video{first + index}").touch()
        (about := devices / f"sys/video{first + index}").mkdir(parents=True)
        (about / "index").write_text(f"{index}\n")
        (about / "name").write_text(f"{name}\n")


def test_a_missing_camera_lists_those_there_are(watch, devices):
    with pytest.raises(InputError, match=r"video0: there is no such camera\. No camera is connected"):
        watch("0").take(30)
    plug(devices, 10, "C270")
    plug(devices, 2, "Lid: Lid")
    for wrong in "0", "C920":
        with pytest.raises(InputError, match=r'number or name: 2 "Lid: Lid", 10 "C270"\.$'):
            watch(wrong).take(30)


def test_bench_reads_a_camera_by_its_name(cli, bundle, devices, monkeypatch):
    path = write_video(devices / "a.nut", numbered(5), codec="rawvideo", pix_fmt="yuyv422")
    plug(devices, 2, "Lid: Lid")
    asked = set()

    def device(name, format, options):
        asked.add((name, options["video_size"]))
        return open_container(f"file:{path}")

    monkeypatch.setattr(v4l2, "open_container", device)
    monkeypatch.setattr("kinegrove.firmware_runner.sources.drawn.SECONDS", 0.1)
    code, out, _ = cli("bench", "lid: lid", "--size", "320x240", "--model", bundle, "--json")
    assert (code, asked) == (0, {(f"{devices}/video2", "320x240")})
    assert json.loads(out)["frames"] > 1


def test_another_device_is_no_camera(watch):
    with pytest.raises(InputError, match=r"^/dev/null: this is not a camera"):
        watch("/dev/null").take(30)


@pytest.mark.parametrize(("code", "fix"), [(errno.EACCES, "video group"), (errno.EBUSY, "another program")])
def test_faults_name_their_fix(watch, monkeypatch, code, fix):
    monkeypatch.setattr(v4l2, "open_container", lambda *_, **__: av.error.err_check(-code))
    with pytest.raises(InputError, match=fix):
        watch("0").take(30)


@pytest.mark.parametrize(
    ("size", "asked"), [(None, [("640x480", None)]), ((1280, 720), [("1280x720", "mjpeg"), ("1280x720", None)])]
)
def test_a_camera_without_mjpeg_is_read_and_may_be_unplugged(watch, tmp_path, monkeypatch, size, asked):
    path = write_video(tmp_path / "a.nut", numbered(5), codec="rawvideo", pix_fmt="yuyv422")
    requests = []

    def device(name, format, options):
        requests.append((options["video_size"], options.get("input_format")))
        if "input_format" in options:
            av.error.err_check(-errno.EINVAL)
        return open_container(f"file:{path}")

    monkeypatch.setattr(v4l2, "open_container", device)
    source = watch("0", size=size)
    frames = [source.take(30) for _ in range(5)]
    assert [(number(frame.image), frame.time) for frame in frames] == [(n, pytest.approx(n / 25)) for n in range(5)]
    assert requests[: len(asked)] == asked
    path.unlink()
    wait_for(lambda: source.take(0.1) is None and "no such camera" in source.trouble)
