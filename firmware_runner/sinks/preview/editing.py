"""The runner's side of drawing on the page: the layout as JSON, and changes to it."""

import secrets
import tomllib
from collections.abc import Sequence
from typing import Any

from kinegrove.edge.errors import InputError
from kinegrove.edge.tracking.counting import Counts
from kinegrove.edge.tracking.geometry import Polygon
from kinegrove.edge.tracking.layout import Layout
from kinegrove.firmware_runner.telemetry.status import Status

Size = tuple[int, int]  # Height and width.


class Editor:
    """Names go in lists, never as keys, since JavaScript reorders some keys and drops others. Not thread-safe."""

    def __init__(self, status: Status) -> None:
        self._status = status
        self._run, self._revision = secrets.token_hex(8), 0  # By these a page knows a restart, and a stale reply.
        self._drawn: tuple[Layout, Size] | None = None
        self._described: tuple[Layout, Size] | None = None
        self._description: dict[str, Any] = {}

    def describe(self, layout: Layout, size: Size) -> dict[str, Any]:
        """For a frame of `size` on which `layout` lay. A change shows at once, though no frame has come since."""
        if self._drawn:
            layout = self._drawn[0].scaled(self._drawn[1], size)
        if self._described != (layout, size):
            self._described, self._description = (layout, size), _description(layout, size)
        return {"run": self._run, "revision": self._revision, **self._description}

    def change(self, change: Any, size: Size) -> dict[str, Any]:
        """Hands the loop a layout that was drawn on frames of `size`, or raises InputError."""
        given = change.get("layout") if isinstance(change, dict) else None
        if not isinstance(given, dict) or given.keys() != {"roi", "zones", "lines", "ignore"}:
            raise InputError("A change must give a size, and a layout of roi, zones, lines and ignore.")
        if change.get("size") != list(size):
            raise InputError(f"The picture is now {size[1]}x{size[0]}. Check the shapes, and apply them again.")
        layout = Layout(**given)
        self._status.redraw(layout, size)
        self._drawn, self._revision = (layout, size), self._revision + 1
        return self.describe(layout, size)


def tallies(counts: Counts) -> list[dict[str, Any]]:
    """One for each zone and line. The zone without a name is the whole picture."""
    zones = [
        {"kind": "zone", "name": name, "occupancy": occupancy, "visits": counts.visits[name]}
        for name, occupancy in counts.occupancy.items()
    ]
    return zones + [{"kind": "line", "name": name, **totals} for name, totals in counts.crossings.items()]


def _description(layout: Layout, size: Size) -> dict[str, Any]:
    settings, unfit = "".join(f"{line}\n" for line in layout.settings()), ""
    try:  # Smaller frames can shrink a shape to less than `run` takes.
        Layout(**tomllib.loads(settings)).check_inside(size)
    except InputError as error:
        settings, unfit = "", f"This cannot be saved for frames of {size[1]}x{size[0]}. {error}"
    shapes = {
        "zones": [(name, _hundredths(points)) for name, points in layout.zones.items()],
        "lines": [(name, _hundredths(points)) for name, points in layout.lines.items()],
        "ignore": [_hundredths(points) for points in layout.ignore],
        "roi": layout.roi,
    }
    return {"size": size, "layout": shapes, "settings": settings, "unfit": unfit}


def _hundredths(points: Polygon) -> Sequence[Sequence[float]]:
    """As the page rounds them, so that it can tell its own drawing."""
    return [[round(value, 2) for value in point] for point in points]
