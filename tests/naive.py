"""Slow, obvious twins of the kernels, written from the definitions."""

import itertools

import numpy as np
from scipy import ndimage

CIRCLE = (
    (0, -3), (1, -3), (2, -2), (3, -1), (3, 0), (3, 1), (2, 2), (1, 3),
    (0, 3), (-1, 3), (-2, 2), (-3, 1), (-3, 0), (-3, -1), (-2, -2), (-1, -3),
)  # fmt: skip


def shrink(image, rows, columns):
    """The exact mean over each output's footprint, which is at least one pixel wide."""
    grey = image @ [0.114, 0.587, 0.299] if image.ndim == 3 else image.astype(float)

    def weights(length, count):
        width = max(length / count, 1)
        left = np.clip((np.arange(count)[:, None] + 0.5) * length / count - width / 2, 0, length - width)
        pixel = np.arange(length)
        return np.clip(np.minimum(pixel + 1, left + width) - np.maximum(pixel, left), 0, None) / width

    return weights(grey.shape[0], rows) @ grey @ weights(grey.shape[1], columns).T


def motion(earlier, later, over_noise):
    """The three planes, unrounded, and the mask."""

    def half(frame):
        return np.pad(frame.reshape(len(frame) // 2, 2, -1, 2).sum(axis=(1, 3), dtype=int), 4, mode="edge")

    def window(cells):
        return ndimage.correlate(cells, np.ones((5, 5), int))[4:-4, 4:-4].astype(float)

    def median(sums, step):
        live = window(abs(dt) + abs(dx) + abs(dy))[::4, ::4] > 0
        sample = np.sort(sums[::4, ::4][live])
        return min(sample[len(sample) // 2] // step, 1023) * step if live.mean() >= 0.25 else 0

    old, new = ((ndimage.correlate(half(f), np.outer([1, 2, 1], [1, 2, 1])) + 8) // 16 for f in (earlier, later))
    dx, dy = (ndimage.correlate1d(old + new, [-1, 0, 1], axis) for axis in (1, 0))
    dt = new - old
    normal = np.array([[window(dx * dx) + 25600, window(dx * dy)], [window(dx * dy), window(dy * dy) + 25600]])
    pull = np.stack([window(dx * dt), window(dy * dt)], axis=-1)[..., None]
    flow = -4 * np.linalg.solve(normal.transpose(2, 3, 0, 1), pull)[..., 0].transpose(2, 0, 1)  # Cells a frame.
    change, light = window(abs(dt)), window(half(later))
    bar = over_noise / 10 * median(change, 8)
    moving = (change > max(bar, 100)) & (change > bar * light / (median(light, 128) + 128))
    change, flow, steps = change * moving, flow * moving, dt[4:-4, 4:-4][moving]
    planes = np.array([255 * change / (change + 600), *(128 + 127 * flow / (abs(flow) + 0.5))])
    return planes, moving & (abs(steps.sum()) <= 0.96 * abs(steps).sum())


def vfast(volume, moving, thresholds, most, box, arc):
    """The (x, y, saliency) of the middle one of seven frames that lie in `box`, strongest first."""
    volume = volume.astype(int)
    saliency = np.zeros(volume.shape[1:], int)
    rows = np.flatnonzero(moving.any(axis=1))
    for y, x in itertools.product(range(3, volume.shape[1] - 3), range(3, volume.shape[2] - 3)):
        if not (rows.size and rows[0] <= y // 2 <= rows[-1] and box[1] <= y < box[3]):
            continue
        circles = [
            [volume[3, y + b, x + a] for a, b in CIRCLE],
            [volume[3 + b, y, x + a] for a, b in CIRCLE],
            [volume[3 + b, y + a, x] for a, b in CIRCLE],
        ]
        scores = []
        for circle, threshold in zip(circles, (thresholds[0], thresholds[1], thresholds[1]), strict=True):
            steps = [value - volume[3, y, x] for value in circle] * 2
            score = max(max(min(steps[i : i + arc]), -max(steps[i : i + arc])) for i in range(16))
            scores += [score] * int(score > threshold)
        saliency[y, x] = sum(score**2 for score in scores) * (len(scores) >= 2)
    points = [
        [x, y, saliency[y, x]]
        for y, x in np.argwhere(saliency)
        if box[0] <= x < box[2] and moving[y // 2, x // 2] and saliency[y - 1 : y + 2, x - 1 : x + 2].argmax() == 4
    ]
    return sorted(points, key=lambda point: -point[2])[:most]


def random_tree(rng, size, features):
    """Rows of a tree table, grown by splitting random leaves."""
    nodes = [[0, 0, None, None]]
    while len(nodes) < size:
        free = [(node, side) for node in nodes for side in (2, 3) if node[side] is None]
        node, side = free[rng.integers(len(free))]
        node[side] = len(nodes)
        nodes.append([0, 0, None, None])
    leaves = iter(rng.permutation(size + 1))
    for node in nodes:
        node[:] = rng.integers(features), rng.integers(-60, 200), *(~next(leaves) if c is None else c for c in node[2:])
    return nodes


def path(forest, tree, value):
    """The (node, side) steps down a tree, where `value(f)` is feature f, and the leaf's number in the forest."""
    first, child, steps = int(forest.roots[tree]), 0, []
    while child >= 0:
        feature, threshold, *children = forest.nodes[first + child].tolist()
        steps.append((first + child, int(value(feature) > threshold)))
        child = children[steps[-1][1]]
    return steps, first + tree + ~child


def pair_histogram(points, settings):
    """(trees, 7, words, words) counts over the ordered pairs of `points`, each (x, y, t, codewords)."""
    words = 1 << settings.pair_depth
    counts = np.zeros((settings.pair_trees, 7, words, words), int)
    for (xi, yi, ti, first), (xj, yj, tj, second) in itertools.permutations(points, 2):
        near_x, near_y = abs(xi - xj) < settings.near, abs(yi - yj) < settings.near
        rules = [
            abs(ti - tj) < settings.overlap,
            settings.overlap < tj - ti < settings.before,
            settings.overlap < ti - tj < settings.before,
            near_x and near_y,
            near_x and not near_y,
            near_y and not near_x,
            abs(xi - xj) < settings.far and abs(yi - yj) < settings.far and not (near_x or near_y),
        ]
        for tree in range(settings.pair_trees):
            counts[tree, :, first[tree], second[tree]] += rules
    return counts


def pyramid_match(a, b, words):
    """Between two rows of features, which are the square roots of (7, words, words) histograms."""
    a, b = (features.astype(int).reshape(7, words, words) ** 2 for features in (a, b))
    total, matched, weight = 0.0, 0, 1.0
    while True:
        level = np.minimum(a, b).sum()
        total, matched, weight = total + weight * (level - matched), level, weight / 4
        if a.shape[1] == 1:
            return total
        a, b = (h[:, ::2, ::2] + h[:, ::2, 1::2] + h[:, 1::2, ::2] + h[:, 1::2, 1::2] for h in (a, b))
