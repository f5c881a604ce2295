"""Frames in, people and their joints out."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge.action.resample import LONGEST_GAP
from edge.detect.detector import Detector
from edge.pose.body import BOX_HEIGHT, NECK, NECK_DEPTH, Floats, box_frame
from edge.pose.cascade import PoseSearch
from edge.pose.matching import Roster, Sighting, Track
from edge.pose.model import PoseModel
from edge.pose.smoothing import Smoother
from edge.pyramid import Pyramid
from edge.results import KEYPOINTS, Detections, Poses
from edge.timing import Lap, no_lap

DETECT_SECONDS, DETECT_FRAMES = 0.195, 8  # Whichever comes first. Just under 0.2 s, as timestamps are rounded.
SMALLEST_SHARE = 1 / 8  # Of the frame's height. It keeps the detector's cost the same for all large frames.
CORNERS = np.array([complex(-0.5, -NECK_DEPTH), complex(0.5, BOX_HEIGHT - NECK_DEPTH)])  # In body coordinates.


def uncut(xyxy: Floats, size: tuple[int, int]) -> Floats:
    """A detector's box with its usual proportions again, if the edge of a frame of `size` (height, width) cut it."""
    box = xyxy.tolist()
    width = max(box[2] - box[0], (box[3] - box[1]) / BOX_HEIGHT)
    for axis, side in enumerate((width, BOX_HEIGHT * width)):
        before, after = box[axis] <= 0, box[axis + 2] >= size[1 - axis]
        if before and not after:
            box[axis] = box[axis + 2] - side
        elif after and not before:
            box[axis + 2] = box[axis] + side
    return np.array(box)


@dataclass
class Figure:
    """A shown person's `joints` (10, 3) as last found, and the `offset` of the box's neck from theirs."""

    joints: NDArray[np.float32]
    offset: complex
    smoother: Smoother

    @property
    def neck(self) -> complex:
        return complex(*self.joints[NECK, :2].tolist())


class PoseTracker:
    """Detects people every few frames and searches their boxes in full. In between, boxes follow necks, and each
    search stays near the last pose. `min_height` and `threshold` are the detector's, and may be None.
    """

    def __init__(
        self, model: PoseModel, min_height: float | None = None, threshold: float | None = None, lap: Lap = no_lap
    ) -> None:
        self._model, self._min_height, self._threshold, self._lap = model, min_height, threshold, lap
        self._search = PoseSearch(model.search)
        self._rows = 0
        self.reset()

    def reset(self) -> None:
        """End the stream. The next numbers its people from 1."""
        self._roster = Roster()
        self._figures: dict[int, Figure] = {}
        self._size, self._time = (0, 0), 0.0
        self._detected, self._frames = -math.inf, 0

    def reserve(self, shape: tuple[int, ...]) -> object:
        """The buffers that frames of this shape need."""
        if shape[0] != self._rows:
            least = self._min_height or max(self._model.detector.min_height, SMALLEST_SHARE * shape[0])
            self._detector, self._rows = Detector(self._model.detector, least, self._threshold, self._lap), shape[0]
        return self._detector.reserve(shape)

    def detect(self, pyramid: Pyramid) -> Detections:
        """The upper bodies in a frame. The stream is not affected."""
        self.reserve(pyramid.size)
        return self._detector(pyramid)

    def still(self, pyramid: Pyramid, xyxy: Floats | None = None) -> Poses:
        """The poses in boxes (n, 4), or in all that the detector finds. The stream is not affected."""
        if xyxy is None:
            found = self.detect(pyramid)
            xyxy, confidence, boxes = found.xyxy, found.confidence, [uncut(box, pyramid.size) for box in found.xyxy]
        else:
            confidence, boxes = np.ones(len(xyxy), np.float32), list(xyxy)
        keypoints = np.empty((len(boxes), len(KEYPOINTS), 3), np.float32)
        for number, box in enumerate(boxes):
            keypoints[number] = self._search(pyramid, box)
        return Poses(0.0, np.arange(1, len(boxes) + 1, dtype=np.int64), xyxy.astype(np.float32), confidence, keypoints)

    def __call__(self, pyramid: Pyramid, time: float) -> Poses:
        broken = pyramid.size != self._size or not 0 <= time - self._time <= LONGEST_GAP
        if detecting := broken or time - self._detected >= DETECT_SECONDS or self._frames >= DETECT_FRAMES:
            sightings = self._sightings(pyramid)  # First, as the detector may refuse the frame.
            if broken:
                self._roster.tracks.clear()
            self._roster.update(sightings, time, pyramid.size)
            self._detected, self._frames = time, 0
        self._size, self._time, self._frames = pyramid.size, time, self._frames + 1

        shown = [each for each in self._roster.tracks if each.shown]
        self._figures = {each.number: self._figures[each.number] for each in shown if each.number in self._figures}
        xyxy, keypoints = np.empty((len(shown), 4), np.float32), np.empty((len(shown), len(KEYPOINTS), 3), np.float32)
        for track, box, joints in zip(shown, xyxy, keypoints, strict=True):
            self._follow(pyramid, track, detecting and track.seen == time, box, joints)
        np.minimum(np.maximum(xyxy, 0, out=xyxy), self._size[::-1] * 2, out=xyxy)
        numbers = np.array([each.number for each in shown], np.int64)
        confidence = np.array([each.confidence for each in shown], np.float32)
        self._lap("pose")
        return Poses(time, numbers, xyxy, confidence, keypoints)

    def _sightings(self, pyramid: Pyramid) -> list[Sighting]:
        found, sightings = self.detect(pyramid), []
        for box, confidence in zip(found.xyxy, found.confidence.tolist(), strict=True):
            neck, width = box_frame(uncut(box, pyramid.size))
            sightings.append(Sighting(complex(*neck), width, confidence))
        return sightings

    def _follow(
        self, pyramid: Pyramid, track: Track, fresh: bool, xyxy: NDArray[np.float32], joints: NDArray[np.float32]
    ) -> None:
        """Fill `xyxy` (4,) and `joints` (10, 3), both smoothed. A `fresh` box comes from this frame's detections."""
        figure, last = self._figures.get(track.number), None
        if figure and not fresh:
            # Without the offset, a search that leans one way from its box would walk the box that way.
            track.move(figure.neck + figure.offset, self._time, self._size)
            last = figure.joints[:, :2]
        corners = track.neck + track.width * CORNERS
        joints[:] = self._search(pyramid, corners.view(np.float64), last)
        points = np.concatenate([corners, joints[:, 0] + 1j * joints[:, 1]])
        if figure:
            figure.joints[:] = joints
            points = figure.smoother(points, self._time, track.width)
        else:
            figure = self._figures[track.number] = Figure(joints.copy(), 0j, Smoother(points, self._time))
        if last is None:
            figure.offset = track.neck - figure.neck
        flat = points.view(np.float64)
        xyxy[:], joints[:, :2] = flat[:4], flat[4:].reshape(-1, 2)
