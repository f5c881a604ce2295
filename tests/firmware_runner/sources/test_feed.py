"""Which frames are given, dropped and decoded, with packets whose arrival the test decides."""

import threading
import time

import numpy as np
import pytest

from kinegrove.firmware_runner.sinks import pictures
from kinegrove.firmware_runner.sources import backlog, decoding, feed, reader
from kinegrove.firmware_runner.sources.decoding import Decoding
from kinegrove.firmware_runner.sources.feed import Feed
from kinegrove.firmware_runner.sources.links import Arrival, Connection, Link
from kinegrove.firmware_runner.video.conversion import Converter
from kinegrove.firmware_runner.video.decoder import open_container, read_packets
from tests.camera_frames import number, numbered
from tests.programs import wait_for
from tests.videos import write_video

NOW = 1000.0


class Script(Link):
    """Gives a file's packets at once, as if they had come at 25 a second until now."""

    def __init__(self, path, damage=lambda index, packet: None):
        super().__init__("camera")
        with open_container(f"file:{path}") as container:
            self.connection = Connection(container, self.name)
            self.packets = list(read_packets(container, 0))
        for index, packet in enumerate(self.packets):
            damage(index, packet)
        self.done = threading.Event()

    def read(self):
        for index, packet in enumerate(self.packets):
            yield Arrival(self.connection, packet, NOW - (len(self.packets) - 1 - index) / 25)
        self.done.set()
        self.closing.wait()


@pytest.fixture
def play(tmp_path, monkeypatch):
    """Opens a feed whose frames have all arrived. `work` lists what it decodes and converts."""
    ticks = iter(range(10**9))
    monkeypatch.setattr(feed, "monotonic", lambda: NOW + next(ticks) * 1e-7)
    monkeypatch.setattr(backlog, "HOLD", -np.inf)
    monkeypatch.setattr(decoding, "monotonic", lambda: 0.0)
    opened, work = [], []
    for owner, name in ((Decoding, "_decode"), (Converter, "convert")):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given, real=real, name=name: work.append(name) or real(*given))

    def start(codec, count, patience, key_interval=250, **script):
        options = {"g": str(key_interval), "sc_threshold": "0", "bf": "0"} if codec == "libx264" else None
        pix_fmt = "yuv420p" if codec == "libx264" else "yuvj420p"
        path = write_video(tmp_path / "a.mkv", numbered(count), codec=codec, pix_fmt=pix_fmt, options=options)
        link = Script(path, **script)
        source = Feed(link, True, patience)
        opened.append(source)
        source.open()
        source._heard = NOW - count / 25
        assert link.done.wait(30)
        source.work, source.link = work, link
        return source

    yield start
    for source in opened:
        source.close()


def drain(source, not_before=0.0):
    return list(iter(lambda: source.take(0, not_before), None))


@pytest.mark.parametrize("codec", ["mjpeg", "libx264"])
@pytest.mark.parametrize(("patience", "first"), [(0, 49), (0.25, 43), (5, 0)])
def test_frames_that_waited_too_long_are_dropped_cheaply(play, codec, patience, first):
    source = play(codec, 50, patience)
    frames = drain(source)
    assert [number(frame.image) for frame in frames] == list(range(first, 50))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(50 - first) / 25)
    assert (source.dropped, source.skipped) == (first, 0)
    assert source.work.count("convert") == len(frames)
    assert source.work.count("_decode") == (len(frames) if codec == "mjpeg" else 50)


@pytest.mark.parametrize("codec", ["mjpeg", "libx264"])
def test_frames_before_the_time_asked_for_are_skipped_cheaply(play, codec):
    source = play(codec, 50, 5)
    assert source.take(0).time == 0
    assert number(source.take(0, 0.99).image) == 25
    assert source.take(0, 100) is None
    assert (source.dropped, source.skipped, source.connected) == (0, 48, True)
    assert source.work.count("convert") == 2
    assert source.work.count("_decode") == (2 if codec == "mjpeg" else 50)


def test_nothing_before_a_late_key_frame_is_decoded(play):
    source = play("libx264", 50, 0, key_interval=20)
    assert [number(frame.image) for frame in drain(source)] == [49]
    assert source.work.count("_decode") == 10


def test_a_slow_decoder_gives_up_its_backlog_for_the_next_key_frame(play, monkeypatch):
    slow = iter(np.arange(1000) * 0.2)
    monkeypatch.setattr(decoding, "monotonic", lambda: next(slow))
    source = play("libx264", 50, 0.25, key_interval=47)
    assert [number(frame.image) for frame in drain(source)] == [47, 48, 49]
    assert source.work.count("_decode") < 10
    assert source.dropped == 47


@pytest.mark.parametrize(("limit", "value"), [("MAX_COUNT", 30), ("MAX_BYTES", 2000)])
def test_an_overflow_loses_the_oldest_and_never_gives_a_broken_picture(play, monkeypatch, limit, value):
    monkeypatch.setattr(backlog, limit, value)
    source = play("libx264", 100, 60, key_interval=20)
    numbers = [number(frame.image) for frame in drain(source)]
    assert numbers in [list(range(first, 100)) for first in (20, 40, 60, 80)]


def zeroed(packet):
    packet.update(bytes(packet.size))


def test_a_damaged_frame_is_passed_over(play, capsys):
    source = play("mjpeg", 5, 60, damage=lambda index, packet: index == 2 and zeroed(packet))
    assert [number(frame.image) for frame in drain(source)] == [0, 1, 3, 4]
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("codec", ["mjpeg", "libx264"])
def test_undecodable_data_is_silence(play, capsys, codec):
    source = play(codec, 120, 60, damage=lambda index, packet: index > 2 and zeroed(packet))
    assert len(drain(source)) == 3
    assert source.link.connection.abandoned
    assert not source.connected
    assert capsys.readouterr().err.count("no picture has come") == 1


def test_a_step_of_the_wall_clock_moves_only_the_timestamp(play, monkeypatch):
    source = play("mjpeg", 2, 60)
    monkeypatch.setattr(feed, "wall_clock", iter([100.0, 1.7e9]).__next__)
    assert [(each.time, round(each.timestamp, 2)) for each in drain(source)] == [(0, 99.96), (0.04, 1.7e9)]


class Faulty(Link):
    def read(self):
        raise ZeroDivisionError


def test_an_exception_in_the_thread_is_raised_by_every_take():
    source = Feed(Faulty("camera"), True, 0)
    source.open()
    for _ in range(2):
        with pytest.raises(ZeroDivisionError):
            source.take(30)
    source.close()


def test_a_hung_read_is_reported_and_does_not_hold_up_closing(monkeypatch):
    release = threading.Event()

    class Hung(Link):
        def read(self):
            release.wait()
            yield from ()

    source = Feed(Hung("camera"), True, 0)
    source.open()
    assert (source.take(0.05), source.stuck) == (None, False)
    monkeypatch.setattr(reader, "HUNG", 0.01)
    wait_for(lambda: source.take(0) is None and source.stuck)
    source.close()
    release.set()


def test_attempts_back_off_to_a_cap():
    pauses = []

    class Absent(Link):
        def read(self):
            yield from ()

    link = Absent("camera")
    link.closing.wait = lambda pause: pauses.append(pause) or (len(pauses) == 6 and link.closing.set())
    reader.Reader(link, backlog.Backlog()).start()
    wait_for(link.closing.is_set)
    assert pauses == [0.25, 0.5, 1, 2, 2, 2]


def test_a_full_backlog_holds_up_a_writer_while_its_packets_are_fresh(monkeypatch):
    monkeypatch.setattr(backlog, "MAX_COUNT", 2)
    queue, arrivals = backlog.Backlog(), [Arrival(None, None, time.monotonic() + 60 + index) for index in range(50)]
    threading.Thread(target=lambda: [queue.put(each) for each in arrivals], daemon=True).start()
    assert [queue.get(30)[1] for _ in arrivals] == arrivals


@pytest.mark.parametrize(("codec", "first"), [("mjpeg", 25), ("libx264", 40)])
def test_a_feed_at_rest_decodes_nothing_and_goes_on_after_a_gap(play, monkeypatch, codec, first):
    source = play(codec, 50, 5, key_interval=20)
    assert source.take(0).time == 0
    source.work.clear()
    with monkeypatch.context() as patch:
        get = source._backlog.get
        patch.setattr(source._backlog, "get", lambda timeout: get(0) if source._read < 25 else None)
        source.rest(1)
    assert (source.work, source.connected, source.skipped, source.dropped) == ([], True, 24, 0)
    frame = source.take(0)
    assert (number(frame.image), frame.after_gap, frame.time) == (first, True, pytest.approx(first / 25))


def test_an_events_picture_is_made_in_colour_from_a_grey_feed(play, monkeypatch):
    monkeypatch.setattr(pictures, "marked_jpeg", lambda image, xyxy: marked.append(image) or b"")
    source, marked = play("libx264", 5, 5), []
    shared = pictures.Pictures(source.in_colour)
    shared.see(frame := drain(source)[-1])
    for box in (0, 0, 5, 5), (1, 1, 5, 5):
        shared.of(box).jpeg()
    assert [(image.shape, number(image[..., 1])) for image in marked] == [((*frame.image.shape, 3), 4)] * 2
    assert source.work.count("convert") == 5 + 1
