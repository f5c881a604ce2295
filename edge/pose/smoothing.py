"""The One Euro filter (Casiez, Roussel and Vogel, 2012): a low-pass filter whose cut-off rises with speed."""

import math

import numpy as np
from numpy.typing import NDArray

RESTING_CUTOFF = 1.0  # Hertz.
CUTOFF_PER_SPEED = 5.0  # Hertz for each box width a second.
SPEED_CUTOFF = 2.0  # Hertz.
SHORTEST_STEP = 1e-3  # Seconds. Two frames may have one timestamp.

Points = NDArray[np.complex128]  # x + iy, in pixels.


class Smoother:
    """Steadies `points` (n,) that were first seen at `time`. Each has its own speed, and so its own cut-off."""

    def __init__(self, points: Points, time: float) -> None:
        self._raw, self._smooth, self._velocity = points, points, np.zeros_like(points)
        self._time = time

    def __call__(self, points: Points, time: float, width: float) -> Points:
        step, self._time = max(time - self._time, SHORTEST_STEP), time
        turn = 2 * math.pi * step
        self._velocity += ((points - self._raw) / step - self._velocity) * (1 - 1 / (1 + turn * SPEED_CUTOFF))
        inertia = 1 + turn * RESTING_CUTOFF + turn * CUTOFF_PER_SPEED / width * np.abs(self._velocity)
        self._raw, self._smooth = points, points + (self._smooth - points) / inertia
        return self._smooth
