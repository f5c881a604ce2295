"""A Kalman filter for a place that moves at a nearly constant velocity. Places are x + iy."""

from typing import NamedTuple

# Standard deviations in an object's own size: of its first velocity, and of the change in that over a second.
FIRST_SPEED, ACCELERATION = 2.0, 0.6


class Motion(NamedTuple):
    """The state at `time`. Both axes share the covariance of place and velocity, which is in the object's size."""

    time: float
    place: complex
    velocity: complex = 0j
    place_variance: float = 0.0
    covariance: float = 0.0
    velocity_variance: float = FIRST_SPEED**2

    def expected(self, time: float) -> tuple[complex, float]:
        """The place at `time`, and its variance."""
        then, place, velocity, pp, pv, vv = self
        t = time - then
        return place + velocity * t, pp + t * (2 * pv + t * (vv + ACCELERATION**2 * t / 3))

    def updated(self, time: float, seen: complex, noise: float) -> "Motion":
        """By a measurement at `time`, with a standard deviation of `noise`."""
        (place, pp), (then, _, velocity, _, pv, vv) = self.expected(time), self
        q = ACCELERATION**2 * (time - then)
        pv, vv, total = pv + (time - then) * (vv + q / 2), vv + q, pp + noise**2
        near, fast, error = pp / total, pv / total, seen - place
        return Motion(
            time, place + near * error, velocity + fast * error, pp - near * pp, pv - near * pv, vv - fast * pv
        )
