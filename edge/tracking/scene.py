"""What a fixed camera knows that a detector does not: what belongs to the scene, and how tall things are in it."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.imaging.pyramid import Pyramid
from kinegrove.edge.tracking.background import Background, mark_boxes
from kinegrove.edge.tracking.blobs import BlobFinder
from kinegrove.edge.tracking.boxes import Box, area, clamped, shared_area
from kinegrove.edge.tracking.contents import (
    ABOVE,
    ACROSS,
    CHANGED,
    COLOURS,
    CORRELATION,
    DOWN,
    LEAST_BAND,
    LEFT,
    RIGHT,
    UNSEEN,
    contents,
)
from kinegrove.edge.tracking.heights import Heights
from kinegrove.edge.tracking.track import Detection, Track

SETTLING_SECONDS = 1.0  # After a new start, in which whatever stands still may be an object.
STILL_DOUBT = 1.5  # Logits, for a detection in that time of something that has not moved.
PART_DOUBT = 3.0  # Likewise, for one that seems to be a part of something larger.
SCENERY, NEWCOMER = -5.0, 1.0  # Logits: for a box that holds only background, and one full of something new.
FULL, FULL_BAND = 0.5, 0.2  # The changed shares of such a box, and of its emptiest band.
SAME_TEXTURE, OTHER_TEXTURE = 0.95, 0.75  # Correlations with the background. A cloud's shadow leaves that high.
MOST_ODD = 2.5  # Logits, for a height that nothing else has at that row. It may be a child.
HELD_FROM, HELD_COLOURS = 0.5, 0.6  # How new, and how near to its colours, an undetected track's box must be.
HELD_INSIDE, HELD_TAKEN = 0.6, 0.3  # The least share of that box in the frame, and the most in another's.
WALKING = 0.3  # Sides a second. Heights are learned from those who move, or one who waits would be all that is known.


def _ramp(value: float, low: float, high: float) -> float:
    share = (value - low) / (high - low)
    return 0.0 if share < 0 else 1.0 if share > 1 else share


def _novelty(measured: Sequence[float]) -> float:
    """From 0 for background to 1 for something new."""
    filled = (2 * _ramp(measured[CHANGED], 0, FULL) + _ramp(measured[LEAST_BAND], 0, FULL_BAND)) / 3
    return filled * _ramp(measured[CORRELATION], SAME_TEXTURE, OTHER_TEXTURE)


def _surrounded(measured: Sequence[float]) -> float:
    """From 0 for a box that holds a whole changed region to 1 for one deep inside a larger, such as a car's door."""
    return clamped(2 * measured[ABOVE] + measured[LEFT] + measured[RIGHT], 0, 1)


class Scene:
    """For frames of `size` (height, width). Each is given to `see`, then asked about, and then given to `learn`.

    If a track's box holds only a part of its object, `covers` gives boxes round all of it. The row of a part says
    little about its size, so no heights are learned then.
    """

    def __init__(self, size: tuple[int, int], covers: Callable[[Track], Sequence[Box]] | None = None) -> None:
        self._covers = covers
        self.size, self.heights = size, defaultdict[int, Heights](Heights)
        self._background = Background(size)
        self._blobs = BlobFinder(self._background.changed.shape)
        self._time = self._started = self._learned = -math.inf
        self.fresh = True

    @property
    def settling(self) -> bool:
        return self._time - self._started <= SETTLING_SECONDS

    def see(self, pyramid: Pyramid, time: float, broken: bool, tracks: Sequence[Track]) -> None:
        """The scene is `fresh` if the frame is unlike those before it, or if the stream was `broken`.

        If the camera has moved, the `tracks` are moved with its picture.
        """
        shift, restarted = self._background.compare(pyramid)
        self._pyramid, self._time, self.fresh = pyramid, time, restarted or broken
        if shift:
            for track in tracks:
                track.place, track.motion = track.place + shift, track.motion._replace(place=track.motion.place + shift)
        if self.fresh:
            self._started = self._learned = time

    def newcomers(self, followed: Sequence[Box], least_area: float) -> list[list[int]]:
        """The changed regions outside the `followed` boxes: left, top, right, bottom and area."""
        background, scale = self._background, self._background.scale
        self._cover(followed)
        blobs = self._blobs(background.changed, background.covered, max(int(least_area / scale**2), 2))
        return [[a * scale, b * scale, c * scale, d * scale, size * scale**2] for a, b, c, d, size in blobs.tolist()]

    def weigh(
        self, xyxy: NDArray[np.floating], margins: Sequence[float], labels: Sequence[int], tracks: Sequence[Track]
    ) -> list[Detection]:
        """A detector's boxes, with their margins moved by what the scene says of them."""
        followed = (each for each in tracks if each.confirmed and each.shown)
        self._cover([box for each in followed for box in self._round(each, each.due(self._time))])
        detections, rows = [], contents(self._background, self._pyramid, xyxy).tolist()
        for box, margin, label, measured in zip(xyxy.tolist(), margins, labels, rows, strict=True):
            novelty = _novelty(measured)
            shift, doubt = SCENERY + (NEWCOMER - SCENERY) * novelty, PART_DOUBT * _surrounded(measured)
            if self.settling:  # Whoever has moved has left a ghost beside them.
                shift, doubt = max(shift, 0), STILL_DOUBT * max(shift / SCENERY, 0)
            shift = max(shift, SCENERY * (1 - _ramp(measured[UNSEEN], 0.3, 0.7)))
            if not self.fresh and self._whole(box) and (usual := self.heights[label].at(box[3])):
                shift -= clamped((math.log((box[3] - box[1]) / usual[0]) / usual[1]) ** 2 / 2 - 1, 0, MOST_ODD)
            detections.append(Detection(box, margin + shift, label, measured[COLOURS:], doubt))
        return detections

    def find(self, track: Track, detected: Sequence[Box]) -> complex | None:
        """Where a missed track still is, if something new of its colours is there, and no `detected` box."""
        places, frame = [], (0, 0, self.size[1], self.size[0])
        for place in track.due(self._time), track.motion.place:
            box = track.box_at(place)
            taken = max((shared_area(box, each) for each in detected), default=0)
            if taken <= HELD_TAKEN * area(box) and shared_area(box, frame) >= HELD_INSIDE * area(box):
                places.append(place)
        if not places:
            return None
        best, least, boxes = None, HELD_COLOURS, np.array(list(map(track.box_at, places)))
        for place, measured in zip(places, contents(self._background, self._pyramid, boxes).tolist(), strict=True):
            unlike = math.dist(track.features, measured[COLOURS:])
            if max(_novelty(measured), measured[UNSEEN]) >= HELD_FROM and unlike < least:
                best = place + complex(measured[ACROSS] * track.size.real, measured[DOWN] * track.size.imag)
                least = unlike
        return best

    def forget(self, track: Track) -> None:
        """It was there when the background was learned, so what lies behind it has not been seen."""
        self._mark(self._round(track, track.place), self._background.unseen)

    def learn(self, tracks: Sequence[Track]) -> None:
        """All but the `tracks` becomes background in some seconds. They stay out of it for as long as they show."""
        for track in tracks:
            if track.confirmed and track.seen == self._time and track.detection.margin >= 0:
                box = track.detection.xyxy
                if self.settling:
                    self.forget(track)
                if abs(track.motion.velocity) > WALKING * track.side and self._whole(box) and not self._covers:
                    self.heights[track.detection.label].add(track.tracker_id, box[3], box[3] - box[1])
        followed = (each for each in tracks if each.shown or each.seen == self._time)
        self._cover([box for each in followed for box in self._round(each, each.place)])
        self._background.learn(self._pyramid, self._time - self._learned)
        self._learned = self._time

    def changed_share(self, lines: Sequence[tuple[complex, complex]], uncovered: bool) -> float:
        """Of some points along `lines`, whose ends are x + iy. If `uncovered`, confirmed tracks make no change."""
        changed, covered, scale = self._background.changed, self._background.covered, self._background.scale
        points = [(start + (end - start) * along) / scale for start, end in lines for along in (0.25, 0.5, 0.75, 1)]
        pixels = [(math.floor(each.imag), math.floor(each.real)) for each in points]
        inside = ((y, x) for y, x in pixels if 0 <= y < changed.shape[0] and 0 <= x < changed.shape[1])
        return sum(bool(changed[each]) and not (uncovered and covered[each]) for each in inside) / max(len(points), 1)

    def _round(self, track: Track, place: complex) -> Sequence[Box]:
        return self._covers(track) if self._covers else [track.box_at(place)]

    def _whole(self, box: Box) -> bool:
        """Whether it is clear of the upper and lower edges, so that its height is the object's."""
        slack = 0.03 * (box[3] - box[1])
        return box[1] > slack and box[3] < self.size[0] - slack

    def _mark(self, boxes: Sequence[Box], mask: NDArray[np.uint8]) -> None:
        mark_boxes(np.array([side for box in boxes for side in box], np.float64), self._background.scale, mask)

    def _cover(self, boxes: Sequence[Box]) -> None:
        self._background.covered.fill(0)
        self._mark(boxes, self._background.covered)
