"""Frames to the two histograms of each actor's snippet. Training, scoring and the device all go this way."""

from collections.abc import Callable, Iterator
from typing import Generic

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.action.actors import Actors
from kinegrove.edge.action.bands import Bands
from kinegrove.edge.action.bost import Bag
from kinegrove.edge.action.hsrm import Pairs
from kinegrove.edge.action.points import PointStream
from kinegrove.edge.action.settings import FeatureSettings
from kinegrove.edge.action.stream import Followed, Hop, Inside, Stream, W
from kinegrove.edge.action.textons import Textons
from kinegrove.edge.action.whole_picture import WholePicture
from kinegrove.edge.imaging.coarse import frame_shape
from kinegrove.edge.models.trees import walk_ring
from kinegrove.edge.results import Xyxy
from kinegrove.edge.runner import Lap, no_lap

Features = tuple[NDArray[np.uint8], NDArray[np.uint8]]  # BOST, then HSRM.

SHADOW_SHARE = 1 / 3  # Of the frame's mean brightness: how much a passing shadow can change a point.
SHADOW_MOST = 40  # Grey levels.


class Window:
    """One actor's latest snippet. Each frame is detected and encoded once. See `Viewer` for the calls that feed it."""

    def __init__(
        self,
        settings: FeatureSettings,
        textons: Textons,
        distinct_pairs: bool,
        size: tuple[int, int],
        lap: Lap = no_lap,
    ) -> None:
        self._settings, self._lap, self.size = settings, lap, size
        self.points = PointStream(settings, size, lap)
        self._steps = textons.steps(self.points)
        self._leaves = np.zeros((textons.forest.trees, settings.points), np.int32)
        self._bost, split = np.zeros(textons.bins(settings), np.uint8), 2 * len(textons.forest.nodes)
        self._bag = Bag(textons.forest, settings.snippet, settings.points, self._bost[:split])
        self._bands = None
        if settings.band_depth:
            self._bands = Bands(settings, textons.forest.trees, textons.codes(settings.band_depth), self._bost[split:])
        self._pairs = Pairs(settings, textons.codes(settings.pair_depth), distinct_pairs)
        self._active = bytearray(settings.snippet)  # The contrast of each active frame, and 0 for the rest.
        self._frame: NDArray[np.uint8]
        self._seen = 0
        self.restart, self.prime = self.points.restart, self.points.prime

    def share(self, other: "Window") -> None:
        """Use the scratch of another of this stream, so that several actors fit the processor's cache."""
        self.points.share(other.points)
        self._pairs.share(other._pairs)

    def clear(self) -> None:
        self.rest(self._settings.snippet if self._seen else 0)
        self._seen = 0

    def advance(self, frame: NDArray[np.uint8], box: Inside | None) -> None:
        self.points.advance(frame, box)
        self._frame = frame
        self.encode()

    def rest(self, frames: int) -> None:
        self.points.count, self.points.active = 0, False
        for _ in range(frames):
            self.encode()

    def encode(self) -> None:
        """Count the latest `points`."""
        stream, slot = self.points, self._seen % self._settings.snippet
        self._active[slot] = stream.active * stream.contrast.item()
        self._seen += 1
        count, old, leaves = stream.count, self._bag.counts[slot], self._leaves
        if count:
            walk_ring(*self._steps, stream.voxels, stream.places, count, leaves)
        elif not old:
            return
        if self._bands:
            self._bands.slide(stream.points, leaves, count, old, slot)
        self._bag.slide(leaves, count, slot)
        self._lap("textons")
        self._pairs.slide(stream.points, leaves, count, slot)
        self._lap("hsrm")

    def moves(self) -> bool:
        """`least_frames` frames (or a third of a shorter clip) must be active, which a flash does not achieve."""
        settings = self._settings
        least = min(settings.least_frames, self._seen // 3 + 1)
        return settings.snippet - self._active.count(0) >= least and self.count() >= settings.least_points

    def count(self) -> int:
        """The snippet's points."""
        return self._bag.total

    def describe(self) -> Features:
        """The snippet's features, valid until the next call."""
        self._bag.describe(total := self.count() + self._settings.prior_points)
        if self._bands:
            self._bands.describe(total)
        self._pairs.describe()
        return self._bost, self._pairs.features

    def extent(self, whole: Xyxy) -> Xyxy:
        """The box round the snippet's points, if the window shows the box `whole`, which starts at 0, 0."""
        places, x, y = self._pairs.places(), whole[2] / self.size[1], whole[3] / self.size[0]
        (left, top), (right, bottom) = places.min(axis=0).tolist(), places.max(axis=0).tolist()
        return left * x, top * y, (right + 1) * x, (bottom + 1) * y

    def is_faint(self) -> bool:
        """Whether a shadow could have made the snippet's active frames."""
        contrast = sum(self._active) / (len(self._active) - self._active.count(0))
        return bool(contrast < SHADOW_MOST and contrast < SHADOW_SHARE * self._frame.mean())


class Snippets(Generic[W]):
    """Yields each hop of a stream. `make` gives a window of a size.

    A gap, a step back in time or a change of the picture's proportions ends the stream and starts another.
    """

    def __init__(self, settings: FeatureSettings, make: Callable[[tuple[int, int]], W], lap: Lap = no_lap) -> None:
        self._settings, self._make, self._lap = settings, make, lap
        self._stream: Stream[W] | None = None
        self._ids = self._highest = 0  # Those of earlier streams, and of this one too.

    def grain(self, acts: Callable[[W], bool]) -> int:
        return self._stream.grain(acts) if self._stream else 1

    def reserve(self, shape: tuple[int, ...]) -> Stream[W]:
        """Every buffer for a stream of frames of this shape. No kernel runs."""
        stream = self._open(shape, 0.0)
        stream.reserve()
        return stream

    def breaks(self, shape: tuple[int, ...], time: float) -> bool:
        """Whether such a frame would end the stream."""
        return self._stream is not None and not self._stream.continues(shape, time)

    def push(self, image: NDArray[np.uint8], time: float) -> Iterator[Hop[W]]:
        if self._stream is None or not self._stream.continues(frame_shape(image), time):
            return self._restarted(image, time)
        return map(self._numbered, self._stream.push(image, time))

    def flush(self) -> Iterator[Hop[W]]:
        stream, self._stream = self._stream, None
        if stream is not None:
            yield from map(self._numbered, stream.flush())

    def _restarted(self, image: NDArray[np.uint8], time: float) -> Iterator[Hop[W]]:
        yield from self.flush()
        self._stream, self._ids = self._open(frame_shape(image), time), self._highest
        yield from self.push(image, time)

    def _open(self, shape: tuple[int, ...], time: float) -> Stream[W]:
        arguments = self._settings, self._make, self._lap, shape, time
        return Actors(*arguments) if self._settings.actor_size else WholePicture(*arguments)

    def _numbered(self, hop: Hop[W]) -> Hop[W]:
        if self._ids:
            hop.actors[:] = [Followed(number + self._ids, xyxy, window) for number, xyxy, window in hop.actors]
        for each in hop.actors:
            self._highest = max(self._highest, each.tracker_id)
        return hop
