"""The loop for a source that does not wait: it keeps turning, with frames or without, until it is told to stop."""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from time import monotonic, thread_time

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.errors import InputError
from kinegrove.edge.imaging.coarse import frame_shape
from kinegrove.edge.pace import Pace
from kinegrove.edge.region import Region
from kinegrove.edge.results import Result
from kinegrove.edge.runner import LONGEST_GAP
from kinegrove.edge.tasks import temporal
from kinegrove.firmware_runner.live.service import Service
from kinegrove.firmware_runner.live.watcher import Watcher
from kinegrove.firmware_runner.loop import adopt_drawn, open_outputs
from kinegrove.firmware_runner.messages import say
from kinegrove.firmware_runner.sinks import Sink
from kinegrove.firmware_runner.sources import LiveFrame
from kinegrove.firmware_runner.sources.feed import Feed
from kinegrove.firmware_runner.telemetry.fps_log import FpsLog
from kinegrove.firmware_runner.video.frame_rate import RateCheck

TURN_SECONDS = 0.5  # The longest wait for a frame.
BUSY_TURN_SECONDS = 0.01  # While the side tasks have one, so that their results do not wait for the next.
FIRST_TURNS = 4  # Before outputs are opened, so that a wrong address or password costs no earlier file.


class LiveLoop:
    """`load` reads the bundle and makes its watcher: at the start, and again at each SIGHUP.

    Outputs are opened after a first try of the source, or else, with `outputs_first`, before it is touched.
    """

    def __init__(
        self,
        source: Feed,
        load: Callable[[], Watcher],
        sinks: Sequence[Sink],
        log: FpsLog,
        region: Region,
        pace: Pace,
        outputs_first: bool = False,
    ) -> None:
        self._source, self._load, self._sinks, self._log = source, load, sinks, log
        self._region, self._pace, self._status = region, pace, log.status
        self._seen_at, self._computed, self._dropped_before = monotonic(), 0.0, 0
        self._rate, self._outputs_first, self._held = RateCheck(), outputs_first, 0.0

    def run(self, service: Service) -> None:
        with ExitStack() as opened:
            self._watcher = self._load()
            opened.callback(lambda: self._watcher.close())
            if self._outputs_first:
                self._open_outputs(opened)
            self._source.open()
            opened.callback(self._source.close)
            frame = None
            for _ in range(FIRST_TURNS):
                if frame is None and not (service.stop or self._source.ended):
                    frame = self._source.take(TURN_SECONDS)
            if frame:
                self._region.crop(frame.image)
            if not self._outputs_first:
                self._open_outputs(opened)
            service.notify("READY=1")
            try:
                self._turn(frame, service)
            except InputError:
                self._end(self._watcher.interrupt())
                raise
            finally:
                service.notify("STOPPING=1")
            self._end(self._watcher.flush())
            self._log.finish()

    def _open_outputs(self, opened: ExitStack) -> None:
        self._update_status()
        open_outputs(opened, self._sinks, self._log)

    def _turn(self, frame: LiveFrame | None, service: Service) -> None:
        while True:
            if ended := adopt_drawn(self._status, self._region, self._watcher.restart):
                self._send(None, ended)
            if self._status.wants_armed != self._status.armed:
                self._switch()
            if not self._status.armed:
                self._send(None, [])
                self._log.tick()
            elif frame:
                self._process(frame)
            else:
                self._wait()
            if service.stop or self._source.ended:
                return
            if service.reload:
                service.reload = False
                self._reload()
            if not (self._source.stuck or self._watcher.stuck):
                service.feed_watchdog()
            frame = self._take()

    def _switch(self) -> None:
        if self._status.armed:
            self._end(self._watcher.restart())
        self._status.armed = not self._status.armed
        say("armed." if self._status.armed else "disarmed: nothing is watched until it is armed again.")

    def _take(self) -> LiveFrame | None:
        timer, began = self._log.timer, thread_time()
        if not self._status.armed:
            self._source.rest(TURN_SECONDS)
            timer.lap("wait")
            return None
        timeout = BUSY_TURN_SECONDS if self._watcher.busy else TURN_SECONDS
        source, watcher = self._source, self._watcher
        source.grain, source.unchanged = self._region.grain(watcher.grain), self._unchanged if watcher.dozing else None
        until = watcher.next_line if watcher.dozing else math.inf
        frame = source.take(timeout, max(self._pace.not_before, watcher.not_before), until)
        decoding = thread_time() - began
        timer.lap("wait")
        timer.add("wait", -decoding)
        timer.add("decode", decoding)
        return frame

    def _unchanged(self, image: NDArray[np.uint8]) -> bool:
        return self._watcher.unchanged(self._region.crop(image))

    def _in_colour(self) -> NDArray[np.uint8]:
        image = self._source.in_colour()
        assert image is not None
        return self._region.crop(image)

    def _process(self, frame: LiveFrame) -> None:
        if frame.after_gap:  # Tracks outlast a short one, and so their visits do.
            self._write(None, self._watcher.collect() + self._watcher.interrupt())
        if self._watcher.busy and frame_shape(frame.image)[:2] != self._region.size:  # Its results are in old pixels.
            self._write(None, self._watcher.finish())
        self._pace.admits(frame.time)
        if temporal(self._status.tasks):
            self._rate.see(
                self._status.frames + self._source.skipped, frame.time, frame.after_gap, self._source.rate_fix
            )
        self._seen_at, self._status.origin = monotonic(), frame.timestamp - frame.time
        self._write(frame, self._watcher.push(self._region.crop(frame.image), frame.time, self._in_colour))
        before, self._computed = self._computed, self._log.timer.computing()
        self._log.count(self._computed - before)

    def _wait(self) -> None:
        if self._watcher.dozing and (held := self._source.held) and held > self._held:
            self._seen_at, self._held = monotonic(), held
            self._write(None, self._watcher.collect() + self._watcher.idle(held))
        elif monotonic() - self._seen_at > LONGEST_GAP:  # No event or visit may stay open while the camera is away.
            self._interrupt()
        else:
            self._write(None, self._watcher.collect())
        self._log.tick()

    def _interrupt(self) -> None:
        results = self._watcher.collect() + self._watcher.interrupt()
        if self._watcher.busy:  # The frame in hand would start the visits again.
            self._write(None, results)
        else:
            self._end(results)

    def _reload(self) -> None:
        try:
            watcher = self._load()
        except InputError as error:
            say(f"the model in use is kept. {error}")
        else:
            self._end(self._watcher.flush())
            self._watcher.close()
            self._dropped_before += self._watcher.dropped
            watcher.succeed(self._watcher)
            self._watcher = watcher
            say("the model was loaded again.")
        self._log.timer.lap("wait")

    def _write(self, frame: LiveFrame | None, results: list[Result]) -> None:
        self._send(frame, self._region.restore(results))

    def _end(self, results: list[Result]) -> None:
        self._send(None, self._region.restore(results) + self._region.flush())

    def _send(self, frame: LiveFrame | None, results: list[Result]) -> None:
        self._update_status()
        for sink in self._sinks:
            sink.write(frame, results)
        self._log.timer.lap("output")

    def _update_status(self) -> None:
        status, source, watcher = self._status, self._source, self._watcher
        status.connected, status.skipped, status.reconnects = source.connected, source.skipped, source.reconnects
        status.dropped = source.dropped + self._dropped_before + watcher.dropped
        status.labels, status.still, status.objects = watcher.event_labels, watcher.still, watcher.objects
        status.classes, status.trouble = watcher.classes, source.trouble
        status.follow(self._region)
