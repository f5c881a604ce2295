"""The loop for a source that waits: its frames through a pipeline, and the results into sinks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from time import perf_counter
from typing import Any

from kinegrove.edge.errors import InputError
from kinegrove.edge.pace import Pace
from kinegrove.edge.pipeline import Pipeline
from kinegrove.edge.region import Region
from kinegrove.edge.results import Result
from kinegrove.firmware_runner.sinks import Sink
from kinegrove.firmware_runner.telemetry.fps_log import FpsLog
from kinegrove.firmware_runner.telemetry.status import Status
from kinegrove.firmware_runner.video.reading import Frame


def open_outputs(opened: ExitStack, sinks: Sequence[Sink], log: FpsLog) -> None:
    outputs: list[Sink | FpsLog] = [*sinks, log]
    for output in outputs:
        output.open()
        opened.callback(output.close)


def paced(frames: Iterable[Frame], pace: Pace, status: Status) -> Iterator[Frame]:
    for frame in frames:
        if pace.admits(frame.time):
            yield frame
            del frame  # As in `run`.
        else:
            status.skipped += 1


def adopt_drawn(status: Status, region: Region, flush: Callable[[], list[Result]]) -> list[Result]:
    """Applies a layout that was drawn in the preview, if any, and returns what that ends. `flush` ends the tasks."""
    if (drawn := status.take_drawn()) is None:
        return []
    ended = [] if region.shows_the_same(*drawn) else region.restore(flush()) + region.flush()
    return ended + region.redraw(*drawn)


def run(
    frames: Iterable[Frame], pipeline: Pipeline, sinks: Sequence[Sink], log: FpsLog, region: Region | None = None
) -> dict[str, Any]:
    """Process every frame, and return the final record of the log. Opens and closes the sinks and the log.

    Ctrl-C or a bad frame ends the stream in the ordinary way, and is then raised again.
    """
    source, region = iter(frames), region or Region()
    if frame := next(source, None):  # A bad source or region must fail before any earlier output is replaced.
        region.crop(frame.image)
    lap, status = log.timer.lap, log.status
    status.follow(region)
    interrupt: KeyboardInterrupt | InputError | None = None
    with ExitStack() as opened:
        open_outputs(opened, sinks, log)
        try:
            while frame is not None:
                began = perf_counter()
                results = adopt_drawn(status, region, pipeline.flush)
                results += region.restore(pipeline.push(region.crop(frame.image), frame.time))
                latency = perf_counter() - began
                status.follow(region)
                for sink in sinks:
                    sink.write(frame, results)
                log.count(latency)
                lap("output")
                del frame  # So that the next can have its memory.
                frame = next(source, None)
                lap("decode")
        except (KeyboardInterrupt, InputError) as error:
            interrupt = error
        results = region.restore(pipeline.flush()) + region.flush()
        status.follow(region)
        for sink in sinks:
            sink.write(None, results)
        if isinstance(interrupt, InputError):
            raise interrupt
        record = log.finish()
    if interrupt is not None:
        raise interrupt
    return record
