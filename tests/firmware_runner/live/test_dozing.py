"""Whole live runs on H.264 in which little happens, against the same video read as a file."""

import time
from types import SimpleNamespace

import numpy as np
import pytest

from kinegrove.edge.pace import Pace
from kinegrove.edge.pipeline import Pipeline
from kinegrove.edge.region import Region
from kinegrove.edge.results import ActionResult, Detections, Event
from kinegrove.edge.runner import LONGEST_GAP
from kinegrove.firmware_runner.live.loop import LiveLoop
from kinegrove.firmware_runner.live.watcher import Watcher
from kinegrove.firmware_runner.sources import lookahead
from kinegrove.firmware_runner.sources.decoding import Decoding
from kinegrove.firmware_runner.sources.feed import Feed
from kinegrove.firmware_runner.sources.links import Trouble
from kinegrove.firmware_runner.telemetry.fps_log import FpsLog
from kinegrove.firmware_runner.video.reading import read_frames
from tests.replay import Replay
from tests.scenes import play, scene
from tests.videos import write_video

MOVING = scene("bounce", 45, seed=9)
STILL = MOVING[:1]


def camera(keys, more=""):
    return {"g": str(keys), "x264-params": f"bframes=0:scenecut=0{more}"}


@pytest.fixture
def watch(both, tmp_path, monkeypatch):
    def run(images, options, tasks=("action",), name="a.mkv", rate=25, link=Replay):
        video, results, decoded = write_video(tmp_path / name, images, rate, options=options), [], []
        decode, log, source = Decoding._decode, FpsLog(None), Feed(link(video, rate=rate), True, 60)
        monkeypatch.setattr(Decoding, "_decode", lambda *given: decoded.extend(made := decode(*given)) or made)
        sink = SimpleNamespace(open=list, close=list, write=lambda frame, new: results.extend(new))
        service = SimpleNamespace(stop=None, reload=False, notify=len, feed_watchdog=list)
        LiveLoop(source, lambda: Watcher(both, tasks, log.timer), [sink], log, Region(), Pace(None)).run(service)
        of = lambda kind: [each for each in results if isinstance(each, kind)]  # noqa: E731
        return SimpleNamespace(video=video, of=of, decoded=len(decoded), status=log.status)

    return run


@pytest.mark.parametrize(
    ("options", "name", "share"),
    [
        (camera(25), "a.mkv", 0.05),
        (camera(25), "a.h264", 0.05),
        (camera(50), "a.ts", 0.55),
        ({"g": "250"}, "a.mp4", 0.6),
    ],
)
def test_a_still_scene_is_hardly_decoded_and_still_gives_its_lines(watch, options, name, share):
    run = watch(STILL * 450, options, ("action", "detector"), name)
    assert run.decoded <= 150 + share * 300
    assert run.status.frames + run.status.skipped == pytest.approx(450, abs=3)
    steps = np.diff([each.time for each in run.of(ActionResult)])
    assert 0.001 < steps.min() <= steps.max() < 0.33 and steps.mean() < 0.2
    assert np.diff([each.time for each in run.of(Detections) if each.time > 3]).max() <= LONGEST_GAP


@pytest.mark.parametrize(
    ("start", "options"),
    [
        *((start, camera(25)) for start in (200, 203, 222)),
        *((start, camera(50)) for start in (202, 228, 247)),
        (203, camera(25, ":intra-refresh=1")),
        (203, {"g": "250"}),
    ],
)
def test_a_brief_action_is_found_wherever_the_key_frames_fall(watch, both, monkeypatch, start, options):
    monkeypatch.setattr(lookahead, "LARGER_BY", np.inf)  # As if noise hid it in the packets' sizes.
    run = watch(STILL * start + MOVING + STILL * 75, options)
    awake = play(Pipeline(both), [each.image for each in read_frames(run.video, grey=True)], kind=Event)
    assert [(each.label, each.state) for each in awake] == [("bounce", "start"), ("bounce", "end")]
    assert [(each.label, each.state, each.time) for each in run.of(Event)] == [
        (each.label, each.state, pytest.approx(each.time, abs=0.35)) for each in awake
    ]
    assert np.diff([each.time for each in run.of(ActionResult)]).min() >= 0
    assert run.status.dropped == 0


def test_what_comes_and_goes_between_two_key_frames_is_seen_by_the_size_of_its_packets(watch):
    run = watch(STILL * 205 + MOVING[:15] + STILL * 80, camera(25), ("detector",))
    assert sum(8.4 < each.time < 8.8 for each in run.of(Detections)) >= 8


class Failing(Replay):
    def read(self):
        yield from (each for each in super().read() if each.packet)
        self.fail()

    def fail(self):
        raise Trouble("it closed the stream.")


class Stalling(Failing):
    def fail(self):
        time.sleep(2.2)


def test_what_waits_when_the_camera_fails_is_seen_before_the_outage(watch, capsys, monkeypatch):
    monkeypatch.setattr(lookahead, "LARGER_BY", np.inf)
    run = watch(STILL * 205 + MOVING[:15], camera(25), ("detector",), link=Failing)
    assert sum(8.4 < each.time < 8.8 for each in run.of(Detections)) >= 8
    assert run.status.reconnects == 0 and "coming again" not in capsys.readouterr().err


def test_what_waits_when_the_camera_stalls_is_seen_before_visits_are_ended(watch, monkeypatch):
    order, push, flush = [], Watcher.push, Region.flush
    monkeypatch.setattr(Watcher, "push", lambda *given: order.append(given[2]) or push(*given))
    monkeypatch.setattr(Region, "flush", lambda region: order.append("ended") or flush(region))
    watch(STILL * 205 + MOVING[:15], camera(25), ("detector",), link=Stalling)
    assert order[order.index("ended") - 1] == pytest.approx(219 / 25)


@pytest.mark.parametrize("rate", [1, 2])
def test_a_slow_camera_with_b_frames_is_not_thinned_until_it_seems_to_be_away(watch, monkeypatch, rate):
    times, push = [], Watcher.push
    monkeypatch.setattr(Watcher, "push", lambda *given: times.append(given[2]) or push(*given))
    watch(STILL * 40, {"g": "250", "x264-params": "b-pyramid=none"}, rate=rate)
    assert np.diff(times).max() < LONGEST_GAP


def test_tracks_see_no_gap_when_a_slow_camera_wakes(both):
    for count in range(8, 13):
        watcher = Watcher(both, ("detector",), FpsLog(None).timer)
        images = STILL * count + MOVING[10:11]
        times = [each.time for number, image in enumerate(images) for each in watcher.push(image, 0.8 * number)]
        assert np.diff(times).max() <= LONGEST_GAP
