"""Times for live frames, from their timestamps where those make sense, and otherwise from their arrival."""

import math

LEAST_STEP = 0.001  # Seconds. Results give times to the millisecond.
LONGEST_STEP = 2.0  # Seconds a frame by which timestamps may outrun arrivals. More is a jump.
STALL = 1.5  # Seconds. A frame that is later than this is not taken for the start of a burst.
MEMORY = 32  # Frames over which the interval is averaged.
GUESS_WEIGHT = 2  # Frames that the first guess at it counts for.
GAIN = 0.05  # The share of its distance from the arrival times that a time makes up with each frame.
BUNCHED = 0.008  # Seconds a frame. Timestamps this close are a bunch, if frames have been three times as far apart.


class LiveClock:
    """Rises strictly from 0. Each frame has a `stamp` in seconds or None, and a monotonic time of arrival."""

    def __init__(self) -> None:
        self.started = False
        self._time = self._arrived = 0.0
        self._offset: float | None = None  # Time less stamp.
        self._owed = 0.0  # How far times are behind arrivals.
        self._interval, self._seen, self._piled_up = 0.0, 0, 0
        self._stamp: float | None = None
        self._distrusted = 0  # Frames for which timestamps are still ignored, after a bunch.

    def resume(self, stamp: float | None, arrived: float, interval: float) -> float:
        """The time of the first frame, or the first after a gap. `interval` is a guess at those that follow."""
        if self.started:
            self._time += max(self._owed + arrived - self._arrived, LEAST_STEP)
        self.started, self._arrived, self._owed = True, arrived, 0.0
        self._offset = None if stamp is None else self._time - stamp
        self._interval, self._seen, self._piled_up = interval, GUESS_WEIGHT, 0
        self._stamp, self._distrusted = stamp, 0
        return self._time

    def advance(self, stamp: float | None, arrived: float, frames: int = 1) -> float:
        """The time of a frame that is `frames` on from the last."""
        elapsed, self._arrived = arrived - self._arrived, arrived
        apart = math.inf if stamp is None or self._stamp is None else (stamp - self._stamp) / frames
        self._stamp, self._distrusted = stamp, max(self._distrusted - frames, 0)
        if 0 <= apart < min(BUNCHED, self._interval / 3):
            self._distrusted = MEMORY
        stated = (
            None if stamp is None or self._offset is None or self._distrusted else stamp + self._offset - self._time
        )
        if stated is not None and 0 < stated <= elapsed + frames * LONGEST_STEP:
            self._learn(stated, frames)
            self._time += max(stated, LEAST_STEP)
            self._owed = 0.0
            return self._time
        self._time += self._spacing(elapsed, frames)
        # A stamp that is repeated or swapped makes no lasting shift.
        if stamp is not None and (stated is None or not -1.5 * self._interval < stated <= 0):
            self._offset = self._time - stamp
        return self._time

    def _learn(self, seconds: float, frames: int) -> None:
        self._seen = min(self._seen + frames, max(MEMORY, frames))
        self._interval += (seconds - frames * self._interval) / self._seen

    def _spacing(self, elapsed: float, frames: int) -> float:
        """Networks deliver in bursts, so steps keep near the mean interval, and only lean towards the arrivals."""
        # What piled up while connecting comes at once, and says nothing of the rate.
        if self._seen == GUESS_WEIGHT and elapsed < self._interval / 8 and self._piled_up < MEMORY:
            self._piled_up += frames
            return frames * self._interval
        self._learn(elapsed, frames)
        owed, usual = self._owed + elapsed, frames * self._interval
        if owed > usual + STALL:
            step = owed
        else:
            step = max(usual + max(GAIN, 1 / self._seen) * (owed - usual), usual / 2, LEAST_STEP)
        self._owed = max(owed - step, -STALL)
        return step
