"""Frames through a pipeline, and its results into sinks."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from time import perf_counter
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from edge.results import Result
from firmware_runner.fps_log import FpsLog
from firmware_runner.sinks import Sink
from firmware_runner.video import Frame


class Pipeline(Protocol):
    def push(self, image: NDArray[np.uint8], time: float, /) -> list[Result]: ...

    def flush(self) -> list[Result]: ...


def run(frames: Iterable[Frame], pipeline: Pipeline, sinks: Sequence[Sink], log: FpsLog) -> dict[str, Any]:
    """Process every frame, and return the final record of the log. Opens and closes the sinks and the log.

    Ctrl-C ends the stream in the ordinary way, and is then raised again.
    """
    source = iter(frames)
    frame = next(source, None)  # A bad source must fail before any earlier output is replaced.
    lap = log.timer.lap
    interrupt = None
    with ExitStack() as opened:
        outputs: list[Sink | FpsLog] = [*sinks, log]
        for output in outputs:
            output.open()
            opened.callback(output.close)
        try:
            while frame is not None:
                began = perf_counter()
                results = pipeline.push(frame.image, frame.time)
                latency = perf_counter() - began
                for sink in sinks:
                    sink.write(frame, results)
                log.count(latency)
                lap("output")
                frame = next(source, None)
                lap("decode")
        except KeyboardInterrupt as error:
            interrupt = error
        results = pipeline.flush()
        for sink in sinks:
            sink.write(None, results)
        record = log.finish()
    if interrupt is not None:
        raise interrupt
    return record
