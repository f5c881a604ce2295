"""What a run knows about itself."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from edge.results import Result


def iso_time(unix_time: float) -> str:
    """Local time with its offset, to the millisecond."""
    return datetime.fromtimestamp(unix_time).astimezone().isoformat(timespec="milliseconds")


@dataclass(slots=True)
class Status:
    """The loop writes it, and sinks read it. Each field is replaced whole, so other threads may read it too."""

    tasks: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()  # The classes that make events. A new bundle may change them.
    region: tuple[int, int, int, int] | None = None  # Left, top, right and bottom of what is watched, in pixels.
    origin: float | None = None  # For a live source, the Unix time of `time` 0, going by the latest frame.
    connected: bool = True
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
