"""Single boxes, as plain numbers. For a few at a time, that is faster than arrays."""

from collections.abc import Sequence

Box = Sequence[float]  # Left, top, right and bottom.


def shared_area(first: Box, second: Box) -> float:
    across = min(first[2], second[2]) - max(first[0], second[0])
    return across * max(min(first[3], second[3]) - max(first[1], second[1]), 0) if across > 0 else 0.0


def area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def overlap(first: Box, second: Box) -> float:
    """Intersection over union."""
    return shared / (area(first) + area(second) - shared) if (shared := shared_area(first, second)) else 0.0


def place_and_size(box: Box, anchor: complex) -> tuple[complex, complex]:
    """As x + iy. The place is that of `anchor`, which is in the box's widths and heights."""
    width, height = box[2] - box[0], box[3] - box[1]
    return complex(box[0] + width * anchor.real, box[1] + height * anchor.imag), complex(width, height)
