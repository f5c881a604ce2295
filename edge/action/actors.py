"""Frames to actors: moving regions, followed by the tracker, each with a window of its own."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import chain
from typing import Generic

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.action.cutout import LONGEST_STEP, Cutout
from kinegrove.edge.action.recent import RecentFrames
from kinegrove.edge.action.regions import INSIDE, MovingRegions, Part, size_of, union
from kinegrove.edge.action.resample import SLACK, columns_for
from kinegrove.edge.action.settings import FeatureSettings
from kinegrove.edge.action.stream import Followed, Hop, W
from kinegrove.edge.action.vfast import RADIUS
from kinegrove.edge.imaging.coarse import Coarse, frame_shape
from kinegrove.edge.runner import LONGEST_GAP, Lap
from kinegrove.edge.tracking.boxes import Box, area, shared_area
from kinegrove.edge.tracking.track import MOST_MARGIN, Detection, Track
from kinegrove.edge.tracking.tracker import Tracker

MAX_ACTORS, MAX_TRACKS = 12, 24
PATIENCE = 2.0  # Seconds for which an actor that keeps still keeps its id.
REACH = 1.0  # The box of what moves jumps about more than a detector's.
LOOKS = 8  # An actor's size is the largest of so many.
SMALLER, SMALLER_LOOKS = 0.62, 3  # Unless it has been under this share of that for the last few.
LEAST_SIZE, LEAST_SHARE = 10, 1 / 50  # Of an actor: in pixels, and of the frame's shorter side.
SLIVER_CELLS, SLIVER_SHAPE = 2, 6  # The most height of a region that is no actor, if it is so many times as wide.
TRAIL = 1.2  # Times its size that the way of an actor may be, over the ticks that are cut together.
SHRUNK = 0.45  # Of a track's area. A region inside it and smaller than this is still that actor.
FINE = 1.15 * LONGEST_STEP  # Times the learned size. While a track is smaller in a level, it may need that level.
REST = 0.3  # Seconds without motion, after which an actor is no longer cut out.


class _Trail:
    """A track's latest boxes, and their sizes."""

    def __init__(self) -> None:
        self.boxes: list[Box] = []
        self.sizes: list[float] = []

    def add(self, box: Box) -> None:
        """Someone who walks up, stops and waves must soon be cut out at the size of the wave."""
        boxes, sizes = self.boxes, self.sizes
        boxes.append(box)
        sizes.append(size_of(box))
        if len(boxes) > LOOKS:
            del boxes[0], sizes[0]
        if max(sizes[-SMALLER_LOOKS:]) < SMALLER * max(sizes):
            del boxes[:-SMALLER_LOOKS], sizes[:-SMALLER_LOOKS]


class _Actor(Generic[W]):
    def __init__(self, window: W, cutout: Cutout) -> None:
        self.window, self.cutout = window, cutout
        self.tick, self.placed = 0, False  # The next tick that it needs, and whether the window has those before.


class Actors(Generic[W]):
    """One unbroken stream, which starts with a frame of `shape` at time `start`. `make` gives a window of a size."""

    def __init__(
        self,
        settings: FeatureSettings,
        make: Callable[[tuple[int, int]], W],
        lap: Lap,
        shape: tuple[int, ...],
        start: float,
    ) -> None:
        self._settings, self._make, self._lap = settings, make, lap
        self._shape, self._start, self._last = shape, start, start
        self._frames = frames = RecentFrames(shape)
        self._regions = MovingRegions(frames.sizes[-1], 1 << len(frames.sizes) - 1)
        self._least = max(LEAST_SIZE, LEAST_SHARE * min(frames.size))
        self._tracker = Tracker(MAX_TRACKS, patience=PATIENCE, reach=REACH)
        self._trails: dict[Track, _Trail] = {}
        self._actors: dict[Track, _Actor[W]] = {}
        self._spare: list[_Actor[W]] = []
        self._looked, self._finest = start, frames.base
        self._first_due = min(settings.snippet, settings.rate) - 1
        self._due = self._first_due % settings.hop or settings.hop  # The tick of the next hop.
        self._told = -1

    def grain(self, acts: Callable[[W], bool]) -> int:
        """Many a small track is a flicker. So detail waits until it is an actor, or if it is larger, until it acts."""
        base = self._frames.base
        lacks = ((base - each.cutout.level, each.window) for each in self._actors.values() if each.placed)
        if not base or any(levels > 1 or (levels == 1 and acts(window)) for levels, window in lacks):
            return 1
        return self._shape[0] // self._frames.whole[0] << base

    def reserve(self) -> None:
        """Make the windows of as many actors as there can be."""
        while len(self._spare) + len(self._actors) < MAX_ACTORS:
            self._spare.append(self._new())

    def continues(self, shape: tuple[int, ...], time: float) -> bool:
        """Whether a frame belongs to this stream: same proportions, and no gap or step back in time."""
        if not 0 <= time - self._last <= LONGEST_GAP:
            return False
        return shape == self._shape or columns_for(shape, rows := self._settings.rows) == columns_for(self._shape, rows)

    def push(self, image: NDArray[np.uint8], time: float) -> Iterator[Hop[W]]:
        self._frames.push(image, time, self._frames.base if isinstance(image, Coarse) else self._finest)
        self._shape, self._last = frame_shape(image), time
        self._lap("resample")
        now = (time - self._start) * self._settings.rate
        while (tick := self._due) <= now + SLACK:
            self._due += self._settings.hop
            self._advance(tick)
            if tick >= self._first_due:
                yield self._hop(tick)

    def flush(self) -> Iterator[Hop[W]]:
        if (tick := self._tick(self._last)) > self._told:
            self._advance(tick)
            yield self._hop(tick)

    def _tick(self, time: float) -> int:
        """The last one up to `time`."""
        return math.floor((time - self._start) * self._settings.rate + SLACK)

    def _hop(self, tick: int) -> Hop[W]:
        self._told, (rows, columns) = tick, self._frames.size
        x, y, followed = self._shape[1] / self._frames.whole[1], self._shape[0] / rows, []
        for track, actor in self._actors.items():
            left, top, right, bottom = self._trails[track].boxes[-1]
            dx, dy = self._frames.shift
            box = max(left + dx, 0) * x, max(top + dy, 0) * y, min(right + dx, columns) * x, min(bottom + dy, rows) * y
            followed.append(Followed(track.tracker_id, box, actor.window))
        time = self._start + tick / self._settings.rate
        return Hop(self._last if abs(time - self._last) * self._settings.rate <= SLACK else time, followed)

    def _advance(self, tick: int) -> None:
        kept = self._frames.kept
        if kept[-1].time > self._looked:
            self._look()
            self._lap("regions")
        for track, actor in self._actors.items():
            self._feed(track, actor, min(tick, self._tick(kept[-1].time)))
        small, finest = FINE * self._settings.actor_size, self._frames.base or 1
        for track, trail in self._trails.items():
            if track.confirmed or track.seen == self._looked:
                finest = min(finest, int(trail.sizes[-1] / small).bit_length())
        for actor in self._actors.values():
            finest = min(finest, actor.cutout.level) if actor.placed else finest
        self._finest = finest

    def _look(self) -> None:
        kept, tracks = self._frames.kept, self._tracker.tracks
        pictures = [each.levels[-1] for each in kept if each.time >= self._looked]
        self._looked, regions = kept[-1].time, self._claimed(self._regions(pictures, self._frames.falling))
        detections = [Detection(_widened(box, track.xyxy) if track else box, MOST_MARGIN) for box, track in regions]
        self._tracker.update(detections, self._looked, self._frames.size, shown_from=math.inf)
        self._trails = {track: self._trails.get(track) or _Trail() for track in tracks}
        for track in [each for each in self._actors if each not in self._trails]:
            self._spare.append(self._actors.pop(track))
        for track, trail in self._trails.items():
            if track.seen == self._looked:
                trail.add(regions[detections.index(track.detection)][0])
                if track.confirmed and track not in self._actors:
                    self._admit(track)

    def _claimed(self, regions: Sequence[Part]) -> list[tuple[Box, Track | None]]:
        """Small regions inside a track are what still moves of it, and become one."""
        free: list[tuple[Box, Track | None]] = []
        inner: dict[Track, Box] = {}
        wholes = [(track, track.xyxy) for track in self._tracker.tracks if track.shown]
        for box, *_ in regions:
            own = area(box)
            holders = (
                x for x, whole in wholes if shared_area(whole, box) > INSIDE * own and own < SHRUNK * area(whole)
            )
            if track := next(holders, None):
                inner[track] = union(inner.get(track, box), box)
            elif size_of(box) >= self._least and not _is_sliver(box, self._regions.cell):
                free.append((box, None))
        return free + [(box, track) for track, box in inner.items()]

    def _new(self) -> _Actor[W]:
        window = self._make((self._settings.rows, self._settings.columns))
        if other := next(chain(self._actors.values(), self._spare), None):
            window.share(other.window)
        return _Actor(window, Cutout(self._settings, self._frames.size[1]))

    def _admit(self, track: Track) -> None:
        """When all windows are taken, it gets that of the actor that has kept still for longest, if any has."""
        if len(self._actors) == MAX_ACTORS:
            stillest = min(self._actors, key=lambda each: each.seen)
            if self._looked - stillest.seen <= REST:
                return
            self._spare.append(self._actors.pop(stillest))
            self._tracker.tracks.remove(stillest)
        self._actors[track] = actor = self._spare.pop() if self._spare else self._new()
        began = max(self._tick(track.born) - self._settings.hop, self._tick(self._frames.kept[0].time))
        actor.tick, actor.placed = began, False
        actor.window.clear()

    def _feed(self, track: Track, actor: _Actor[W], last: int) -> None:
        """Give its window the ticks up to `last`."""
        ticks, actor.tick = range(actor.tick, last + 1), max(actor.tick, last + 1)
        if self._looked - track.seen > REST:
            actor.window.rest(len(ticks))
            actor.placed = False
            return
        kept, cutout, settings = self._frames.kept, actor.cutout, self._settings
        trail = self._trails[track]
        box, size = reduce(union, trail.boxes[-1 - max(len(ticks) // settings.hop, 1) :]), max(trail.sizes)
        size = max(size, size_of(box) / TRAIL) - min(self._regions.cell, size / 4)  # Boxes are rounded up to cells.
        if not (actor.placed and cutout.suits(box, size)):
            cutout.place(box, size, track.motion.velocity, kept[-1], self._finest)
            actor.window.restart()
            actor.placed = True
            for tick in range(max(ticks.start - settings.history - RADIUS, self._tick(kept[0].time)), ticks.start):
                actor.window.prime(cutout.at(kept, self._start + tick / settings.rate))
        inside = cutout.inside(box)
        for tick in ticks:
            frame = cutout.at(kept, self._start + tick / settings.rate)
            self._lap("cut")
            actor.window.advance(frame, inside)


def _is_sliver(box: Box, cell: int) -> bool:
    """A long level edge, such as a roof's, flickers when the camera trembles."""
    return box[3] - box[1] <= SLIVER_CELLS * cell and box[2] - box[0] >= SLIVER_SHAPE * (box[3] - box[1])


def _widened(box: Box, whole: Box) -> Box:
    """A third of the way from `whole` to `box`, as the tracker lets nothing shrink much at once."""
    return [outer + (inner - outer) / 3 for inner, outer in zip(box, union(box, whole), strict=True)]
