"""Decides which detection is which person. Places are x + iy in pixels, and distances are in box widths."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from edge.pose.body import Floats

MAX_PEOPLE = 8
SHOWN_FOR, KEPT_FOR = 0.65, 1.5  # Seconds from a person's last detection.
FARTHEST_MATCH = 1.25
MOST_GROWTH = math.log(2)  # The boxes of a person who bends or turns vary almost this much.
HIDDEN_WITHIN = 0.6  # A missed person this near to a detected one is taken to be behind them.
LEASH, TOP_SPEED = 0.25, 5.0  # A box stays within LEASH + TOP_SPEED * seconds of its last detection.
STEADY_SPEED, STEADY_WITHIN = 0.6, 0.2  # The speed of detections, a second; and the way from the last to the box.


class Sighting(NamedTuple):
    """A detection, as the neck and width of its box, with the `joints` (10, 2) found in it."""

    neck: complex
    width: float
    confidence: float
    joints: Floats


class Track:
    """One person. `neck` and `width` place their box, and `joints` are from their last detection.

    One who is not `shown` is only remembered.
    """

    def __init__(self, number: int, sighting: Sighting, time: float) -> None:
        self.number, self.shown = number, True
        self.neck, self.width, self.confidence, self.joints = sighting
        self.seen, self._seen_at = time, sighting.neck
        self._velocity: complex | None = None

    def expected(self, time: float) -> complex:
        """By detections alone: where two people overlap, the search may follow the wrong one."""
        return self._seen_at + (self._velocity or 0) * (time - self.seen)

    def steady(self) -> bool:
        return (
            self._velocity is not None
            and abs(self._velocity) < STEADY_SPEED * self.width
            and abs(self.neck - self._seen_at) < STEADY_WITHIN * self.width
        )

    def cost(self, sighting: Sighting, time: float) -> float:
        """Low for a likely match, and infinite for an impossible one."""
        ahead, here = (abs(sighting.neck - each) / self.width for each in (self.expected(time), self.neck))
        growth = abs(math.log(sighting.width / self.width))
        return ahead + here / 4 + growth if min(ahead, here) <= FARTHEST_MATCH and growth <= MOST_GROWTH else math.inf

    def see(self, sighting: Sighting, time: float) -> None:
        velocity = (sighting.neck - self._seen_at) / (time - self.seen) if time > self.seen else 0j
        self._velocity = velocity if self._velocity is None else (self._velocity + velocity) / 2
        self.neck = self._seen_at = sighting.neck
        self.width = (self.width + sighting.width) / 2
        self.confidence, self.joints, self.seen, self.shown = sighting.confidence, sighting.joints, time, True

    def miss(self, sightings: Sequence[Sighting], time: float, size: tuple[int, int]) -> None:
        """Go on showing a person only while it is likelier that the detector slipped than that they have gone."""
        place = self.expected(time)
        self.shown &= (
            self._velocity is not None  # Most false alarms come once.
            and time - self.seen <= SHOWN_FOR
            and place == _inside(place, size)
            and all(abs(each.neck - self.neck) > HIDDEN_WITHIN * self.width for each in sightings)
        )

    def move(self, neck: complex, time: float, size: tuple[int, int]) -> None:
        """Take the box towards `neck`, as far as the frame and the last detection allow."""
        away, reach = neck - self._seen_at, (LEASH + TOP_SPEED * (time - self.seen)) * self.width
        self.neck = _inside(self._seen_at + away * (reach / max(abs(away), reach)), size)


def _inside(place: complex, size: tuple[int, int]) -> complex:
    return complex(min(max(place.real, 0), size[1]), min(max(place.imag, 0), size[0]))


class Roster:
    """Up to `MAX_PEOPLE` `tracks`, oldest first. No number is given twice."""

    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self._count, self._time = 0, 0.0

    def steady(self) -> bool:
        """Whether there is someone, and everyone was among the last detections and stays in place."""
        return bool(self.tracks) and all(each.seen == self._time and each.steady() for each in self.tracks)

    def update(self, sightings: Sequence[Sighting], time: float, size: tuple[int, int]) -> None:
        """Take the detections, surest first, of a frame of `size` (height, width). The cheapest pairs match first."""
        missed, new, self._time = dict(enumerate(self.tracks)), dict(enumerate(sightings)), time
        for cost, i, j in sorted((missed[i].cost(new[j], time), i, j) for i in missed for j in new):
            if cost < math.inf and i in missed and j in new:
                missed.pop(i).see(new.pop(j), time)
        for track in missed.values():
            track.miss(sightings, time, size)
        self.tracks = [each for each in self.tracks if time - each.seen <= KEPT_FOR]
        for sighting in new.values():
            if len(self.tracks) == MAX_PEOPLE:
                if not (hidden := [each for each in self.tracks if not each.shown]):
                    break
                self.tracks.remove(min(hidden, key=lambda each: each.seen))
            self._count += 1
            self.tracks.append(Track(self._count, sighting, time))
