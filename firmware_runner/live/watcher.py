"""Decides how much work each live frame gets."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.bundle.models import Bundle
from kinegrove.edge.pace import Pace
from kinegrove.edge.pipeline import Options, Pipeline
from kinegrove.edge.results import IDLE, ActionResult, Result
from kinegrove.edge.runner import LONGEST_GAP
from kinegrove.edge.tasks import TASKS, temporal
from kinegrove.edge.tracking.identities import Identities
from kinegrove.firmware_runner.live.side_tasks import STUCK_SECONDS, SideTasks
from kinegrove.firmware_runner.live.stillness import ChangeDetector
from kinegrove.firmware_runner.sources.live_clock import LEAST_STEP
from kinegrove.firmware_runner.telemetry.stages import StageTimer
from kinegrove.firmware_runner.telemetry.status import SceneClasses, object_classes

SETTLE_SECONDS = 2.0  # Without change, before the scene counts as still.
LOOKS_A_SECOND = 6  # For change. In a still scene each gives an idle line, and those must come five times a second.
AFTER_ACTION = 0.5  # Seconds without a look. The tasks are awake then, whatever it would show.
STILL_FPS = 1  # For all but actions. Just often enough to keep tracks; it catches what changes too slowly to wake.
RUN_UP_SECONDS = 1.25  # Of stillness, replayed on waking: over what a first result needs, and under a gap.
DOZE_SECONDS = 5.0  # Without change.
EARLY = 0.02  # Seconds, since frames seldom fall on the beat.

InColour = Callable[[], NDArray[np.uint8]]


class Watcher:
    """The chosen tasks, which sleep while the scene is still. The arguments are those of `Pipeline`."""

    def __init__(
        self, bundle: Bundle, tasks: tuple[str, ...], timer: StageTimer, options: Options | None = None
    ) -> None:
        self._timer, self._actions, self._side, self._alone = timer, None, None, None
        if every_frame := temporal(tasks):
            self._actions = Pipeline(bundle, every_frame, timer.lap, options, own_ids=True).bind()
        self._per_frame: Pipeline | None = None
        self.classes, self.objects = SceneClasses.of(bundle, tasks), object_classes(bundle, tasks)
        if others := [task for task in tasks if task not in every_frame]:
            own = StageTimer() if self._actions else timer
            per_frame = self._per_frame = Pipeline(bundle, others, own.lap, options, own_ids=True).bind()
            if self._actions:
                self._side = SideTasks(per_frame, own, timer)
            else:
                self._alone = per_frame
        self.event_labels = self._actions.event_labels if self._actions else ()
        self._identities = Identities(TASKS[task].result for task in tasks)
        self._change, self._looks, self._glances = ChangeDetector(), Pace(LOOKS_A_SECOND), Pace(STILL_FPS)
        self._last_still: tuple[NDArray[np.uint8], float] | None = None
        self._acted_at = self._told = self._glanced = -math.inf
        self.grain = 1  # It stays as it is during stillness, since another would seem to be a change.
        self.dropped = 0  # Frames that came while the side tasks were busy.

    @property
    def still(self) -> bool:
        return self._last_still is not None

    @property
    def not_before(self) -> float:
        """The time of the next frame that is of any use."""
        return self._looks.not_before if self.still else 0.0

    @property
    def busy(self) -> bool:
        """Whether the side tasks have a frame, whose results `collect` will give."""
        return self._side is not None and self._side.busy

    @property
    def stuck(self) -> bool:
        return self._side is not None and self._side.stuck

    @property
    def dozing(self) -> bool:
        """Whether the scene has been still for so long that frames may come late, or not at all."""
        return self._last_still is not None and self._last_still[1] - self._moved_at > DOZE_SECONDS

    @property
    def next_line(self) -> float:
        """The time at which `idle` is due."""
        return self._told + 1 / LOOKS_A_SECOND - EARLY if self._actions else math.inf

    def unchanged(self, image: NDArray[np.uint8]) -> bool:
        return not self._change.differs(image)

    def idle(self, time: float) -> list[Result]:
        """The line, if one is due, for video up to `time` that is held back. Its frames will give none of their own."""
        return self._in_order([ActionResult(time, IDLE, 0.0, {})]) if time >= self.next_line else []

    def push(self, image: NDArray[np.uint8], time: float, in_colour: InColour | None = None) -> list[Result]:
        """`in_colour` gives a grey `image` again for the tasks that need more."""
        if self._looks.admits(time) and not 0 < time - self._acted_at < AFTER_ACTION:
            self._change.look(image, time)
        still = time - self._moved_at > SETTLE_SECONDS
        self._timer.lap("stillness")
        results = self.collect(self._side.owed(time) if self._side else 0.0)
        wanted = self._per_frame is not None and (not still or self._glances.admits(time))
        if wanted and self.busy:
            self.dropped, wanted = self.dropped + 1, False
        colour, times = image, self._glance_times(time) if wanted else []
        if wanted and in_colour and image.ndim == 2:
            colour = in_colour()
            self._timer.lap("decode")
        if wanted and self._side:
            self._side.start(colour, times)
        if self._actions:
            results += self._in_order(
                self._rest(self._actions, time) if still else self._act(self._actions, image, time)
            )
        self._last_still = (image, time) if still else None
        if self._alone:
            results += self._identities.push([each for own in times for each in self._alone.push(colour, own)])
        return results

    def collect(self, timeout: float = 0.0) -> list[Result]:
        """What the side tasks have finished."""
        return self._identities.push(self._side.collect(timeout)) if self._side else []

    def interrupt(self) -> list[Result]:
        """The next frame will not continue the last. Ends any event; tracks look after themselves."""
        self._last_still, self._change = None, ChangeDetector()
        self._looks = Pace(LOOKS_A_SECOND)
        return self._end_actions(self._actions) if self._actions else []

    def finish(self) -> list[Result]:
        """Waits for the side tasks' frame."""
        return self.collect(0 if self.stuck else STUCK_SECONDS)

    def flush(self) -> list[Result]:
        return self.finish() + self.interrupt()

    def restart(self) -> list[Result]:
        """Frames will show another part of the picture, so tracks end too."""
        results = self.flush()
        if self._per_frame and not self.busy:
            results += self._identities.push(self._per_frame.flush())
        self._identities.restart()
        return results

    def succeed(self, earlier: "Watcher") -> None:
        """Takes over from a watcher of the same tasks that has been flushed, so that no id or time is given twice."""
        self._identities, self._told = earlier._identities, earlier._told
        self._identities.restart()

    def close(self) -> None:
        if self._side:
            self._side.close()

    @property
    def _moved_at(self) -> float:
        return max(self._change.changed_at, self._acted_at)

    def _glance_times(self, time: float) -> list[float]:
        """A frame after a still one also stands for those that were passed over, so that tracks see no gap."""
        last, self._glanced = self._glanced, time
        bridged = self.still and LONGEST_GAP < time - last <= 2 * LONGEST_GAP
        return [(last + time) / 2, time] if bridged else [time]

    def _in_order(self, results: list[Result]) -> list[Result]:
        """Less the lines for times that `idle` has spoken for."""
        kept = []
        for result in results:
            if isinstance(result, ActionResult):
                if result.time < self._told + LEAST_STEP / 2:
                    continue
                self._told = result.time
            kept.append(result)
        return kept

    def _end_actions(self, actions: Pipeline) -> list[Result]:
        results = self._identities.push(actions.flush())
        self._identities.restart_actors()
        return results

    def _rest(self, actions: Pipeline, time: float) -> list[Result]:
        return [*([] if self.still else self._end_actions(actions)), ActionResult(time, IDLE, 0.0, {})]

    def _act(self, actions: Pipeline, image: NDArray[np.uint8], time: float) -> list[Result]:
        if self._last_still:  # So the first result comes as soon as if the recogniser had never slept.
            scene, seen_at = self._last_still
            actions.push(scene, seen_at - RUN_UP_SECONDS)
            actions.push(scene, seen_at)
        results = actions.push(image, time)
        self.grain = 1 if self._per_frame else actions.grain
        if any(isinstance(result, ActionResult) and result.label != IDLE for result in results):
            self._acted_at = time
        return self._identities.push(results)
