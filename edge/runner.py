"""What a task's runner is given, and what it must do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.imaging.pyramid import Pyramid
from kinegrove.edge.results import Result

R = TypeVar("R", bound=Result)

LONGEST_GAP = 1.5  # Seconds between two frames of one unbroken stream.

Lap = Callable[[str], None]  # Called with a stage's name when that stage ends.


def no_lap(stage: str) -> None:
    """The timer of a caller that wants no times."""


class SharedFrame(NamedTuple):
    """`image` is grey or BGR, and `time` in seconds. There is a `pyramid` unless all tasks are temporal."""

    image: NDArray[np.uint8]
    time: float
    pyramid: Pyramid | None


class Runner(Protocol):
    """Runs a model on one stream, and holds all that changes."""

    event_labels: tuple[str, ...]  # The classes that can make an event.

    @property
    def grain(self) -> int:
        """How many pixels each way could be merged into one in the next frame, with no loss to it."""

    def reserve(self, shape: tuple[int, ...]) -> object:
        """The buffers that frames of this shape need."""

    def push(self, frame: SharedFrame) -> Sequence[Result]:
        """The results that are now due."""

    def flush(self) -> Sequence[Result]:
        """End the stream: return what is pending, and forget all frames."""


class PictureRunner(ABC, Generic[R]):
    """A `Runner` that gives one result for each frame, and so can also take stills."""

    event_labels: tuple[str, ...] = ()
    grain = 1

    @abstractmethod
    def __call__(self, pyramid: Pyramid, time: float) -> R: ...

    def still(self, pyramid: Pyramid) -> R:
        """The stream is not affected."""
        return self(pyramid, 0.0)

    def push(self, frame: SharedFrame) -> Sequence[Result]:
        assert frame.pyramid
        return [self(frame.pyramid, frame.time)]

    def flush(self) -> Sequence[Result]:
        return []
