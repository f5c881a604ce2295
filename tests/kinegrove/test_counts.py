"""Zones, lines and visits through `run`, its settings file, both loops and `Pipeline`."""

import json
import signal
from collections import deque
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from kinegrove import InputError, Pipeline, read_frames
from kinegrove._cli.run_options import layout_of
from kinegrove._cli.run_settings import gather
from kinegrove.edge import pipeline
from kinegrove.edge.bundle.models import Bundle
from kinegrove.edge.pace import Pace
from kinegrove.edge.region import Region
from kinegrove.edge.results import EVENTS, Event
from kinegrove.edge.tracking.layout import Layout
from kinegrove.firmware_runner import loop
from kinegrove.firmware_runner.live import loop as live_loop
from kinegrove.firmware_runner.live.watcher import Watcher
from kinegrove.firmware_runner.sources import LiveFrame
from kinegrove.firmware_runner.telemetry.fps_log import FpsLog
from kinegrove.firmware_runner.telemetry.status import Status
from tests.photos import clutter, draw
from tests.scenes import play, scene
from tests.videos import write_video

SIZE, BAY, GATE = (240, 400), "180,100,400,100,400,240,180,240", "150,240,150,0"
STORY = [("start", None), ("in", "gate"), ("start", "bay"), ("end", "bay"), ("end", None)]


@pytest.fixture(scope="module")
def images():
    """A lamp slides from left to right, at 25 frames a second."""
    images = [clutter(np.random.default_rng(3)) for _ in range(60)]
    for number, image in enumerate(images):
        draw(image, "lamp", 40 + 4 * number, 80, 120)
    return images


@pytest.fixture(scope="module")
def video(images, tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("lamp") / "lamp.mkv", images)


def story(lines):
    told = [line for line in lines if line["type"] in ("visit", "crossing")]
    return [(line.get("state") or line["direction"], line.get("zone") or line.get("line")) for line in told]


def test_flags_a_file_and_python_tell_the_same(cli, detector, video, tmp_path):
    shapes = "--zone", f"bay={BAY}", "--line", f"gate={GATE}"
    code, out, error = cli("run", video, "--model", detector, *shapes, "--events-only")
    totals = [line.removeprefix("kinegrove: total for ") for line in error.splitlines()[-3:]]
    assert totals == ["the picture: 1 visit", "zone bay: 1 visit", "line gate: in 1, out 0"]
    lines = list(map(json.loads, out.splitlines()))
    assert (code, story(lines), len(lines)) == (0, STORY, 5)
    (tmp_path / "run.toml").write_text(f'zones.bay = [{BAY}]\nevents_only = true\n[lines]\ngate = "{GATE}"')
    assert cli("run", video, "--model", detector, "--config", tmp_path / "run.toml")[1] == out
    python = Pipeline(detector, zones={"bay": BAY}, lines={"gate": [(150, 240), (150, 0)]})
    for _ in range(2):
        results = [each for frame in read_frames(video) for each in python.push(frame.image, frame.time)]
        assert [each.to_dict() for each in results + python.flush() if isinstance(each, EVENTS)] == lines
        assert (python.counts.visits["bay"], python.counts.crossings["gate"]) == (1, {"in": 1, "out": 0})
    cropped = cli("run", video, "--model", detector, *shapes, "--events-only", "--roi", "20,40,400,240")[1]
    assert story(moved := list(map(json.loads, cropped.splitlines()))) == STORY
    assert moved[-1]["xyxy"] == pytest.approx(lines[-1]["xyxy"], abs=12)


def test_visits_need_no_flag_and_a_least_stay_or_a_polygon_silences_them(cli, detector, video):
    def told(*flags):
        return story(map(json.loads, cli("run", video, "--model", detector, *flags)[1].splitlines()))

    assert told() == [("start", None), ("end", None)]
    assert told("--min-stay", 3) == told("--ignore", "0,60,400,60,400,240,0,240") == []


def test_an_ignored_action_makes_no_event(cli, bundle, clips):
    words = "run", clips.parent / "sweep/0.mp4", "--model", bundle, "--events-only"
    assert '"sweep"' in cli(*words)[1]
    assert cli(*words, "--ignore", "0,0,160,0,160,120,0,120")[:2] == (0, "")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--zone bay=0,0,401,0,9,9", "zone 'bay' reaches outside the 400x240 picture"),
        ("--zone 0,0,40,0,9,9", "is not a name, = and points"),
        (f"--line gate={GATE} --line gate={GATE}", "line 'gate' is given twice"),
        (f"--ignore {BAY} --ignore 1,2,3", "Ignore polygon 2 has an odd count"),
        (f"--line gate={GATE} --tasks pose", "Add detector to the tasks"),
        ("--min-stay 1 --tasks action", "count what the detector follows"),
        (f"--zone bay={BAY} --tasks pose", "Add detector or action to the tasks"),
        ("--min-stay nan", "not a number from 0 to 86400"),
    ],
)
def test_a_fault_is_named_and_costs_no_file(cli, video, tmp_path, flags, message):
    (tmp_path / "out.jsonl").write_text(earlier := '{"type": "visit", "time": 1, "state": "start"}\n')
    code, _, error = cli("run", video, "-o", tmp_path / "out.jsonl", *flags.split())
    assert (code, message in error, (tmp_path / "out.jsonl").read_text()) == (2, True, earlier)


def test_what_can_count_nothing_is_said(cli, bundle, detector, video):
    assert "has none. Name a model" in cli("run", video, "--model", bundle, "--line", f"gate={GATE}")[2]
    error = cli("run", video, "--model", detector, "--zone", f"bay={BAY}", "--roi", "0,0,100,100")[2]
    assert "zone 'bay' lies outside --roi" in error
    with pytest.raises(InputError, match="least stay is -1"):
        Pipeline(min_stay=-1)


def settings(folder, text, **flags):
    (folder / "run.toml").write_text(text, encoding="utf-8")
    return layout_of(gather(folder / "run.toml", {"source": "0", **flags}))


@given(st.text(st.characters(exclude_categories=["Cc", "Cs"]), max_size=20), st.floats(2, 8000))
@example('a.b "c" \\ #=\u201c', 1 / 3 + 2)
@example("roi", 2)
def test_a_layout_is_read_back_from_its_settings(tmp_path_factory, name, x):
    name, polygon = name if name.strip() else "0", [0, 1e-7, x, 0, x, 9]
    layout = Layout((0, 0, 99, 99), {name: polygon}, {name: polygon[:4]}, [polygon])
    assert settings(tmp_path_factory.getbasetemp(), "\n".join(layout.settings())) == layout


def test_a_flag_overrules_the_zone_of_its_name(tmp_path):
    layout = settings(tmp_path, f"zones.a = [{BAY}]\nzones.b = [{BAY}]", zones=[("b", "0,0,9,0,9,9")])
    assert layout == Layout(zones={"a": BAY, "b": "0,0,9,0,9,9"})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"zone.a = [{BAY}]", "Did you mean 'zones'"),
        ("zones.a = [[0, 0], [9, 9]]", "run.toml: The zone 'a' needs at least 3"),
        (f"zones.a = [{BAY}]\nzones.a = [{BAY}]\n", "zones.a is given twice"),
        (f"zones.a = [{BAY}]\nzones.a = [{BAY}]", "zones.a is given twice"),
        (f"zones.front door = [{BAY}]", "name in quotes"),
        ("[lines]\nroi = [0, 0, 99, 99]", "Move it above"),
    ],
)
def test_a_fault_in_the_file_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        settings(tmp_path, text)


class Run:
    """Plays frames, silences (None) and calls through either loop, as its source and its sink."""

    connected, stuck, dropped, skipped, reconnects, trouble = True, False, 0, 0, 0, ""

    def __init__(self, model, images, monkeypatch):
        self.bundle, self.log, self.lines, self.now = Bundle.load(model), FpsLog(silent=True), [], 0
        self.frames = [LiveFrame(image, n / 25, 1e9 + n / 25, False) for n, image in enumerate(images)]
        self.service = SimpleNamespace(stop=None, reload=False, notify=len, feed_watchdog=list)
        self.status, self.log.status.tasks = self.log.status, ("detector",)
        monkeypatch.setattr(live_loop, "monotonic", lambda: self.now)

    def open(self):
        pass

    close, held = open, None

    def write(self, frame, results):
        self.lines += [each.to_dict() for each in results]

    @property
    def ended(self):
        return not self.script

    def in_colour(self):
        return self.image

    def take(self, timeout=0, not_before=0, until=None):
        while self.script and callable(self.script[0]):
            self.script.popleft()()
        frame = self.script.popleft() if self.script else None
        self.now, self.image = (frame.time, frame.image) if frame else (self.now + timeout, None)
        return frame

    def play(self, script, live=True, **shapes):
        self.script, region = deque(script), Region(Layout(**shapes))
        if live:
            load = lambda: Watcher(self.bundle, ("detector",), self.log.timer)  # noqa: E731
            live_loop.LiveLoop(self, load, [self], self.log, region, Pace(None)).run(self.service)
        else:
            loop.run(iter(self.take, None), pipeline.Pipeline(self.bundle), [self], self.log, region)
        return story(self.lines)


@pytest.fixture
def run(detector, images, monkeypatch):
    return Run(detector, images, monkeypatch)


@pytest.mark.parametrize("live", [False, True])
def test_a_drawn_layout_works_at_once(run, live):
    drawn, meanwhile = Layout(zones={"bay": BAY}, lines={"gate": GATE}), []
    script = [*run.frames[:10], lambda: run.status.redraw(drawn, SIZE), *run.frames[10:50]]
    script += [lambda: meanwhile.append(run.status.counts), lambda: run.status.redraw(Layout(), SIZE), *run.frames[50:]]
    assert run.play(script, live) == STORY
    assert (meanwhile[0].occupancy["bay"], meanwhile[0].crossings["gate"]["in"]) == (1, 1)
    assert (run.status.layout, run.status.counts.occupancy) == (Layout(), {None: 0})


@pytest.mark.parametrize("live", [False, True])
def test_a_new_roi_moves_nobody_over_a_line(run, live):
    drawn = Layout((20, 40, 400, 240), lines={"gate": "175,240,175,0"})
    script = [*run.frames[:32], lambda: run.status.redraw(drawn, SIZE), *run.frames[32:]]
    told = run.play(script, live, lines=drawn.lines)
    assert told == [("start", None), ("in", "gate"), ("end", None), ("start", None), ("end", None)]


@pytest.mark.parametrize("cause", ["outage", "reload", "stop"])
def test_whatever_breaks_a_live_stream_ends_its_visits(run, cause):
    meanwhile = []
    breaks = {
        "outage": [None] * 4,
        "reload": [lambda: setattr(run.service, "reload", True), None],
        "stop": [lambda: setattr(run.service, "stop", signal.SIGTERM), None],
    }
    run.play([*run.frames[:30], *breaks[cause], lambda: meanwhile.extend(story(run.lines)), None])
    assert (story(run.lines) if cause == "stop" else meanwhile) == [("start", None), ("end", None)]
    assert "lamp" in run.status.objects


def test_a_visit_outlasts_a_gap_that_its_track_outlasts(run):
    told = run.play([*run.frames[:30], replace(run.frames[33], after_gap=True), *run.frames[34:]])
    assert told == [("start", None), ("end", None)]


@pytest.mark.parametrize("live", [False, True])
def test_a_source_that_fails_ends_its_visits(run, live):
    def refuse():
        raise InputError("too large")

    with pytest.raises(InputError, match="too large"):
        run.play([*run.frames[:30], refuse], live)
    assert story(run.lines) == [("start", None), ("end", None)]


def test_movement_that_is_ignored_lets_a_live_run_rest(run):
    frames, still = [replace(each, time=2 * each.time) for each in run.frames], []
    run.play([*frames, lambda: still.append(run.status.still)], ignore=["0,60,400,60,400,240,0,240"])
    assert still == [True]


def test_a_reload_gives_no_id_twice(run):
    run.play([*run.frames[:30], lambda: setattr(run.service, "reload", True), None, *run.frames[30:]])
    first, again = (line["tracker_id"] for line in run.lines if line.get("state") == "start")
    assert first < again


def test_actions_alone_have_a_use_for_zones_but_none_for_lines(cli, bundle, clips):
    video, whole = clips.parent / "sweep/0.mp4", "0,0,160,0,160,120,0,120"
    code, out, _ = cli("run", video, "--model", bundle, "--zone", f"all={whole}", "--events-only")
    assert (code, [json.loads(line)["zones"] for line in out.splitlines()]) == (0, [["all"]] * 2)
    events = play(Pipeline(bundle, zones={"all": whole}), scene("sweep"), kind=Event)
    assert [each.zones for each in events] == [("all",)] * 2
    status = Status(("action",))
    status.redraw(Layout(zones={"bay": BAY}), SIZE)
    with pytest.raises(InputError, match="Lines need the detector"):
        status.redraw(Layout(lines={"gate": GATE}), SIZE)
    with pytest.raises(InputError, match="Zones need the detector or actions"):
        Status(("pose",)).redraw(Layout(zones={"bay": BAY}), SIZE)
