"""The real relay, in its own process, with a stand-in for FFmpeg's avfoundation input."""

import json
import sys
from pathlib import Path

import pytest

from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.sources import opening
from kinegrove.firmware_runner.sources.webcams import avfoundation
from tests.camera_frames import number, numbered
from tests.programs import wait_for
from tests.videos import write_video

# It sends five frames, with an EAGAIN after the second, and then blocks as FFmpeg does when a camera is unplugged.
STAND_IN = """
import errno, json, os, runpy, sys, time
from pathlib import Path
import av, av.logging

folder, relay = Path(sys.argv.pop(1)), sys.argv.pop(1)
state, real_open = json.loads((folder / "state.json").read_text()), av.open

class Camera:
    def __init__(self):
        self.file = real_open(str(folder / "a.nut"))
        self.streams, self.frames = self.file.streams, self.file.decode(video=0)
    def __enter__(self): return self
    def __exit__(self, *_): pass
    def decode(self, stream):
        for frame in self.frames:
            yield frame
            if round(frame.time * 25) == 1:
                av.error.err_check(-errno.EAGAIN)
        time.sleep(600)

def refuse(*lines):
    for line in lines:
        av.logging.log(av.logging.INFO, "avfoundation", line + "\\n")
    av.error.err_check(-errno.EIO)

def fake_open(url, *mode, format, container_options=None, **others):
    if format != "avfoundation":
        return real_open(url, *mode, format=format, **others)
    asked = container_options
    if "list_devices" in asked:
        videos = [f"[{n}] {name}" for n, name in enumerate([*state["cameras"], "Capture screen 0"])]
        refuse("AVFoundation video devices:", *videos, "AVFoundation audio devices:", "[0] Mic", "[1] B", "[2] C")
    if state["denied"]:
        refuse("Failed to create AV capture input device: Cannot use FaceTime HD Camera")
    if asked["video_size"] not in ("1280x720", "1080x1920") or abs(float(asked["framerate"]) - 30) > 0.01:
        modes = "  1080x1920@[1.000000 30.000000]fps", "  1280x720@[15.000000 30.000030]fps"
        refuse("Selected video size (1x1) is not supported by the device.", "Supported modes:", *modes)
    with (folder / "opened.jsonl").open("a") as file:
        print(json.dumps(asked | {"pid": os.getpid()}), file=file)
    return Camera()

av.open = fake_open
runpy.run_path(relay, run_name="__main__")
"""
FFMPEG_8 = ["4K Camera", "FaceTime HD Camera"]
FFMPEG_9 = ["4K Camera  [uid:0x1420] [serial:A1]", "FaceTime HD Camera  [uid:3F45-E80A]"]


@pytest.fixture
def connect(tmp_path, monkeypatch):
    write_video(tmp_path / "a.nut", numbered(5), codec="rawvideo", pix_fmt="nv12")
    monkeypatch.setattr(avfoundation, "RELAY", [sys.executable, "-c", STAND_IN, tmp_path, avfoundation.RELAY[-1]])
    monkeypatch.setattr(opening, "webcam", avfoundation.AvFoundationCamera)

    def connect(cameras, denied=False):
        (tmp_path / "new").write_text(json.dumps({"cameras": cameras, "denied": denied}))
        (tmp_path / "new").replace(tmp_path / "state.json")

    return connect


@pytest.mark.parametrize("cameras", [FFMPEG_8, FFMPEG_9])
def test_a_screen_is_no_camera(watch, connect, cameras):
    connect(cameras)
    with pytest.raises(InputError, match=r'no such camera\. .*: 0 "4K Camera", 1 "FaceTime HD Camera"\.$'):
        watch("2").take(30)


def test_a_refusal_leads_to_the_permission(watch, connect):
    connect(FFMPEG_9, denied=True)
    with pytest.raises(InputError, match=r"Cannot use FaceTime HD Camera\)\. In System Settings"):
        watch("1").take(30)


def test_a_camera_that_hangs_when_unplugged_comes_back(watch, connect, tmp_path, monkeypatch):
    monkeypatch.setattr(avfoundation, "SILENCE", 1.0)
    connect(FFMPEG_9)
    source = watch("4k camera")
    frames = [source.take(30) for _ in range(4)]
    assert [(number(frame.image), frame.time) for frame in frames] == [(n, pytest.approx(n / 25)) for n in range(4)]
    connect(FFMPEG_9[1:])
    wait_for(lambda: source.take(0.1) is None and "is not connected" in source.trouble)
    connect(FFMPEG_9[::-1])
    assert source.take(30).after_gap
    source.close()
    opened = [json.loads(line) for line in (tmp_path / "opened.jsonl").read_text().splitlines()]
    assert {(each["video_device_id"], each["video_size"]) for each in opened} == {("uid:0x1420", "1280x720")}
    assert [opened[0]["video_device_index"], opened[-1]["video_device_index"]] == ["0", "1"]
    wait_for(lambda: not any(Path(f"/proc/{each['pid']}").exists() for each in opened))
