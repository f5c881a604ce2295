"""A colour for each index of a mask, the same in videos, overlays and the preview."""

from colorsys import hsv_to_rgb

import numpy as np

from kinegrove.edge.results import UNLABELLED, Detections, Segments

GOLDEN_TURN = 0.381966  # Steps of this keep any number of hues far apart.
SHADES = (0.9, 1.0), (1.0, 0.7), (0.45, 1.0)  # Saturation and value, for the hues that do come close.

# (256, 3), as red, green and blue.
PALETTE = np.array(
    [[round(255 * part) for part in hsv_to_rgb((0.58 + n * GOLDEN_TURN) % 1, *SHADES[n % 3])] for n in range(256)],
    np.uint8,
)


def object_colours(objects: Detections, segments: Segments | None) -> list[int]:
    """An index into `PALETTE` for each object's mask. They follow those of any classes that are shown with them."""
    first = len(segments.classes) if segments else 0
    numbers = range(len(objects.labels)) if objects.tracker_id is None else (objects.tracker_id - 1).tolist()
    return [(first + number) % UNLABELLED for number in numbers]
