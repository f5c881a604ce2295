"""Cuts an actor out of the recent frames, at the size that the model learned and at its frame rate.

The window stays where it is, so that flow is still measured against the scene. It is placed anew only when the actor
nears its edge or has changed size by much.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.action.recent import Kept
from kinegrove.edge.action.settings import FeatureSettings
from kinegrove.edge.kernels.kernel import I32_2D, LANES, U8_2D, U16, U16_2D, Kernel, at, weighed
from kinegrove.edge.tracking.boxes import Box

MOST_ZOOM = 3.0
TOLERANCE = 1.3  # Times the learned size, either way.
LONGEST_STEP = 1.5  # Pixels of a level for one of the window's. Beyond that, the next level is read.
RIM = 4  # Pixels of the window, in which no point is found.
LEAD = 0.5  # Seconds of the actor's way that the window is placed ahead.
BRIGHTEST, MOST_GAIN, GAIN_UNIT = 200, 4.0, 16  # A darker window is brightened, as far as that allows.
SLACK = 0.005  # Seconds. A frame this near a tick stands for it.


@Kernel
def cut(
    old: U8_2D,
    new: U8_2D,
    share: U16,
    rows: I32_2D,
    columns: I32_2D,
    gain: U16,
    lines: U16_2D,
    corners: I32_2D,
    out: U8_2D,
) -> None:
    """Bilinear samples of a mix of two frames, `share` sixteenths of the way from `old` to `new`, times `gain` / 16.

    `rows` and `columns` hold each sample's first pixel, and then how many sixteenths it lies beyond that. Picking
    pixels cannot vectorise, so each pick takes a pixel and its neighbour in two rows, packed into `corners`.
    """
    first, rest, width = columns[0, 0], np.uint16(16 - share), out.shape[1]
    span, starts, beyond = (columns[0, width - 1] + 1 - first + LANES) & -LANES, columns[0], columns[1]
    packed, picked, last = corners[0], corners[1], len(out) - 1
    for pair in range(last // 2 + 1):
        for k in range(2):
            y = min(2 * pair + k, last)
            lower = np.uint16(rows[1, y])
            upper, top, mixed = np.uint16(16 - lower), rows[0, y], lines[k]
            a, b, c, d = old[top, first:], old[top + 1, first:], new[top, first:], new[top + 1, first:]
            p, q = np.uint16(rest * upper), np.uint16(rest * lower)
            r, s = np.uint16(share * upper), np.uint16(share * lower)
            for x in range(min(span, len(a))):
                total = np.add(weighed(a[x], p, b[x], q), weighed(c[x], r, d[x], s))
                mixed[x] = np.add(total, np.uint16(128)) >> np.uint16(8)
        for x in range(span):
            above, below = lines[0, x] | lines[0, at(x + 1)] << 8, lines[1, x] | lines[1, at(x + 1)] << 8
            packed[x] = np.uint16(above) | np.int32(np.uint16(below)) << 16
        for x in range(width):
            picked[x] = packed[at(starts[x] - first)]
        for k in range(2):
            target = out[min(2 * pair + k, last)]
            for x in range(width):
                right, both = np.uint16(beyond[x]), np.uint16(picked[x] >> 16) if k else np.uint16(picked[x])
                level = weighed(np.uint16(both & 255), np.uint16(16 - right), np.uint16(both >> 8), right)
                level = np.add(np.multiply(np.uint16(level >> 2), gain), np.uint16(32))
                target[x] = min(np.uint16(level >> 6), np.uint16(255))


@Kernel
def lay_taps(start: float, step: float, length: int, out: I32_2D) -> None:
    """The `rows` or `columns` of `cut`, for samples `step` pixels wide. Those beyond `length` repeat the edge."""
    for i in range(out.shape[1]):
        place = min(max(round(16 * (start + (i + 0.5) * step - 0.5)), 0), 16 * (length - 1) - 1)
        out[0, i], out[1, i] = place >> 4, place & 15


class Cutout:
    """Boxes are in pixels of the frames' first level, which is `width` wide. One of those is `zoom` of the window's."""

    def __init__(self, settings: FeatureSettings, width: int) -> None:
        self._size = settings.actor_size
        self._frame = np.zeros((settings.rows, settings.columns), np.uint8)
        self._rows, self._columns = np.zeros((2, settings.rows), np.int32), np.zeros((2, settings.columns), np.int32)
        self._lines = np.zeros((2, max(width, settings.columns) + LANES + 1), np.uint16)
        self._corners = np.zeros(self._lines.shape, np.int32)
        self._left = self._top = self.zoom = 0.0
        self.level, self._aimed, self._gain = 0, 0, GAIN_UNIT

    def suits(self, box: Box, size: float) -> bool:
        """Whether an actor of this size has room in the window, and is about as large there as it should be."""
        left, top, right, bottom = self.inside(box)
        rows, columns = self._frame.shape
        roomy = min(left, top, columns - right, rows - bottom) >= RIM
        return roomy and 1 / TOLERANCE <= self.zoom / self._zoom_for(size) <= TOLERANCE

    def place(self, box: Box, size: float, velocity: complex, latest: Kept, asked: int) -> None:
        """Its `level` is one that the `latest` frame has, or that the next are `asked` for."""
        self.zoom = self._zoom_for(size)
        rows, columns = self._frame.shape
        self._left = self._start(box[0], box[2], columns, velocity.real)
        self._top = self._start(box[1], box[3], rows, 0.0)
        coarser = math.ceil(math.log2(1 / (self.zoom * LONGEST_STEP)))
        self.level = min(max(coarser, min(latest.finest, asked)), len(latest.levels) - 1)
        self._aim(level := max(self.level, latest.finest), picture := latest.levels[level])
        seen = picture[self._rows[0, 0] : self._rows[0, -1] + 1, self._columns[0, 0] : self._columns[0, -1] + 1]
        self._gain = int(GAIN_UNIT * min(max(BRIGHTEST / (int(seen.max()) + 1), 1), MOST_GAIN))

    def inside(self, box: Box) -> tuple[int, int, int, int]:
        """In pixels of the window."""
        zoom, left, top = self.zoom, self._left, self._top
        return (
            round((box[0] - left) * zoom),
            round((box[1] - top) * zoom),
            round((box[2] - left) * zoom),
            round((box[3] - top) * zoom),
        )

    def at(self, kept: Sequence[Kept], time: float) -> NDArray[np.uint8]:
        """The window at `time`, valid until the next call. Repeating the nearest frame would make motion stutter.

        A frame that lacks the window's level gives the finest that it has.
        """
        old, share, latest = kept[-1], 0, time + SLACK
        for earlier in reversed(kept):
            old, new = earlier, old
            if old.time <= latest:
                break
        if time - old.time > SLACK and new is not old:
            share = round(16 * (time - old.time) / (new.time - old.time))
        if (level := max(self.level, old.finest, new.finest)) != self._aimed:
            self._aim(level, old.levels[level])
        cut(
            old.levels[level],
            new.levels[level],
            share,
            self._rows,
            self._columns,
            self._gain,
            self._lines,
            self._corners,
            self._frame,
        )
        return self._frame

    def _aim(self, level: int, picture: NDArray[np.uint8]) -> None:
        self._aimed, scale = level, 1 << level
        lay_taps(self._left / scale, 1 / (self.zoom * scale), picture.shape[1], self._columns)
        lay_taps(self._top / scale, 1 / (self.zoom * scale), picture.shape[0], self._rows)

    def _zoom_for(self, size: float) -> float:
        return min(self._size / size, MOST_ZOOM)

    def _start(self, low: float, high: float, length: int, speed: float) -> float:
        spare = max((length - 4 * RIM) / self.zoom - (high - low), 0) / 2
        return (low + high - length / self.zoom) / 2 + min(max(LEAD * speed, -spare), spare)
