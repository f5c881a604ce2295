"""The whole picture as one actor, as the paper has it, and as models of format 1 learned it."""

from collections.abc import Callable, Iterator
from typing import Generic

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.action.resample import Resampler
from kinegrove.edge.action.settings import FeatureSettings
from kinegrove.edge.action.stream import Followed, Hop, W
from kinegrove.edge.runner import Lap


class WholePicture(Generic[W]):
    """The arguments are those of `Actors`."""

    def __init__(
        self,
        settings: FeatureSettings,
        make: Callable[[tuple[int, int]], W],
        lap: Lap,
        shape: tuple[int, ...],
        start: float,
    ) -> None:
        self._resampler = Resampler(settings.rate, settings.rows, shape, start)
        self._window, self._lap, self._shape = make(self._resampler.size), lap, shape
        self._window.clear()
        self._hop, self._late = settings.hop, -min(settings.snippet, settings.rate)
        self._pending: float | None = None
        self.continues = self._resampler.continues

    def grain(self, acts: Callable[[W], bool]) -> int:
        return 1

    def reserve(self) -> None:
        """It has all that it needs."""

    def push(self, image: NDArray[np.uint8], time: float) -> Iterator[Hop[W]]:
        self._shape = image.shape
        for frame, tick in self._resampler.push(image, time):
            self._lap("resample")
            self._window.advance(frame, None)
            self._late, self._pending = self._late + 1, tick
            if self._late >= 0 and self._late % self._hop == 0:
                yield from self.flush()
        self._lap("resample")

    def flush(self) -> Iterator[Hop[W]]:
        time, self._pending = self._pending, None
        if time is not None:
            yield Hop(time, [Followed(1, (0.0, 0.0, float(self._shape[1]), float(self._shape[0])), self._window)])
