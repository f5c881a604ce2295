"""Frames to the two histograms of each snippet. Training, scoring and the device all go this way."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.action.bost import Bag
from kinegrove.edge.action.hsrm import Pairs
from kinegrove.edge.action.points import Found, PointStream
from kinegrove.edge.action.resample import Resampler
from kinegrove.edge.action.settings import FeatureSettings
from kinegrove.edge.action.textons import Textons
from kinegrove.edge.models.trees import walk_ring
from kinegrove.edge.runner import Lap, no_lap

Features = tuple[NDArray[np.uint8], NDArray[np.uint8]]  # BOST, then HSRM.

SHADOW_SHARE = 1 / 3  # Of the frame's mean brightness: how much a passing shadow can change a point.
SHADOW_MOST = 40  # Grey levels.


class Window:
    """The latest snippet of small grey frames. Each frame is detected and encoded once."""

    def __init__(
        self,
        settings: FeatureSettings,
        textons: Textons,
        distinct_pairs: bool,
        size: tuple[int, int],
        lap: Lap = no_lap,
    ) -> None:
        self._settings, self._lap = settings, lap
        self._points = PointStream(settings, size, lap)
        self._steps = textons.forest.steps(textons.taps(self._points))
        self._leaves = np.zeros((textons.forest.trees, settings.points), np.int32)
        self._bag = Bag(textons.forest, settings.snippet, settings.points)
        self._pairs = Pairs(settings, textons.codes(settings.pair_depth), distinct_pairs)
        self._active = np.zeros(settings.snippet, np.uint8)  # The contrast of each active frame, and 0 for the rest.
        self._frame: NDArray[np.uint8]
        self._first_due = min(settings.snippet, settings.rate)
        self._seen = 0
        self.pending = False  # Whether a frame has come since the last `describe`.

    def advance(self, frame: NDArray[np.uint8]) -> bool:
        """Take a frame. True when a result is due: within the first second, and then at every hop."""
        self._points.advance(frame)
        self._frame = frame
        return self._encode()

    def replay(self, found: Found) -> bool:
        """As `advance`, from a `PointStream`'s record."""
        self._points.replay(found)
        return self._encode()

    def _encode(self) -> bool:
        stream, slot = self._points, self._seen % self._settings.snippet
        self._active[slot] = stream.active * stream.contrast.item()
        walk_ring(*self._steps, stream.voxels, stream.places, stream.count, self._leaves)
        self._bag.slide(self._leaves, stream.count, slot)
        self._lap("textons")
        self._pairs.slide(stream.points, self._leaves, stream.count, slot)
        self._lap("hsrm")
        self._seen += 1
        self.pending = True
        late = self._seen - self._first_due
        return late >= 0 and late % self._settings.hop == 0

    def describe(self) -> Features | None:
        """The snippet's features, valid until the next call, or None if too little moved.

        `least_frames` frames (or a third of a shorter clip) must be active, which a flash does not achieve.
        """
        self.pending = False
        settings, counts = self._settings, self._bag.counts
        points, frames = int(counts.sum()), np.count_nonzero(self._active)
        if points < settings.least_points or frames < min(settings.least_frames, self._seen // 3 + 1):
            return None
        self._bag.describe(points + settings.prior_points)
        self._pairs.describe()
        return self._bag.features, self._pairs.features

    def is_faint(self) -> bool:
        """Whether a shadow could have made the active frames of the snippet just described."""
        contrast = int(self._active.sum()) / np.count_nonzero(self._active)
        return bool(contrast < SHADOW_MOST and contrast < SHADOW_SHARE * self._frame.mean())


class Snippets:
    """Yields each snippet's end time and its features, which are None when idle.

    A gap, a step back in time or a change of the picture's proportions ends the stream and starts another.
    """

    def __init__(self, settings: FeatureSettings, textons: Textons, distinct_pairs: bool, lap: Lap = no_lap) -> None:
        self._settings, self._lap = settings, lap
        self._make_window = partial(Window, settings, textons, distinct_pairs, lap=lap)
        self._stream: tuple[Resampler, Window] | None = None
        self._time = 0.0
        self.window: Window  # Of the snippet last yielded.

    def reserve(self, shape: tuple[int, ...], time: float = 0.0) -> tuple[Resampler, Window]:
        """Every buffer for a stream of frames of this shape. No kernel runs."""
        resampler = Resampler(self._settings.rate, self._settings.rows, shape, time)
        return resampler, self._make_window(resampler.size)

    def breaks(self, shape: tuple[int, ...], time: float) -> bool:
        """Whether such a frame would end the stream."""
        return self._stream is not None and not self._stream[0].continues(shape, time)

    def push(self, image: NDArray[np.uint8], time: float) -> Iterator[tuple[float, Features | None]]:
        if self._stream is None or self.breaks(image.shape, time):
            yield from self.flush()
            self._stream = self.reserve(image.shape, time)
            self.window = self._stream[1]
        resampler, window = self._stream
        for frame, tick in resampler.push(image, time):
            self._time = tick
            self._lap("resample")
            if window.advance(frame):
                yield self._time, window.describe()
        self._lap("resample")

    def flush(self) -> Iterator[tuple[float, Features | None]]:
        stream, self._stream = self._stream, None
        if stream is not None and stream[1].pending:
            yield self._time, stream[1].describe()
