"""Frames in, objects with their ids out."""

from dataclasses import replace

import numpy as np

from kinegrove.edge.detect.detector import Detector
from kinegrove.edge.detect.model import DetectorModel
from kinegrove.edge.imaging.pyramid import Pyramid
from kinegrove.edge.results import Detections
from kinegrove.edge.runner import Lap, PictureRunner, no_lap
from kinegrove.edge.tracking.tracker import Tracker


class DetectorRunner(PictureRunner[Detections]):
    def __init__(
        self, model: DetectorModel, min_height: float | None = None, threshold: float | None = None, lap: Lap = no_lap
    ) -> None:
        self._detector = Detector(model, min_height, threshold, lap)
        self.flush()

    def flush(self) -> list[Detections]:
        self._tracker = Tracker(256)
        return []

    def reserve(self, shape: tuple[int, ...]) -> object:
        return self._detector.reserve(shape)

    def still(self, pyramid: Pyramid) -> Detections:
        return self._detector(pyramid)

    def __call__(self, pyramid: Pyramid, time: float) -> Detections:
        found = self._detector(pyramid, time)
        self._tracker.update(found.xyxy, found.confidence, time, pyramid.size)
        ids = np.zeros(len(found.xyxy), np.int64)
        for track in self._tracker.tracks:
            if track.seen == time and track.detection.number < len(ids):
                ids[track.detection.number] = track.tracker_id
        followed = frozenset(each.tracker_id for each in self._tracker.tracks if each._velocity is not None)
        return replace(found, tracker_id=ids, _followed=followed)
