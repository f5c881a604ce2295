"""Checks each frame, and hands it to the chosen tasks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kinegrove.edge.action.events import MIN_DURATIONS
from kinegrove.edge.bundle.models import Bundle
from kinegrove.edge.detect.model import MIN_HEIGHTS
from kinegrove.edge.errors import InputError
from kinegrove.edge.imaging.pyramid import Pyramid
from kinegrove.edge.kernels.kernel import bind_kernels
from kinegrove.edge.kernels.memory import array_bytes
from kinegrove.edge.results import Result
from kinegrove.edge.runner import Lap, Runner, SharedFrame, no_lap
from kinegrove.edge.tasks import DETECTOR, TASKS, R, Task
from kinegrove.edge.tracking.identities import Identities

MAX_SIDE = 8192
UINT8 = np.dtype(np.uint8)
LARGEST_BOX = 4  # Times the image's longer side.
RANGES = {
    "min_height": ("smallest height", *MIN_HEIGHTS),
    "threshold": ("threshold", 0, 1),
    "min_duration": ("least duration in seconds", *MIN_DURATIONS),
    "sensitivity": ("sensitivity", 0, 1),
}


def checked_image(image: object) -> NDArray[np.uint8]:
    """`image` as (height, width) or (height, width, 3)."""
    if not isinstance(image, np.ndarray):
        raise InputError(f"A frame must be a uint8 numpy array, not {type(image).__name__}.")
    shape, channels = image.shape, image.shape[2:]
    if image.dtype != UINT8 or len(shape) < 2 or channels not in ((), (1,), (3,)):
        raise InputError(
            f"A frame must be uint8, (height, width) grey or (height, width, 3) BGR, not {image.dtype} {shape}."
        )
    if not (0 < shape[0] <= MAX_SIDE and 0 < shape[1] <= MAX_SIDE):
        raise InputError(f"A frame's sides must be 1 to {MAX_SIDE} pixels, not {shape[:2]}.")
    return image[..., 0] if channels == (1,) else image


def checked_time(time: float) -> float:
    try:
        if math.isfinite(time):
            return float(time)
    except TypeError:
        pass
    raise InputError(f"A frame's time must be a finite number of seconds, not {time!r}.")


def box_fault(box: Sequence[float], shape: tuple[int, ...]) -> str | None:
    """Why no pose can be searched for in a box (left, top, right, bottom) on an image of `shape`, if so."""
    left, top, right, bottom = box
    if not all(map(math.isfinite, box)):
        return "is not finite"
    if right < left or bottom < top:
        return "ends before it starts"
    if min(right - left, bottom - top) < 1:
        return "is under a pixel wide or tall"
    if max(right - left, bottom - top) > LARGEST_BOX * max(shape[:2]):
        return f"is over {LARGEST_BOX} times as large as the {shape[1]}x{shape[0]} image"
    if right <= 0 or bottom <= 0 or left >= shape[1] or top >= shape[0]:
        return f"lies outside the {shape[1]}x{shape[0]} image"
    return None


def checked_boxes(xyxy: ArrayLike, shape: tuple[int, ...]) -> NDArray[np.float64]:
    """One box, or any number of them, as (n, 4)."""
    try:
        boxes = np.asarray(xyxy)
    except ValueError:  # Rows of unequal length.
        boxes = np.array(None)
    if boxes.dtype.kind not in "fiu" or boxes.shape not in ((0,), (4,), (*boxes.shape[:1], 4)):
        raise InputError("xyxy must be numbers: left, top, right and bottom, or a row of those four for each box.")
    boxes = boxes.astype(np.float64, order="C").reshape(-1, 4)
    for box in boxes.tolist():
        if fault := box_fault(box, shape):
            raise InputError(f"The box {box} {fault}. Give left, top, right and bottom, in pixels.")
    return boxes


@dataclass(frozen=True)
class Options:
    """What a caller may change in the runners. None leaves it to the model."""

    min_height: float | None = None
    threshold: float | None = None
    min_duration: float | None = None
    sensitivity: float | None = None

    def __post_init__(self) -> None:
        for key, (name, low, high) in RANGES.items():
            value = getattr(self, key)
            if value is not None and not (
                isinstance(value, int | float | np.integer | np.floating) and low <= value <= high
            ):
                raise InputError(f"The {name} is {value!r}. Give a number from {low} to {high}.")


class Pipeline:
    """One stream of frames. With no `tasks`, the bundle's first is run.

    The tasks share their ids. With `own_ids`, that is left to a caller who has other pipelines on the same stream.
    """

    def __init__(
        self,
        bundle: Bundle,
        tasks: Sequence[str] | None = None,
        lap: Lap = no_lap,
        options: Options | None = None,
        *,
        own_ids: bool = False,
    ) -> None:
        self._bundle, self._lap, self._options = bundle, lap, options or Options()
        self._made: dict[str, Runner] = {}
        self._pyramid: Pyramid | None = None
        self.tasks = tuple(dict.fromkeys([tasks] if isinstance(tasks, str) else tasks or list(bundle.models)[:1]))
        chosen = [bundle.task(name) for name in self.tasks]
        self._temporal: list[Runner] = [self._runner(task) for task in chosen if task.temporal]
        self._per_frame: list[Runner] = [self._runner(task) for task in chosen if not task.temporal]
        self.event_labels = tuple(label for runner in self._made.values() for label in runner.event_labels)
        self.uses_colour = bool(self._per_frame)
        identities = Identities(task.result for task in chosen)
        self._identities = identities if identities.joins and not own_ids else None

    @property
    def grain(self) -> int:
        """As `Runner.grain`."""
        return 1 if self._per_frame else min(runner.grain for runner in self._temporal)

    def uses(self, option: str) -> bool:
        """Whether a chosen task has a use for this one of `Options`."""
        return any(option in TASKS[name].options for name in self.tasks)

    def push(self, image: NDArray[np.uint8], time: float) -> list[Result]:
        """Take a frame (uint8 BGR or grey, of any size) shown at `time` seconds; return the results now due."""
        return self.push_checked(checked_image(image), checked_time(time))

    def push_checked(self, image: NDArray[np.uint8], time: float) -> list[Result]:
        frame = SharedFrame(image, time, self._load(image) if self._per_frame else None)
        seen: list[Result] = []
        acted: list[Result] = []
        for runner in self._per_frame:  # First, as they may refuse it.
            seen += runner.push(frame)
        for runner in self._temporal:
            acted += runner.push(frame)
        if self._identities:  # So that a new actor is compared with the boxes of this frame.
            seen, acted = self._identities.push(seen), self._identities.push(acted)
        return acted + seen

    def flush(self) -> list[Result]:
        """End the stream: return what is pending, and forget all frames."""
        results = [result for runner in (*self._temporal, *self._per_frame) for result in runner.flush()]
        if self._identities:
            results = self._identities.push(results)
            self._identities.restart()
        return results

    def still(self, task: Task[Any, R], image: NDArray[np.uint8]) -> tuple[R, Pyramid]:
        """A task's runner, whichever tasks were chosen, and a still's pyramid for it."""
        return self._runner(task), self._load(checked_image(image))

    def working_bytes(self, shape: tuple[int, ...]) -> int:
        """Reserve all that the chosen tasks need for frames of this shape, and count it with the bundle's tables."""
        buffers = [runner.reserve(shape) for runner in self._made.values()]
        dim = DETECTOR.name in self.tasks  # It brightens a copy.
        pyramids = [Pyramid(shape) for _ in range(bool(self._per_frame) + dim)]
        return array_bytes(self._bundle, self._made, buffers, pyramids)

    def bind(self) -> "Pipeline":
        """Get the chosen tasks' machine code now, so that no frame waits for it."""
        for runner in self._made.values():
            bind_kernels(type(runner))
        return self

    def _runner(self, task: Task[Any, R]) -> R:
        if task.name not in self._made:
            options = {key: getattr(self._options, key) for key in task.options}
            self._made[task.name] = task.runner(self._bundle.model(task), lap=self._lap, **options)
        return cast(R, self._made[task.name])

    def _load(self, image: NDArray[np.uint8]) -> Pyramid:
        if self._pyramid is None or self._pyramid.size != image.shape[:2]:
            self._pyramid = Pyramid(image.shape)
        self._pyramid.load(image)
        self._lap("pyramid")
        return self._pyramid
