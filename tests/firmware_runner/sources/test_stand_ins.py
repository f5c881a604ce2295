"""Files and pipes as live sources."""

import os
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.sources import backlog, feed, reader
from kinegrove.firmware_runner.sources.opening import live_source, shown
from kinegrove.firmware_runner.sources.playback import Playback
from kinegrove.firmware_runner.video.reading import read_frames
from tests.camera_frames import encoder, jpegs, number, numbered, picture
from tests.programs import wait_for
from tests.videos import write_video


def frames_of(source, count):
    return [wait_for(lambda: source.take(1)) for _ in range(count)]


def rest_of(source):
    frames = []
    wait_for(lambda: frames.extend(iter(lambda: source.take(1), None)) or source.ended)
    return frames


def turned(container, stream):
    stream.set_display_rotation(90)


def wide(container, stream):
    stream.codec_context.sample_aspect_ratio = 2


@pytest.mark.parametrize(
    ("name", "options", "grey"),
    [
        ("a.mp4", {"prepare": turned}, False),
        ("a.mkv", {"prepare": wide, "times": [3, 3.02, 3.04, 3.1, 3.2, 3.22, 3.24, 3.3]}, True),
        ("a.avi", {"rate": 50}, True),
        ("a.h264", {"rate": 50}, True),
        ("bunches.mkv", {"times": [0, 0.001, 0.002, 0.003, 0.16, 0.161, 0.162, 0.163], "options": {"bf": "0"}}, True),
        ("a.mov", {"rate": 50, "codec": "mjpeg", "pix_fmt": "yuvj422p"}, True),
    ],
)
def test_a_played_file_gives_the_frames_of_read_frames_and_none_early(tmp_path, watch, name, options, grey):
    path = write_video(tmp_path / name, numbered(8), **options)
    expected = list(read_frames(path, grey=grey))
    began = time.monotonic()
    source = watch(path, live=True, grey=grey)
    frames = rest_of(source)
    assert time.monotonic() - began > expected[-3].time
    assert [frame.time for frame in frames] == pytest.approx([frame.time for frame in expected], abs=0.02)
    assert all(np.array_equal(ours.image, theirs.image) for ours, theirs in zip(frames, expected, strict=True))
    assert not any(frame.after_gap for frame in frames)
    assert (source.take(30), source.connected) == (None, False)


def test_a_played_raw_stream_needs_a_rate_and_keeps_to_it(tmp_path):
    path = str(write_video(tmp_path / "a.mjpeg", numbered(4), codec="mjpeg", pix_fmt="yuvj420p"))
    with pytest.raises(InputError, match="--fps"):
        next(Playback(path, False).read())
    assert np.diff([each.when for each in Playback(path, False, fps=50).read()][:4]) == pytest.approx(0.02)


def test_a_loop_marks_its_seams_and_says_nothing(tmp_path, watch, capsys):
    source = watch(write_video(tmp_path / "a.mp4", numbered(6), rate=50), loop=True)
    frames = frames_of(source, 18)
    assert [number(frame.image) for frame in frames] == [*range(6)] * 3
    assert [index for index, frame in enumerate(frames) if frame.after_gap] == [6, 12]
    assert np.diff([frame.time for frame in frames]) == pytest.approx(0.04, abs=0.021)
    assert (source.reconnects, source.ended, capsys.readouterr().err) == (0, False, "")


@pytest.mark.parametrize(("content", "cause"), [(None, "No such file"), (b"words", "no frame can be decoded")])
def test_a_bad_file_is_refused(tmp_path, watch, content, cause):
    if content:
        (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(InputError, match=rf"^{tmp_path}/a.mp4: {cause}"):
        watch(tmp_path / "a.mp4", loop=True).take(30)


@pytest.fixture
def fifo(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    return tmp_path / "pipe"


def raw(codec, images):
    if codec == "mjpeg":
        return jpegs(images)
    context = encoder("libx264", images[0])
    return [bytes(context.encode(picture(image, index))[0]) for index, image in enumerate(images)]


@pytest.mark.parametrize("codec", ["mjpeg", "h264"])
def test_a_raw_stream_starts_within_three_frames_and_is_timed_by_arrival(fifo, watch, codec):
    source, packets = watch(fifo, live=True), raw(codec, numbered(12))
    with fifo.open("wb", buffering=0) as pipe:
        pipe.write(b"".join(packets[:3]))
        frames = frames_of(source, 2)
        for packet in packets[3:]:
            time.sleep(0.1)
            pipe.write(packet)
        frames += frames_of(source, 9)
    assert [number(frame.image) for frame in frames] == list(range(11))
    assert frames[-1].time > 0.7  # The 25 frames a second that FFmpeg assumes would give 0.4.


def test_a_named_pipe_is_reopened_for_a_writer_of_another_size(fifo, watch, capsys):
    source, frames = watch(fifo, live=True), []
    for width in (160, 320):
        fifo.write_bytes(b"".join(raw("h264", numbered(4, width))))
        frames += frames_of(source, 4)
        wait_for(lambda: source.take(0.1) is None and not source.connected)
    assert [(frame.image.shape[1], frame.after_gap) for frame in frames[3:6]] == [
        (160, False),
        (320, True),
        (320, False),
    ]
    assert (source.reconnects, source.ended) == (1, False)
    assert capsys.readouterr().err.count("its writer closed it") == 2


def test_a_quiet_pipe_is_an_outage_and_stays_open(fifo, watch, monkeypatch, capsys):
    source, packets = watch(fifo, live=True), jpegs(numbered(6))
    with fifo.open("wb", buffering=0) as pipe:
        pipe.write(b"".join(packets[:3]))
        before = frames_of(source, 2)[-1]
        with monkeypatch.context() as patch:
            patch.setattr(feed, "SILENCE", 0.3)
            wait_for(lambda: source.take(0.1) is None and not source.connected)
        pipe.write(b"".join(packets[3:]))
        after = frames_of(source, 1)[0]
    assert after.after_gap
    assert after.time - before.time > 0.25
    assert [line.split(": ")[2][:10] for line in capsys.readouterr().err.splitlines()] == ["no picture", "pictures a"]


def test_a_pipe_that_outruns_the_clock_keeps_its_timestamps_and_frames(tmp_path, watch, monkeypatch):
    monkeypatch.setattr(backlog, "HOLD", 60)
    data = write_video(tmp_path / "a.ts", numbered(600)).read_bytes()
    read_end, write_end = os.pipe()

    def write():
        with os.fdopen(write_end, "wb") as pipe:
            pipe.write(data)

    threading.Thread(target=write, daemon=True).start()
    frames = rest_of(watch(f"/dev/fd/{read_end}", live=True))
    os.close(read_end)
    assert [frame.time for frame in frames] == pytest.approx(np.arange(600) / 25)


READ_STDIN = """
from kinegrove.firmware_runner.sources.opening import live_source
source, count = live_source("-", grey=False, patience=60, live=True), 0
source.open()
while not source.ended:
    count += source.take(1) is not None
print(count)
"""


@pytest.mark.parametrize(("frames", "words"), [(5, ""), (0, "ended before its first frame")])
def test_standard_input_ends(frames, words):
    data = b"".join(jpegs(numbered(5))[:frames])
    done = subprocess.run([sys.executable, "-c", READ_STDIN], input=data, capture_output=True, timeout=120)
    assert done.stdout == (b"5\n" if frames else b"")
    assert words in done.stderr.decode()


def test_only_a_silent_pipe_that_no_other_writer_can_open_is_stuck(fifo, watch, monkeypatch):
    monkeypatch.setattr(reader, "HUNG", 1.5)
    read_end, write_end = os.pipe()
    named, nameless = watch(fifo, live=True), watch(f"/dev/fd/{read_end}", live=True)
    wait_for(lambda: nameless.take(0.1) is None and nameless.stuck)
    assert (named.take(0.1), named.stuck) == (None, False)
    os.close(read_end)
    os.close(write_end)


def test_a_pipe_of_no_video_is_refused(fifo, watch):
    source = watch(fifo, live=True)
    fifo.write_bytes(b"no video here\n" * 10)
    with pytest.raises(InputError, match="Pipe in H"):
        source.take(30)


def test_closing_ends_the_thread_of_a_pipe_without_a_writer(fifo, watch):
    before = set(threading.enumerate())
    watch(fifo, live=True).close()
    wait_for(lambda: set(threading.enumerate()) <= before)


def test_what_is_live(tmp_path, fifo, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "1").touch()
    options = {"grey": True, "patience": 0}
    assert not any(live_source(name, **options) for name in ("-", "pipe", "1", "missing.mp4"))
    assert all(live_source(name, **options) for name in ("0", "/dev/video9", "/dev/v4l/by-id/a", "rtsp://127.0.0.1/"))
    for name in ("1", "-", "rtsp://me:secret@127.0.0.1/"):
        with pytest.raises(InputError, match=f"^{shown(name)}: --size is for webcams"):
            live_source(name, size=(320, 240), **options)
    for name in ("0", "-", "pipe", "http://127.0.0.1/"):
        with pytest.raises(InputError, match="only a file can be played in a loop"):
            live_source(name, loop=True, **options)
