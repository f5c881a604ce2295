"""Carries a pose from frame to frame between searches, by matching the strip of picture under each part.

Distances in the kernels are in 256ths of a pixel of one level of the pyramid.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.imaging.pyramid import HEIGHT, START, WIDTH, Pyramid
from kinegrove.edge.kernels.kernel import F64_1D, I32_1D, I32_2D, U8_1D, U8_2D, Kernel, at, helper
from kinegrove.edge.skeleton import Skeleton

ALONG, ACROSS = 8, 5
POINTS = ALONG * ACROSS
PIXEL = 0.03  # Box widths. Strips are read from the smallest level whose pixels are no wider.
TORSO_GIRTH, GIRTH = 33, 11  # Between a strip's columns, in 256ths of a box's width.
SPEED, STEPS = 2.0, (0.06, 0.12)  # The first round's step: in box widths a second, and its limits in box widths.
QUIET, CHANGED = 3 * POINTS, 16 * POINTS  # Differences from a template: that need no match, and that call for a search.
PULL = 24  # A move of one step must lessen the difference by one part in this many.
RIGID = 6  # A change in a limb's length counts as so many times as long a move.
MOVED = 10  # 256ths of a box's width, after which a part calls for a search.
SLACK = 3  # All but the arms may move and change this many times as much, as they sway with them.
KEPT = 192  # 256ths of a part's last move, round which its next is sought.


@helper
def _length(dx: Any, dy: Any) -> Any:
    return np.int64(np.sqrt(np.float64(dx * dx + dy * dy)))


@helper
def _stick(ends: F64_1D, part: int, scale: float) -> Any:
    """A part's inner end, and the way to its outer."""
    x, y = np.int64(ends[4 * part] * scale), np.int64(ends[4 * part + 1] * scale)
    return x, y, np.int64(ends[4 * part + 2] * scale) - x, np.int64(ends[4 * part + 3] * scale) - y


@helper
def _read_strip(planes: U8_2D, level: I32_1D, width: int, part: int, stick: Any, move: Any, out: U8_1D) -> None:
    """After a `move` of the outer end. The torso moves as a whole, and its strip starts higher, to take in the head."""
    x, y, dx, dy = stick
    x, y, dx, dy = (x, y, dx + move[0], dy + move[1]) if part else (x + move[0], y + move[1], dx, dy)
    first, girth, length = 1 if part else -3, width * (GIRTH if part else TORSO_GIRTH) >> 8, _length(dx, dy) + 1
    right, down = dy * girth // length, -dx * girth // length
    start, columns, rows = level[START], level[WIDTH], level[HEIGHT]  # Or each is read again after every store.
    for row in range(ALONG):
        own_x, own_y = x + dx * (first + row) // (ALONG - 1), y + dy * (first + row) // (ALONG - 1)
        for column in range(ACROSS):
            left = min(max((own_x + right * (column - ACROSS // 2)) >> 8, 0), columns - 1)
            top = min(max((own_y + down * (column - ACROSS // 2)) >> 8, 0), rows - 1)
            pixel = at(start + top * columns + left)
            for plane in range(3):
                out[at(plane * POINTS + row * ACROSS + column)] = planes[plane, pixel]


@helper
def _difference(new: U8_1D, old: U8_1D) -> int:
    total = np.uint16(0)  # It holds 255 for each of 3 * POINTS.
    for i in range(len(old)):
        total = np.add(total, np.uint16(np.subtract(max(new[at(i)], old[at(i)]), min(new[at(i)], old[at(i)]))))
    return int(total)


@helper
def _best_move(
    planes: U8_2D, level: I32_1D, width: int, part: int, stick: Any, last: Any, step: int, template: U8_1D, strip: U8_1D
) -> Any:
    """Its x and y, and the difference that is left. Three rounds close in on it, starting near the `last` move."""
    _read_strip(planes, level, width, part, stick, (0, 0), strip)
    left = _difference(strip, template)
    least = int(left)
    x, y, middle, length = 0, 0, (last[0] * KEPT >> 8, last[1] * KEPT >> 8), _length(stick[2], stick[3])
    for halving in range(3 if least > QUIET else 0):
        reach = 1 if halving else 2
        for down in range(-reach, reach + 1):
            for right in range(-reach, reach + 1):
                move = middle[0] + right * (step >> halving), middle[1] + down * (step >> halving)
                _read_strip(planes, level, width, part, stick, move, strip)
                difference = _difference(strip, template)
                surprise = min(abs(move[0]) + abs(move[1]), abs(move[0] - last[0]) + abs(move[1] - last[1]))
                if part:
                    surprise += RIGID * abs(_length(stick[2] + move[0], stick[3] + move[1]) - length)
                cost = difference + (difference + QUIET) * surprise // (PULL * step)
                if cost < least:
                    least, left, x, y = cost, difference, move[0], move[1]
        middle = x, y
    return x, y, left


@Kernel
def take_templates(
    planes: U8_2D, level: I32_1D, scale: float, width: int, ends: F64_1D, parts: int, templates: U8_2D, ways: I32_2D
) -> None:
    """For those with a bit in `parts`. Their `ways` start again from 0."""
    for part in range(len(templates)):
        if parts >> part & 1:
            _read_strip(planes, level, width, part, _stick(ends, part, scale), (0, 0), templates[part])
            ways[part, 0] = ways[part, 1] = 0


@Kernel
def match_templates(
    planes: U8_2D,
    level: I32_1D,
    scale: float,
    width: int,
    ends: F64_1D,
    parts: int,
    templates: U8_2D,
    ways: I32_2D,
    links: I32_2D,
    step: int,
    strip: U8_1D,
    moves: I32_2D,
) -> int:
    """Each part goes with its parent, and then, if it has a bit in `parts`, to where it is most like its template.

    A row of `links` is a part's parent and slack. `moves` hold its whole move and its own, from frame to frame, and
    `ways` add up the former. Returns a bit for each part that has gone or changed too far since its template was taken.
    """
    stirred = moves[0, 0] = moves[0, 1] = 0
    for part in range(len(templates)):
        parent, slack, last, x, y, left = links[part, 0], links[part, 1], moves[part], 0, 0, 0
        for number in range(4):
            ends[4 * part + number] += moves[parent, number & 1] / scale
        if parts >> part & 1:
            stick, own = _stick(ends, part, scale), (np.int64(last[2]), np.int64(last[3]))
            x, y, left = _best_move(planes, level, width, part, stick, own, step, templates[part], strip)
            for end in range(1 if part else 0, 2):
                ends[4 * part + 2 * end] += x / scale
                ends[4 * part + 2 * end + 1] += y / scale
        last[0], last[1], last[2], last[3] = moves[parent, 0] + x, moves[parent, 1] + y, x, y
        ways[part, 0] += last[0]
        ways[part, 1] += last[1]
        if left > slack * CHANGED or max(abs(ways[part, 0]), abs(ways[part, 1])) > slack * width * MOVED >> 8:
            stirred |= parts & 1 << part
    return stirred


class Templates:
    """One person's. `ends` are as in an `Estimate`, `width` is their box's, and `parts` has a bit for each."""

    def __init__(self, skeleton: Skeleton) -> None:
        count = len(skeleton.parts)
        self._kept = np.zeros((count, 3 * POINTS), np.uint8), np.zeros((count, 2), np.int32)
        arms = np.not_equal(skeleton.branch, 0) & ~np.array(skeleton.optional)
        self._links = np.column_stack([skeleton.parent, np.where(arms, 1, SLACK)]).astype(np.int32)
        self._scratch = np.zeros(3 * POINTS, np.uint8), np.zeros((count, 4), np.int32)

    @staticmethod
    def _view(pyramid: Pyramid, width: float) -> tuple[NDArray[np.uint8], NDArray[np.int32], float, int]:
        level = min(max(int(width * PIXEL).bit_length() - 1, 0), len(pyramid.levels) - 1)
        return pyramid.planes, pyramid.levels[level], 256 / (1 << level), int(256 * width) >> level

    def take(self, pyramid: Pyramid, width: float, ends: NDArray[np.complex128], parts: int) -> None:
        take_templates(*self._view(pyramid, width), ends.view(float), parts, *self._kept)

    def match(self, pyramid: Pyramid, width: float, ends: NDArray[np.complex128], parts: int, seconds: float) -> int:
        """Moves the `ends`, for a frame so many `seconds` after the last. Returns the parts that call for a search."""
        view = self._view(pyramid, width)
        step = max(int(view[3] * min(max(SPEED * seconds, STEPS[0]), STEPS[1])), 4)
        return match_templates(*view, ends.view(float), parts, *self._kept, self._links, step, *self._scratch)
