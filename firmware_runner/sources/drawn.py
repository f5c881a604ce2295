"""Frames for `kinegrove bench`, which must work on a board with no video to hand."""

from collections.abc import Callable, Iterable, Iterator
from time import perf_counter

import numpy as np

from kinegrove.firmware_runner.video.reading import Frame

SECONDS = 3.0
RATE = 25


def star_jumps() -> list[Frame]:
    """One second of a stick figure on a textured wall, in 640x480 grey. It loops without a seam."""
    y, x = np.ogrid[:120, :160]
    wall = np.random.default_rng(0).integers(140, 170, (120, 160), np.uint8)
    frames = []
    for number in range(RATE):
        swing = np.sin(np.pi * number / RATE) ** 2
        neck, image = 40 - 8 * swing, wall.copy()
        # Each limb's first row, its angle from straight down, its length and its radius.
        limbs = [(neck - 8, 0.0, 1, 6), (neck, 0.0, 28, 6)]
        for side in (-1, 1):
            limbs += [(neck + 2, side * (0.3 + 2.4 * swing), 30, 2), (neck + 28, side * 0.5 * swing, 38, 3)]
        for top, angle, length, radius in limbs:
            along = np.clip((x - 80) * np.sin(angle) + (y - top) * np.cos(angle), 0, length)
            image[np.hypot(x - 80 - along * np.sin(angle), y - top - along * np.cos(angle)) < radius] -= 100
        frames.append(Frame(image.repeat(4, axis=0).repeat(4, axis=1), number / RATE))
    return frames


def looped(play: Callable[[], Iterable[Frame]]) -> Iterator[Frame]:
    """The frames of `play()`, again and again as one stream, for `SECONDS` of wall time from the first."""
    deadline, start, time = None, 0.0, 0.0
    while True:
        first = None
        for frame in play():
            deadline = deadline or perf_counter() + SECONDS
            first = frame.time if first is None else first
            time = start + frame.time - first
            yield Frame(frame.image, time)
            if perf_counter() > deadline:
                return
        start = time + 1 / RATE
