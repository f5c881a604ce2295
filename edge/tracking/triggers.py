"""A zone and a line for a program's own loop, with the names that supervision gives them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.errors import InputError
from kinegrove.edge.results import Crossing, Detections
from kinegrove.edge.tracking.counting import Counter
from kinegrove.edge.tracking.geometry import distance
from kinegrove.edge.tracking.layout import Layout
from kinegrove.edge.tracking.zones import Outline


def _check(detections: object) -> None:
    if not isinstance(detections, Detections):
        raise InputError(f"trigger takes the detector's result, with its xyxy, not {type(detections).__name__}.")


class PolygonZone:
    """`polygon` is its corners in pixels, (n, 2). It remembers nothing but `current_count`, so it suits stills too."""

    def __init__(self, polygon: Any) -> None:
        self._layout = Layout(zones={"polygon": polygon})
        self._outline, self.current_count = Outline(self._layout.zones["polygon"]), 0

    def trigger(self, detections: Detections) -> NDArray[np.bool_]:
        """(n,): whose place is inside, or within a pixel of it, as is that of someone whom the frame's edge cuts."""
        _check(detections)
        places, outline = self._layout.places(detections.xyxy.tolist(), None), self._outline
        inside = np.array([outline.holds(x, y) or distance(outline.edges, x, y, 1, 1) <= 1 for x, y in places], bool)
        self.current_count = int(inside.sum())
        return inside


class LineZone:
    """A segment from the point `start` to `end`, for one stream. "In" is to the right hand, going that way."""

    def __init__(self, start: Any, end: Any) -> None:
        self._counter = Counter(Layout(lines={"line": [start, end]}))

    @property
    def in_count(self) -> int:
        return self._counter.counts.crossings["line"]["in"]

    @property
    def out_count(self) -> int:
        return self._counter.counts.crossings["line"]["out"]

    def trigger(self, detections: Detections) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Give it every frame's result. Two of (n,): who is now known to have crossed in, and who out.

        Someone whose track ends just over the line is in the totals alone.
        """
        _check(detections)
        if detections.tracker_id is None:
            raise InputError("A line needs each object's tracker_id. Give it the results of push, not of detect.")
        crossed = [each for each in self._counter.push(detections) if isinstance(each, Crossing)]
        inward, outward = ([each.tracker_id for each in crossed if each.direction == way] for way in ("in", "out"))
        return np.isin(detections.tracker_id, inward), np.isin(detections.tracker_id, outward)

    def flush(self) -> None:
        """End the stream: add to the totals those who were last seen just over the line."""
        self._counter.flush()
