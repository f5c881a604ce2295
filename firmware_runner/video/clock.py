"""Turns a stream's timestamps, faults and all, into seconds that strictly increase."""

from fractions import Fraction


class Clock:
    """Counts from the timestamp `origin`. A timestamp is a number of ticks, each of `tick` seconds.

    `claimed_rate` (frames a second) spaces frames only until two timestamps have shown the real interval.
    """

    def __init__(self, tick: Fraction, claimed_rate: float, origin: float | None) -> None:
        # Sums are kept in ticks, so that frame 3 at 25 a second is at exactly 0.12, however it was reached.
        self._numerator, self._denominator = tick.numerator, tick.denominator
        self._second = tick.denominator / tick.numerator
        self._step = self._second / (claimed_rate if 1 <= claimed_rate <= 1000 else 25)
        self._origin: float | None = origin
        self._last: float | None = None
        self._former, self._former_until = 0.0, -1.0  # The origin before this one, and until when it may return.

    def time(self, stamp: float | None) -> float:
        """The time of the next frame, whose timestamp is `stamp`."""
        last = self._last
        now = 0.0 if last is None else last + self._step
        if stamp is not None:
            if self._origin is None:
                self._origin = stamp - now
            elif now < self._former_until and abs(stamp - self._former - now) < abs(stamp - self._origin - now):
                self._origin = self._former  # After damage, a decoder lets out frames from before it among the new.
            if last is not None and stamp - self._origin < last - 1.5 * self._step:
                self._former, self._former_until = self._origin, now + self._second
                self._origin = stamp - now  # The timestamps begin again, as in joined recordings.
            elif last is not None and stamp - self._origin <= last:
                now = last + min(self._step / 4, self._second / 1000)  # Repeated or swapped: no lasting shift.
            else:
                now = stamp - self._origin
                if last is not None and now - last <= self._second:  # Anything longer is a gap, not a rate.
                    self._step = now - last
        self._last = now
        return now * self._numerator / self._denominator
