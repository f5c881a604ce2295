"""How far a picture has moved, as when the camera is knocked. Shifts are x + iy, in whole pixels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

LEAST_PEAK = 8.0  # Standard deviations. Unrelated pictures give 4 to 6.
FLAT = 4.0  # Grey levels. A weaker gradient counts for less.


def _spectrum(picture: NDArray[np.float32]) -> NDArray[Any]:
    gradients = np.diff(picture, axis=1, append=picture[:, -1:]) + 1j * np.diff(picture, axis=0, append=picture[-1:])
    return np.fft.fft2(gradients / (np.abs(gradients) + FLAT))


def orientation_correlation(before: NDArray[np.float32], after: NDArray[np.float32]) -> complex:
    """The shift that best aligns the directions of their gradients, or 0 if none stands out."""
    rows, columns = before.shape
    scores = np.fft.ifft2(_spectrum(after) * _spectrum(before).conj()).real
    y, x = divmod(int(scores.argmax()), columns)
    clear = scores[y, x] > LEAST_PEAK * scores.std()
    return complex(x - columns * (2 * x > columns), y - rows * (2 * y > rows)) if clear else 0j


def shifted(planes: NDArray[Any], shift: complex, ground: NDArray[Any]) -> NDArray[Any]:
    """`ground`, with `planes` (..., rows, columns) moved and laid on it."""
    (rows, columns), x, y = planes.shape[-2:], int(shift.real), int(shift.imag)
    source = planes[..., max(-y, 0) : rows - max(y, 0), max(-x, 0) : columns - max(x, 0)]
    ground[..., max(y, 0) : rows - max(-y, 0), max(x, 0) : columns - max(-x, 0)] = source
    return ground
