"""What a run knows about itself."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from kinegrove.edge.bundle.models import Bundle
from kinegrove.edge.results import Result
from kinegrove.edge.tasks import IMAGE, SEGMENT


def iso_time(unix_time: float) -> str:
    """Local time with its offset, to the millisecond."""
    return datetime.fromtimestamp(unix_time).astimezone().isoformat(timespec="milliseconds")


class SceneClasses(NamedTuple):
    """Those of the tasks `image` and `segment`, where they are run. `several` image labels may hold at once."""

    image: tuple[str, ...] = ()
    several: bool = False
    segment: tuple[str, ...] = ()

    @classmethod
    def of(cls, bundle: Bundle, tasks: Collection[str]) -> "SceneClasses":
        image = bundle.model(IMAGE) if IMAGE.name in tasks else None
        segment = tuple(bundle.model(SEGMENT).classes) if SEGMENT.name in tasks else ()
        return cls(tuple(image.classes), image.several, segment) if image else cls(segment=segment)


@dataclass(slots=True)
class Status:
    """The loop writes it, and sinks read it. Each field is replaced whole, so other threads may read it too."""

    tasks: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()  # The classes that make events. A new bundle may change them.
    classes: SceneClasses = field(default_factory=SceneClasses)  # And these.
    region: tuple[int, int, int, int] | None = None  # Left, top, right and bottom of what is watched, in pixels.
    origin: float | None = None  # For a live source, the Unix time of `time` 0, going by the latest frame.
    connected: bool = True
    trouble: str = ""  # Why the source is not connected, and the fix.
    still: bool = False
    frames: int = 0
    dropped: int = 0
    skipped: int = 0
    reconnects: int = 0
    speed: dict[str, Any] | None = None  # The latest record of the FPS log.

    def line(self, result: Result) -> dict[str, Any]:
        """The record that is written or published for `result`."""
        record = result.to_dict()
        if self.origin is not None:
            record["timestamp"] = iso_time(self.origin + result.time)
        return record
