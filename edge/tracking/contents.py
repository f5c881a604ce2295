"""Measures what a box holds, against the background."""

import math

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.imaging.pyramid import NEUTRAL, Pyramid
from kinegrove.edge.kernels.kernel import F32_1D, F32_2D, U8_2D, Kernel, helper
from kinegrove.edge.tracking.background import BRIGHTNESS, GAIN, THRESHOLD, Background

BANDS, ROWS, COLUMNS = 4, 6, 10  # A box is sampled in bands from top to bottom, each of so many rows and columns.
# The shares of a box that have changed and that are unseen, the least changed share of a band, the correlation of
# its luma with the background's, the middle of the change in widths and heights from its own, the changed shares
# of what is above it and on each side, and each band's colour.
CHANGED, UNSEEN, LEAST_BAND, CORRELATION, ACROSS, DOWN, ABOVE, LEFT, RIGHT, COLOURS = range(10)
FIELDS = COLOURS + 3 * BANDS
UNCHANGED_WEIGHT = 0.1  # In a band's colour.


@helper
def _changed_share(changed: U8_2D, covered: U8_2D, box: F32_1D, part: tuple[float, float, float, float]) -> float:
    """Of a `part` in the box's own widths and heights. Nothing counts that is `covered`, or outside the picture."""
    (left, top, right, bottom), count = part, 0
    for row in range(ROWS):
        y = box[1] + (top + (bottom - top) * (row + 0.5) / ROWS) * (box[3] - box[1])
        for column in range(ROWS):
            x = box[0] + (left + (right - left) * (column + 0.5) / ROWS) * (box[2] - box[0])
            if 0 <= y < changed.shape[0] and 0 <= x < changed.shape[1]:
                count += changed[int(y), int(x)] > covered[int(y), int(x)]
    return count / ROWS**2


@Kernel
def measure(
    planes: U8_2D,
    start: int,
    model: F32_2D,
    changed: U8_2D,
    covered: U8_2D,
    unseen: U8_2D,
    findings: F32_1D,
    boxes: F32_2D,
    out: F32_2D,
) -> None:
    """Fill a row of `out` for each box. Its middle columns count most. Colours are in the scene's brightness."""
    height, width = changed.shape
    for number in range(len(boxes)):
        box, own = boxes[number], out[number]
        total = moved = hidden = across = down = 0.0
        now = then = now2 = then2 = both = 0.0
        own[LEAST_BAND] = 1
        for band in range(BANDS):
            weights = luma = blue = red = 0.0
            total_before, moved_before = total, moved
            for row in range(band * ROWS, (band + 1) * ROWS):
                v = (row + 0.5) / (BANDS * ROWS)
                y = min(max(int(box[1] + v * (box[3] - box[1])), 0), height - 1)
                for column in range(COLUMNS):
                    u = (column + 0.5) / COLUMNS
                    x = min(max(int(box[0] + u * (box[2] - box[0])), 0), width - 1)
                    weight, i, mark = min(u, 1 - u), y * width + x, changed[y, x]
                    a, b = np.float64(planes[0, start + i]), np.float64(findings[GAIN] * model[0, i])
                    total, moved, hidden = total + weight, moved + weight * mark, hidden + weight * unseen[y, x]
                    across, down = across + weight * mark * (u - 0.5), down + weight * mark * (v - 0.5)
                    now, then, now2, then2, both = now + a, then + b, now2 + a * a, then2 + b * b, both + a * b
                    weight *= 1.0 if mark else UNCHANGED_WEIGHT
                    weights, luma = weights + weight, luma + weight * a
                    blue, red = blue + weight * planes[1, start + i], red + weight * planes[2, start + i]
            own[LEAST_BAND] = min(own[LEAST_BAND], (moved - moved_before) / (total - total_before))
            unit, colour = findings[BRIGHTNESS] + 8.0, own[COLOURS + 3 * band :]
            colour[0], colour[1] = luma / weights / unit, (blue / weights - NEUTRAL) / unit
            colour[2] = (red / weights - NEUTRAL) / unit
        count = BANDS * ROWS * COLUMNS
        noise = count * (findings[THRESHOLD] / 4.0) ** 2  # So that two flat patches are alike.
        spreads = (now2 - now * now / count + noise) * (then2 - then * then / count + noise)
        own[CORRELATION] = (both - now * then / count + noise) / math.sqrt(spreads)
        own[ABOVE] = _changed_share(changed, covered, box, (0.0, -0.2, 1.0, -0.03))
        own[LEFT] = _changed_share(changed, covered, box, (-0.7, 0.0, -0.05, 0.7))
        own[RIGHT] = _changed_share(changed, covered, box, (1.05, 0.0, 1.7, 0.7))
        own[CHANGED], own[UNSEEN] = moved / total, hidden / total
        own[ACROSS], own[DOWN] = across / (moved + 0.05 * total), down / (moved + 0.05 * total)


def contents(background: Background, pyramid: Pyramid, xyxy: NDArray[np.floating]) -> NDArray[np.float32]:
    """(n, FIELDS) for boxes in the frame that was last compared."""
    out, boxes = np.empty((len(xyxy), FIELDS), np.float32), np.asarray(xyxy / background.scale, np.float32)
    masks = background.changed, background.covered, background.unseen
    measure(*background.view(pyramid), background.model, *masks, background.findings, boxes, out)
    return out
