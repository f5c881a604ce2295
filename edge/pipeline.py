"""Checks each frame, and hands it to the chosen tasks."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.action.recogniser import Recogniser
from edge.bundle import Bundle
from edge.detect.detector import Detector
from edge.detect.model import MIN_HEIGHTS
from edge.errors import InputError
from edge.kernel import bind_kernels
from edge.memory import array_bytes
from edge.pyramid import Pyramid
from edge.results import Detections, Result
from edge.timing import Lap, no_lap

MAX_SIDE = 8192


def checked_image(image: object) -> NDArray[np.uint8]:
    """`image` as (height, width) or (height, width, 3)."""
    if not isinstance(image, np.ndarray):
        raise InputError(f"A frame must be a uint8 numpy array, not {type(image).__name__}.")
    if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,)):
        raise InputError(
            f"A frame must be uint8, (height, width) grey or (height, width, 3) BGR, not {image.dtype} {image.shape}."
        )
    if not (0 < image.shape[0] <= MAX_SIDE and 0 < image.shape[1] <= MAX_SIDE):
        raise InputError(f"A frame's sides must be 1 to {MAX_SIDE} pixels, not {image.shape[:2]}.")
    return image[..., 0] if image.shape[2:] == (1,) else image


def checked_time(time: float) -> float:
    try:
        if math.isfinite(time):
            return float(time)
    except TypeError:
        pass
    raise InputError(f"A frame's time must be a finite number of seconds, not {time!r}.")


def checked_options(min_height: float | None, threshold: float | None) -> tuple[float | None, float | None]:
    for name, value, (low, high) in (("smallest height", min_height, MIN_HEIGHTS), ("threshold", threshold, (0, 1))):
        if value is not None and not (
            isinstance(value, int | float | np.integer | np.floating) and low <= value <= high
        ):
            raise InputError(f"The {name} is {value!r}. Give a number from {low} to {high}.")
    return min_height, threshold


class Pipeline:
    """One stream of frames. With no `tasks`, the bundle's first is run. `Detector` explains the other options."""

    def __init__(
        self,
        bundle: Bundle,
        tasks: Sequence[str] | None = None,
        lap: Lap = no_lap,
        min_height: float | None = None,
        threshold: float | None = None,
    ) -> None:
        self._bundle, self._lap = bundle, lap
        self._options = checked_options(min_height, threshold)
        self._made: dict[str, Any] = {}
        self._pyramid: Pyramid | None = None
        chosen = [tasks] if isinstance(tasks, str) else tasks or list(bundle.models)[:1]
        self._streams = [self._task(task) for task in dict.fromkeys(chosen) if task == "action"]
        self._per_frame = [self._task(task) for task in dict.fromkeys(chosen) if task != "action"]

    @property
    def uses_colour(self) -> bool:
        return bool(self._per_frame)

    @property
    def detects(self) -> bool:
        return any(isinstance(task, Detector) for task in self._per_frame)

    def push(self, image: NDArray[np.uint8], time: float) -> list[Result]:
        """Take a frame (uint8 BGR or grey, of any size) shown at `time` seconds; return the results now due."""
        image, time = checked_image(image), checked_time(time)
        seen = []
        if self._per_frame:  # First, as they may refuse the frame.
            pyramid = self._loaded(image)
            seen = [task(pyramid, time) for task in self._per_frame]
        return [result for task in self._streams for result in task.push(image, time)] + seen

    def flush(self) -> list[Result]:
        """End the stream: return what is pending, and forget all frames."""
        return [result for task in self._streams for result in task.flush()]

    def detect(self, image: NDArray[np.uint8]) -> Detections:
        detector: Detector = self._task("detector")
        return detector(self._loaded(checked_image(image)))

    def working_bytes(self, shape: tuple[int, ...]) -> int:
        """Reserve all that the chosen tasks need for frames of this shape, and count it with the bundle's tables."""
        buffers = [task.reserve(shape) for task in self._made.values()]
        return array_bytes(self._bundle, self._made, buffers, Pyramid(shape) if self._per_frame else None)

    def _task(self, name: str) -> Any:
        if name not in self._made:
            model = self._bundle.model(name)
            task = Recogniser(model, self._lap) if name == "action" else Detector(model, *self._options, self._lap)
            self._made[name] = task
        return self._made[name]

    def _loaded(self, image: NDArray[np.uint8]) -> Pyramid:
        if self._pyramid is None or self._pyramid.size != image.shape[:2]:
            self._pyramid = Pyramid(image.shape)
        self._pyramid.load(image)
        self._lap("pyramid")
        return self._pyramid

    def bind(self) -> "Pipeline":
        """Get the chosen tasks' machine code now, so that no frame waits for it."""
        for task in self._made.values():
            bind_kernels(type(task))
        return self
