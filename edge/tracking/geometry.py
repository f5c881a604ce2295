"""Points, segments and polygons, in pixels. x runs rightward and y downward."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

Point = tuple[float, float]
Polygon = tuple[Point, ...]
Edge = tuple[Point, Point]


def edges(polygon: Polygon) -> list[Edge]:
    return list(zip(polygon, polygon[1:] + polygon[:1], strict=True))


def turn(a: Point, b: Point, c: Point) -> float:
    """Twice the triangle's area: positive if `c` is on the right hand of someone who goes from `a` to `b`."""
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


def meet(a: Point, b: Point, c: Point, d: Point) -> bool:
    """Whether the segments ab and cd share a point."""
    return (
        turn(a, b, c) * turn(a, b, d) <= 0
        and turn(c, d, a) * turn(c, d, b) <= 0
        and all(min(a[i], b[i]) <= max(c[i], d[i]) and min(c[i], d[i]) <= max(a[i], b[i]) for i in (0, 1))
    )


def meeting(a: Point, b: Point, c: Point, d: Point) -> Point | None:
    """A point that the segments ab and cd share, unless they are parallel."""
    start, end = turn(a, b, c), turn(a, b, d)
    if start == end or not meet(a, b, c, d):
        return None
    share = start / (start - end)
    return c[0] + share * (d[0] - c[0]), c[1] + share * (d[1] - c[1])


def contains(outline: Iterable[Edge], x: float, y: float) -> bool:
    """By the even-odd rule. Of two polygons that share an edge, a point on it lies in one."""
    inside = False
    for (ax, ay), (bx, by) in outline:
        if (ay > y) != (by > y) and x < ax + (y - ay) * (bx - ax) / (by - ay):
            inside = not inside
    return inside


def distance(outline: Iterable[Edge], x: float, y: float, across: float, down: float) -> float:
    """To the nearest edge, in units of `across` pixels in x and `down` in y."""
    least = float("inf")
    for (ax, ay), (bx, by) in outline:
        way, along = complex((x - ax) / across, (y - ay) / down), complex((bx - ax) / across, (by - ay) / down)
        least = min(least, abs(way - along * min(max((way / along).real, 0), 1) if along else way))
    return least


def filled(polygons: Iterable[Polygon], size: tuple[int, int]) -> NDArray[np.bool_]:
    """(height, width): the pixels whose centres any polygon `contains`."""
    mask, centres = np.zeros(size, np.bool_), np.arange(size[0]) + 0.5
    for polygon in polygons:
        flips = np.zeros((size[0], size[1] + 1), np.bool_)
        for (ax, ay), (bx, by) in edges(polygon):
            if len(rows := np.flatnonzero((ay > centres) != (by > centres))):
                x = ax + (centres[rows] - ay) * (bx - ax) / (by - ay)
                flips[rows, np.ceil(x - 0.5).clip(0, size[1]).astype(np.intp)] ^= True
        mask |= np.logical_xor.accumulate(flips[:, :-1], axis=1)
    return mask
