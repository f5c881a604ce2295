import sys
from dataclasses import replace

import av
import numpy as np
import pytest

from kinegrove.edge.results import ActionResult, Event, ImageResult, Segments
from kinegrove.edge.tracking.counting import Counts
from kinegrove.edge.tracking.layout import Layout
from kinegrove.firmware_runner.overlay import drawing
from kinegrove.firmware_runner.overlay.drawing import COLOURS, Captions
from kinegrove.firmware_runner.sinks.files.annotated_video import AnnotatedVideoSink
from kinegrove.firmware_runner.sinks.files.video_parts import saved_video
from kinegrove.firmware_runner.telemetry.status import Status
from kinegrove.firmware_runner.video.reading import Frame, read_frames
from tests.videos import write_video
from tests.windows import follow_windows

WAVE = ActionResult(0.0, "wave", 0.93, {"wave": 0.93})


def annotate(path, frames, results=None, last=()):
    sink = AnnotatedVideoSink(path)
    sink.open()
    for index, frame in enumerate(frames):
        sink.write(frame, (results or {}).get(index, []))
    sink.write(None, last)
    sink.close()
    return list(read_frames(path))


def has_caption(frame):
    corner = frame.image[:20, :60]
    return corner.min() < 30 and corner.max() > 200


@pytest.mark.parametrize("codecs", [av.codecs_available, {"mpeg4"}], ids=["h264", "mpeg4"])
def test_frames_keep_their_times_and_colours_and_show_the_latest_label(tmp_path, monkeypatch, codecs):
    monkeypatch.setattr(av, "codecs_available", codecs)
    image, times = np.full((144, 180, 3), (160, 100, 60), np.uint8), [0, 0.02, 0.04, 0.5, 0.58]
    written = annotate(tmp_path / "out.mp4", [Frame(image, time) for time in times], {2: [WAVE]})
    assert [frame.time for frame in written] == times
    assert [has_caption(frame) for frame in written] == [False, False, True, True, True]
    assert written[-1].image[100, 100].tolist() == pytest.approx([160, 100, 60], abs=4)
    assert (image == (160, 100, 60)).all()


def test_each_frame_has_its_own_shapes_and_counts_and_the_last_has_the_final_totals(tmp_path, monkeypatch):
    layout = Layout(None, {"z": [100, 10, 150, 10, 150, 40]}, {"l": [90, 60, 90, 90]}, [[0, 0, 60, 0, 60, 60, 0, 60]])
    status, captions = Status(), []
    monkeypatch.setattr(drawing.Captions, "write", lambda _, text, *more, **options: captions.append(text))
    sink = AnnotatedVideoSink(path := tmp_path / "out.mp4", status=status)
    sink.open()
    for index, zoom in enumerate((1, 2)):
        status.layout = layout.scaled((120, 160), size := (120 * zoom, 160 * zoom))
        status.counts = Counts({"z": index}, {"z": index}, {"l": {"in": index, "out": 0}})
        sink.write(Frame(np.full(size, 150, np.uint8), index / 25), [])
    status.counts = Counts({"z": 0}, {"z": 1}, {"l": {"in": 1, "out": 1}})
    sink.write(None, [])
    sink.close()
    assert captions == ["z: 0 now, 0 visits", "l: in 0, out 0", "z: 1 now, 1 visit", "l: in 1, out 1"]
    shades = [frame.image[at, at, 0] for frame in read_frames(path) for at in (50, 70)]
    assert shades == pytest.approx([50, 150, 50, 150], abs=8)


def test_events_are_listed_from_their_start_to_their_end(tmp_path, monkeypatch):
    captions, frames = [], [Frame(np.zeros((64, 160), np.uint8), index / 25) for index in range(5)]
    monkeypatch.setattr(drawing.Captions, "write", lambda _, text, *more, **options: captions.append(text))
    wave, walk = Event(0, "wave", "start", 1, zones=("door",)), Event(0, "walk", "start", 2)
    results = {1: [wave], 2: [walk], 3: [replace(wave, state="end")]}
    annotate(tmp_path / "out.mp4", frames, results, last=[replace(walk, state="end")])
    assert captions == ["event: #1 wave in door", "events: #1 wave in door, #2 walk", *["event: #2 walk"] * 2]


def test_an_image_label_and_segments_stay_until_the_next(tmp_path):
    frames = [Frame(np.full((144, 180), 100, np.uint8), index / 25) for index in range(3)]
    segments = Segments(0, ("floor",), np.zeros((144, 180), np.uint8), {"floor": 1.0})
    written = annotate(tmp_path / "out.mp4", frames, {1: [ImageResult(0, "open", {"open": 0.9}), segments]})
    assert [has_caption(frame) for frame in written] == [False, True, True]
    assert written[-1].image[70, 150].tolist() == pytest.approx(COLOURS[0] / 2 + 50, abs=6)


@pytest.mark.parametrize("count", [1, 3])
def test_a_result_at_the_end_is_drawn_on_the_last_frame(tmp_path, count):
    frames = [Frame(np.full((144, 180), 100, np.uint8), index / 25) for index in range(count)]
    written = annotate(tmp_path / "out.mp4", frames, last=[WAVE])
    assert [has_caption(frame) for frame in written] == [False] * (count - 1) + [True]


@pytest.mark.parametrize(
    ("size", "expected"),
    [((145, 181), (144, 180)), ((1, 1), (160, 160)), ((24, 32), (120, 160)), ((3, 500), (64, 500))],
)
def test_later_frames_are_fitted_to_the_first(tmp_path, size, expected):
    frames = [Frame(np.full(size, 100, np.uint8), 0), Frame(np.full((301, 77, 3), 200, np.uint8), 0.0001)]
    first, second = (frame.image for frame in annotate(tmp_path / "out.mp4", frames))
    assert first.shape == second.shape == (*expected, 3)
    row = second[expected[0] // 2, :, 1].astype(int)
    assert (row[0], row[expected[1] // 2]) == pytest.approx((0, 200), abs=5)


def test_labels_outside_ascii_look_different_and_long_ones_fit():
    drawn = set()
    for label in ("手を振る", "歩いてる", "Tür", "Tör", "T\udcfcr", "long " * 8):
        canvas = np.full((144, 180, 3), 100, np.uint8)
        Captions(canvas).write(label)
        assert (canvas[:, -1] <= 100).all()
        drawn.add(canvas.tobytes())
    assert len(drawn) == 6


def test_a_camera_that_never_comes_costs_no_earlier_video(tmp_path):
    (path := tmp_path / "out.mp4").write_text("earlier")
    sink = AnnotatedVideoSink(path, part_bytes=1 << 20)
    sink.open()
    sink.write(None, [])
    sink.close()
    assert path.read_text() == "earlier"


def test_a_live_video_plays_before_it_is_closed_and_across_long_gaps(tmp_path):
    sink, copy = AnnotatedVideoSink(path := tmp_path / "out.mp4", part_bytes=1 << 20), tmp_path / "killed.mp4"
    sink.open()
    for start in (0, 3600, 1e7):
        for index in range(60):
            sink.write(Frame(np.full((64, 160), index, np.uint8), start + index / 25), [])
    copy.write_bytes(path.read_bytes())
    sink.close()
    times = [start + index / 25 for start in (0, 3600, 3602.36 + 86400) for index in range(60)]
    for file, least in ((path, 180), (copy, 150)):
        with av.open(file) as video:
            found = [frame.time for frame in video.decode(video=0)]
        assert found == pytest.approx(times[: max(least, len(found))], abs=0.002)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_ends_a_live_video_but_not_the_run(capsys):
    frames = [Frame(np.zeros((64, 160), np.uint8), index / 25) for index in range(60)]
    sink = AnnotatedVideoSink("/dev/full", part_bytes=1 << 20)
    sink.open()
    for frame in frames:
        sink.write(frame, [])
    sink.close()
    assert capsys.readouterr().err.count("No space left") == 1
    with pytest.raises(OSError, match="No space left"):
        annotate("/dev/full", frames)


def film(path, count, part_bytes, start=0):
    """Frames of noise, each with its number as the brightness of its top half."""
    sink, rng = AnnotatedVideoSink(path, part_bytes), np.random.default_rng(0)
    sink.open()
    for index in range(start, start + count):
        image = rng.integers(0, 256, (64, 160), np.uint8)
        image[:32] = 8 * index % 256
        sink.write(Frame(image, index), [])
    sink.close()


def shown(folder):
    files = [*sorted(folder.glob("out.part-*")), folder / "out.mp4"]
    return [round(frame.image[:16].mean() / 8) for file in files for frame in read_frames(file)]


def test_parts_keep_the_newest_frames_within_the_bound_and_restarts_cost_none(tmp_path):
    for start in range(8):
        film(tmp_path / "out.mp4", 1, 30_000, start)
    assert shown(tmp_path) == list(range(8))
    (mine := tmp_path / "out.part-000000.mp4").write_text("mine")
    film(tmp_path / "out.mp4", 56, 30_000, 8)
    assert mine.read_text() == "mine"
    mine.unlink()
    assert 70_000 < sum(file.stat().st_size for file in tmp_path.iterdir()) < 4 * 30_000 + 15_000
    kept = shown(tmp_path)
    assert kept == [index % 32 for index in range(64 - len(kept), 64)]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_on_windows_a_player_that_has_the_video_open_costs_no_frame(tmp_path, monkeypatch):
    follow_windows(monkeypatch)
    for start in (0, 2):
        film(tmp_path / "out.mp4", 2, 1 << 20, start)
    with (tmp_path / "out.mp4").open("rb"):
        film(tmp_path / "out.mp4", 2, 1 << 20, 4)
    assert shown(tmp_path) == [0, 1, 4, 5, 2, 3]


def test_a_live_video_starts_again_once_its_disk_is_back(tmp_path, capsys):
    sink = AnnotatedVideoSink(path := tmp_path / "disk/out.mp4", 1 << 20)
    sink.open()
    path.parent.rename(tmp_path / "away")
    for time in range(0, 200, 10):
        if time == 100:
            (tmp_path / "away").rename(path.parent)
        sink.write(Frame(np.zeros((64, 160), np.uint8), time), [])
    sink.close()
    with av.open(path) as video:
        assert [frame.time for frame in video.decode(video=0)] == list(range(0, 80, 10))
    assert capsys.readouterr().err.count("breaks off") == 1


@pytest.mark.parametrize("codecs", [av.codecs_available, {"mpeg4"}], ids=["h264", "mpeg4"])
@pytest.mark.parametrize("part_bytes", [None, 1 << 20])
def test_a_saved_video_is_known_again(tmp_path, monkeypatch, codecs, part_bytes):
    monkeypatch.setattr(av, "codecs_available", codecs)
    film(path := tmp_path / "out.mp4", 3, part_bytes)
    assert (saved_video(live=True)(path), bool(saved_video(live=False)(path))) == (None, bool(part_bytes))


def test_so_is_one_without_the_mark_or_an_index_but_not_one_from_a_like_encoder(tmp_path):
    film(path := tmp_path / "out.mp4", 3, None)
    whole = path.read_bytes()
    for content in (whole.replace(b"kinegrove run", b"Lavf62.12.103"), whole[: len(whole) // 2]):
        path.write_bytes(content)
        assert saved_video(live=False)(path) is None
    write_video(path, [np.zeros((64, 160), np.uint8)], 24, options={"crf": "23", "tune": "zerolatency"})
    assert saved_video(live=False)(path)
