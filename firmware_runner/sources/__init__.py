"""Sources that do not wait for their reader: cameras, and the files and pipes that stand in for them."""

from dataclasses import dataclass
from typing import Protocol

from kinegrove.firmware_runner.video.reading import Frame


@dataclass(frozen=True, slots=True)
class LiveFrame(Frame):
    """`time` rises strictly over the whole run, outages included. `timestamp` is the Unix time of its arrival.

    `after_gap` says that it does not continue the frame before: the camera was away, or a loop began again.
    """

    timestamp: float
    after_gap: bool


class LiveSource(Protocol):
    """Reads ahead by itself, and drops what its reader is too slow for. The counts run from the start."""

    connected: bool  # Whether frames are coming.
    trouble: str  # If they are not, the latest cause and its fix.
    ended: bool  # No frame is left, and none will come. Never so for a camera.
    stuck: bool  # Reading has hung, in a way that only a restart of the process can cure.
    dropped: int  # Frames that had waited too long.
    skipped: int  # Frames passed over for `not_before`.
    reconnects: int

    def open(self) -> None:
        """Start reading. A fault that waiting cannot cure raises `InputError`, here or in the first `take`s."""

    def take(self, timeout: float, not_before: float = 0.0) -> LiveFrame | None:
        """The next frame whose time is at least `not_before`, or None if none comes within `timeout` seconds."""

    def close(self) -> None: ...
