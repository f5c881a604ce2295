import math
import os
import select
import socket
import subprocess
import sys
import wave
from fractions import Fraction

import av
import numpy as np
import pytest

import kinegrove
from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.video.losses import Losses
from kinegrove.firmware_runner.video.reading import read_frames
from kinegrove.firmware_runner.video.track import Track
from tests.videos import with_sound, write_video


def numbered(count, height=48, width=64):
    """Frames whose top half has a brightness of twice their index, above some moving texture."""
    texture = np.random.default_rng(0).integers(0, 255, (height, width), np.uint8)
    for index in range(count):
        image = np.roll(texture, index, axis=1)
        image[: height // 2] = 2 * index
        yield image


def numbers(frames):
    return [frame.image[:8].mean() / 2 for frame in frames]


def times(frames):
    return [frame.time for frame in frames]


def steps(count, rate=25):
    return pytest.approx([index / rate for index in range(count)], abs=1e-6)


def assert_same(frames, expected):
    assert times(frames) == times(expected)
    assert all(np.array_equal(a.image, b.image) for a, b in zip(frames, expected, strict=True))


KINDS = [
    ("a.mp4", "libx264", {"g": "12"}),
    ("open-gop.mp4", "libx264", {"g": "12", "x264-params": "open-gop=1:b-adapt=0:scenecut=0"}),
    ("a.mkv", "libx264", {"g": "12"}),
    ("a.flv", "libx264", {"g": "12"}),
    ("a.ts", "libx264", {"g": "12"}),
    ("rare-keys.ts", "libx264", {"g": "60", "sc_threshold": "0"}),
    ("h264.avi", "libx264", {"g": "12"}),
    ("mpeg4.avi", "mpeg4", {"g": "12", "bf": "2"}),
    ("a.mpg", "mpeg2video", {"g": "12", "bf": "2"}),
    ("a.wmv", "wmv2", {"g": "12"}),
    ("raw.h264", "libx264", {"g": "12"}),
]


@pytest.mark.parametrize(("name", "codec", "options"), KINDS)
def test_frames_come_in_order_and_ranges_match_a_full_read(tmp_path, name, codec, options):
    path = write_video(tmp_path / name, numbered(100), codec=codec, options=options)
    frames = list(read_frames(path, grey=True))
    assert times(frames) == steps(100)
    assert numbers(frames) == pytest.approx(range(100), abs=0.9)
    for start, end in [(0, 0.2), (0.12, 0.4), (0.96, 1.5), (1.7, 2), (2.4, 3), (3.9, math.inf), (50, 60)]:
        expected = [frame for frame in frames if start <= frame.time < end]
        losses = Losses()
        assert_same(list(read_frames(path, grey=True, start=start, end=end, losses=losses)), expected)
        assert losses.within() == []
    assert list(read_frames(path, start=1e30)) == []


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "ts"])
def test_a_late_range_decodes_little_of_the_file(tmp_path, monkeypatch, suffix):
    path = write_video(tmp_path / f"long.{suffix}", [*numbered(100)] * 6, options={"g": "12"})
    seen, stamp = [], Track.stamp
    monkeypatch.setattr(Track, "stamp", lambda self, picture: seen.append(1) or stamp(self, picture))
    assert numbers(read_frames(path, start=22, end=22.2)) == pytest.approx(range(50, 55), abs=0.9)
    assert len(seen) < 100


def test_variable_rate_gives_true_times_from_zero(tmp_path):
    true = [0, 0.02, 0.04, 0.12, 0.2, 3.2, 3.24]
    path = write_video(tmp_path / "a.mkv", numbered(7), times=[7 + time for time in true])
    assert times(read_frames(path)) == true


def test_joined_recordings_carry_on_in_time_and_change_size(tmp_path):
    late = [500 + index / 25 for index in range(40)]
    first = write_video(tmp_path / "1.ts", numbered(40), times=late, options={"g": "10"})
    second = write_video(tmp_path / "2.ts", numbered(40, 96, 128), options={"g": "10"})
    path = tmp_path / "joined.ts"
    path.write_bytes(first.read_bytes() + second.read_bytes())
    frames = list(read_frames(path, grey=True))
    assert times(frames) == steps(80)
    assert [frame.image.shape for frame in frames] == [(48, 64)] * 40 + [(96, 128)] * 40
    assert_same(list(read_frames(path, grey=True, start=2.4)), frames[60:])


def test_packed_b_frames_are_evenly_spaced(real_data):
    path = min((real_data / "ut-interaction").rglob("*.avi"))
    frames = list(read_frames(path, grey=True))
    assert times(frames) == steps(len(frames), rate=30)
    assert_same(list(read_frames(path, grey=True, start=2)), frames[60:])


def test_sound_may_come_first(tmp_path):
    path = with_sound(tmp_path / "a.mkv", write_video(tmp_path / "v.mkv", numbered(5)), 0.1)
    assert times(read_frames(path)) == steps(5)


@pytest.mark.parametrize(("suffix", "lead"), [("mkv", 2), ("mkv", 8), ("mov", 2), ("ts", 2)])
def test_a_picture_that_starts_after_the_sound_is_timed_as_a_player_shows_it(tmp_path, suffix, lead):
    video = write_video(tmp_path / "v.mp4", numbered(60), options={"g": "12"})
    path, losses = with_sound(tmp_path / f"a.{suffix}", video, lead + 4, lead), Losses()
    frames = list(read_frames(path, losses=losses))
    assert times(frames) == pytest.approx(lead + np.arange(60) / 25, abs=0.02)
    assert losses.within() == []
    for start in (0, 1, lead + 0.1, lead + 1.7):
        assert_same(list(read_frames(path, start=start)), [frame for frame in frames if frame.time >= start])


RAW = [("a.h264", "libx264"), ("a.hevc", "libx265"), ("a.m4v", "mpeg4"), ("a.m2v", "mpeg2video")]


@pytest.mark.parametrize("rate", [12, Fraction(30000, 1001)])
@pytest.mark.parametrize(("name", "codec"), RAW)
def test_a_raw_stream_has_the_rate_that_it_states_unless_one_is_given(tmp_path, name, codec, rate):
    path = write_video(tmp_path / name, numbered(12), rate, codec=codec, format="m4v" if codec == "mpeg4" else None)
    assert times(read_frames(path)) == steps(12, float(rate))
    assert times(read_frames(path, fps=0.5)) == steps(12, 0.5)


@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("a.mjpeg", {"codec": "mjpeg", "pix_fmt": "yuvj420p"}),
        ("a.mjpg", {"codec": "mjpeg", "pix_fmt": "yuvj420p", "format": "mpjpeg"}),
        ("pictures", {"codec": "png", "pix_fmt": "rgb24", "format": "image2pipe"}),
        ("a.hevc", {"codec": "libx265", "options": {"x265-params": "vui-timing-info=0"}}),
        ("a.h264", {"rate": 90_000}),
    ],
)
def test_a_raw_stream_that_states_no_rate_needs_one(tmp_path, name, how):
    path = write_video(tmp_path / name, numbered(12), **how)
    with pytest.raises(InputError, match=r"does not state its frame rate.*--fps"):
        next(read_frames(path))
    assert times(kinegrove.read_frames(path, fps=12)) == steps(12, 12)
    assert times(read_frames(path, fps=12, start=0.75)) == [0.75, 10 / 12, 11 / 12]
    assert times(read_frames(write_video(path, numbered(1), **how))) == [0]


@pytest.mark.parametrize(
    ("name", "fps", "cause"),
    [("a.mp4", 12, "timestamps of its own"), ("a.h264", 0, "--fps is 0"), ("a.h264", math.nan, "--fps is nan")],
)
def test_a_rate_that_cannot_be_used_is_refused(tmp_path, name, fps, cause):
    with pytest.raises(InputError, match=cause):
        next(read_frames(write_video(tmp_path / name, numbered(3)), fps=fps))


def bunched(sizes, apart=0.001, start=0):
    """Times at 25 frames a second, with each bunch stamped when its first frame was due."""
    firsts = start + np.cumsum([0, *sizes]) / 25
    return [first + apart * number for first, size in zip(firsts, sizes, strict=False) for number in range(size)]


EVEN = np.arange(100) / 25


@pytest.mark.parametrize(
    ("stamps", "true"),
    [
        (bunched([5] * 20), EVEN),
        (bunched([2] * 50, 0.01), EVEN),
        (bunched([25] * 4), EVEN),
        (bunched([3, 1, 8, 2, 6] * 5, 0.003), EVEN),
        ([*EVEN[:40], *(EVEN[47] - 0.001 * np.arange(8)[::-1]), *EVEN[48:]], EVEN),
        (bunched([5] * 10) + bunched([5] * 10, start=3), [*EVEN[:50], *(3 + EVEN[:50])]),
        ([*(EVEN[:50] / 5), *(2 + EVEN[:50] / 5)], None),
        ([*(EVEN[:30] / 2), *(0.6 + EVEN[:10] * 2), *(2 + EVEN[:5]), *(3 + EVEN[:55])], None),
    ],
    ids=["fives", "pairs", "seconds", "uneven", "stall", "real gap", "fast camera", "variable rate"],
)
def test_timestamps_in_bunches_are_evened_out_and_no_others(tmp_path, stamps, true):
    path = write_video(tmp_path / "a.mkv", numbered(100), times=stamps, options={"g": "7"})
    frames = list(read_frames(path))
    assert times(frames) == pytest.approx(stamps if true is None else true, abs=0.001)
    for start in (0.9, 1.65, 2.3, 2.9, 3.5):
        assert_same(list(read_frames(path, start=start)), [frame for frame in frames if frame.time >= start])


def test_a_bunch_too_long_to_even_out_is_refused(tmp_path):
    with pytest.raises(InputError, match="nearly the same timestamp"):
        next(read_frames(write_video(tmp_path / "a.mkv", numbered(100), times=bunched([90, 10]))))


def test_metadata_need_not_be_utf8(tmp_path):
    def title(container, stream):
        container.metadata["title"] = stream.metadata["title"] = "TITLE"

    path = write_video(tmp_path / "a.avi", numbered(3), prepare=title)
    path.write_bytes(path.read_bytes().replace(b"TITLE", b"T\xfcr\xff\xfe"))
    assert len(list(read_frames(path))) == 3


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse some of these names")
@pytest.mark.parametrize("name", ["a:b.mp4", "%d.mp4", "http:x", "-y", "pipe:0", "手 #?", "\udcff"])
def test_any_name_is_a_local_file(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "a.mp4", numbered(3)).rename(name)
    assert times(read_frames(name)) == steps(3)


def test_standard_input_is_read_as_a_pipe(tmp_path):
    video = write_video(tmp_path / "a.ts", numbered(30)).read_bytes()
    code = "from kinegrove.firmware_runner.video.reading import *; print([f.time for f in read_frames('-', start=1.1)])"
    done = subprocess.run([sys.executable, "-c", code], input=video, capture_output=True, check=True)
    assert done.stdout.strip() == b"[1.12, 1.16]"


@pytest.mark.parametrize("suffix", ["mkv", "ts", "avi"])
def test_a_damaged_file_gives_what_is_there(tmp_path, suffix):
    path = write_video(tmp_path / f"a.{suffix}", numbered(100, 96, 128), options={"g": "10"})
    data = path.read_bytes()
    middle = len(data) // 2
    path.write_bytes(data[:middle])
    cut = list(read_frames(path))
    assert 30 < len(cut) < 70
    assert numbers(cut[:30]) == pytest.approx(range(30), abs=0.9)

    path.write_bytes(data[:middle] + np.random.default_rng(0).bytes(6000) + data[middle + 6000 :])
    holed = list(read_frames(path))
    assert 70 < len(holed) <= 100
    assert numbers(holed[-5:]) == pytest.approx(range(95, 100), abs=0.9)
    assert np.diff(times(holed)).min() > 0


def sound_only(path):
    with wave.open(str(path), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(1600))


def cover_art(path):
    def attach(container, stream):
        stream.disposition = av.stream.Disposition.attached_pic
        sound = container.add_stream("aac", rate=8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 4096), np.float32), "fltp", "mono")
        silence.sample_rate, silence.pts, silence.time_base = 8000, 0, Fraction(1, 8000)
        container.mux(sound.encode(silence))

    write_video(path, numbered(1), codec="mjpeg", pix_fmt="yuvj420p", prepare=attach)


def without_index(path):
    data = write_video(path, numbered(10)).read_bytes()
    path.write_bytes(data[: data.index(b"moov") - 4])


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("missing.mp4", lambda path: None, "No such file"),
        ("empty.mp4", lambda path: path.touch(), "is empty"),
        ("clips", lambda path: path.mkdir(), "is a folder"),
        ("words.avi", lambda path: path.write_text("not a video"), "not a video"),
        ("notes.txt", lambda path: path.write_text("some notes\n" * 200), "no video stream"),
        ("sound.wav", sound_only, "no video stream"),
        ("song.mp4", cover_art, "no video stream"),
        ("cut.mp4", without_index, "lacks the index"),
        ("wide.mkv", lambda path: write_video(path, numbered(1, 16, 8200)), "8200x16 are too large"),
    ],
)
def test_bad_sources_are_named_with_the_cause(tmp_path, name, make, cause):
    make(tmp_path / name)
    with pytest.raises(InputError, match=cause) as caught:
        next(read_frames(tmp_path / name))
    assert str(caught.value).startswith(f"{tmp_path / name}: ")
    assert str(caught.value).count("\n") <= 1


@pytest.fixture
def own_port():
    """A port of this test's own, which nothing may connect to."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]
        assert select.select([server], [], [], 0)[0] == []


def test_an_address_is_refused_without_its_password(own_port):
    with pytest.raises(InputError, match="Cameras are for `kinegrove run`") as caught:
        next(read_frames(f"rtsp://admin:secret@127.0.0.1:{own_port}/live?key=secret"))
    assert "secret" not in str(caught.value)


def test_a_playlist_does_not_reach_the_network(tmp_path, own_port):
    lines = ["#EXTM3U", "#EXT-X-TARGETDURATION:1", "#EXTINF:1,", f"http://127.0.0.1:{own_port}/a.ts"]
    (tmp_path / "list.m3u8").write_text("\n".join([*lines, "#EXT-X-ENDLIST"]))
    with pytest.raises(InputError, match="no frame can be decoded"):
        next(read_frames(tmp_path / "list.m3u8"))


@pytest.mark.skipif(sys.platform != "linux", reason="counts descriptors in /proc")
def test_the_file_is_closed_when_the_reader_stops_early(tmp_path):
    frames = read_frames(write_video(tmp_path / "a.mp4", numbered(5)))
    before = len(list(os.scandir("/proc/self/fd")))
    next(frames)
    frames.close()
    assert len(list(os.scandir("/proc/self/fd"))) == before
