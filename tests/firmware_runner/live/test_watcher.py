import threading
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from kinegrove import export_bundle
from kinegrove.edge.bundle.models import Bundle
from kinegrove.edge.pipeline import Pipeline
from kinegrove.edge.results import ActionResult, Detections, Event, ImageResult
from kinegrove.firmware_runner.live.watcher import Watcher
from kinegrove.firmware_runner.sinks.steady.scene import SteadyScene
from kinegrove.firmware_runner.telemetry.stages import StageTimer
from kinegrove.firmware_runner.telemetry.status import Status
from tests.scenes import play, scene

MOVING = scene("bounce", 75, seed=9)
VISIT = MOVING[:1] * 250 + MOVING + MOVING[-1:] * 250


@pytest.fixture(scope="module")
def both(run_folder, detector_run, tmp_path_factory):
    return Bundle.load(export_bundle([run_folder, detector_run], tmp_path_factory.mktemp("both") / "model.kgb"))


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
    def pipeline(bundle, chosen, lap, options):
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
