"""Single boxes, as plain numbers. For a few at a time, that is faster than arrays.

These are called hundreds of times a frame, and `min` and `max` would take most of their time.
"""

from collections.abc import Sequence

Box = Sequence[float]  # Left, top, right and bottom.


def clamped(value: float, low: float, high: float) -> float:
    return low if value < low else high if value > high else value


def within(box: Box, size: tuple[int, int]) -> Box:
    """Its part in a frame of this height and width. Of one outside, the edges cross."""
    (left, top, right, bottom), (y, x) = box, size
    return left if left > 0 else 0, top if top > 0 else 0, right if right < x else x, bottom if bottom < y else y


def shared_area(first: Box, second: Box) -> float:
    (a, b, c, d), (e, f, g, h) = first, second
    across, down = (c if c < g else g) - (a if a > e else e), (d if d < h else h) - (b if b > f else f)
    return across * down if across > 0 and down > 0 else 0.0


def area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def overlap(first: Box, second: Box) -> float:
    """Intersection over union."""
    return shared / (area(first) + area(second) - shared) if (shared := shared_area(first, second)) else 0.0


def place_and_size(box: Box, anchor: complex) -> tuple[complex, complex]:
    """As x + iy. The place is that of `anchor`, which is in the box's widths and heights."""
    width, height = box[2] - box[0], box[3] - box[1]
    return complex(box[0] + width * anchor.real, box[1] + height * anchor.imag), complex(width, height)
