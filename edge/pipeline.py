"""Checks each frame, and hands it to the chosen tasks."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edge.action.recogniser import Recogniser
from edge.bundle import Bundle
from edge.errors import InputError
from edge.kernel import KERNELS
from edge.results import ActionResult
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


class Pipeline:
    """One stream of frames. With no `tasks`, the bundle's first is run."""

    def __init__(self, bundle: Bundle, tasks: Sequence[str] | None = None, lap: Lap = no_lap) -> None:
        chosen = [tasks] if isinstance(tasks, str) else tasks or list(bundle.models)[:1]
        self._tasks = [Recogniser(bundle.model(task), lap) for task in dict.fromkeys(chosen)]
        for kernel in KERNELS:  # Now, so that no frame waits for one.
            kernel.bind()

    def push(self, image: NDArray[np.uint8], time: float) -> list[ActionResult]:
        """Take a frame (uint8 BGR or grey, of any size) shown at `time` seconds; return the results now due."""
        image, time = checked_image(image), checked_time(time)
        return [result for task in self._tasks for result in task.push(image, time)]

    def flush(self) -> list[ActionResult]:
        """End the stream: return what is pending, and forget all frames."""
        return [result for task in self._tasks for result in task.flush()]
