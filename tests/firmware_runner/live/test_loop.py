import json
import signal
from collections import deque
from datetime import datetime
from types import SimpleNamespace

import pytest

from kinegrove.edge.bundle.models import Bundle
from kinegrove.edge.errors import InputError
from kinegrove.edge.pace import Pace
from kinegrove.edge.region import Region
from kinegrove.firmware_runner.live import loop as live_loop
from kinegrove.firmware_runner.live.loop import LiveLoop
from kinegrove.firmware_runner.live.watcher import Watcher
from kinegrove.firmware_runner.sinks.files.results import JsonLinesSink
from kinegrove.firmware_runner.sources import LiveFrame
from kinegrove.firmware_runner.telemetry import fps_log
from kinegrove.firmware_runner.telemetry.fps_log import FpsLog
from tests.scenes import scene

NOON = 1_800_000_000


def moving(start, gap=False):
    times = [start + number / 25 for number in range(60)]
    frames = zip(scene("bounce", 60, seed=9), times, strict=True)
    return [LiveFrame(image, time, NOON + time, gap and time == start) for image, time in frames]


class Rig:
    """A source that plays a script of frames, silences (None) and calls, and the service that watches the loop."""

    def __init__(self, bundle, folder, monkeypatch):
        self.connected, self.stuck, self.dropped, self.skipped, self.reconnects = True, False, 0, 0, 0
        self.rate_fix, self.held = "", None
        self.bundle, self.folder, self.now, self.closed = bundle, folder, 0.0, False
        self.notices, self.trouble = [], ""
        self.service = SimpleNamespace(stop=None, reload=False, notify=self.notices.append)
        self.service.feed_watchdog = lambda: self.notices.append(self.now)
        monkeypatch.setattr(live_loop, "monotonic", lambda: self.now)
        monkeypatch.setattr(fps_log, "perf_counter", lambda: self.now)

    @property
    def ended(self):
        return not self.script

    def open(self):
        pass

    def close(self):
        self.closed = True

    def take(self, timeout, not_before=0.0, until=None):
        while self.script:
            step = self.script.popleft()
            if callable(step):
                step()
            elif step is not None and step.time < not_before:
                self.skipped += 1
            else:
                self.now = step.time if step else self.now + timeout
                return step
        return None

    def rest(self, timeout):
        self.take(timeout)

    def run(self, script, fps=None):
        self.script, log = deque(script), FpsLog(self.folder / "fps.jsonl")
        self.status = log.status
        sinks = [JsonLinesSink(self.folder / "results.jsonl", log.status)]

        def load():
            return Watcher(Bundle.load(self.bundle), ("action",), log.timer)

        LiveLoop(self, load, sinks, log, Region(None), Pace(fps)).run(self.service)

    def lines(self, kind):
        text = (self.folder / ("fps.jsonl" if kind == "fps" else "results.jsonl")).read_text()
        return [line for line in map(json.loads, text.splitlines()) if line["type"] == kind]


@pytest.fixture
def rig(bundle, tmp_path, monkeypatch):
    return Rig(bundle, tmp_path, monkeypatch)


def test_an_outage_ends_the_event_is_logged_once_and_keeps_the_watchdog_fed(rig):
    seen_meanwhile = []
    rig.run([*moving(0), *[None] * 120, lambda: seen_meanwhile.extend(rig.lines("event")), *moving(63, gap=True)])
    assert [line["state"] for line in seen_meanwhile] == ["start", "end"]
    assert [line["state"] for line in rig.lines("event")] == ["start", "end"] * 2
    assert [line["fps"] for line in rig.lines("fps")].count(0) == 1
    assert (rig.notices[0], rig.notices[-1]) == ("READY=1", "STOPPING=1")
    assert sum(3 < fed < 62 for fed in rig.notices[1:-1]) > 100
    for line in rig.lines("action") + rig.lines("event"):
        assert datetime.fromisoformat(line["timestamp"]).timestamp() == pytest.approx(NOON + line["time"], abs=0.002)


def test_a_short_gap_is_not_bridged(rig):
    rig.run(moving(0) + moving(2.5, gap=True))
    assert not [line for line in rig.lines("action") if 2.4 < line["time"] < 3.4]


def test_a_stuck_source_starves_the_watchdog(rig):
    rig.run([*moving(0), lambda: setattr(rig, "stuck", True), *[None] * 20])
    assert max(rig.notices[1:-1]) == pytest.approx(2.36)


def test_the_cap_and_the_sources_drops_are_counted(rig):
    rig.dropped = 7
    rig.run(moving(0), fps=12.5)
    last = rig.lines("fps")[-1]
    assert (last["final"], last["frames"], last["skipped"], last["dropped"]) == (True, 30, 30, 7)


def test_a_stop_leaves_the_rest_unread(rig):
    rig.run([*moving(0), lambda: setattr(rig.service, "stop", signal.SIGTERM), None, *moving(3)])
    assert (rig.lines("fps")[-1]["frames"], rig.lines("event")[-1]["state"], rig.closed) == (60, "end", True)


def test_a_refused_password_costs_no_file(rig):
    def refuse():
        raise InputError("wrong password")

    (rig.folder / "results.jsonl").write_text("earlier")
    with pytest.raises(InputError):
        rig.run([None, refuse])
    assert ((rig.folder / "results.jsonl").read_text(), rig.notices, rig.closed) == ("earlier", [], True)


def test_disarming_ends_the_event_and_all_results_and_keeps_the_watchdog_fed(rig, capsys):
    def switch():
        rig.status.wants_armed = not rig.status.wants_armed

    ignored = [frame for start in range(3, 18, 3) for frame in moving(start)]
    rig.run([*moving(0), switch, *ignored, switch, None, *moving(20, gap=True)])
    events = [(line["state"], line["time"] > 20) for line in rig.lines("event")]
    assert events == [("start", False), ("end", False), ("start", True), ("end", True)]
    assert not [line for line in rig.lines("action") if 2.4 < line["time"] < 20]
    assert sum(3 < fed < 18 for fed in rig.notices[1:-1]) >= len(ignored) - 1
    logged = [(round(line["fps"]), line.get("armed")) for line in rig.lines("fps")]
    assert logged == [(25, False), (0, False), (25, None)]
    assert [line.split()[1] for line in capsys.readouterr().err.splitlines()] == ["disarmed:", "armed."]
