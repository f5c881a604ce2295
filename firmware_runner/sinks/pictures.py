"""The picture of each event, visit and crossing, which is encoded once however many sinks want it."""

import threading
from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.imaging.coarse import at_full_size
from kinegrove.edge.results import Crossing, Event, Visit
from kinegrove.firmware_runner.overlay.snapshot import marked_jpeg
from kinegrove.firmware_runner.video.reading import Frame


def begins(result: Event | Visit | Crossing) -> bool:
    """An end has no picture, since its actor may have gone."""
    return isinstance(result, Crossing) or result.state == "start"


class Picture:
    """It holds its frame until `jpeg` is first called, which any thread may do."""

    def __init__(self, image: NDArray[np.uint8], xyxy: tuple[float, ...]) -> None:
        self._content: NDArray[np.uint8] | bytes = image
        self._xyxy, self._lock = xyxy, threading.Lock()

    @property
    def encoded(self) -> bool:
        return isinstance(self._content, bytes)

    def jpeg(self) -> bytes:
        with self._lock:
            if not isinstance(self._content, bytes):
                self._content = marked_jpeg(self._content, self._xyxy)
            return self._content


class Pictures:
    """Shared by the sinks of one loop, which each show it what they are given to write.

    `in_colour` gives the latest frame in colour, so that a source need not convert every frame for these few.
    """

    def __init__(self, in_colour: Callable[[], NDArray[np.uint8] | None] = lambda: None) -> None:
        self._in_colour = in_colour
        self._frame: Frame | None = None
        self._image: NDArray[np.uint8] | None = None
        self._taken: dict[tuple[float, ...], Picture] = {}

    def see(self, frame: Frame | None) -> None:
        if frame is not None and frame is not self._frame:
            self._frame, self._image, self._taken = frame, None, {}

    def of(self, xyxy: Iterable[float]) -> Picture | None:
        """The latest frame, with that box marked."""
        if self._frame is None:
            return None
        if self._image is None:
            image = at_full_size(self._frame.image)
            colour = self._in_colour() if image.ndim == 2 else None
            self._image = colour if colour is not None and colour.shape[:2] == image.shape else image
        box = tuple(map(float, xyxy))
        return self._taken.setdefault(box, Picture(self._image, box))
