"""Frames in, people and their joints out."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge.action.resample import LONGEST_GAP
from edge.pose.body import BOX_HEIGHT, NECK, NECK_DEPTH, Floats, box_frame
from edge.pose.finder import PoseFinder, uncut
from edge.pose.matching import MAX_PEOPLE, Roster, Sighting, Track
from edge.pose.model import PoseModel
from edge.pose.smoothing import Smoother
from edge.pyramid import Pyramid
from edge.results import KEYPOINTS, Poses
from edge.timing import Lap, no_lap

DETECT_SECONDS, DETECT_FRAMES = 0.195, 8  # Whichever comes first. Just under 0.2 s, as timestamps are rounded.
STEADY_WAIT = 2  # Times as long, while everyone stays in place.
MOST_SEARCHED = MAX_PEOPLE + 4  # Of the boxes that the detector offers in a frame.
CORNERS = np.array([complex(-0.5, -NECK_DEPTH), complex(0.5, BOX_HEIGHT - NECK_DEPTH)])  # In body coordinates.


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
        self._find, self._lap = PoseFinder(model, min_height, threshold, lap), lap
        self.reset()

    def reset(self) -> None:
        """End the stream. The next numbers its people from 1."""
        self._roster = Roster()
        self._figures: dict[int, Figure] = {}
        self._size, self._time = (0, 0), 0.0
        self._detected, self._frames = -math.inf, 0

    def reserve(self, shape: tuple[int, ...]) -> object:
        """The buffers that frames of this shape need."""
        return self._find.reserve(shape)

    def still(self, pyramid: Pyramid, xyxy: Floats | None = None) -> Poses:
        """The poses in boxes (n, 4), or of all who are found. The stream is not affected."""
        return self._find(pyramid) if xyxy is None else self._find.in_boxes(pyramid, xyxy)

    def __call__(self, pyramid: Pyramid, time: float) -> Poses:
        broken = pyramid.size != self._size or not 0 <= time - self._time <= LONGEST_GAP
        waited = max((time - self._detected) / DETECT_SECONDS, self._frames / DETECT_FRAMES)
        if detecting := broken or waited >= (STEADY_WAIT if self._roster.steady() else 1):
            # First, as the detector may refuse the frame.
            sightings = self._sightings(pyramid, [] if broken else self._roster.tracks)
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

    def _sightings(self, pyramid: Pyramid, tracks: list[Track]) -> list[Sighting]:
        known = np.array([each.neck + each.width * CORNERS for each in tracks], complex).view(np.float64).reshape(-1, 4)
        found, sightings = self._find(pyramid, MOST_SEARCHED, known), []
        for box, confidence, joints in zip(found.xyxy, found.confidence.tolist(), found.keypoints, strict=True):
            neck, width = box_frame(uncut(box, pyramid.size))
            sightings.append(Sighting(complex(*neck), width, confidence, joints[:, :2]))
        return sightings

    def _follow(
        self, pyramid: Pyramid, track: Track, fresh: bool, xyxy: NDArray[np.float32], joints: NDArray[np.float32]
    ) -> None:
        """Fill `xyxy` (4,) and `joints` (10, 3), both smoothed. A `fresh` box comes from this frame's detections.

        Its pose is searched for again, as the track's box is steadier in size than the detector's.
        """
        figure, last = self._figures.get(track.number), track.joints
        if figure and not fresh:
            # Without the offset, a search that leans one way from its box would walk the box that way.
            track.move(figure.neck + figure.offset, self._time, self._size)
            last = figure.joints[:, :2]
        corners = track.neck + track.width * CORNERS
        joints[:] = self._find.search(pyramid, corners.view(np.float64), last)
        points = np.concatenate([corners, joints[:, 0] + 1j * joints[:, 1]])
        if figure:
            figure.joints[:] = joints
            points = figure.smoother(points, self._time, track.width)
        else:
            figure = self._figures[track.number] = Figure(joints.copy(), 0j, Smoother(points, self._time))
        if fresh:
            figure.offset = track.neck - figure.neck
        flat = points.view(np.float64)
        xyxy[:], joints[:, :2] = flat[:4], flat[4:].reshape(-1, 2)
