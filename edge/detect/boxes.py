"""Lists of boxes. A row is left, top, right and bottom in `edge.imaging.channels.UNIT`s, and then a score."""

from typing import Any

import numpy as np

from kinegrove.edge.kernels.kernel import F32_1D, I8_2D, I32_1D, I32_2D, U8_2D, Kernel, at, helper

SCORE = 4
FARTHEST = 0.45  # The share of a box's side that an edge may move by, so that no box turns inside out.


@helper
def _values(box: I32_1D) -> Any:
    return box[0], box[1], box[2], box[3], box[SCORE]


@helper
def _area(box: Any) -> int:
    return int(box[2] - box[0]) * int(box[3] - box[1])


@Kernel
def suppress(boxes: I32_2D, cap: int, overlap: float, inside: float, merge: int) -> int:
    """Greedy non-maximum suppression. Moves up to `cap` boxes to the front, best first, and returns how many.

    A box goes if it shares over `overlap` of its union with a better one, or over `inside` of the smaller of the
    two. The better one becomes the mean of itself and those that match it closely, weighted by how far their
    scores lie within `merge` of its own.
    """
    kept, count = 0, len(boxes)
    while kept < min(count, cap):
        top, highest = kept, boxes[kept, SCORE]
        for i in range(kept, count):
            if boxes[at(i), SCORE] > highest:
                top, highest = i, boxes[at(i), SCORE]
        best = boxes[kept]
        for field in range(SCORE + 1):
            best[field], boxes[top, field] = boxes[top, field], best[field]
        kept += 1
        weight = max(merge, 1)
        left, upper, right, lower = weight * best[0], weight * best[1], weight * best[2], weight * best[3]
        rest, chosen = kept, _values(best)
        for i in range(kept, count):
            box = _values(boxes[at(i)])
            width = max(min(box[2], chosen[2]) - max(box[0], chosen[0]), 0)
            shared = width * max(min(box[3], chosen[3]) - max(box[1], chosen[1]), 0)
            union = _area(box) + _area(chosen) - shared
            if not shared or (shared <= overlap * union and shared <= inside * min(_area(box), _area(chosen))):
                row, rest = boxes[at(rest)], rest + 1
                row[0], row[1], row[2], row[3], row[SCORE] = box
            elif 2 * shared > union:
                own = max(merge - (highest - box[SCORE]), 0)
                left, upper = left + own * box[0], upper + own * box[1]
                right, lower, weight = right + own * box[2], lower + own * box[3], weight + own
        best[0], best[1], best[2], best[3] = left // weight, upper // weight, right // weight, lower // weight
        count = rest
    return kept


@Kernel
def refine(weights: I8_2D, scales: F32_1D, biases: F32_1D, patches: U8_2D, boxes: I32_2D) -> None:
    """Move each edge of box i by `scales * (weights @ patches[i]) + biases` times its width or height."""
    for i in range(len(boxes)):
        box, patch = boxes[i], patches[i]
        width, height = box[2] - box[0], box[3] - box[1]
        for edge in range(4):
            total = np.int32(0)
            for j in range(weights.shape[1]):
                total = np.int32(total + weights[edge, j] * patch[j])
            share = min(max(np.float64(total) * scales[edge] + biases[edge], -FARTHEST), FARTHEST)
            box[edge] += int(share * (height if edge & 1 else width))
