"""Slow, obvious twins of the kernels that steady a picture, clear it, and find and cut out its actors."""

import itertools

import numpy as np
from scipy import ndimage

from kinegrove.edge.action import recent, regions
from kinegrove.edge.imaging import steady, weather


def _squares(picture):
    """(rows / 2, columns / 2, 4): the pixels of each whole 2x2 square."""
    rows, columns = picture.shape[0] // 2, picture.shape[1] // 2
    return np.stack([picture[y::2, x::2][:rows, :columns] for y in (0, 1) for x in (0, 1)], axis=-1).astype(int)


def _sampled(values):
    step = max(values.size // regions.SAMPLES, 1) | 1
    return values.ravel()[::step][: values.size // step]


def _lower_median(values):
    return np.sort(values)[(len(values) - 1) // 2] if len(values) else 0


def bilinear(picture, ys, xs):
    return ndimage.map_coordinates(picture.astype(float), np.meshgrid(ys, xs, indexing="ij"), order=1)


def halve(picture):
    return np.floor(_squares(picture).mean(axis=-1) + 0.5)


def change_between(old, new):
    return (abs(old.astype(int) - new) - recent.NOISE).clip(0).sum()


def change(old, new):
    """Of each cell, once `old` has the exposure of `new`."""
    unit = regions.RATIO_UNIT
    ratios = np.floor(unit * (_sampled(new) + 1.0) / (_sampled(old) + 1.0) + 0.5)
    exposed = np.floor(old * min(_lower_median(ratios), 2 * unit - 1) / unit + 0.5).clip(0, 255)
    return _squares(abs(exposed - new)).sum(axis=-1)


def strength(picture, change, share):
    """Unrounded."""
    squares = _squares(picture)
    levels = _sampled(squares[..., 0])
    live = (levels > 16) & (levels < 250)
    noise = _lower_median(_sampled(change)[live])
    floor = 4 * max(share * levels[live].mean() if live.any() else 0, regions.LEAST_FLOOR)
    bar = max(floor, floor / 2 + regions.OVER_NOISE * noise)
    edge = 4 * regions.OF_EDGE * np.ptp(squares, axis=-1)
    return (1 + regions.UNIT * (change - edge - bar) / bar).clip(0, 255)


def moved_back(frame, x, y, last):
    """Unrounded. A sample needs the pixels to its right and below it."""
    ys, xs = np.arange(frame.shape[0]) + y, np.arange(frame.shape[1]) + x
    covered = np.outer((ys >= 0) & (ys < len(ys) - 1), (xs >= 0) & (xs < len(xs) - 1))
    return np.where(covered, bilinear(frame, ys, xs), last)


def landmarks(frame, margin):
    """Rows of place, level, slope across and slope down."""
    down, across = np.gradient(frame.astype(float))
    shape, found = (steady.ZONES, steady.PER_ZONE, 4), []
    ys, xs = (
        (margin + np.arange(np.prod(shape)) * (side - 2 * margin) // np.prod(shape)).reshape(shape)
        for side in frame.shape
    )
    slopes = [3 * abs(down) + abs(across), abs(down) + 3 * abs(across)]
    for zone_y, zone_x, row, column in np.ndindex(*np.repeat(shape[:2], 2)):
        y, x = max(itertools.product(ys[zone_y, row], xs[zone_x, column]), key=slopes[len(found) % 2].__getitem__)
        level = np.array([0.2, 0.6, 0.2]) @ frame[y - 1 : y + 2, x - 1 : x + 2] @ [0.2, 0.6, 0.2]
        found.append((y * frame.shape[1] + x, level, 2 * steady.SLOPE * across[y, x], 2 * steady.SLOPE * down[y, x]))
    return np.array(found)


def marked_cells(earlier, later, width):
    rows = ((np.arange(weather.ROWS) + 0.5) * len(later) / weather.ROWS + 1e-9).astype(int)
    old, new = earlier[rows].astype(int), later[rows].astype(int)
    run = (later.shape[1] - 2 * width) // weather.CELLS
    left, middle, right = (np.arange(run * weather.CELLS) + step * width for step in range(3))
    brighter = new[:, middle] - np.max([new[:, left], new[:, right], old[:, middle]], axis=0)
    stirred = np.maximum(abs(new - old)[:, left], abs(new - old)[:, right])
    marks = (brighter - stirred >= weather.BRIGHTER).reshape(weather.CELLS, -1, weather.CELLS, run)
    count = marks.any(axis=(1, 3)).sum()
    return 0 if count >= weather.STILL_FALLING and abs(new - old).mean() >= weather.BRIGHTER else count


def without_marks(frame, clear, width):
    """A square wraps round from one row to the next, and is cut short where the picture ends."""
    pixels, clear = frame.ravel().astype(int), clear.ravel()
    square = (np.arange(width)[:, None] * frame.shape[1] + np.arange(width)).ravel()
    opened = np.zeros_like(pixels)
    for start in range(len(pixels)):
        under = (start + square)[start + square < len(pixels)]
        opened[under] = np.maximum(opened[under], pixels[under].min())
    behind = np.where(opened - clear >= 2 * weather.BRIGHTER, opened, clear)
    return np.where(pixels - np.maximum(opened, clear) >= weather.FAINTEST, behind, pixels).reshape(frame.shape)
