"""Slow, obvious twins of the kernels that find a mask in a box. Planes are (rows, columns), margin included."""

from itertools import pairwise

import numpy as np
from scipy import ndimage

from tests.naive_stills import boosted_score

MARGIN = 5
INSIDE = np.s_[MARGIN:-MARGIN, MARGIN:-MARGIN]


def start(mean):
    return np.pad(4 * mean.astype(int), MARGIN, constant_values=-512)


def colour_model(channels, shares, band):
    """Twice the mean share of the cells of each cell's colour, within `band` rows, and of two cells with 40."""
    bins = np.dstack([channels[0] // 32, *((channels[1:3] - 92) // 8).clip(0, 7)])
    out = np.zeros_like(shares)
    for y, x in np.ndindex(shares.shape):
        near = slice(max(y - band, 0), y + band + 1)
        same = shares[near][(bins[near] == bins[y, x]).all(axis=2)]
        out[y, x] = 2 * (same.sum() + 2 * 40) // (len(same) + 2)
    return out


def spread(channels, shares):
    values, colours, (rows, columns) = 256 * shares, np.dstack(channels[:3]), shares.shape
    across = [[(y, x) for x in range(columns)] for y in range(rows)]
    down = [[(y, x) for y in range(rows)] for x in range(columns)]
    for line in across + down:
        for last, cell in pairwise(line + line[-2::-1]):
            contrast = np.abs(colours[last] - colours[cell]) @ [1, 2, 2]
            values[cell] += max(100 - contrast, 0) * 39 // 16 * (values[last] - values[cell]) // 256
    return values // 128


def planes(channels, scores):
    channels, (y, x) = channels.astype(int), np.indices(scores.shape)
    belief, shares = (scores // 4 + 128).clip(0, 255), (scores // 4 + 64).clip(0, 127)
    models = [colour_model(channels, shares, band) for band in (len(scores), 6)]
    return np.array([*channels, 2 * x, 2 * y, belief, *models, spread(channels, shares)])


def staged(trees, planes, scores):
    scores, side = scores.copy(), 2 * MARGIN + 1
    for y, x in np.ndindex(scores[INSIDE].shape):
        scores[INSIDE][y, x] += boosted_score(trees, planes[:, y : y + side, x : x + side].ravel())
    return scores.clip(-4096, 4096)


def painted(scores, box):
    """The interpolated scores at the middles of the pixels that `box` touches."""
    cells, (start, end) = np.array(scores[INSIDE].shape), np.reshape(box, (2, 2))[:, ::-1]
    middles = [np.arange(np.floor(a), np.ceil(b)) + 0.5 for a, b in zip(start, end, strict=True)]
    places = [np.floor(256 * cells[n] * (middles[n] - start[n]) / (end - start)[n]) / 256 - 0.5 for n in (0, 1)]
    lattice = np.meshgrid(*places, indexing="ij")
    return ndimage.map_coordinates(scores[INSIDE].astype(float), lattice, order=1, mode="nearest")
