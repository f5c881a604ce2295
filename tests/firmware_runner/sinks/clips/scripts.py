"""Feeds a ClipSink with numbered frames and made-up results, and reads its clips back by their content."""

from pathlib import Path

import numpy as np
import pytest

from kinegrove import read_frames
from kinegrove.edge.results import ActionResult, Actor, Event
from kinegrove.firmware_runner.sinks.clips.record import read_record
from kinegrove.firmware_runner.sinks.clips.sink import ClipSink
from kinegrove.firmware_runner.telemetry.status import Status
from kinegrove.firmware_runner.video.reading import read_and_report
from kinegrove.firmware_runner.video.replay.reel import Reel
from tests.camera_frames import number

BOX = 10.0, 10.0, 30.0, 40.0


def waves(*spans):
    """Results for frame `index`, in which actor n waves over the nth span. An actor's left side is the index."""

    def results(index, time):
        actors = Actor(1, (index, 0, 9999, 9), "wave", 0.5)
        events = [
            Event(time, "wave", state, actor, BOX, 0.75)
            for actor, span in enumerate(spans, 1)
            for state, at in zip(("start", "end"), span, strict=True)
            if at == index
        ]
        return [ActionResult(time, "wave", 0.5, {}, (actors,)), *events]

    return results


class Run:
    """`times` has the time of each frame by its index, and `lines` those of the results."""

    def __init__(self, folder, limit=1 << 30, live=False):
        self.folder, self.reel, self.status = Path(folder), Reel(), Status(tasks=("action",))
        self.sink = ClipSink(self.folder, limit, self.reel, self.status, "camera", live)
        self.times, self.lines = {}, []

    def __enter__(self):
        self.sink.open()
        return self

    def __exit__(self, *_):
        self.sink.close()

    def write(self, frame, script, index=number):
        self.times[at := index(frame.image)] = frame.time
        self.sink.write(frame, results := script(at, frame.time))
        self.lines += [line for line in map(self.status.line, results) if "label" in line and "xyxy" in line]

    def play(self, video, script, index=number, **options):
        with self:
            for frame in read_and_report(str(video), grey=True, actions=False, reel=self.reel, **options):
                self.write(frame, script, index)
        return self

    def records(self):
        return [read_record(path) for path in sorted(self.folder.glob("*.json"))]

    def shown(self, record, index=number):
        """The indices of a clip's frames, after checking that each, and each box, is where the record says."""
        frames = list(read_frames(self.folder / record.video, grey=True))
        found, origin = {index(frame.image): frame.time for frame in frames}, record.time - record.start
        known = [at for at in found if at in self.times]
        assert np.allclose([found[at] + origin for at in known], [self.times[at] for at in known], atol=0.002)
        assert [box.time for box in record.boxes] == pytest.approx(
            [found[box.xyxy[0]] for box in record.boxes], abs=0.002
        )
        assert frames[0].time == 0 and record.seconds == pytest.approx(frames[-1].time + 0.04, abs=0.002)
        assert frames[0].image.shape[::-1] == pytest.approx(record.size, abs=1)
        assert len(found) == len(frames)
        return list(found)
