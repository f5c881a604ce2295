"""What cameras do to pictures and a device cannot undo, so that a model must learn it.

Each function draws how bad it is, and returns what changes one grey frame at a time in seconds.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Degrader = Callable[[NDArray[np.uint8], float], Any]

FEWEST_ROWS = 64  # Of a shrunken frame.


def night(rng: np.random.Generator) -> Degrader:
    """Dim and noisy. Under infrared, what is dark by day is often bright."""
    gain, black, spread = rng.uniform(0.15, 0.45), rng.uniform(0, 25), rng.uniform(1.5, 5)
    slope, level = (-gain, black + 255 * gain) if rng.random() < 0.3 else (gain, black)

    @cache
    def noise(count: int) -> NDArray[np.uint8]:
        return np.asarray(rng.normal(128, 32, 2 * count).clip(0, 255), np.uint8)

    def degrade(image: NDArray[np.uint8], time: float) -> Any:
        grain = noise(image.size)[rng.integers(image.size) :][: image.size].reshape(image.shape)
        return cv2.addWeighted(image, slope, grain, spread / 32, level - 4 * spread)

    return degrade


def distance(rng: np.random.Generator) -> Degrader:
    """Fewer pixels for the actor, and less of them for finding it."""
    share = rng.uniform(0.35, 0.7)

    def degrade(image: NDArray[np.uint8], time: float) -> Any:
        scale = min(max(share, FEWEST_ROWS / min(image.shape)), 1)
        return cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)

    return degrade


def compression(rng: np.random.Generator) -> Degrader:
    settings = cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(15, 50))
    return lambda image, time: cv2.imdecode(cv2.imencode(".jpg", image, settings)[1], cv2.IMREAD_GRAYSCALE)


def precipitation(rng: np.random.Generator) -> Degrader:
    """From slow flakes to quick streaks. Lengths are in heights of the frame."""
    rain, count, grey = rng.random(), int(rng.integers(15, 80)), int(rng.integers(190, 250))
    places, length = rng.random((count, 2)), 0.008 + 0.05 * rain
    speeds = rng.uniform((-0.25, 0.6), (0.25, 1.4), (count, 2)) * (0.25 + 1.5 * rain)

    def degrade(image: NDArray[np.uint8], time: float) -> Any:
        tops = (places + time * speeds) % 1
        lines = (np.stack([tops, tops + length * speeds / speeds[:, 1:]], axis=1) * image.shape[::-1]).astype(np.int32)
        return cv2.polylines(image.copy(), list(lines), False, grey, 1 + (rain < 0.4))

    return degrade


DEGRADATIONS = {each.__name__: each for each in (night, distance, compression, precipitation)}
