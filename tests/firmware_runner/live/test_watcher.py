import threading
from dataclasses import replace
from time import sleep
from types import SimpleNamespace

import numpy as np
import pytest

from kinegrove.edge.pipeline import Pipeline
from kinegrove.edge.results import ActionResult, Actor, Detections, Event, ImageResult
from kinegrove.firmware_runner.live.side_tasks import SideTasks
from kinegrove.firmware_runner.live.watcher import Watcher
from kinegrove.firmware_runner.sinks.steady.scene import SteadyScene
from kinegrove.firmware_runner.telemetry.stages import StageTimer
from kinegrove.firmware_runner.telemetry.status import Status
from tests.scenes import play, scene

MOVING = scene("bounce", 75, seed=9)
VISIT = MOVING[:1] * 250 + MOVING + MOVING[-1:] * 250
ARM = 120, 10, 140, 40


def watch(watcher, images):
    """The results, and the times of the frames that were wanted."""
    results, wanted = [], []
    for number, image in enumerate(images):
        if number / 25 >= watcher.not_before:
            wanted.append(number / 25)
            results += watcher.push(image, number / 25)
    results += watcher.flush()
    watcher.close()
    return results, np.array(wanted)


def of(kind, results):
    return [result for result in results if isinstance(result, kind)]


def test_sleeping_spares_frames_and_changes_no_event(both):
    results, wanted = watch(Watcher(both, ("action",), StageTimer()), VISIT)
    awake = play(Pipeline(both), VISIT, kind=Event)
    assert [(each.label, each.state) for each in awake] == [("bounce", "start"), ("bounce", "end")]
    assert [(each.label, each.state, each.time) for each in of(Event, results)] == [
        (each.label, each.state, pytest.approx(each.time, abs=0.35)) for each in awake
    ]
    assert np.sum((wanted > 3) & (wanted < 9)) == pytest.approx(36, abs=1)
    assert np.sum((wanted > 10.3) & (wanted < 13)) == 67
    steps = np.diff([each.time for each in of(ActionResult, results)])
    assert 0 <= steps.min() <= steps.max() < 0.33
    assert steps.mean() < 0.2


@pytest.mark.parametrize("reloads", [False, True])
def test_no_line_goes_back_behind_one_for_video_that_was_held(both, reloads):
    watcher = earlier = Watcher(both, ("action",), StageTimer())
    told = earlier.idle(1.1) + earlier.restart()
    if reloads:
        watcher = Watcher(both, ("action",), StageTimer())
        watcher.succeed(earlier)
    times = [each.time for each in of(ActionResult, told + watch(watcher, MOVING[:1] * 45)[0])]
    assert len(times) > 2 and times == sorted(times)


def test_a_still_scene_runs_no_recogniser_and_one_detection_a_second(both):
    timer = StageTimer()
    watcher = Watcher(both, ("action", "detector"), timer)
    results = []
    for number in range(250):
        if number == 60:
            timer.restart()
            results.clear()
        results += watcher.push(MOVING[0], number / 25) + watcher.collect(30)
    watcher.close()
    assert "vfast" not in timer.seconds
    assert len(of(Detections, results)) in (7, 8)
    assert {each.label for each in of(ActionResult, results)} == {"idle"}


def test_actions_see_every_frame_while_detection_is_held_up(both, monkeypatch):
    release, push = threading.Event(), Pipeline.push

    def held(pipeline, image, time):
        assert "detector" not in pipeline.tasks or release.wait(30)
        return push(pipeline, image, time)

    expected = play(Pipeline(both), MOVING, kind=ActionResult | Event)
    monkeypatch.setattr(Pipeline, "push", held)
    watcher = Watcher(both, ("action", "detector"), StageTimer())
    results = [result for number, image in enumerate(MOVING) for result in watcher.push(image, number / 25)]
    release.set()
    results += watcher.flush()
    watcher.close()
    assert of(ActionResult | Event, results) == expected
    assert ([each.time for each in of(Detections, results)], watcher.dropped) == ([0], 74)


def test_slow_detection_still_sees_a_second_of_frames_that_come_at_once(both, monkeypatch):
    work = SideTasks._work
    monkeypatch.setattr(SideTasks, "_work", lambda *given: sleep(0.1) or work(*given))
    results, _ = watch(Watcher(both, ("action", "detector"), StageTimer()), MOVING[:28])
    assert len(of(Detections, results)) >= 3


class Doorman:
    """Stands in for the pipeline of an image model, to which a bright picture is an open door."""

    image_labels = "shut", "open"

    def bind(self):
        return self

    def push(self, image, time):
        is_open = bool(image.mean() > 100)
        return [ImageResult(time, self.image_labels[is_open], {"shut": float(not is_open), "open": float(is_open)})]


@pytest.mark.parametrize("tasks", [("image",), ("action", "image")])
@pytest.mark.parametrize(
    ("levels", "wakes", "delay"), [([50] * 103 + [150] * 100, True, 2), (np.linspace(88, 112, 400), False, 6)]
)
def test_a_door_ends_with_the_right_label_however_slowly_it_opens(both, monkeypatch, tasks, levels, wakes, delay):
    def pipeline(bundle, chosen, lap, options, own_ids):
        return Pipeline(bundle, chosen, lap) if chosen == ["action"] else Doorman()

    both = replace(both, models=both.models | {"image": SimpleNamespace(classes=Doorman.image_labels, several=False)})
    monkeypatch.setattr("kinegrove.firmware_runner.live.watcher.Pipeline", pipeline)
    watcher = Watcher(both, tasks, StageTimer())
    steady, labels, awake = SteadyScene(Status(classes=watcher.classes)), [], []
    for number, level in enumerate(levels):
        if number / 25 >= watcher.not_before:
            steady.push(watcher.push(np.full((120, 160, 3), level, np.uint8), number / 25) + watcher.collect(30))
        labels.append(steady.labels["open"])
        awake.append(not watcher.still)
    watcher.close()
    assert (any(awake[75:]), awake[-1], labels == sorted(labels)) == (wakes, False, True)
    assert 0 < labels.index(True) - np.argmax(np.array(levels) >= 101) <= 25 * delay


class Watchful:
    """Stands in for both runners. The detector numbers two people from the left, and only the second waves."""

    event_labels = ("wave",)

    def __init__(self, task):
        self.acts, self.open = task == "action", False

    def push(self, frame):
        if not self.acts:
            boxes = np.float32([[10, 10, 40, 100], [100, 10, 130, 100]])
            return [Detections(frame.time, ["a"] * 2, boxes, np.ones(2), None, np.array([1, 2]), frozenset([1, 2]))]
        if frame.time % 1 < 0.3:
            return []
        started, self.open = [] if self.open else [Event(frame.time, "wave", "start", 1, ARM)], True
        return [ActionResult(frame.time, "wave", 1, {}, (Actor(1, ARM, "wave", 1),)), *started]

    def flush(self):
        ended, self.open = [Event(1, "wave", "end", 1, ARM)] * self.open, False
        return ended


@pytest.mark.parametrize("live", [False, True])
def test_tasks_share_their_ids_and_a_new_stream_or_model_repeats_none(both, monkeypatch, live):
    monkeypatch.setattr(Pipeline, "_runner", lambda _, task: Watchful(task.name))
    tasks = "action", "detector"
    runner = Watcher(both, tasks, StageTimer()) if live else Pipeline(both, tasks)
    for first in (1, 3, 5):
        results = []
        for number, image in enumerate(MOVING[:12]):
            results += runner.push(image, first + number / 25) + (runner.collect(30) if live else [])
        results += runner.restart() if live and first == 1 else runner.flush()
        assert {tuple(each.tracker_id) for each in of(Detections, results)} == {(first, first + 1)}
        assert {each.actors[0].tracker_id for each in of(ActionResult, results)} == {first + 1}
        assert [each.tracker_id for each in of(Event, results)] == [first + 1] * 2
        if live and first > 1:
            runner.close()
            earlier, runner = runner, Watcher(both, tasks, StageTimer())
            runner.succeed(earlier)
