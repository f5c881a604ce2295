"""Each clip shows the source's own frames, at the times that its record gives."""

from fractions import Fraction
from itertools import count

import av
import numpy as np
import pytest

from kinegrove import read_frames
from kinegrove.firmware_runner.sources import lookahead
from kinegrove.firmware_runner.sources.feed import Feed
from kinegrove.firmware_runner.sources.opening import live_source
from kinegrove.firmware_runner.video.replay import reel, ring
from tests.camera_frames import number, numbered
from tests.cameras import MjpegCamera, RtspCamera
from tests.firmware_runner.sinks.clips.scripts import Run, waves
from tests.replay import Replay
from tests.videos import write_video

IMAGES = numbered(160)  # At 10 a second.
B_FRAMES = {"g": "20", "x264-params": "bframes=3:b-adapt=0:scenecut=0"}
OPEN_GOP = {"g": "20", "x264-params": "bframes=3:b-adapt=0:scenecut=0:open-gop=1"}
HEVC = {"codec": "libx265", "options": {"preset": "ultrafast", "x265-params": "keyint=20:log-level=none:pools=none"}}
MJPEG = {"codec": "mjpeg", "pix_fmt": "yuvj420p"}
COPIED = {
    "b.mp4": {"options": B_FRAMES},
    "b.ts": {"options": B_FRAMES},
    "b.avi": {"options": B_FRAMES},
    "b.h264": {"options": B_FRAMES},
    "open.mkv": {"options": OPEN_GOP},
    "interlaced.ts": {"options": B_FRAMES | {"flags": "+ildct+ilme"}},
    "a.hevc": HEVC,
    "hevc.mp4": HEVC,
    "mjpeg.avi": MJPEG,
    "mpeg4.avi": {"codec": "mpeg4", "options": {"bf": "2"}},
    "mpeg2.ts": {"codec": "mpeg2video", "options": {"bf": "2"}},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"qmax": "63", "g": "20", "deadline": "realtime"}},
}


def codec_of(path):
    with av.open(path) as container:
        return container.streams.video[0].codec_context.codec.canonical_name


@pytest.mark.parametrize("name", COPIED)
def test_packets_are_copied_from_before_the_start_until_after_the_end(tmp_path, name):
    video = write_video(tmp_path / name, IMAGES, 10, **COPIED[name])
    run = Run(tmp_path / "clips").play(video, waves((95, 110)))
    (record,) = run.records()
    shown = run.shown(record)
    assert shown == list(range(shown[0], shown[-1] + 1)) and 25 <= shown[0] <= 45 and 130 <= shown[-1] <= 136
    assert record.end - record.start == pytest.approx(1.5, abs=0.002) and len(record.boxes) > 5 * record.seconds
    originals = [frame.image for frame in read_frames(video)][shown[0] : shown[-1] + 1]
    assert np.array_equal([frame.image for frame in read_frames(run.folder / record.video)], originals)


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt"),
    [("a.y4m", "rawvideo", "yuv420p"), ("a.mkv", "ffv1", "bgr0"), ("a.avi", "png", "gray")],
)
def test_what_cannot_be_copied_is_encoded(tmp_path, name, codec, pix_fmt):
    images = IMAGES if pix_fmt == "yuv420p" else numbered(160, 161, 63)
    run = Run(tmp_path / "clips").play(
        write_video(tmp_path / name, images, 10, codec=codec, pix_fmt=pix_fmt), waves((95, 110))
    )
    (record,) = run.records()
    shown = run.shown(record)
    assert shown == list(range(shown[0], 131)) and 35 <= shown[0] <= 45
    assert codec_of(run.folder / record.video) == "h264"


@pytest.mark.parametrize(
    ("degrees", "flip", "codec"), [(90, False, "libx264"), (180, True, "libx264"), (-90, True, "png")]
)
def test_a_clip_is_turned_and_stretched_like_its_source(tmp_path, degrees, flip, codec):
    def prepare(_, stream):
        stream.set_display_rotation(degrees, hflip=flip)
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    ramp = np.add.outer(np.arange(48) * 2, np.arange(64) * 2).astype(np.uint8)
    pix_fmt = "rgb24" if codec == "png" else "yuv420p"
    video = write_video(tmp_path / "a.mov", [ramp] * 5, codec=codec, pix_fmt=pix_fmt, prepare=prepare)
    indices = iter(range(5))
    run = Run(tmp_path / "clips").play(video, waves((2, 3)), lambda _: next(indices))
    (record,) = run.records()
    original, copy = (next(read_frames(path)).image for path in (video, run.folder / record.video))
    assert original.shape == copy.shape == (*record.size[::-1], 3) and 96 in record.size
    assert np.abs(original.astype(int) - copy).mean() < 3
    assert next(read_frames(run.folder / record.video.replace(".mp4", ".jpg"))).image.shape == original.shape


def test_uneven_times_and_a_long_gap(tmp_path):
    times = np.cumsum(np.random.default_rng(0).uniform(0.03, 0.2, 160)) + 3600 * (np.arange(160) >= 60)
    video = write_video(tmp_path / "a.mkv", IMAGES, times=times, options=B_FRAMES)
    run = Run(tmp_path / "clips").play(video, waves((50, 55), (70, 80)))
    before, after = (run.shown(record) for record in run.records())
    assert (before[-1], after[0]) == (59, 60)


def packets_of(path):
    with av.open(path) as container:
        return [bytes(packet) for packet in container.demux() if packet.size]


def without_sets(packet):
    return b"".join(b"\0\0\1" + unit for unit in packet.split(b"\0\0\1")[1:] if unit[0] & 31 not in (7, 8))


def test_parameter_sets_that_come_only_once_and_change_with_the_size(tmp_path):
    parts = IMAGES[:80], numbered(160, 320, 96)[80:]
    streams = [packets_of(write_video(tmp_path / "part.h264", part, 10, options=B_FRAMES)) for part in parts]
    (video := tmp_path / "a.h264").write_bytes(b"".join(it[0] + b"".join(map(without_sets, it[1:])) for it in streams))
    run = Run(tmp_path / "clips").play(video, waves((75, 90), (85, 87), (152, 155)))
    assert [(run.shown(it)[0], it.size) for it in run.records()] == [(20, (160, 64)), (80, (320, 96)), (100, (320, 96))]
    cut = run.records()[0]
    assert run.shown(cut)[-1] == 79 and cut.end == cut.seconds


def test_without_key_frames_pictures_are_encoded_and_the_ring_stays_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(ring, "MOST_SECONDS", 40)
    monkeypatch.setattr(reel, "LONGEST_GROUP", 25)
    video = write_video(tmp_path / "a.mp4", IMAGES, 2, options={"g": "999", "x264-params": "scenecut=0"})
    run = Run(tmp_path / "clips").play(video, waves((45, 70), (130, 132)))
    long, late = (run.shown(record) for record in run.records())
    assert long[0] == 0 and long[-1] >= 74 and late == list(range(119, 137))
    assert run.reel.copied.end - run.reel.copied.first <= 80


def test_intra_refresh_is_encoded_since_no_video_can_start_at_its_key_frames(tmp_path):
    video = write_video(tmp_path / "a.h264", IMAGES, 10, options={"x264-params": "intra-refresh=1:keyint=20:bframes=0"})
    run = Run(tmp_path / "clips").play(video, waves((95, 110)))
    shown = run.shown(*run.records())
    assert shown[0] <= 45 and shown == list(range(shown[0], 131))


def test_packed_b_frames_and_a_key_frame_with_no_picture(tmp_path, real_data):
    video, indices = real_data / "ut-interaction/set2/25_15_0.avi", count()
    (record,) = Run(tmp_path).play(video, waves((70, 80)), lambda _: next(indices)).records()
    originals, copies = (list(read_frames(path)) for path in (video, tmp_path / record.video))
    assert [it.time for it in copies] == pytest.approx([it.time for it in originals], abs=0.001)
    assert np.array_equal([it.image for it in copies], [it.image for it in originals])


def test_a_long_event_is_cut_short_and_its_end_line_still_names_the_clip(tmp_path):
    run = Run(tmp_path / "clips").play(write_video(tmp_path / "a.avi", IMAGES, 2, **MJPEG), waves((20, 150)))
    (record,) = run.records()
    assert run.shown(record) == list(range(10, 85)) and record.end == record.seconds
    assert [line["clip"] + ".mp4" for line in run.lines] == [record.video] * 2


def watch(run, source, script, step=0.0, until=lambda: False):
    source.open()
    with run:
        wanted = 0.0
        while not (source.ended or until()):
            if frame := source.take(5, wanted):
                run.write(frame, script)
                wanted = frame.time + step
    source.close()
    return run.records()


@pytest.mark.parametrize("name", ["b.ts", "b.h264", "mjpeg.avi"])
def test_a_camera_s_clip_has_the_frames_that_the_runner_passed_over(tmp_path, name):
    video, run = write_video(tmp_path / name, IMAGES, 10, **COPIED[name]), Run(tmp_path / "clips", live=True)
    step = 0.0 if name == "b.h264" else 0.45
    (record,) = watch(run, Feed(Replay(video), True, 60, reel=run.reel), waves((95, 110)), step)
    shown = run.shown(record)
    assert shown == list(range(shown[0], shown[-1] + 1)) and shown[0] <= 45 and shown[-1] >= 130
    assert len(run.times) == (32 if step else 160)


@pytest.mark.parametrize("options", [B_FRAMES, {"g": "20", "x264-params": "bframes=0:scenecut=0"}])
def test_packets_that_were_spared_in_a_still_scene_are_in_the_clip(tmp_path, monkeypatch, options):
    video, run = write_video(tmp_path / "a.ts", IMAGES, 10, options=options), Run(tmp_path / "clips", live=True)
    monkeypatch.setattr(lookahead, "LARGER_BY", np.inf)
    source = Feed(Replay(video), True, 60, reel=run.reel)

    def doze():
        source.unchanged = (lambda image: True) if max(run.times, default=0) < 80 else None

    (record,) = watch(run, source, waves((95, 110)), until=doze)
    assert len(run.times) < 150 and run.shown(record)[:91] == list(range(40, 131))
    assert [it.time for it in read_frames(run.folder / record.video)][:91] == pytest.approx(np.arange(91) / 10)


@pytest.mark.parametrize("options", [B_FRAMES, {"g": "20", "x264-params": "bframes=0:scenecut=0"}])
def test_packets_that_came_too_late_to_be_decoded_are_in_the_clip(tmp_path, monkeypatch, options):
    video, run = write_video(tmp_path / "a.ts", IMAGES, 10, options=options), Run(tmp_path / "clips", live=True)
    monkeypatch.setattr(Feed, "_hopeless", lambda self, decoding, arrival, number: number == 67)
    (record,) = watch(run, Feed(Replay(video), True, 60, reel=run.reel), waves((95, 110)))
    assert not run.times.keys() & range(70, 80) and run.shown(record)[:91] == list(range(40, 131))
    assert [it.time for it in read_frames(run.folder / record.video)][:91] == pytest.approx(np.arange(91) / 10)


def test_a_clip_does_not_cross_a_reconnection(tmp_path):
    parts = [write_video(tmp_path / f"{at}.ts", IMAGES[at : at + 80], 10, options=B_FRAMES) for at in (0, 80)]
    run = Run(tmp_path / "clips", live=True)
    first, second = watch(run, Feed(Replay(*parts), True, 60, reel=run.reel), waves((75, 79), (81, 90)))
    assert run.shown(first) == list(range(20, 80)) and run.shown(second)[0] == 80


def test_a_clip_holds_nothing_from_while_the_runner_was_disarmed(tmp_path):
    video, run = write_video(tmp_path / "a.ts", IMAGES, 10, options=B_FRAMES), Run(tmp_path / "clips", live=True)
    source = Feed(Replay(video), True, 60, reel=run.reel)

    def script(index, time):
        if index == 50:
            with pytest.MonkeyPatch.context() as patch:  # It rests for 20 packets.
                get, left = source._backlog.get, iter(range(20, -1, -1))
                patch.setattr(source._backlog, "get", lambda timeout: get(timeout) if next(left) else None)
                source.rest(60)
        return waves((45, 50), (85, 90))(index, time)

    before, after = map(run.shown, watch(run, source, script))
    assert before[0] == 0 and before[-1] <= 52 and after[0] == 80


def test_parameter_sets_that_are_only_in_the_description(tmp_path):
    def bare(packet):
        copy = av.Packet(without_sets(bytes(packet)))
        copy.pts, copy.dts, copy.is_keyframe = packet.pts, packet.dts, packet.is_keyframe
        return copy

    video, run = write_video(tmp_path / "a.ts", IMAGES, 10, options=B_FRAMES), Run(tmp_path / "clips", live=True)
    (record,) = watch(run, Feed(Replay(video, edit=bare), True, 60, reel=run.reel), waves((95, 110)))
    assert run.shown(record)[:91] == list(range(40, 131))


@pytest.mark.parametrize(("kind", "codec"), [(MjpegCamera, "mjpeg"), (RtspCamera, "h264")])
def test_network_cameras(tmp_path, kind, codec):
    run = Run(tmp_path / "clips", live=True)

    def script(index, time):
        return waves((index, -1))(index, time) if len(run.times) == 10 else []

    with kind(tmp_path, numbered(250), 25) as camera:
        source = live_source(camera.url, grey=True, patience=60, reel=run.reel)
        (record,) = watch(run, source, script, until=lambda: len(run.times) == 20)
    shown = [number(frame.image) for frame in read_frames(run.folder / record.video)]
    assert shown == list(run.times) and codec_of(run.folder / record.video) == codec
