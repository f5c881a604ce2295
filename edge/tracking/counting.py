"""Tracks in, visits and crossings out."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.errors import InputError
from kinegrove.edge.results import Crossing, Detections, Visit
from kinegrove.edge.tracking.layout import Layout, is_number
from kinegrove.edge.tracking.zones import ACROSS, DOWN, Direction, Observation, Outline, Side, Stay

LONGEST_MIN_STAY = 86_400
UNSURE_SECONDS = 1.5  # For which an id that the tracker has not confirmed is remembered.


@dataclass(frozen=True)
class Counts:
    """Of all classes together, since the run began. Every zone and line is there, and None is the whole picture."""

    occupancy: Mapping[str | None, int] = field(default_factory=dict)  # Visits that have started and not ended.
    visits: Mapping[str | None, int] = field(default_factory=dict)  # Visits that have started.
    crossings: Mapping[str, Mapping[str, int]] = field(default_factory=dict)  # For each line, "in" and "out".


@dataclass(slots=True)
class _Track:
    number: int
    label: str
    xyxy: NDArray[np.float32]
    seen: Observation
    confirmed: bool = False
    stays: dict[str | None, Stay] = field(default_factory=dict)
    sides: dict[str, Side] = field(default_factory=dict)


class Counter:
    """Takes detections in pixels of the whole frame. `counts` is replaced, never changed, so threads may share it."""

    def __init__(self, layout: Layout, min_stay: float | None = None) -> None:
        if min_stay is not None and not (is_number(min_stay) and 0 <= min_stay <= LONGEST_MIN_STAY):
            raise InputError(f"The least stay is {min_stay!r}. Give seconds, from 0 to {LONGEST_MIN_STAY}.")
        self._min_stay, self._time, self.counts = min_stay or 0.0, -math.inf, Counts()
        self._tracks: dict[int, _Track] = {}
        self._lay(layout, None)

    def push(self, found: Detections) -> list[Visit | Crossing]:
        if found.tracker_id is None:
            return []
        results = self.flush() if found.time < self._time else []
        before, self._time = self._time, found.time
        places = self._layout.places(boxes := found.xyxy.tolist(), self._size)
        rows = {number: row for row, number in enumerate(found.tracker_id.tolist()) if number > 0}
        for track in list(self._tracks.values()):
            stale = track.number not in rows and found.time - track.seen.time > UNSURE_SECONDS
            if track.number not in found._followed and (track.confirmed or stale):
                results += self._forget(track)
        for number, row in rows.items():
            (left, top, right, bottom), label, xyxy = boxes[row], found.labels[row], found.xyxy[row].copy()
            seen = Observation(found.time, *places[row], ACROSS * max(right - left, 1), DOWN * max(bottom - top, 1))
            if number not in self._tracks:
                self._tracks[number] = _Track(number, label, xyxy, seen)
            track = self._tracks[number]
            track.label, track.xyxy = label, xyxy
            results += self._move(track, seen, before)
        for track in self._tracks.values():
            if track.number in found._followed and before > -math.inf:  # One frame alone is a photo.
                track.confirmed = True
                results += self._announce(track)
        return results

    def counted(self, xyxy: NDArray[np.float32]) -> list[int]:
        """The rows of the boxes whose places are not ignored."""
        places = enumerate(self._layout.places(xyxy.tolist(), self._size))
        return [row for row, place in places if not any(each.holds(*place) for each in self._ignored)]

    def flush(self) -> list[Visit | Crossing]:
        """Ends every visit, at the time of the last detections."""
        ended = [result for track in list(self._tracks.values()) for result in self._forget(track)]
        self._time = -math.inf
        return ended

    def resize(self, layout: Layout, size: tuple[int, int]) -> None:
        """Frames have a new height and width, and `layout` is the same one, scaled."""
        if self._size:
            x, y = size[1] / self._size[1], size[0] / self._size[0]
            for track in self._tracks.values():
                track.seen = track.seen._replace(x=track.seen.x * x, y=track.seen.y * y)
                track.xyxy = track.xyxy * np.array([x, y, x, y], np.float32)
        self._lay(layout, size)

    def redraw(self, layout: Layout, size: tuple[int, int]) -> list[Visit]:
        """Totals stay with their names. A line that is moved over somebody has not been crossed."""
        ended: list[Visit] = []
        for track in self._tracks.values():
            for zone in [zone for zone in track.stays if zone is not None and zone not in layout.zones]:
                ended += self._end(track, zone)
            track.sides = {k: side for k, side in track.sides.items() if layout.lines.get(k) == self._layout.lines[k]}
        self._lay(layout, size)
        return ended

    def _lay(self, layout: Layout, size: tuple[int, int] | None) -> None:
        self._layout, self._size, old = layout, size, self.counts
        self._zones = {name: Outline(polygon) for name, polygon in layout.zones.items()}
        self._ignored = [Outline(polygon) for polygon in layout.ignore]
        self.counts = Counts(
            {zone: old.occupancy.get(zone, 0) for zone in (None, *layout.zones)},
            {zone: old.visits.get(zone, 0) for zone in (None, *layout.zones)},
            {line: old.crossings.get(line, {"in": 0, "out": 0}) for line in layout.lines},
        )

    def _move(self, track: _Track, seen: Observation, before: float) -> Iterator[Visit]:
        """`before` is the time of the frame before. Under an ignored polygon, a track is outside every zone."""
        old, track.seen = track.seen, seen
        under = [each.margins(seen) for each in self._ignored if each.holds(seen.x, seen.y)]
        for zone, outline in *self._zones.items(), (None, None):
            stay, within = track.stays.get(zone), outline is None or outline.holds(seen.x, seen.y)
            if within and not under:
                if stay:
                    stay.inside(seen.time)
                elif zone is None and old is seen:  # The tracker has vouched for it.
                    track.stays[zone] = Stay(seen.time, -math.inf)
                else:
                    track.stays[zone] = Stay(seen.time, before if old.time == before else seen.time)
            elif stay and stay.ends(seen.time, max([*under, outline.margins(seen) if outline and not within else 0])):
                yield from self._end(track, zone)
        for name, line in self._layout.lines.items():
            if side := track.sides.get(name):
                side.step(line, old, seen, self._ignored)
            else:
                track.sides[name] = Side.of(line, seen)

    def _announce(self, track: _Track) -> Iterator[Visit | Crossing]:
        for zone, stay in reversed(track.stays.items()):
            if stay.label is None and stay.held and stay.last - stay.first >= self._min_stay - 1e-9:
                stay.label, old = track.label, self.counts
                occupancy, visits = ({**each, zone: each[zone] + 1} for each in (old.occupancy, old.visits))
                self.counts = replace(old, occupancy=occupancy, visits=visits)
                yield Visit(self._time, stay.label, track.number, track.xyxy, "start", zone)
        for line, side in track.sides.items():
            yield from self._cross(track, line, side.settle(track.seen.time))

    def _cross(self, track: _Track, line: str, direction: Direction | None) -> Iterator[Crossing]:
        if direction:
            totals = {**self.counts.crossings[line]}
            totals[direction] += 1
            self.counts = replace(self.counts, crossings={**self.counts.crossings, line: totals})
            yield Crossing(self._time, track.label, track.number, track.xyxy, line, direction, dict(totals))

    def _end(self, track: _Track, zone: str | None) -> Iterator[Visit]:
        stay, occupancy = track.stays.pop(zone), self.counts.occupancy
        if stay.label is not None:
            self.counts = replace(self.counts, occupancy={**occupancy, zone: occupancy[zone] - 1})
            yield Visit(self._time, stay.label, track.number, track.xyxy, "end", zone, stay.last - stay.first)

    def _forget(self, track: _Track) -> Iterator[Visit | Crossing]:
        del self._tracks[track.number]
        if track.confirmed:
            for line, side in track.sides.items():
                yield from self._cross(track, line, side.finish())
            for zone in sorted(track.stays, key=lambda zone: zone is None):
                yield from self._end(track, zone)
