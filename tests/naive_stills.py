"""Slow, obvious twins of the kernels that read stills, written from the definitions."""

import numpy as np
from scipy import ndimage

from tests.naive import path


def planes(image):
    """Luma and the two colour differences, unrounded."""
    bgr = image.astype(float) if image.ndim == 3 else np.dstack([image.astype(float)] * 3)
    luma = bgr @ [0.114, 0.587, 0.299]
    return np.stack([luma, bgr[..., 0] - luma + 128, bgr[..., 2] - luma + 128]).clip(0, 255)


def halved(plane):
    rows, columns = (side // 2 for side in plane.shape)
    return plane[: 2 * rows, : 2 * columns].reshape(rows, 2, columns, 2).mean(axis=(1, 3))


def samples(plane, left, top, across, down, rows, columns):
    """Bilinear samples at the middles of a lattice, from the smallest halving that is fine enough."""
    while across + down >= 4 and min(plane.shape) >= 2:
        plane, left, top, across, down = halved(plane), left / 2, top / 2, across / 2, down / 2
    y, x = np.indices((rows, columns)) + 0.5
    return ndimage.map_coordinates(plane, [top + y * down - 0.5, left + x * across - 0.5], order=1, mode="nearest")


def gradient_cells(luma, cell, weights, flat):
    """The pooled luma, gradient size and orientations of whole-number samples."""

    def pooled(values):
        return values.reshape(len(values) // cell, cell, -1, cell).sum(axis=(1, 3))

    dx, dy = (ndimage.correlate1d(luma.astype(int), [-1, 0, 1], axis) for axis in (1, 0))
    sums = np.array([pooled((abs(a * dx + b * dy) - abs(c * dx + d * dy)).clip(0) // 4) for a, b, c, d in weights])
    around = ndimage.uniform_filter(sums.sum(axis=0).astype(float), 3) + 6 * flat * cell**2
    return pooled(luma.astype(int)) // cell**2, (160 * np.sqrt([sums.sum(axis=0), *sums] / around)).clip(0, 255)


def boosted_score(trees, cells, count=None):
    def feature(number):
        first, second = trees.pairs[number]
        return int(cells[first]) - (int(cells[second]) if second >= 0 else 0)

    return sum(int(trees.values[path(trees.forest, tree, feature)[1]]) for tree in range(count or trees.forest.trees))


def suppress(boxes, cap, overlap, inside, merge):
    def area(box):
        return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)

    waiting, kept = sorted(boxes, key=lambda box: -box[4]), []
    while waiting and len(kept) < cap:
        best, rest, votes = waiting[0], [], [(waiting[0], max(merge, 1))]
        for box in waiting[1:]:
            shared = area([*np.maximum(box[:2], best[:2]), *np.minimum(box[2:4], best[2:4])])
            union = area(box) + area(best) - shared
            if shared / union <= overlap and shared / min(area(box), area(best)) <= inside:
                rest.append(box)
            elif shared / union > 0.5:
                votes.append((box, max(merge - best[4] + box[4], 0)))
        total = sum(weight for _, weight in votes)
        kept.append([sum(box[edge] * weight for box, weight in votes) // total for edge in range(4)] + [best[4]])
        waiting = rest
    return kept
