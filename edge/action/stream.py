"""What the two ways of watching a stream have in common: by actors, and as a whole picture."""

from collections.abc import Callable, Iterator
from typing import Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.results import Xyxy

Inside = tuple[int, int, int, int]  # Left, top, right and bottom, in pixels of a window.


class Viewer(Protocol):
    """Takes one actor's small grey frames. On a device that is a `Window`; training records them first."""

    def share(self, other: Self) -> None:
        """It may use the scratch of that one."""

    def clear(self) -> None:
        """What follows is of another actor."""

    def restart(self) -> None:
        """The next frame is cut from another place, or at another size."""

    def prime(self, frame: NDArray[np.uint8]) -> None:
        """A frame from before the restart, which is not counted again."""

    def advance(self, frame: NDArray[np.uint8], box: Inside | None) -> None:
        """Only points in the `box` count, if there is one."""

    def rest(self, frames: int) -> None:
        """So many went by, in which nothing moved."""


W = TypeVar("W", bound=Viewer)


class Followed(NamedTuple, Generic[W]):
    """`xyxy` is in pixels of the frame."""

    tracker_id: int
    xyxy: Xyxy
    window: W


class Hop(NamedTuple, Generic[W]):
    """A result is due at `time`. An actor that was in the last hop and is not in this one has gone for good."""

    time: float
    actors: list[Followed[W]]


class Stream(Protocol[W]):
    def grain(self, acts: Callable[[W], bool]) -> int:
        """As `Runner.grain`. `acts` tells whether there is enough motion in a window to be classified."""

    def reserve(self) -> None:
        """Make every buffer that it could need."""

    def continues(self, shape: tuple[int, ...], time: float) -> bool: ...

    def push(self, image: NDArray[np.uint8], time: float) -> Iterator[Hop[W]]:
        """Results are due within the first second, and then at every hop. Use each before taking the next."""

    def flush(self) -> Iterator[Hop[W]]: ...
