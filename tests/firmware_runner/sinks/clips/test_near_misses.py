import math

import numpy as np
import pytest

from kinegrove.edge.results import ActionResult, Actor, Event, Evidence
from kinegrove.edge.tracking.layout import Layout
from kinegrove.firmware_runner.sinks.clips.near_misses import NearMisses
from tests.camera_frames import numbered
from tests.firmware_runner.sinks.clips.scripts import Run
from tests.videos import write_video

CLOSE = Evidence("wave", 0.55, 0.6, 0.3, 0.4, 0.0, 0.5, None)


def seen(time, evidence, left=0):
    actors = (Actor(7, (left, 0, 150, 50), "unknown", 0.55, evidence),) if evidence else ()
    return ActionResult(time, "unknown", 0.55, {}, actors)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("source") / "a.mp4", numbered(100), 5, options={"g": "5"})


def test_a_near_miss_has_a_clip_and_no_line(tmp_path, video):
    run = Run(tmp_path)
    run.status.layout = Layout(zones={"all": [(0, 0), (160, 0), (160, 64), (0, 64)], "top": [(0, 0), (99, 0), (0, 19)]})
    (record,) = run.play(video, lambda at, time: [seen(time, CLOSE if 50 <= at <= 60 else None, at)]).records()
    assert (record.type, record.label, record.tracker_id, record.zones) == ("near_miss", "wave", 7, ("all",))
    assert (record.confidence, record.margin, record.time) == (0.55, -0.1, 10.4) and not run.lines
    assert record.end - record.start == pytest.approx(1.6) and run.shown(record)[:46] == list(range(25, 71))


@pytest.mark.parametrize("event_at", [40, 55, 85])
def test_an_actor_who_raises_an_event_is_no_near_miss(tmp_path, video, event_at):
    def script(at, time):
        evidence = (
            CLOSE._replace(open="wave") if at == event_at else CLOSE if 45 <= at <= 90 and at < event_at + 12 else None
        )
        events = [Event(time, "wave", state, 7) for state, when in (("start", 0), ("end", 1)) if at == event_at + when]
        return [seen(time, evidence), *events]

    (record,) = Run(tmp_path).play(video, script).records()
    assert (record.type, record.margin) == ("event", -0.1) and len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize(
    "far", [{"confidence": 0.3}, {"familiarity": 0.1}, {"familiarity": -math.inf}, {"min_duration": 9}]
)
def test_what_is_far_from_an_event_is_no_near_miss(far):
    misses = NearMisses()
    assert not any(misses.push(seen(step / 5, CLOSE._replace(**far))) for step in range(15))


@pytest.mark.parametrize(("events_an_hour", "least", "most"), [(0, 6, 9), (12, 12, 20), (60, 55, 66), (600, 200, 480)])
def test_two_hours_of_nothing_but_near_misses_keep_few(events_an_hour, least, most):
    misses, kept = NearMisses(), 0
    for time in np.arange(7200).tolist():
        if events_an_hour and time % (3600 // events_an_hour) == 0:
            misses.count_event()
        if misses.push(seen(time, CLOSE)):
            misses.keep(time)
            kept += 1
    assert least <= kept <= most
