"""Drawn films of what moves in a scene and is no action: foliage, tapes, traffic, crowds, screens and shade.

Every model learns that these belong to none of its classes, so it keeps silent even if it was given no background.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import cv2
import numpy as np

from kinegrove.firmware_runner.video.reading import Frame

ROWS, COLUMNS, SECONDS = 120, 160, 2.6
RATES = (25, 25, 15, 8)

Picture = Any  # An array of grey levels in float32, as OpenCV gives it.
Painter = Callable[[float], Picture]  # Of a time in seconds.


def _field(rng: np.random.Generator, grain: float) -> Picture:
    """Smooth noise of about unit spread, with blobs about `grain` pixels wide."""
    coarse = rng.normal(size=(int(ROWS / grain) + 2, int(COLUMNS / grain) + 2)).astype(np.float32)
    return cv2.resize(coarse, (COLUMNS, ROWS), interpolation=cv2.INTER_CUBIC)


def _texture(rng: np.random.Generator) -> Picture:
    """Patches of several greys, with sharp edges and some grain."""
    grain = rng.uniform(3, 25)
    picture = rng.uniform(80, 170) + 15 * _field(rng, 30) + rng.uniform(1, 10) * _field(rng, 2)
    for _ in range(3):
        picture += rng.uniform(-70, 70) * (_field(rng, grain * rng.uniform(0.6, 1.6)) > rng.uniform(0, 1))
    return picture


def _ground(rng: np.random.Generator) -> Picture:
    return 130 + rng.uniform(0.1, 0.6) * (_texture(rng) - 130)


def _patch(rng: np.random.Generator, height: float, width: float, round_: bool) -> Picture:
    """1 in a shape in the middle of the picture."""
    y, x = np.ogrid[-ROWS / 2 : ROWS / 2, -COLUMNS / 2 : COLUMNS / 2]
    across, down = np.abs(2 * x / width), np.abs(2 * y / height)
    reach = np.hypot(across, down) + 0.25 * _field(rng, 12) if round_ else np.maximum(across, down)
    return np.asarray(reach < 1, np.float32)


def _moved(picture: Picture, shift: complex, zoom: float = 1, degrees: float = 0, wrap: bool = False) -> Picture:
    matrix: Any = cv2.getRotationMatrix2D((COLUMNS / 2, ROWS / 2), degrees, zoom)
    matrix[:, 2] += shift.real, shift.imag
    border = cv2.BORDER_REFLECT if wrap else cv2.BORDER_CONSTANT
    return cv2.warpAffine(picture, matrix, (COLUMNS, ROWS), borderMode=border)


def foliage(rng: np.random.Generator) -> Painter:
    """A ragged patch, whose parts sway each in their own time."""
    ground, leaves, side = _ground(rng), _texture(rng), rng.uniform(30, 220)
    both = np.dstack([leaves, _patch(rng, side * rng.uniform(0.25, 1.2), side, True) * (_field(rng, 7) > -0.8)])
    reach, grain = rng.uniform(0.5, 7), rng.uniform(12, 120)
    sways = [(rng.uniform(1.5, 12), rng.uniform(0, 7), np.dstack([_field(rng, grain) for _ in "xy"])) for _ in range(3)]
    places = np.dstack(np.meshgrid(np.arange(COLUMNS), np.arange(ROWS))).astype(np.float32)

    def paint(time: float) -> Picture:
        warp = places + sum(np.float32(reach * np.sin(pace * time + phase)) * own for pace, phase, own in sways)
        swayed = cv2.remap(both, warp[..., 0], warp[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        return np.asarray(ground + swayed[..., 1] * (swayed[..., 0] - ground))

    return paint


def flutter(rng: np.random.Generator) -> Painter:
    """A tape, wire or twig that swings between its ends."""
    ground, along = _ground(rng), np.linspace(0, 1, 12)
    way = rng.uniform(15, 90) * np.exp(1j * rng.normal(0, 0.6))
    swings = [(rng.uniform(0.3, 2.5), rng.uniform(3, 14), rng.uniform(0, 7), waves) for waves in (1, 2)]
    greys, width = rng.uniform(0, 255, 2).tolist(), int(rng.integers(1, 4))

    def paint(time: float) -> Picture:
        aside = sum(
            far * np.sin(pace * time + phase) * np.sin(np.pi * waves * along) for far, pace, phase, waves in swings
        )
        places, picture = (
            complex(COLUMNS, ROWS) / 2 + way * (along - 0.5 + 1j * aside / abs(way)),
            ground.astype(np.uint8),
        )
        ends = np.rint(16 * np.c_[places.real, places.imag]).astype(int).tolist()
        for number, (start, end) in enumerate(pairwise(ends)):
            cv2.line(picture, start, end, greys[number % 2], width, cv2.LINE_AA, 4)
        return picture

    return paint


def traffic(rng: np.random.Generator) -> Painter:
    """Rigid things that slide along one road, and grow or shrink as they go."""
    ground, height = _ground(rng), rng.uniform(14, 45)
    way, growth = np.exp(1j * rng.uniform(0, 2 * np.pi)) * height * rng.uniform(0.3, 2.5), rng.uniform(-0.35, 0.35)
    things = [
        (_texture(rng), _patch(rng, height, height * rng.uniform(0.8, 2.6), rng.random() < 0.3), place)
        for place in [0, *(height * rng.normal(0, 1.5, (rng.integers(3), 2)) @ [1, 1j])]
    ]

    def paint(time: float) -> Picture:
        picture, since = ground, time - SECONDS / 2
        for texture, shape, place in things:
            move = place + way * since, np.exp(growth * since)
            picture = picture + _moved(shape, *move) * (_moved(texture, *move) - picture)
        return picture

    return paint


def screen(rng: np.random.Generator) -> Painter:
    """A rectangle with shots that pan, zoom and turn, and cuts between them."""
    ground, height, length = _ground(rng), rng.uniform(25, 80), rng.uniform(0.3, 1.5)
    shape = _patch(rng, height, height * rng.uniform(1.2, 1.8), False)
    shots: list[Any] = [(_texture(rng), rng.normal(0, 20, 2) @ [1, 1j], *rng.normal(0, (0.2, 15))) for _ in range(4)]

    def paint(time: float) -> Picture:
        (texture, pan, zoom, turn), since = shots[int(time / length) % len(shots)], time % length
        return ground + shape * (_moved(texture, pan * since, np.exp(zoom * since), turn * since, True) - ground)

    return paint


def light(rng: np.random.Generator) -> Painter:
    """Patches of shade that drift and flicker."""
    ground, shade, side = _texture(rng), _field(rng, rng.uniform(8, 40)), rng.uniform(40, 220)
    shape, drift, pace = _patch(rng, side, side, True), complex(*rng.normal(0, 25, 2)), rng.uniform(0, 15)

    def paint(time: float) -> Picture:
        depth = np.float32(0.25 * np.cos(pace * time))
        return ground * (1 + depth * shape * np.tanh(2 * _moved(shade, drift * time, wrap=True)))

    return paint


def crowd(rng: np.random.Generator) -> Painter:
    """Several small walkers who pass each other, and so are one region."""
    ground, height, count = _ground(rng), rng.uniform(22, 45), rng.integers(2, 6)
    places = complex(COLUMNS, ROWS) / 2 + height * rng.normal(0, (0.6, 0.35), (count, 2)) @ [1, 1j]
    ways = height * rng.normal(0, (0.6, 0.15), (count, 2)) @ [1, 1j]
    walkers = list(zip(places, ways, rng.uniform(0, 7, count), rng.uniform(0, 255, (count, 2)).tolist(), strict=True))

    def paint(time: float) -> Picture:
        picture = ground.copy()
        for place, way, phase, (coat, legs) in walkers:
            hip, step = place + way * (time - SECONDS / 2), (0.08 * height + 0.2 * way.real) * np.sin(6 * time + phase)
            ends = (0.45j * height + step, legs, 9), (0.45j * height - step, legs, 9), (-0.4j * height, coat, 5)
            for end, grey, thinness in ends:
                line = [(round(8 * each.real), round(8 * each.imag)) for each in (hip, hip + end)]
                cv2.line(picture, line[0], line[1], grey, round(height / thinness), shift=3)
        return picture

    return paint


PAINTERS = foliage, traffic, crowd, flutter, screen, foliage, traffic, crowd, flutter, light


def film(number: int) -> Iterator[Frame]:
    """Each number has its own, which is always the same."""
    rng = np.random.default_rng(number)
    paint, rate = PAINTERS[number % len(PAINTERS)](rng), int(rng.choice(RATES))
    for time in np.arange(0, SECONDS, 1 / rate).tolist():
        yield Frame(paint(time).clip(0, 255).astype(np.uint8), time)
