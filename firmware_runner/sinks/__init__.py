"""Where results go. Each sink has a module of its own, so that only those in use are imported."""

from collections.abc import Sequence
from typing import Protocol

from kinegrove.edge.results import Result
from kinegrove.firmware_runner.video.reading import Frame


class Sink(Protocol):
    """Touches no file until it is opened."""

    def open(self) -> None: ...

    def write(self, frame: Frame | None, results: Sequence[Result]) -> None:
        """Take a frame and its results, often none. It must not wait for the network.

        `frame` is None for results that come between frames or after the last, and twice a second in an outage.
        """

    def close(self) -> None: ...
