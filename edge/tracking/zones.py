"""One zone or one line, and where each track stands with it. Margins are in box sizes, and holds in seconds."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from kinegrove.edge.tracking.geometry import Polygon, contains, distance, edges, meeting, turn

ACROSS, DOWN = 0.1, 0.03  # A margin, as shares of a box's width and height.
HOLD = 0.15  # A box that is wrong for less than this moves nobody.
LEAVING = ((6.0, HOLD), (3.0, 5.0))  # A stay is over after either: so many margins outside, for so many seconds.
STRIDE = 10.0  # Margins, from one side of a line to the other. Someone who sways on the spot covers less.
FIRST_STRIDE = 4.0  # For a track's first crossing, which repeats none, and may have little room.

Direction = Literal["in", "out"]


class Observation(NamedTuple):
    """An object's place at `time`, and its margin in x and in y, all in pixels."""

    time: float
    x: float
    y: float
    across: float
    down: float


class Outline:
    def __init__(self, polygon: Polygon) -> None:
        self.edges, (xs, ys) = edges(polygon), zip(*polygon, strict=True)
        self._left, self._top, self._right, self._bottom = min(xs), min(ys), max(xs), max(ys)

    def holds(self, x: float, y: float) -> bool:
        return self._left <= x <= self._right and self._top <= y <= self._bottom and contains(self.edges, x, y)

    def margins(self, seen: Observation) -> float:
        """From the nearest edge."""
        return distance(self.edges, seen.x, seen.y, seen.across, seen.down)


class Stay:
    """A track in a zone, from its `first` sighting inside to its `last`. It is easy to begin and hard to end.

    Its hold runs from `before`. That may be the frame before the first, so that at a low rate one frame is enough.
    """

    def __init__(self, time: float, before: float) -> None:
        self.first = self.last = time
        self.label: str | None = None  # Set when its visit starts.
        self._before, self._away = before, [math.inf] * len(LEAVING)

    @property
    def held(self) -> bool:
        return self.last - self._before >= HOLD

    def inside(self, time: float) -> None:
        self.last, self._away = time, [math.inf] * len(LEAVING)

    def ends(self, time: float, margins: float) -> bool:
        """Takes a sighting that is so many margins outside."""
        if not self.held:
            return True
        rules = list(zip(LEAVING, self._away, strict=True))
        self._away = [min(since, time) if margins > far else math.inf for (far, _), since in rules]
        return any(time - since >= hold for (_, hold), since in zip(LEAVING, self._away, strict=True))


@dataclass(slots=True)
class Side:
    """A track and a line. It changes sides once it has been a margin over for a hold, and has come a stride.

    So someone who walks up and turns just beyond the line crosses it twice, and someone who sways on it, once at most.
    """

    right: bool  # The side that it is known to be on, for someone who goes from the line's first point to its second.
    now: float  # How many margins to the right it was last seen.
    farthest: float  # And the most that it has been on its own side.
    through: bool = False  # Whether it last went over between the line's ends, at a place that is not ignored.
    over_since: float = math.inf
    stride: float = FIRST_STRIDE

    @classmethod
    def of(cls, line: Polygon, seen: Observation) -> "Side":
        now = _to_the_right(line, seen)
        return cls(now > 0, now, abs(now))

    def step(self, line: Polygon, old: Observation, new: Observation, ignored: Iterable[Outline]) -> None:
        """The way between two sightings is taken to be straight, however long the track was hidden."""
        before, self.now = self.now, _to_the_right(line, new)
        over = -self.now if self.right else self.now
        self.farthest = max(self.farthest, -over)
        self.over_since = min(self.over_since, new.time) if over > max(1, self.stride - self.farthest) else math.inf
        if (before > 0) != (self.now > 0):
            at = meeting(line[0], line[1], (old.x, old.y), (new.x, new.y))
            self.through = at is not None and not any(each.holds(*at) for each in ignored)

    def settle(self, time: float) -> Direction | None:
        return self._change() if time - self.over_since >= HOLD else None

    def finish(self) -> Direction | None:
        """The track is over, so a crossing that it had begun can get no surer."""
        over = self.right != (self.now > 0)
        return self._change() if over and self.farthest + abs(self.now) >= self.stride else None

    def _change(self) -> Direction | None:
        self.right, self.farthest, self.over_since, self.stride = not self.right, abs(self.now), math.inf, STRIDE
        return None if not self.through else "in" if self.right else "out"


def _to_the_right(line: Polygon, seen: Observation) -> float:
    a, b = line
    margin = math.hypot((b[0] - a[0]) * seen.down, (b[1] - a[1]) * seen.across)  # Times the line's length.
    return margin and turn(a, b, (seen.x, seen.y)) / margin
