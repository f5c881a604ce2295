"""Runs the other tasks in a thread of their own, so that however slow they are, actions see every frame."""

from concurrent.futures import Future, ThreadPoolExecutor, wait
from time import monotonic

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.pipeline import Pipeline
from kinegrove.edge.results import Result
from kinegrove.firmware_runner.telemetry.stages import StageTimer

STUCK_SECONDS = 60.0  # For one frame.
# Frames that were held back come in a burst, and would all find the tasks busy. So while they are, video may go by only
# so many times as fast as it was filmed, though no frame waits for more than so many seconds.
FASTEST, LONGEST_WAIT = 2, 0.25


class SideTasks:
    """One frame at a time. `pipeline` reports its stages to `own`, which joins `timer` as each frame is collected."""

    def __init__(self, pipeline: Pipeline, own: StageTimer, timer: StageTimer) -> None:
        self._pipeline, self._own, self._timer = pipeline, own, timer
        self._thread = ThreadPoolExecutor(1)
        self._job: Future[list[Result]] | None = None
        self._began = self._time = 0.0

    @property
    def busy(self) -> bool:
        return self._job is not None

    @property
    def stuck(self) -> bool:
        return self.busy and monotonic() - self._began > STUCK_SECONDS

    def start(self, image: NDArray[np.uint8], times: list[float]) -> None:
        self._job, self._began = self._thread.submit(self._work, image, times), monotonic()
        self._time = times[-1]

    def owed(self, time: float) -> float:
        """The seconds for which the frame at `time` should wait for the one in hand. 0 for frames that come in time."""
        return min(max((time - self._time) / FASTEST - (monotonic() - self._began), 0.0), LONGEST_WAIT)

    def collect(self, timeout: float) -> list[Result]:
        """The results of the frame in hand, if they are ready within `timeout` seconds."""
        if self._job is None:
            return []
        if timeout:
            wait([self._job], timeout)
            self._timer.lap("wait")
        if not self._job.done():
            return []
        job, self._job = self._job, None
        for stage, seconds in self._own.seconds.items():
            self._timer.add(stage, seconds)
        return job.result()

    def close(self) -> None:
        self._thread.shutdown(wait=not self.busy)

    def _work(self, image: NDArray[np.uint8], times: list[float]) -> list[Result]:
        self._own.restart()
        return [result for time in times for result in self._pipeline.push(image, time)]
