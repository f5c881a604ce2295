"""Decides which detection is which object. It sees only boxes and scores.

Places and sizes are x + iy in pixels, and distances are in box widths. A box's place is that of its anchor.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

SHOWN_FOR, KEPT_FOR = 0.65, 1.5  # Seconds from a track's last detection.
FARTHEST_MATCH = 1.25
MOST_GROWTH = math.log(2)  # The boxes of a person who bends or turns vary almost this much.
HIDDEN_WITHIN = 0.6  # A missed track this near to a detection is taken to be behind it.
LEASH, TOP_SPEED = 0.25, 5.0  # A box stays within LEASH + TOP_SPEED * seconds of its last detection.
STEADY_SPEED, STEADY_WITHIN = 0.6, 0.2  # The speed of detections, a second; and the way from the last to the box.


class Detection(NamedTuple):
    """`number` is its row among its frame's boxes."""

    place: complex
    size: complex
    confidence: float
    number: int


def _anchored(size: complex, anchor: complex) -> complex:
    """The way from a box's top left corner to its place."""
    return complex(size.real * anchor.real, size.imag * anchor.imag)


def _inside(place: complex, frame: tuple[int, int]) -> complex:
    return complex(min(max(place.real, 0), frame[1]), min(max(place.imag, 0), frame[0]))


class Track:
    """One object, whose latest `detection` came at the time `seen`. One that is not `shown` is only remembered."""

    def __init__(self, tracker_id: int, detection: Detection, time: float, anchor: complex) -> None:
        self.tracker_id, self.shown, self._anchor = tracker_id, True, anchor
        self.place, self.size, self.detection, self.seen = detection.place, detection.size, detection, time
        self._velocity: complex | None = None

    @property
    def xyxy(self) -> NDArray[np.float64]:
        corner = self.place - _anchored(self.size, self._anchor)
        return np.array([corner, corner + self.size]).view(np.float64)

    def expected(self, time: float) -> complex:
        """By detections alone: where two objects overlap, whatever calls `move` may follow the wrong one."""
        return self.detection.place + (self._velocity or 0) * (time - self.seen)

    def steady(self) -> bool:
        return (
            self._velocity is not None
            and abs(self._velocity) < STEADY_SPEED * self.size.real
            and abs(self.place - self.detection.place) < STEADY_WITHIN * self.size.real
        )

    def cost(self, detection: Detection, time: float) -> float:
        """Low for a likely match, and infinite for an impossible one."""
        ahead, here = (abs(detection.place - each) / self.size.real for each in (self.expected(time), self.place))
        growth = abs(math.log(abs(detection.size) / abs(self.size)))
        return ahead + here / 4 + growth if min(ahead, here) <= FARTHEST_MATCH and growth <= MOST_GROWTH else math.inf

    def hit(self, detection: Detection, time: float) -> None:
        velocity = (detection.place - self.detection.place) / (time - self.seen) if time > self.seen else 0j
        self._velocity = velocity if self._velocity is None else (self._velocity + velocity) / 2
        self.place, self.size = detection.place, (self.size + detection.size) / 2
        self.detection, self.seen, self.shown = detection, time, True

    def miss(self, detections: Sequence[Detection], time: float, frame: tuple[int, int]) -> None:
        """Go on showing it only while it is likelier that the detector slipped than that the object has gone."""
        place = self.expected(time)
        self.shown &= (
            self._velocity is not None  # Most false alarms come once.
            and time - self.seen <= SHOWN_FOR
            and place == _inside(place, frame)
            and all(abs(each.place - self.place) > HIDDEN_WITHIN * self.size.real for each in detections)
        )

    def move(self, place: complex, time: float, frame: tuple[int, int]) -> None:
        """Between detections, take the box towards `place`, as far as the frame and the last detection allow."""
        away, reach = place - self.detection.place, (LEASH + TOP_SPEED * (time - self.seen)) * self.size.real
        self.place = _inside(self.detection.place + away * (reach / max(abs(away), reach)), frame)


class Tracker:
    """Up to `cap` `tracks`, oldest first. No id is given twice. `anchor` is in a box's widths and heights."""

    def __init__(self, cap: int, anchor: complex = 0.5 + 0.5j) -> None:
        self.tracks: list[Track] = []
        self._cap, self._anchor, self._count, self._time = cap, anchor, 0, 0.0

    def steady(self) -> bool:
        """Whether there is a track, and every one was among the last detections and stays in place."""
        return bool(self.tracks) and all(each.seen == self._time and each.steady() for each in self.tracks)

    def update(self, xyxy: NDArray[Any], confidence: NDArray[Any], time: float, frame: tuple[int, int]) -> None:
        """Take the boxes (n, 4), surest first, of a `frame` of (height, width). The cheapest pairs match first."""
        corners = np.ascontiguousarray(xyxy, np.float64).view(complex).tolist()
        detections = [
            Detection(start + _anchored(end - start, self._anchor), end - start, float(confidence[number]), number)
            for number, (start, end) in enumerate(corners)
        ]
        missed, new, self._time = dict(enumerate(self.tracks)), dict(enumerate(detections)), time
        for cost, i, j in sorted((missed[i].cost(new[j], time), i, j) for i in missed for j in new):
            if cost < math.inf and i in missed and j in new:
                missed.pop(i).hit(new.pop(j), time)
        for track in missed.values():
            track.miss(detections, time, frame)
        self.tracks = [each for each in self.tracks if time - each.seen <= KEPT_FOR]
        for detection in new.values():
            if len(self.tracks) == self._cap:
                if not (hidden := [each for each in self.tracks if not each.shown]):
                    break
                self.tracks.remove(min(hidden, key=lambda each: each.seen))
            self._count += 1
            self.tracks.append(Track(self._count, detection, time, self._anchor))
