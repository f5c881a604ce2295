"""What `run` says of a recording that lacks frames."""

import re
import struct

import numpy as np
import pytest

from kinegrove.firmware_runner.sources import drawn as bench
from kinegrove.firmware_runner.video.reading import Frame, read_and_report, read_frames
from tests.videos import with_sound, write_video


def noise(count):
    return np.random.default_rng(0).integers(0, 255, (count, 48, 64), np.uint8)


@pytest.fixture
def said(capsys):
    def read(path, actions=True):
        assert list(read_and_report(path, grey=True, actions=actions))
        return capsys.readouterr().err

    return read


def index_first(container, stream):
    if "mp4" in container.format.name:
        container.container_options["movflags"] = "faststart"


@pytest.mark.parametrize("suffix", ["mkv", "mp4", "avi", "flv"])
def test_a_recording_that_is_cut_short(tmp_path, said, suffix):
    path = write_video(tmp_path / f"a.{suffix}", noise(100), prepare=index_first)
    assert said(path) == ""
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    ends, promised = re.search(
        rf"{path.name} is cut short: it ends at (\S+) s, and should last (\S+) s", said(path)
    ).groups()
    assert (float(ends), float(promised)) == pytest.approx((1.9, 4), abs=0.21)


@pytest.mark.parametrize("suffix", ["mkv", "mp4", "ts", "avi", "h264"])
def test_damage_midway_is_named_with_its_seconds(tmp_path, said, suffix):
    path = write_video(tmp_path / f"a.{suffix}", noise(150), options={"g": "25"})
    content = bytearray(path.read_bytes())
    first, length = int(0.4 * len(content)), len(content) // 20
    content[first : first + length] = bytes(length)
    path.write_bytes(content)
    start, end = re.search(r"(?:is damaged|has no frames) from (\S+) s to (\S+) s", said(path)).groups()
    assert 2 <= float(start) < float(end) <= 3.1
    if suffix != "h264":  # Nothing tells how many frames a raw stream has lost.
        assert list(read_frames(path))[-1].time == 5.96


def test_holes_and_slow_stretches(tmp_path, said):
    times = [*np.arange(25) / 25, *(3 + np.arange(25) / 25), *(4 + np.arange(9) / 3)]
    path = write_video(tmp_path / "a.mkv", noise(len(times)), times=times)
    assert "has no frames from 1.0 s to 3.0 s, and has only 3 frames a second from 4.0 s to 6.7 s." in said(path)
    assert "a second" not in said(path, actions=False)


def test_sound_recordings_get_no_complaint(tmp_path, said):
    video = write_video(tmp_path / "a.mp4", noise(14), 7)
    miscounted = write_video(tmp_path / "a.avi", noise(20))
    content = bytearray(miscounted.read_bytes())
    struct.pack_into("<I", content, content.index(b"strh") + 40, 200)
    miscounted.write_bytes(content)
    late = write_video(tmp_path / "late.mkv", noise(5), times=7 + np.arange(5) / 25)
    longer_sound = [with_sound(tmp_path / f"sound.{suffix}", video, 5) for suffix in ("mkv", "mov", "ts")]
    assert [said(path) for path in (video, miscounted, late, *longer_sound)] == [""] * 6


def test_bench_loops_a_late_picture_without_a_gap():
    frames = bench.looped(lambda: [Frame(None, 2.0), Frame(None, 2.04)])
    assert [next(frames).time for _ in range(4)] == pytest.approx([0, 0.04, 0.08, 0.12])
