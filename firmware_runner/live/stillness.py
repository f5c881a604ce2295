"""Tells, at almost no cost, whether anything in the picture changes."""

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.action.resample import columns_for
from kinegrove.edge.imaging.coarse import frame_shape
from kinegrove.edge.imaging.shrink import Shrinker

CELL, FEWEST_ROWS, MOST_ROWS = 6, 60, 180  # Pixels, so that the arm of a distant actor still shows; and cells.
LEAST_CELLS = 3
# In grey levels. The bar rises with the median change, which is noise, but not so far as to hide a wide movement.
LOWEST_BAR, BAR_PER_NOISE, HIGHEST_BAR = 6, 5, 24
REFERENCE_SECONDS = 1.0  # Long enough for slow movement to add up, and too short for daylight to.


class ChangeDetector:
    """Compares thumbnails. `changed_at` is the time of the last frame that differed, or else of the first."""

    def __init__(self) -> None:
        self._shape: tuple[int, ...] = ()
        self.changed_at = self._referred_at = 0.0

    def look(self, image: NDArray[np.uint8], time: float) -> None:
        if (shape := frame_shape(image)) != self._shape:
            rows = min(max(shape[0] // CELL, FEWEST_ROWS), MOST_ROWS)
            size = rows, columns_for(shape, rows)
            self._shape, self._shrinker = shape, Shrinker(image.shape, *size)
            self._thumbnail, self._reference = np.zeros((2, *size), np.uint8)
            self._shrinker(image, self._thumbnail)
            changed = True
        else:
            changed = self.differs(image)
        if changed:
            self.changed_at = time
        if changed or time - self._referred_at >= REFERENCE_SECONDS:
            self._thumbnail, self._reference, self._referred_at = self._reference, self._thumbnail, time

    def differs(self, image: NDArray[np.uint8]) -> bool:
        """Whether it would count as a change. It is not remembered."""
        if frame_shape(image) != self._shape:
            return True
        if image.shape != self._shrinker.shape:
            self._shrinker = Shrinker(image.shape, *self._thumbnail.shape)
        self._shrinker(image, self._thumbnail)
        change = np.abs(np.subtract(self._thumbnail, self._reference, dtype=np.int16))
        at_most = np.bincount(change.ravel(), minlength=256).cumsum()
        noise = int(at_most.searchsorted(change.size / 2))
        return bool(change.size - at_most[min(LOWEST_BAR + BAR_PER_NOISE * noise, HIGHEST_BAR)] >= LEAST_CELLS)
