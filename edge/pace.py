"""Chooses frames evenly, so that no more than so many a second are worked on."""

SLACK = 0.25  # Of an interval. Without it, jitter would cost frames of a camera that runs just at the cap.


class Pace:
    """The next frame that is wanted has a time of at least `not_before`. With no `fps`, all are."""

    def __init__(self, fps: float | None, start: float = 0.0) -> None:
        self._interval = 1 / fps if fps else 0.0
        self._due = self.not_before = start

    def admits(self, time: float) -> bool:
        """Whether the frame at `time` is wanted. If so, it counts as taken."""
        if time < self.not_before:
            return False
        # Lateness of under an interval is made up for, as frames seldom fall on the beat. A gap earns no credit.
        self._due = (self._due if time - self._due < self._interval else time) + self._interval
        self.not_before = self._due - SLACK * self._interval
        return True
