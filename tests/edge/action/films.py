"""Small drawn films, in which speckled blocks stand for people."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import ndimage

RATE = 25
SIZE = 120, 160
DARK = 100  # A block is darker, and the ground brighter.


@cache
def ground(size=SIZE, seed=0):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=size), 2)
    return (165 + 20 * noise / noise.std()).clip(125, 205).astype(np.uint8)


class Block(NamedTuple):
    """It circles round (x, y), which drifts by `pace` a frame, and keeps still outside the spans of `moves`."""

    x: float
    y: float
    height: int = 40
    pace: float = 0.0
    moves: tuple = ((0, math.inf),)
    aspect: float = 0.5

    def box(self, number):
        steps = sum(max(min(number, stop) - start, 0) for start, stop in self.moves)
        width, radius = round(self.aspect * self.height), self.height / 16
        left = round(self.x + self.pace * steps + radius * math.cos(steps / 2) - width / 2)
        top = round(self.y + radius * math.sin(steps / 2) - self.height / 2)
        return left, top, left + width, top + self.height


@cache
def _speckles(height, width):
    squares = np.random.default_rng(0).choice(np.uint8([5, 80]), (10, 5))
    return squares[np.ix_(np.arange(height) * 10 // height, np.arange(width) * 5 // width)]


def film(blocks, frames=30, size=SIZE, behind=None):
    images = []
    for number in range(frames):
        images.append((ground(size) if behind is None else behind).copy())
        for left, top, right, bottom in (block.box(number) for block in blocks):
            images[-1][top:bottom, left:right] = _speckles(bottom - top, right - left)
    return images


def snowing(images, flakes=120):
    rng, snowy = np.random.default_rng(0), [image.copy() for image in images]
    for image in snowy:
        for y, x in rng.integers(image.shape, size=(flakes, 2)):
            image[y : y + 2, x : x + 2] = 250
    return snowy


def crowd(count, **how):
    """Up to 15 blocks, well apart in a frame of 180 by 300."""
    return [Block(30 + 60 * (number % 5), 30 + 60 * (number // 5), 24, **how) for number in range(count)]
