"""The JSON record of a clip."""

import json
import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple, cast

from kinegrove.edge.errors import InputError
from kinegrove.edge.results import Xyxy
from kinegrove.firmware_runner.files.json_lines import encode

FORMAT, VERSION = "kinegrove-clip", 2
MAX_BYTES = 16 << 20
LARGEST = 10**12  # Of any number.

ClipType = Literal["event", "near_miss", "visit", "crossing"]
OWN_FIELDS: dict[ClipType, tuple[str, ...]] = {
    "event": ("margin", "zones"),
    "near_miss": ("margin", "zones"),
    "visit": ("zone", "points"),
    "crossing": ("line", "direction", "points"),
}


class Box(NamedTuple):
    """One actor or followed object, at `time` in the video."""

    time: float
    tracker_id: int
    xyxy: Xyxy
    label: str
    confidence: float


@dataclass(frozen=True, slots=True, kw_only=True)
class ClipRecord:
    """`time` is on the run's clock. `start`, `end` and the times of `boxes` are seconds of `video`, which is the name
    of a file in the same folder. `size` is the upright frame's width and height, and all boxes are in its pixels.
    """

    type: ClipType
    label: str
    tracker_id: int
    xyxy: Xyxy
    confidence: float | None
    margin: float | None = None
    zones: tuple[str, ...] = ()
    zone: str | None = None
    line: str | None = None
    direction: Literal["in", "out"] | None = None
    points: tuple[tuple[float, float], ...] = ()  # Of the zone or line.
    source: str
    time: float
    timestamp: str | None
    video: str
    size: tuple[int, int]
    seconds: float
    start: float
    end: float
    boxes: tuple[Box, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """With only those of `OWN_FIELDS` that its type has."""
        others = {key for keys in OWN_FIELDS.values() for key in keys} - {*OWN_FIELDS[self.type]}
        fields = {key: getattr(self, key) for key in self.__dataclass_fields__ if key not in others}
        return {"format": FORMAT, "version": VERSION, **fields, "boxes": [box._asdict() for box in self.boxes]}


def write_record(path: str | Path, record: ClipRecord) -> None:
    with open(path, "wb") as file:
        file.write(encode(record.to_dict()) + b"\n")


def read_record(path: str | Path, *, boxes: bool = True) -> ClipRecord:
    """Raises InputError unless the file is a whole and sound record. Fields that it does not know are passed over,
    and so are its `boxes` if they are not wanted.
    """
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    try:
        if len(data) > MAX_BYTES:
            raise ValueError(f"it is over {MAX_BYTES >> 20} MB")
        return _record(_Map(json.loads(data)), boxes)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not the record of a clip: {error}.") from None


class _Map:
    """A JSON object, read with checks. Each fault is a ValueError."""

    def __init__(self, content: Any) -> None:
        if not isinstance(content, dict):
            raise ValueError("it, or one of its boxes, is not a JSON object")
        self.get = content.get

    def checked(self, key: str, holds: object, wanted: str) -> Any:
        if not holds:
            raise ValueError(f"`{key}` must be {wanted}")
        return self.get(key)

    def text(self, key: str) -> str:
        return str(self.checked(key, isinstance(self.get(key), str), "text"))

    def choice(self, key: str, *options: object) -> Any:
        return self.checked(key, self.get(key) in options, " or ".join(map(json.dumps, options)))

    def number(self, key: str, low: float = 0, high: float = LARGEST) -> float:
        return float(self.checked(key, _within(self.get(key), low, high), f"a number from {low:g} to {high:g}"))

    def whole(self, key: str) -> int:
        return int(self.checked(key, self.number(key).is_integer(), "a whole number"))

    def list(self, key: str) -> list[Any]:
        return list(self.checked(key, isinstance(self.get(key), list), "a list"))

    def xyxy(self) -> Xyxy:
        sides = self.list("xyxy")
        numbers = len(sides) == 4 and all(_within(side, -LARGEST, LARGEST) for side in sides)
        self.checked("xyxy", numbers and sides[0] <= sides[2] and sides[1] <= sides[3], "left, top, right and bottom")
        return cast(Xyxy, tuple(map(float, sides)))


def _within(value: Any, low: float, high: float) -> bool:
    return type(value) in (int, float) and low <= value <= high


def _record(fields: _Map, boxes: bool) -> ClipRecord:
    fields.choice("format", FORMAT)
    fields.checked("version", fields.get("version") == VERSION, f"{VERSION}. A later one needs a later kinegrove")
    kind, size, seconds = fields.choice("type", *OWN_FIELDS), fields.list("size"), fields.number("seconds")
    sized = len(size) == 2 and all(_within(side, 1, LARGEST) and side == int(side) for side in size)
    fields.checked("size", sized, "a width and a height")
    plain = re.fullmatch(r"\w[\w.-]{0,200}\.mp4", fields.text("video"), re.ASCII)
    start = fields.number("start", 0, seconds)
    return ClipRecord(
        type=kind,
        label=fields.text("label"),
        tracker_id=fields.whole("tracker_id"),
        xyxy=fields.xyxy(),
        confidence=None if fields.get("confidence") is None else fields.number("confidence", 0, 1),
        source=fields.text("source"),
        time=fields.number("time"),
        timestamp=_timestamp(fields),
        video=fields.checked("video", plain, "the plain name of an .mp4 file in the same folder"),
        size=(int(size[0]), int(size[1])),
        seconds=seconds,
        start=start,
        end=fields.number("end", start, seconds),
        boxes=tuple(_box(_Map(each), seconds) for each in fields.list("boxes")) if boxes else (),
        **_own_fields(fields, kind),
    )


def _own_fields(fields: _Map, kind: ClipType) -> dict[str, Any]:
    if kind == "visit":
        return {"zone": None if fields.get("zone") is None else fields.text("zone"), "points": _points(fields)}
    if kind == "crossing":
        return {
            "line": fields.text("line"),
            "direction": fields.choice("direction", "in", "out"),
            "points": _points(fields),
        }
    zones = fields.checked("zones", all(isinstance(zone, str) for zone in fields.list("zones")), "a list of names")
    margin = None if fields.get("margin") is None else fields.number("margin", -LARGEST)
    return {"margin": margin, "zones": tuple(zones)}


def _points(fields: _Map) -> tuple[tuple[float, float], ...]:
    points = fields.list("points")
    pairs = all(isinstance(p, list) and len(p) == 2 and all(_within(v, -LARGEST, LARGEST) for v in p) for p in points)
    return tuple((float(x), float(y)) for x, y in fields.checked("points", pairs, "a list of x and y"))


def _timestamp(fields: _Map) -> str | None:
    if fields.get("timestamp") is None:
        return None
    text = fields.text("timestamp")
    try:
        zoned = datetime.fromisoformat(text).tzinfo
    except ValueError:
        zoned = None
    return str(fields.checked("timestamp", zoned, "null, or a time such as 2026-03-01T09:30:00.000+01:00"))


def _box(fields: _Map, seconds: float) -> Box:
    time, confidence = fields.number("time", 0, seconds), fields.number("confidence", 0, 1)
    return Box(time, fields.whole("tracker_id"), fields.xyxy(), fields.text("label"), confidence)
