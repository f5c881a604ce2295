"""Decides which detection is which object. It sees only boxes, scores and whatever features come with them.

As in ByteTrack, a weak detection can continue a track, but cannot start one.
"""

import math
from collections.abc import Callable, Sequence
from itertools import product

from kinegrove.edge.tracking.boxes import Box, overlap, place_and_size
from kinegrove.edge.tracking.track import Detection, Track

REACH = 0.3
TWINS, TWINS_FOR = 0.55, 2.5  # Two tracks that overlap this much for so many seconds follow one object.


class Tracker:
    """Up to `cap` `tracks`, oldest first. No id is given twice. `anchor` is in a box's widths and heights.

    Every track is remembered for `patience` seconds or more after its last detection, and can take one that is
    `reach` of its sides away however sure it is of its place.
    """

    def __init__(self, cap: int, anchor: complex = 0.5 + 0.5j, patience: float = 0.0, reach: float = REACH) -> None:
        self.tracks: list[Track] = []
        self._patience, self._reach = patience, reach
        self._cap, self._anchor, self._count, self._time = cap, anchor, 0, 0.0

    def steady(self) -> bool:
        """Whether there is a track, and every one was among the last detections and stays in place."""
        return bool(self.tracks) and all(each.seen == self._time and each.steady() for each in self.tracks)

    def _match(self, detections: Sequence[Detection], time: float) -> tuple[list[Track], list[Detection]]:
        """Give detections to tracks, the likeliest pairs first. Returns what is left of both."""
        places, reach = [place_and_size(each.xyxy, self._anchor)[0] for each in detections], self._reach
        missed, new, self._time = dict(enumerate(self.tracks)), dict(enumerate(detections)), time
        for _, i, j in sorted(
            [(cost, i, j) for i, track in missed.items() for cost, j in track.costs(detections, places, time, reach)]
        ):
            if i in missed and j in new:
                missed.pop(i).hit(new.pop(j), time)
        for (i, track), (j, each) in product(list(missed.items()), list(new.items())):
            # Only a part of it was followed, as when someone gets up.
            if i in missed and j in new and each.margin >= 0 and track.lies_in(each):
                missed.pop(i).hit(new.pop(j), time)
        return list(missed.values()), list(new.values())

    def update(
        self,
        detections: Sequence[Detection],
        time: float,
        frame: tuple[int, int],
        shown_from: float = -math.inf,
        held: Callable[[Track, list[Box]], complex | None] | None = None,
    ) -> None:
        """Take the detections, surest first, of a `frame` of (height, width).

        Until it is confirmed, a track is first shown by a margin, less doubt, of `shown_from`. `held` says where a
        track that was missed can still be seen, if anywhere, given the boxes of those that were not.
        """
        missed, new = self._match(detections, time)
        found = [each for each in self.tracks if each not in missed]
        boxes = [each.xyxy for each in found]
        for track in missed:
            if held and track.confirmed and (place := held(track, boxes)) is not None:
                track.hold(place, time)
            if not track.miss(boxes, time, frame) and time - track.seen > self._patience:
                self.tracks.remove(track)
        self._drop_twins(time)
        for each in new:
            if each.margin >= 0 and not any(track.holds(each) for track in self.tracks) and self._make_room():
                found.append(Track(each, time, self._anchor))
                self.tracks.append(found[-1])
        for track in found:
            last = track.detection
            sure = last.margin >= 0 and (track.tracker_id > 0 or last.margin - last.doubt >= shown_from)
            track.shown = track.confirmed or sure
            if track.shown and not track.tracker_id:
                track.tracker_id = self._count = self._count + 1

    def _drop_twins(self, time: float) -> None:
        older: list[tuple[Box, int]] = []
        for track in list(self.tracks):
            box, label = track.xyxy, track.detection.label
            beside = [other for other, own in older if other[0] < box[2] and box[0] < other[2] and own == label]
            if not (beside and any(overlap(box, other) > TWINS for other in beside)):
                track.apart = time
            elif time - track.apart > TWINS_FOR:
                self.tracks.remove(track)
            if track.shown:
                older.append((box, label))

    def _make_room(self) -> bool:
        lost = [each for each in self.tracks if not each.shown and each.seen < self._time]
        if len(self.tracks) == self._cap and lost:
            self.tracks.remove(min(lost, key=lambda each: each.seen))
        return len(self.tracks) < self._cap
