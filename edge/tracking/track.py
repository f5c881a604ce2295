"""One followed object.

Places and sizes are x + iy in pixels. A box's place is that of its anchor, and distances are in its `side`: the
square root of its area.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from kinegrove.edge.tracking.boxes import Box, area, clamped, place_and_size, shared_area
from kinegrove.edge.tracking.motion import Motion

NOISE, HELD_NOISE = 0.08, 0.25  # Of a detection's place, and of the place that a track is held at.
GATE, WEAK_GATE, FARTHEST = 3.0, 2.0, 2.0  # Standard deviations; then sides.
MOST_GROWTH, GROWTH = math.log(2), 0.15  # The boxes of a person who bends or turns vary almost as much as the first.
SIZE_SECONDS = 0.15
FEATURE_COST, FEATURE_SECONDS = 4.0, 1.0
UNCONFIRMED_COST, HIDDEN_COST = 3.0, 1.0
WEAK_UNLIKE = 0.65  # The farthest that a weak detection's features may be from its track's.
# Evidence is the sum of the detections' margins, each for the time that it stands for, up to these limits.
MOST_MARGIN, LONGEST_STEP = 4.0, 0.2
CONFIRMED_AT, CONFIRMED_AFTER = 0.9, 0.25  # Logit-seconds, and seconds.
# Seconds from when a track was last known: for which it is shown; and kept, if it is new, at the edge, or neither.
SHOWN_FOR, NEW_KEPT_FOR, EDGE_KEPT_FOR, KEPT_FOR = 0.65, 0.3, 0.7, 1.5
HIDDEN_KEPT_FOR = 4.0  # While its place is behind another.
HELD_FOR = 30.0  # Seconds with no detection, for each logit-second of evidence.
LONGEST_HOLD = 900.0  # Seconds with none but weak ones. A track may have slid onto a bag that was left behind.
BEHIND = 0.4  # The share of a box that another must cover to hide it.
PART_OF = 0.6  # A box with this share of itself in another is taken for a part of that object.
LEASH, TOP_SPEED = 0.25, 5.0  # A box stays within LEASH + TOP_SPEED * seconds of where it was last known.
STEADY_SPEED, STEADY_WITHIN = 0.6, 0.2  # The speed of detections, a second; and the way from the last to the box.


class Detection(NamedTuple):
    """`margin` is in logits over the least that starts a track, and all but `doubt` of it counts as evidence.

    Only those of one `label` can be one object, and they are likelier to be the nearer their `features` are.
    """

    xyxy: Box
    margin: float
    label: int = 0
    features: Sequence[float] = ()
    doubt: float = 0.0

    @property
    def evidence(self) -> float:
        return own if (own := self.margin - self.doubt) < MOST_MARGIN else MOST_MARGIN


def logit(probability: float) -> float:
    share = min(max(probability, 1e-9), 1 - 1e-9)
    return math.log(share / (1 - share))


def sigmoid(logits: float) -> float:
    return 1 / (1 + math.exp(-logits))


def _inside(place: complex, frame: tuple[int, int]) -> complex:
    return complex(clamped(place.real, 0, frame[1]), clamped(place.imag, 0, frame[0]))


class Track:
    """One object, whose latest `detection` came at the time `seen`. One that is not `shown` is only remembered.

    It is `confirmed` once it is unlikely to be a false alarm, and its `tracker_id` is 0 until it is first shown.
    """

    def __init__(self, detection: Detection, time: float, anchor: complex) -> None:
        self.tracker_id, self.shown, self.confirmed, self.hits = 0, False, False, 1
        self.detection, self.features, self._anchor = detection, detection.features, anchor
        self.place, self.size = place_and_size(detection.xyxy, anchor)
        self.born = self.seen = self.apart = self._covered = self._sure = time
        self.motion, self._evidence = Motion(time, self.place, place_variance=NOISE**2), 0.0

    @property
    def hidden(self) -> bool:
        """Whether it has gone behind another since it was last known."""
        return self._covered > self.motion.time

    @property
    def side(self) -> float:
        return math.sqrt(self.size.real * self.size.imag)

    @property
    def xyxy(self) -> Box:
        return self.box_at(self.place)

    def box_at(self, place: complex) -> Box:
        width, height = self.size.real, self.size.imag
        left, top = place.real - width * self._anchor.real, place.imag - height * self._anchor.imag
        return left, top, left + width, top + height

    def due(self, time: float) -> complex:
        """The `expected` place alone."""
        motion = self.motion
        return motion.place + motion.velocity * (time - motion.time)

    def expected(self, time: float) -> tuple[complex, float]:
        """A place and its standard deviation. `move` has no say, as it may follow the wrong one of two that overlap."""
        place, variance = self.motion.expected(time)
        return place, math.sqrt(variance + NOISE**2)

    def steady(self) -> bool:
        return (
            self.hits > 1
            and abs(self.motion.velocity) < STEADY_SPEED * self.side
            and abs(self.place - self.motion.place) < STEADY_WITHIN * self.side
        )

    def costs(
        self, detections: Sequence[Detection], places: Sequence[complex], time: float, nearest: float
    ) -> list[tuple[float, int]]:
        """For each that could be this object, about minus the logarithm of the likelihood, and its number."""
        (expected, spread), side, costs = self.expected(time), self.side, []
        gate = clamped(GATE * spread, nearest, FARTHEST)
        farthest = (gate + MOST_GROWTH / 2) * side
        for number, place in enumerate(places):
            if (away := abs(place - expected)) > farthest:
                continue
            (left, top, right, bottom), margin, label, features, _ = detections[number]
            away, growth = away / side, abs(math.log(math.hypot(right - left, bottom - top) / abs(self.size)))
            reach = gate if margin >= 0 else clamped(WEAK_GATE * spread, nearest, FARTHEST)
            # Growth at one end moves a box.
            if away <= reach + growth / 2 and growth <= MOST_GROWTH and label == self.detection.label:
                unlike = math.dist(self.features, features)
                if margin >= 0 or (unlike <= WEAK_UNLIKE and time - self._sure <= LONGEST_HOLD):
                    prior = 2 * math.log(spread) + UNCONFIRMED_COST * (not self.confirmed) + HIDDEN_COST * self.hidden
                    cost = 4 * math.log1p((away / spread) ** 2 / 4) + 2 * math.log1p((growth / GROWTH) ** 2 / 4)
                    cost += prior + FEATURE_COST * unlike - (margin if margin < MOST_MARGIN else MOST_MARGIN) / 2
                    costs.append((cost, number))
        return costs

    def holds(self, detection: Detection) -> bool:
        """Whether the detection's box lies mostly in its own."""
        return self._shared(detection) > PART_OF * area(detection.xyxy)

    def lies_in(self, detection: Detection) -> bool:
        own = area(self.xyxy)
        return self._shared(detection) > PART_OF * own and own < area(detection.xyxy)

    def _shared(self, detection: Detection) -> float:
        alike = self.shown and self.confirmed and detection.label == self.detection.label
        return shared_area(self.xyxy, detection.xyxy) if alike else 0.0

    def hit(self, detection: Detection, time: float) -> None:
        (place, size), step = place_and_size(detection.xyxy, self._anchor), time - self.seen
        weak = detection.margin < 0
        self.motion = self.motion.updated(time, place, NOISE * (1 - detection.margin / 2) if weak else NOISE)
        self.place = self.motion.place
        self.size += (size - self.size) * clamped(step / (step + SIZE_SECONDS), 0, 0.7)
        if detection.features:
            rate = clamped(step / (step + FEATURE_SECONDS), 0, 0.5)
            self.features = [a + rate * (b - a) for a, b in zip(self.features, detection.features, strict=True)]
        gained = (self.detection.evidence + detection.evidence) / 2 * clamped(step, 0, LONGEST_STEP)
        self._evidence = clamped(self._evidence + gained, CONFIRMED_AT * self.confirmed, math.inf)
        self.confirmed |= self._evidence >= CONFIRMED_AT and time - self.born >= CONFIRMED_AFTER
        self.detection, self.seen, self.hits = detection, time, self.hits + 1
        self._sure = self._sure if weak else time

    def hold(self, place: complex, time: float) -> None:
        """It was not detected, but is thought to be at `place`. The surer it was, the longer that is believed."""
        if self.confirmed and time - self.seen <= HELD_FOR * self._evidence and time - self._sure <= LONGEST_HOLD:
            self.motion = self.motion.updated(time, place, HELD_NOISE)
            self.place, self.shown = self.motion.place, True

    def move(self, place: complex, time: float, frame: tuple[int, int]) -> None:
        """Between detections, take the box towards `place`, as far as the frame and its last known place allow."""
        away, reach = place - self.motion.place, (LEASH + TOP_SPEED * (time - self.motion.time)) * self.size.real
        self.place = _inside(self.motion.place + away * (reach / max(abs(away), reach)), frame)

    def miss(self, others: Sequence[Box], time: float, frame: tuple[int, int]) -> bool:
        """Whether it is still worth remembering. It is shown while the detector is likelier to have slipped."""
        place, lost = self.due(time), time - self.motion.time
        box = self.box_at(place)
        if any(shared_area(own, each) > BEHIND * area(box) for each in others for own in (box, self.xyxy)):
            self._covered = time
        leaving = shared_area(box, (0, 0, frame[1], frame[0])) < 0.9 * area(box)
        again = self.hits > 1  # Most false alarms come once.
        self.shown &= again and lost <= SHOWN_FOR and place == _inside(place, frame)
        if not self.confirmed or leaving:
            return lost <= (EDGE_KEPT_FOR if again else NEW_KEPT_FOR)
        return lost <= HIDDEN_KEPT_FOR and min(lost, time - self._covered) <= KEPT_FOR
