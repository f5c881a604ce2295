"""How tall a class is at each row. For things that stand on a plane, height is linear in the row of their feet."""

import math

from kinegrove.edge.tracking.boxes import clamped

MEMORY = 400  # Detections.
LEAST_TRACKS, LEAST_WEIGHT = 3, 30
LEAST_SPREAD = 0.12  # Of the logarithm of a height, between objects at one row.


class Heights:
    """A running least-squares line. Rows and heights are in pixels."""

    def __init__(self) -> None:
        self._weight = self._row = self._height = self._rows2 = self._both = self._reach2 = 0.0
        self._errors2 = LEAST_SPREAD**2
        self._tracks: set[int] = set()

    def add(self, tracker_id: int, row: float, height: float) -> None:
        if len(self._tracks) < LEAST_TRACKS:
            self._tracks.add(tracker_id)
        self._weight = min(self._weight + 1, MEMORY)
        rate, down, up = 1 / self._weight, row - self._row, height - self._height
        if self._weight > 4:
            self._errors2 += rate * (min(math.log(height / self._line(row)) ** 2, 1) - self._errors2)
        self._row, self._height = self._row + rate * down, self._height + rate * up
        self._rows2 = (1 - rate) * (self._rows2 + rate * down * down)
        self._both = (1 - rate) * (self._both + rate * down * up)
        self._reach2 = self._rows2 + (0.1 * self._height) ** 2

    def at(self, row: float) -> tuple[float, float] | None:
        """The usual height and the spread of its logarithm, which widens away from the rows seen. None until known."""
        if len(self._tracks) < LEAST_TRACKS or self._weight < LEAST_WEIGHT:
            return None
        away = (row - self._row) ** 2 / self._reach2
        return self._line(row), math.sqrt(clamped(self._errors2, LEAST_SPREAD**2, 1) * (1 + away / 8))

    def _line(self, row: float) -> float:
        return clamped(self._height + (row - self._row) * self._both / self._reach2, 0.1 * self._height, math.inf)
