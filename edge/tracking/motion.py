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

    def predicted(self, time: float) -> "Motion":
        (place, variance), t, vv = self.expected(time), time - self.time, self.velocity_variance
        q = ACCELERATION**2 * t
        return Motion(time, place, self.velocity, variance, self.covariance + t * (vv + q / 2), vv + q)

    def expected(self, time: float) -> tuple[complex, float]:
        """The place at `time`, and its variance."""
        then, place, velocity, pp, pv, vv = self
        t = time - then
        return place + velocity * t, pp + t * (2 * pv + t * (vv + ACCELERATION**2 * t / 3))

    def corrected(self, seen: complex, noise: float) -> "Motion":
        """By a measurement with a standard deviation of `noise`."""
        time, place, velocity, pp, pv, vv = self
        near, fast, error = pp / (pp + noise**2), pv / (pp + noise**2), seen - place
        return Motion(
            time, place + near * error, velocity + fast * error, pp - near * pp, pv - near * pv, vv - fast * pv
        )
