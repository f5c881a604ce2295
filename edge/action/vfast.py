"""VFAST interest points: the FAST corner test on the XY, XT and YT circles round a voxel."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.action.motion import extent
from kinegrove.edge.kernels.kernel import I32_1D, I32_2D, LANES, U8_1D, U8_2D, Kernel, at, helper

RADIUS = 3  # So a frame's points are known three frames later.
FRAMES = 2 * RADIUS + 1
ARCS = SHORT_ARC, LONG_ARC = 6, 9  # Voxels, of a circle's 16. Edges pass the short one too, and only corners the long.


@helper
def _low(a: Any, b: Any) -> Any:
    return a if a < b else b


@helper
def _high(a: Any, b: Any) -> Any:
    return a if a > b else b


@helper
def _brightest_arc(p: Any, short: bool | None) -> Any:
    """The highest value that 9 neighbours on a circle of 16 all reach, or 6 if `short`.

    Each arc of 9 is a run of 8 that starts at an odd place, plus the voxel before or after it. One of 6 is such a run
    of 4, plus two more. It is written out so that LLVM sees straight-line code, and does 16 or 32 voxels at once.
    """
    a0, a1, a2, a3 = _low(p[1], p[2]), _low(p[3], p[4]), _low(p[5], p[6]), _low(p[7], p[8])
    a4, a5, a6, a7 = _low(p[9], p[10]), _low(p[11], p[12]), _low(p[13], p[14]), _low(p[15], p[0])
    b0, b1, b2, b3 = _low(a0, a1), _low(a1, a2), _low(a2, a3), _low(a3, a4)
    b4, b5, b6, b7 = _low(a4, a5), _low(a5, a6), _low(a6, a7), _low(a7, a0)
    if short is not None:  # Settled when compiling.
        best = _low(b0, _high(a2, _low(p[0], p[5])))
        best = _high(best, _low(b1, _high(a3, _low(p[2], p[7]))))
        best = _high(best, _low(b2, _high(a4, _low(p[4], p[9]))))
        best = _high(best, _low(b3, _high(a5, _low(p[6], p[11]))))
        best = _high(best, _low(b4, _high(a6, _low(p[8], p[13]))))
        best = _high(best, _low(b5, _high(a7, _low(p[10], p[15]))))
        best = _high(best, _low(b6, _high(a0, _low(p[12], p[1]))))
        return _high(best, _low(b7, _high(a1, _low(p[14], p[3]))))
    best = _low(_low(b0, b2), _high(p[0], p[9]))
    best = _high(best, _low(_low(b1, b3), _high(p[2], p[11])))
    best = _high(best, _low(_low(b2, b4), _high(p[4], p[13])))
    best = _high(best, _low(_low(b3, b5), _high(p[6], p[15])))
    best = _high(best, _low(_low(b4, b6), _high(p[8], p[1])))
    best = _high(best, _low(_low(b5, b7), _high(p[10], p[3])))
    best = _high(best, _low(_low(b6, b0), _high(p[12], p[5])))
    return _high(best, _low(_low(b7, b1), _high(p[14], p[7])))


@helper
def _circle(v: U8_1D, o: Any, i: int, flip: int) -> Any:
    u8 = np.uint8
    return (
        u8(v[at(o[0] + i)] ^ flip), u8(v[at(o[1] + i)] ^ flip), u8(v[at(o[2] + i)] ^ flip),
        u8(v[at(o[3] + i)] ^ flip), u8(v[at(o[4] + i)] ^ flip), u8(v[at(o[5] + i)] ^ flip),
        u8(v[at(o[6] + i)] ^ flip), u8(v[at(o[7] + i)] ^ flip), u8(v[at(o[8] + i)] ^ flip),
        u8(v[at(o[9] + i)] ^ flip), u8(v[at(o[10] + i)] ^ flip), u8(v[at(o[11] + i)] ^ flip),
        u8(v[at(o[12] + i)] ^ flip), u8(v[at(o[13] + i)] ^ flip), u8(v[at(o[14] + i)] ^ flip),
        u8(v[at(o[15] + i)] ^ flip),
    )  # fmt: skip


@helper
def _score_plane(
    volume: U8_1D, centre: int, across: int, along: int, short: bool | None, threshold: int, scores: U8_1D
) -> None:
    """By how much an arc is all brighter, or all darker, than its centre; 0 unless over `threshold`.

    `centre` is the first one's place, and `across` and `along` are the steps of the plane's two axes.
    """
    a, b, c = across, along, centre
    offsets = (
        c - 3 * b, c + a - 3 * b, c + 2 * a - 2 * b, c + 3 * a - b,
        c + 3 * a, c + 3 * a + b, c + 2 * a + 2 * b, c + a + 3 * b,
        c + 3 * b, c - a + 3 * b, c - 2 * a + 2 * b, c - 3 * a + b,
        c - 3 * a, c - 3 * a - b, c - 2 * a - 2 * b, c - a - 3 * b,
    )  # fmt: skip
    least = np.uint8(threshold)
    for i in range(scores.size):
        own = volume[at(centre + i)]
        bright = _brightest_arc(_circle(volume, offsets, i, 0), short)
        dark = np.uint8(_brightest_arc(_circle(volume, offsets, i, 255), short) ^ 255)
        score = _high(np.uint8(_high(bright, own) - own), np.uint8(own - _low(dark, own)))
        scores[i] = score if score > least else np.uint8(0)


@helper
def _keep_best(points: I32_2D, count: int, x: int, y: int, saliency: int) -> int:
    """Insert into `points`, which is sorted by falling saliency. Among equals, the earlier stays ahead."""
    place = count
    while place > 0 and points[place - 1, 2] < saliency:
        if place < len(points):
            for k in range(3):
                points[place, k] = points[place - 1, k]
        place -= 1
    if place < len(points):
        points[place, 0], points[place, 1], points[place, 2] = x, y, saliency
    return min(count + 1, len(points))


@Kernel
def find_points(
    frames: U8_2D,
    oldest: int,
    moving: U8_2D,
    box: I32_1D,
    arc: int,
    space_threshold: int,
    time_threshold: int,
    volume: U8_1D,
    scores: U8_2D,
    saliency: I32_1D,
    points: I32_2D,
    contrast: I32_1D,
) -> int:
    """Fill `points` with (x, y, saliency) of the strongest corners of the middle frame, and return how many.

    `frames` is a ring of flat frames. A corner responds in at least two planes, lies in a cell of the half-size mask
    `moving` and in `box` (left, top, right, bottom), and is the highest of its 3x3 pixels. Its saliency is the
    squared norm of the three scores. `contrast[0]` gets the highest XT or YT score of any corner.
    """
    rows, columns = 2 * moving.shape[0], 2 * moving.shape[1]
    left, top, right, bottom = extent(moving, scores[0])
    left, right = max(2 * left, RADIUS, box[0]), min(2 * right, columns - RADIUS, box[2])
    top, bottom, contrast[0] = max(2 * top, RADIUS, box[1]), min(2 * bottom, rows - RADIUS, box[3]), 0
    if top >= bottom or left >= right:
        return 0

    # What moves is copied into a narrow `volume`, with room for the circles and the 3x3 test, and scored as one run.
    # Circles that leave a row wrap round and score nonsense, which is cleared.
    first = max(left - 1 - RADIUS, 0)
    width, height = min(right + 1 + RADIUS, columns) - first, bottom - top
    size, run = (height + 2 * RADIUS) * width, height * width
    for time in range(FRAMES):
        source, target = frames[(oldest + time) % FRAMES, (top - RADIUS) * columns + first :], volume[time * size :]
        for y in range(height + 2 * RADIUS):
            for x in range((width + LANES - 1) & -LANES):
                target[at(y * width + x)] = source[at(y * columns + x)]
    for plane in range(3):
        across, along = width if plane == 2 else 1, size if plane else width
        threshold = time_threshold if plane else space_threshold
        centre, own = RADIUS * (size + width), scores[plane, : (run + 31) & -32]
        if arc == SHORT_ARC:
            _score_plane(volume, centre, across, along, True, threshold, own)
        else:
            _score_plane(volume, centre, across, along, None, threshold, own)
    xy, xt, yt, inner = scores[0], scores[1], scores[2], saliency[width + 1 :]
    for i in range(run):
        a, b, c = xy[i], xt[i], yt[i]
        inner[i] = a * a + b * b + c * c if _high(_low(a, b), _low(_high(a, b), c)) else 0
    for x in range(width + 1):
        saliency[x] = inner[at(run + x)] = 0
    for y in range(height):
        for x in range(RADIUS):
            inner[at(y * width + x)] = inner[at((y + 1) * width - 1 - x)] = 0

    peaks = scores[0]
    for i in range(run):
        earlier = _high(_high(saliency[i], saliency[at(i + 1)]), _high(saliency[at(i + 2)], saliency[at(i + width)]))
        below = i + 2 * width
        later = _high(
            _high(saliency[at(i + width + 2)], saliency[at(below)]),
            _high(saliency[at(below + 1)], saliency[at(below + 2)]),
        )
        peaks[i] = (inner[i] > earlier) & (inner[i] >= later)

    count = 0
    for y in range(top, bottom):
        start = (y - top) * width - first
        for x in range(left, right):
            if peaks[at(start + x)] and moving[at(y >> 1), at(x >> 1)]:
                count = _keep_best(points, count, x, y, inner[at(start + x)])
                contrast[0] = max(contrast[0], _high(xt[at(start + x)], yt[at(start + x)]))
    return count


class Vfast:
    """The last seven frames, and the points of the middle one."""

    def __init__(
        self, rows: int, columns: int, thresholds: tuple[int, int], max_points: int, arc: int = LONG_ARC
    ) -> None:
        self.points = np.zeros((max_points, 3), np.int32)
        self.contrast = np.zeros(1, np.int32)
        self._test = arc, *thresholds
        self._ring = np.zeros((FRAMES, rows * columns + LANES), np.uint8)
        self._frames = [each[:-LANES].reshape(rows, columns) for each in self._ring]
        size = (rows + 1) * columns + 2 * LANES
        self._scratch: tuple[Any, Any, Any] = (
            np.zeros(FRAMES * size, np.uint8),
            np.zeros((3, size), np.uint8),
            np.zeros(size, np.int32),
        )
        self.box = np.array([0, 0, columns, rows], np.int32)
        self._seen = 0

    def share(self, other: "Vfast") -> None:
        self._scratch = other._scratch

    def restart(self) -> None:
        self._seen = 0

    def take(self, frame: NDArray[np.uint8]) -> None:
        self._frames[self._seen % FRAMES][...] = frame
        if not self._seen:
            self._ring[1:] = self._ring[0]
        self._seen += 1

    def advance(self, frame: NDArray[np.uint8], moving: NDArray[np.uint8]) -> int:
        """Take a frame, and find the points in `box` of the one `RADIUS` before it, whose mask is `moving`."""
        self.take(frame)
        (arc, space, time), (volume, scores, saliency), ring = self._test, self._scratch, self._ring
        return find_points(
            ring, self._seen, moving, self.box, arc, space, time, volume, scores, saliency, self.points, self.contrast
        )
