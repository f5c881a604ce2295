"""What the user has drawn on the picture. Flags, settings files, Python and the preview are all checked here."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import combinations
from numbers import Real
from types import MappingProxyType
from typing import Any

import numpy as np

from kinegrove.edge.errors import InputError
from kinegrove.edge.tracking.boxes import clamped
from kinegrove.edge.tracking.geometry import Point, Polygon, contains, edges, meet, turn

MOST_SHAPES = 32  # Of each kind.
MOST_POINTS = 64
LONGEST_NAME = 64
SMALLEST_ROI = 16
FARTHEST = 1e9  # Pixels. No picture is that large, and products of such numbers are still finite.
BORDER = 0.01  # Of the picture's width or height. A shape that comes this near to its edge touches it.

Box = tuple[int, int, int, int]


@dataclass(frozen=True, init=False)
class Layout:
    """It never changes, and is in pixels of one size of frame. A point may lie on the picture's border.

    `roi` is left, top, right and bottom, or None. `zones` and `lines` are given as a mapping from names, or as pairs
    of a name and its points, and `ignore` as a list of polygons. Points are [[x, y], ...], [x, y, ...] or
    that as text. Whatever is malformed raises an InputError that names it. Only `check_inside` needs the picture.
    """

    roi: Box | None
    zones: Mapping[str, Polygon]
    lines: Mapping[str, Polygon]  # Of two points. Going from the first to the second, "in" is to the right hand.
    ignore: tuple[Polygon, ...]

    def __init__(self, roi: Any = None, zones: Any = None, lines: Any = None, ignore: Any = None) -> None:
        vars(self).update(
            roi=None if roi is None else _roi(roi),
            zones=_named("zone", zones, _polygon),
            lines=_named("line", lines, _line),
            ignore=tuple(_polygon(f"Ignore polygon {n}", each) for n, each in enumerate(_ignored(ignore), 1)),
        )

    def check_inside(self, size: tuple[int, int]) -> None:
        """Refuses what reaches outside a picture of this height and width."""
        height, width = size
        outside = f"reaches outside the {width}x{height} picture"
        if self.roi and (self.roi[2] > width or self.roi[3] > height):
            roi = ",".join(map(str, self.roi))
            raise InputError(f"--roi {roi} {outside}. Give left, top, right and bottom, in pixels.")
        for kind, shapes in (
            ("The zone", self.zones.items()),
            ("The line", self.lines.items()),
            ("Ignore polygon", enumerate(self.ignore, 1)),
        ):
            for name, points in shapes:
                for x, y in points:
                    if not (0 <= x <= width and 0 <= y <= height):
                        raise InputError(
                            f"{kind} {name!r} {outside}, at {x:g},{y:g}. Give x and y in pixels from the top left."
                        )

    def view(self, size: tuple[int, int]) -> Box:
        """What is watched of a picture of this height and width."""
        return self.roi or (0, 0, size[1], size[0])

    def unwatched(self) -> list[str]:
        """The zones and lines that lie wholly to one side of the roi, as "zone 'door'"."""
        if self.roi is None:
            return []
        return [
            f"{kind} {name!r}"
            for kind, shapes in (("zone", self.zones), ("line", self.lines))
            for name, points in shapes.items()
            if (np.max(points, 0) <= self.roi[:2]).any() or (np.min(points, 0) >= self.roi[2:]).any()
        ]

    def places(self, boxes: Iterable[Sequence[float]], size: tuple[int, int] | None) -> list[Point]:
        """The middle of each box's lower edge, but within the border, so that shapes there hold it."""
        places = [((left + right) / 2, bottom) for left, _, right, bottom in boxes]
        if size is None:
            return places
        left, top, right, bottom = self.view(size)
        x = min(max(BORDER * size[1], 1.5), (right - left) / 2)
        y = min(max(BORDER * size[0], 1.5), (bottom - top) / 2)
        return [(clamped(a, left + x, right - x), clamped(b, top + y, bottom - y)) for a, b in places]

    def zones_of(self, xyxy: Sequence[float], size: tuple[int, int] | None) -> tuple[str, ...]:
        """The names of those that hold a box's place, with no hysteresis."""
        ((x, y),) = self.places([xyxy], size)
        return tuple(name for name, polygon in self.zones.items() if contains(edges(polygon), x, y))

    def scaled(self, old: tuple[int, int], new: tuple[int, int]) -> "Layout":
        """As it lies when frames change from one height and width to another. The roi grows to whole pixels."""
        if old == new:
            return self
        (down, across), (height, width), other = old, new, copy(self)

        def moved(points: Polygon) -> Polygon:
            return tuple((round(x * width / across, 2), round(y * height / down, 2)) for x, y in points)

        if self.roi:
            left, top, right, bottom = self.roi
            corner = -(-right * width // across), -(-bottom * height // down)
            vars(other)["roi"] = left * width // across, top * height // down, *corner
        vars(other).update(
            zones=MappingProxyType({name: moved(points) for name, points in self.zones.items()}),
            lines=MappingProxyType({name: moved(points) for name, points in self.lines.items()}),
            ignore=tuple(map(moved, self.ignore)),
        )
        return other

    def settings(self) -> list[str]:
        """Its lines for the file that `run --config` reads."""
        lines = [f"roi = {list(self.roi)}"] if self.roi else []
        if self.ignore:
            lines.append(f"ignore = {[_plain(each) for each in self.ignore]}")
        for table, shapes in (("zones", self.zones), ("lines", self.lines)):
            for name, points in shapes.items():
                key = name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else json.dumps(name, ensure_ascii=False)
                lines.append(f"{table}.{key} = {_plain(points)}")
        return lines


def _plain(points: Polygon) -> list[list[float]]:
    return [[int(value) if value == int(value) else value for value in point] for point in points]


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _ignored(given: Any) -> list[Any]:
    """One polygon may stand without a list round it."""
    if given is None:
        return []
    if not _is_list(given) or (len(given) and (is_number(given[0]) or _is_point(given[0]))):
        return [given]
    if len(given) > MOST_SHAPES:
        raise InputError(f"There are {len(given)} polygons to ignore. Give at most {MOST_SHAPES}.")
    return list(given)


def _is_point(value: Any) -> bool:
    return _is_list(value) and len(value) == 2 and is_number(value[0])


def _roi(value: Any) -> Box:
    if _is_list(value) and len(value) == 4 and all(is_number(v) and 0 <= v < FARTHEST and v == int(v) for v in value):
        left, top, right, bottom = map(int, value)
        if min(right - left, bottom - top) >= SMALLEST_ROI:
            return left, top, right, bottom
    raise InputError(
        f"The roi must be left, top, right and bottom in whole pixels, at least {SMALLEST_ROI} apart, "
        "such as 100,0,500,480."
    )


def _named(kind: str, given: Any, checked: Callable[[str, Any], Polygon]) -> Mapping[str, Polygon]:
    pairs = list(given.items()) if isinstance(given, Mapping) else () if given is None else given
    if not _is_list(pairs) or not all(_is_list(each) and len(each) == 2 and isinstance(each[0], str) for each in pairs):
        raise InputError(f"{kind}s must give each {kind}'s name, as text, and its points.")
    if len(pairs) > MOST_SHAPES:
        raise InputError(f"There are {len(pairs)} {kind}s. Give at most {MOST_SHAPES}.")
    shapes: dict[str, Polygon] = {}
    for typed, points in pairs:
        name = " ".join(unicodedata.normalize("NFC", typed).split())  # Names that look the same are the same.
        if not name:
            raise InputError(f"A {kind} has no name. Give it one, such as door.")
        if len(name) > LONGEST_NAME or re.search(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", name):
            raise InputError(
                f"The {kind} {name[:LONGEST_NAME]!r} needs a name of 1 to {LONGEST_NAME} plain characters."
            )
        if name in shapes:
            raise InputError(f"The {kind} {name!r} is given twice. Give each {kind} a name of its own.")
        shapes[name] = checked(f"The {kind} {name!r}", points)
    return MappingProxyType(shapes)


def _typed(what: str, text: str) -> list[float]:
    """Brackets, semicolons and spaces may set the points apart."""
    words = re.split(r" ?[,;] ?| ", " ".join(re.sub(r"[][()]", " ", text).split()).rstrip(",; "))
    for word in words if any(words) else ():
        if not re.fullmatch(r"[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?", word):
            fault = f"{word[:20]!r}, which is not a number" if word else "a gap between commas"
            raise InputError(f"{what} has {fault}. Give the x and y of each point, in pixels.")
    return [float(word) for word in words if word]


def _points(what: str, given: Any) -> list[Point]:
    given = _typed(what, given) if isinstance(given, str) else given
    values: Iterable[Any] = given if _is_list(given) else [None]
    if _is_list(given) and len(given) > MOST_POINTS * (2 if len(given) and is_number(given[0]) else 1):
        raise InputError(f"{what} has too many points. Give at most {MOST_POINTS}.")
    if all(_is_list(each) and len(each) == 2 for each in values):
        values = [value for each in values for value in each]
    if not all(map(is_number, values)):
        raise InputError(f"{what} is not a list of points. Give the x and y of each, as numbers.")
    if not all(-FARTHEST < value < FARTHEST for value in values):
        raise InputError(f"{what} has a number that is not finite, or is far outside any picture. Give pixels.")
    numbers = [float(value) for value in values]
    if len(numbers) % 2:
        raise InputError(f"{what} has an odd count of numbers, {len(numbers)}. Give the x and y of each point.")
    if numbers and min(numbers) >= 0 and 0 < max(numbers) <= 1:
        raise InputError(f"{what} lies within one pixel. Give pixels, not fractions of the picture.")
    return list(zip(numbers[::2], numbers[1::2], strict=True))


def _line(what: str, given: Any) -> Polygon:
    points = _points(what, given)
    if len(points) != 2:
        raise InputError(f"{what} needs two points, its ends, and has {len(points)}.")
    if abs(complex(*points[0]) - complex(*points[1])) < 1:
        raise InputError(f"{what} has no length. Move its ends apart.")
    return tuple(points)


def _polygon(what: str, given: Any) -> Polygon:
    points = _points(what, given)
    if len(points) < 3:
        raise InputError(f"{what} needs at least 3 points, its corners, and has {len(points)}.")
    # A double click repeats a corner, and many programs end with the first.
    polygon = tuple(a for a, b in edges(tuple(points)) if abs(complex(*a) - complex(*b)) > 1e-6)
    sides = edges(polygon)
    if sum(abs(turn(polygon[0], *side)) for side in sides) < 1:
        raise InputError(f"{what} has no area. Give corners that are not all in a row.")
    for (i, one), (j, other) in combinations(enumerate(sides), 2):
        if 1 < j - i < len(sides) - 1 and meet(*one, *other):
            raise InputError(f"{what} crosses itself. Give its corners in order, going round it.")
    return polygon
