"""VFAST interest points: the FAST corner test on the XY, XT and YT circles round a voxel."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.kernels.kernel import I32_1D, I32_2D, I32_3D, U8_1D, U8_2D, Kernel, at, helper

RADIUS = 3  # So a frame's points are known three frames later.
FRAMES = 2 * RADIUS + 1
CIRCLE = (
    (0, -3), (1, -3), (2, -2), (3, -1), (3, 0), (3, 1), (2, 2), (1, 3),
    (0, 3), (-1, 3), (-2, 2), (-3, 1), (-3, 0), (-3, -1), (-2, -2), (-1, -3),
)  # fmt: skip


@helper
def _low(a: Any, b: Any) -> Any:
    return a if a < b else b


@helper
def _high(a: Any, b: Any) -> Any:
    return a if a > b else b


@helper
def _brightest_arc(p: Any) -> Any:
    """The highest value that 9 neighbours on a circle of 16 all reach.

    Each arc of 9 is a run of 8 that starts at an odd place, plus the voxel before or after it. It is
    written out so that LLVM sees straight-line code, and does 16 or 32 voxels at once.
    """
    a0, a1, a2, a3 = _low(p[1], p[2]), _low(p[3], p[4]), _low(p[5], p[6]), _low(p[7], p[8])
    a4, a5, a6, a7 = _low(p[9], p[10]), _low(p[11], p[12]), _low(p[13], p[14]), _low(p[15], p[0])
    b0, b1, b2, b3 = _low(a0, a1), _low(a1, a2), _low(a2, a3), _low(a3, a4)
    b4, b5, b6, b7 = _low(a4, a5), _low(a5, a6), _low(a6, a7), _low(a7, a0)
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
def _score_plane(volume: U8_1D, c: I32_1D, start: int, threshold: int, scores: U8_1D) -> None:
    """By how much an arc is all brighter, or all darker, than its centre; 0 unless over `threshold`."""
    # A tuple stays in registers. The table might be overwritten through `scores`, for all LLVM knows.
    offsets = (
        c[0],
        c[1],
        c[2],
        c[3],
        c[4],
        c[5],
        c[6],
        c[7],
        c[8],
        c[9],
        c[10],
        c[11],
        c[12],
        c[13],
        c[14],
        c[15],
    )
    centres, least = volume[c[16] + start :], np.uint8(threshold)
    shifted = volume[start:]
    for i in range(scores.size):
        centre = centres[i]
        bright = _brightest_arc(_circle(shifted, offsets, i, 0))
        dark = np.uint8(_brightest_arc(_circle(shifted, offsets, i, 255)) ^ 255)
        score = _high(np.uint8(_high(bright, centre) - centre), np.uint8(centre - _low(dark, centre)))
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
    volume: U8_1D,
    circles: I32_2D,
    moving: U8_2D,
    box: I32_1D,
    space_threshold: int,
    time_threshold: int,
    scores: U8_2D,
    saliency: I32_1D,
    points: I32_2D,
    contrast: I32_1D,
) -> int:
    """Fill `points` with (x, y, saliency) of the strongest corners, and return how many.

    `volume` is a flat ring of frames; `circles` (3, 17) holds, for each plane, the offsets of the circle
    and then of its centre. A corner responds in at least two planes, lies in a cell of the half-size mask
    `moving` and in `box` (left, top, right, bottom), and is the highest of its 3x3 pixels. Its saliency is the
    squared norm of the three scores. `contrast[0]` gets the highest XT or YT score of any corner.
    """
    rows, columns = 2 * moving.shape[0], 2 * moving.shape[1]
    top, bottom, contrast[0] = rows, 0, 0
    for y in range(moving.shape[0]):
        found = np.uint8(0)
        for x in range(moving.shape[1]):
            found = np.uint8(found | moving[y, x])
        if found:
            top, bottom = min(top, 2 * y), 2 * y + 2
    top, bottom = max(top, RADIUS, box[1]), min(bottom, rows - RADIUS, box[3])
    if top >= bottom:
        return 0

    # The rows that move are scored as one run, with a pixel to spare all round for the 3x3 test. Circles
    # that leave the frame wrap round and score nonsense, which is cleared.
    start, stop = top * columns, bottom * columns
    for plane in range(3):
        threshold = time_threshold if plane else space_threshold
        _score_plane(volume, circles[plane], start, threshold, scores[plane, start:stop])
    xy, xt, yt, run = (
        scores[0, start:stop],
        scores[1, start:stop],
        scores[2, start:stop],
        saliency[start:stop],
    )
    for i in range(run.size):
        a, b, c = xy[i], xt[i], yt[i]
        run[i] = a * a + b * b + c * c if _high(_low(a, b), _low(_high(a, b), c)) else 0
    saliency[start - columns : start] = 0
    saliency[stop : stop + columns] = 0
    for y in range(top, bottom):
        for x in range(RADIUS):
            saliency[y * columns + x] = saliency[(y + 1) * columns - 1 - x] = 0

    peaks = scores[0]
    for i in range(stop - start - 2):
        here = start + 1 + i
        above, below = here - columns, here + columns
        earlier = _high(
            _high(saliency[at(above - 1)], saliency[at(above)]),
            _high(saliency[at(above + 1)], saliency[at(here - 1)]),
        )
        later = _high(
            _high(saliency[at(here + 1)], saliency[at(below - 1)]),
            _high(saliency[at(below)], saliency[at(below + 1)]),
        )
        peaks[at(here)] = (saliency[at(here)] > earlier) & (saliency[at(here)] >= later)

    count = 0
    for y in range(top, bottom):
        for x in range(max(RADIUS, box[0]), min(columns - RADIUS, box[2])):
            if peaks[at(y * columns + x)] and moving[y >> 1, x >> 1]:
                count = _keep_best(points, count, x, y, saliency[at(y * columns + x)])
                contrast[0] = max(contrast[0], _high(scores[1, y * columns + x], scores[2, y * columns + x]))
    return count


def circle_offsets(rows: int, columns: int) -> I32_3D:
    """`circles` for `find_points`, for each place of the newest frame in the ring."""
    across, along = np.array([*CIRCLE, (0, 0)]).T
    still = np.zeros_like(across)
    dx, dy, dt = np.array([[across, across, still], [along, still, across], [still, along, along]])
    slot = (np.arange(FRAMES)[:, None, None] - RADIUS + dt) % FRAMES
    # The ring has a spare frame at each end, so no offset is negative and no circle leaves the buffer.
    offsets: I32_3D = (((slot + 1) * rows + dy) * columns + dx).astype(np.int32)
    return offsets


class Vfast:
    """The last seven frames, and the points of the middle one."""

    def __init__(self, rows: int, columns: int, thresholds: tuple[int, int], max_points: int) -> None:
        self.points = np.zeros((max_points, 3), np.int32)
        self.contrast = np.zeros(1, np.int32)
        self._thresholds = thresholds
        self._volume = np.zeros((FRAMES + 2) * rows * columns, np.uint8)
        self._frames = self._volume.reshape(-1, rows, columns)[1:-1]
        self._circles = circle_offsets(rows, columns)
        self._scores = np.zeros((3, rows * columns), np.uint8)
        self._saliency = np.zeros(rows * columns, np.int32)
        self.box = np.array([0, 0, columns, rows], np.int32)
        self._seen = 0

    def share(self, other: "Vfast") -> None:
        self._scores, self._saliency = other._scores, other._saliency

    def restart(self) -> None:
        self._seen = 0

    def take(self, frame: NDArray[np.uint8]) -> None:
        self._frames[self._seen % FRAMES if self._seen else ...] = frame
        self._seen += 1

    def advance(self, frame: NDArray[np.uint8], moving: NDArray[np.uint8]) -> int:
        """Take a frame, and find the points in `box` of the one `RADIUS` before it, whose mask is `moving`."""
        circles, scratch = self._circles[self._seen % FRAMES], (self._scores, self._saliency)
        self.take(frame)
        return find_points(
            self._volume, circles, moving, self.box, *self._thresholds, *scratch, self.points, self.contrast
        )
