"""Frames in, objects with their ids out."""

import math

import numpy as np

from kinegrove.edge.detect.detector import Detector, Effort, Found
from kinegrove.edge.detect.looks import LEAST_AREA, Look, proposals_for, round_blob, round_track
from kinegrove.edge.detect.model import DetectorModel
from kinegrove.edge.imaging.channels import UNIT
from kinegrove.edge.imaging.pyramid import Pyramid
from kinegrove.edge.pace import Pace
from kinegrove.edge.results import Detections
from kinegrove.edge.runner import LONGEST_GAP, Lap, PictureRunner, no_lap
from kinegrove.edge.tracking.boxes import within
from kinegrove.edge.tracking.scene import NEWCOMER, Scene
from kinegrove.edge.tracking.track import logit, sigmoid
from kinegrove.edge.tracking.tracker import Tracker

MAX_TRACKS = 128
# Searches a second: round the tracks, of what is new, and of the whole frame while the scene settles.
TRACK_RATE, NEW_RATE, WHOLE_RATE = 15, 7.5, 1.5
SMALLEST_SHARE = 1 / 40  # Of the square root of the frame's area. It bounds the cost of large frames.
FOLLOWED = 2.5  # Logits, for a detection where a track is expected.
SHOWN_FROM = 1.0  # Logits over the threshold, at which a detection is shown before its track is confirmed.
SAME_WINDOW = 0.5  # Fewer are tried than in a still, as there are other frames in which to try again.
LOOKED_FOR = 1.0  # Seconds for which a track that is not shown is still searched for.


class DetectorRunner(PictureRunner[Detections]):
    """`min_height` and `threshold` may be None, for the model's own."""

    def __init__(
        self, model: DetectorModel, min_height: float | None = None, threshold: float | None = None, lap: Lap = no_lap
    ) -> None:
        self._model, self._min_height, self._lap = model, min_height, lap
        self._stills = Detector(model, min_height, threshold, lap)
        self._threshold = logit(model.threshold if threshold is None else threshold)
        self.flush()

    def flush(self) -> list[Detections]:
        """The next stream numbers its objects from 1."""
        self._tracker, self._size, self._time = Tracker(MAX_TRACKS), (0, 0), -math.inf
        return []

    def reserve(self, shape: tuple[int, ...]) -> object:
        if (size := (shape[0], shape[1])) != self._size:
            least = max(self._model.stream_min_height, SMALLEST_SHARE * math.sqrt(size[0] * size[1]))
            least = self._min_height or min(least, self._model.min_height)
            detector = Detector(self._model, least, None, self._lap)
            detector.reserve(size)  # First, as it may refuse the size.
            self._detector, self._least, self._scene = detector, least, Scene(size)
            self._size, self._time = size, -math.inf
        return self._detector, self._stills.reserve(size)

    def still(self, pyramid: Pyramid) -> Detections:
        return self._stills(pyramid)

    def __call__(self, pyramid: Pyramid, time: float) -> Detections:
        if pyramid.size != self._size:
            self.reserve(pyramid.size)
        if broken := not 0 <= time - self._time <= LONGEST_GAP:
            self._tracker.tracks = []
            self._old, self._new, self._whole = (Pace(rate, time) for rate in (TRACK_RATE, NEW_RATE, WHOLE_RATE))
        self._scene.see(pyramid, time, broken, self._tracker.tracks)
        self._lap("scene")
        exposed = self._detector.exposed(pyramid)
        if self._old.admits(time) or self._scene.fresh or time == self._time:
            self._search(exposed, time)
        self._time = time
        return self._result(exposed, time)

    def _looks(self, time: float) -> list[Look]:
        scene, (height, width) = self._scene, self._size
        if scene.settling and self._whole.admits(time):
            return [(0, 0, width + 1, height + 1, 0, 4 * height + 2 * self._least)]
        tracks = [each for each in self._tracker.tracks if each.shown or time - each.seen <= LOOKED_FOR]
        looks = [round_track(each, time) for each in tracks]
        if scene.fresh:
            looks.append((0, 0, width + 1, height + 1, self._min_height or self._model.min_height, 4 * height))
        elif self._new.admits(time):
            followed = [each.box_at(each.due(time)) for each in tracks if each.shown]
            heights = [scene.heights[label] for label in range(len(self._model.classes))]
            blobs = scene.newcomers(followed, LEAST_AREA * self._least**2)
            looks += filter(None, (round_blob(each, heights, self._least) for each in blobs))
        return looks

    def _find(self, exposed: Pyramid, time: float) -> Found | None:
        """A frame of which nothing is known is searched as a still is."""
        if self._scene.fresh and not any(each.confirmed for each in self._tracker.tracks):
            return self._stills.find(exposed)
        looks = self._looks(time)
        self._lap("scene")
        if not looks:
            return None
        effort = Effort(sum(proposals_for(each, self._least) for each in looks), SAME_WINDOW)
        return self._detector.find(
            exposed, np.array([[int(x * UNIT) for x in each] for each in looks], np.int32), effort
        )

    def _search(self, exposed: Pyramid, time: float) -> None:
        scene, tracker, detections = self._scene, self._tracker, []
        if found := self._find(exposed, time):
            margins = [each - self._threshold for each in found.logits.tolist()]
            margins = [each for each in margins if each >= -FOLLOWED - NEWCOMER]
            some = slice(len(margins))
            weighed = scene.weigh(found.xyxy[some], margins, found.labels[some].tolist(), tracker.tracks)
            detections = sorted((each for each in weighed if each.margin >= -FOLLOWED), key=lambda each: -each.margin)
        shown_from = -math.inf if scene.fresh else SHOWN_FROM
        tracker.update(detections, time, self._size, shown_from, scene.find)
        scene.learn(tracker.tracks)
        self._lap("tracks")

    def _result(self, exposed: Pyramid, time: float) -> Detections:
        rows = []
        for track in self._tracker.tracks:
            if track.shown and (track.seen == time or not self._scene.fresh):
                last = track.detection
                box = within(last.xyxy if self._scene.fresh else track.box_at(track.due(time)), self._size)
                if box[2] - box[0] >= 1 and box[3] - box[1] >= 1:
                    logits = self._threshold + last.margin + FOLLOWED * (track.confirmed and not self._scene.fresh)
                    rows.append((sigmoid(logits), track.tracker_id, self._model.classes[last.label], box))
        rows.sort(key=lambda row: -row[0])
        confidence, ids, labels, boxes = zip(*rows, strict=True) if rows else ((), (), (), ())
        names, xyxy = list(labels), np.array(boxes, np.float32).reshape(-1, 4)
        return Detections(
            time,
            names,
            xyxy,
            np.array(confidence, np.float32),
            self._detector.masks(exposed, names, xyxy),
            tracker_id=np.array(ids, np.int64),
            _followed=frozenset(each.tracker_id for each in self._tracker.tracks if each.confirmed),
        )
