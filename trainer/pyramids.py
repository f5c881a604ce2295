"""Runs one of `edge`'s tasks over many stills."""

import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from edge.pyramid import Pyramid
from trainer.coco import Picture, map_pictures
from trainer.workers import Workers

R = TypeVar("R")
T = TypeVar("T")


def map_pyramids(
    stage: str,
    job: Callable[[Picture, Pyramid, T], R],
    make: Callable[[], T],
    pictures: Sequence[Picture],
    workers: Workers,
) -> list[R]:
    """Run `job` on every picture. Each thread calls `make` once, for a task with buffers of its own."""
    local = threading.local()

    def attempt(picture: Picture, image: NDArray[np.uint8]) -> R:
        if not hasattr(local, "task"):
            local.task = make()
        return job(picture, Pyramid(image.shape).load(image), local.task)

    return map_pictures(stage, attempt, pictures, workers)
