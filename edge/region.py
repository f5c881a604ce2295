"""The part of the picture that is watched: it goes round a pipeline, between whole frames and whole results."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.imaging.coarse import SCALE, Coarse, frame_shape
from kinegrove.edge.results import Crop, Detections, Event, Poses, Result, Segments
from kinegrove.edge.tracking.counting import Counter, Counts
from kinegrove.edge.tracking.geometry import filled
from kinegrove.edge.tracking.layout import Layout

GREY = 128


class Region:
    """The layout is given in pixels of the first frame, and scales if frames change size.

    `layout` is as it lies in the latest frame, and `size` is that frame's height and width.
    """

    def __init__(self, layout: Layout | None = None, min_stay: float | None = None) -> None:
        self._given = self.layout = layout or Layout()
        self._given_size: tuple[int, int] | None = None
        self.size: tuple[int, int] | None = None
        self._ignored: NDArray[np.bool_] | None = None  # Of the crop.
        self._paint: NDArray[np.bool_] | None = None
        self._touched: NDArray[np.bool_] | None = None  # The pixels of a coarse image that hold any ignored one.
        self._counter = Counter(self.layout, min_stay)

    @property
    def counts(self) -> Counts:
        return self._counter.counts

    def grain(self, of_crop: int) -> int:
        """That of the whole frame. Merged pixels would not line up with the edges of a crop."""
        return 1 if self.layout.roi else of_crop

    def crop(self, image: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """What the tasks may see. `image` is left as it is."""
        shape = frame_shape(image)
        if (size := (shape[0], shape[1])) != self.size:
            if self._given_size is None:
                self._given.check_inside(size)
                self._given_size = size
            self._lay(self._given.scaled(self._given_size, size), size)
            self._counter.resize(self.layout, size)
        if self.layout.roi is None and self._ignored is None:
            return image
        left, top, right, bottom = self.layout.view(size)
        part = image[top:bottom, left:right].copy()
        if self._ignored is not None and isinstance(part, Coarse):
            if self._touched is None:
                self._touched = np.asarray(self._ignored.reshape(len(part), SCALE, -1, SCALE).any(axis=(1, 3)))
            np.copyto(part, GREY, where=self._touched)
        elif self._ignored is not None:
            # With a mask of the image's own shape, nothing is broadcast.
            if part.ndim == 3 and self._paint is None:
                self._paint = np.repeat(self._ignored, 3).reshape(part.shape)
            np.copyto(part, GREY, where=self._paint if part.ndim == 3 else self._ignored)
        return part

    def restore(self, results: list[Result]) -> list[Result]:
        """Results of a crop in pixels of the whole frame, less what is ignored, and with their visits and crossings.

        Events get their zones. Masks that a side task began before the frames changed size fit nowhere, so their
        results are left out.
        """
        restored: list[Result] = []
        for result in results:
            if placed := self._placed(result):
                if isinstance(placed, Event) and self.layout.zones:
                    placed = replace(placed, zones=self.layout.zones_of(placed.xyxy, self.size))
                restored.append(self._counted(placed) if self.layout.ignore else placed)
                if isinstance(placed, Detections):
                    restored += self._counter.push(placed)
        return restored

    def flush(self) -> list[Result]:
        """The stream is over or broken: ends every visit. The totals stay."""
        return [*self._counter.flush()]

    def shows_the_same(self, layout: Layout, size: tuple[int, int]) -> bool:
        """Whether the tasks would see the same pixels after `redraw`. If not, their stream must be ended first."""
        new = layout.scaled(size, self.size or size)
        return (new.roi, new.ignore) == (self.layout.roi, self.layout.ignore)

    def redraw(self, layout: Layout, size: tuple[int, int]) -> list[Result]:
        """Adopts a layout that was drawn on a frame of `size`. Ends the visits of zones that are gone."""
        self._given, self._given_size, now = layout, size, self.size or size
        self._lay(layout.scaled(size, now), now)
        return [*self._counter.redraw(self.layout, now)]

    def _lay(self, layout: Layout, size: tuple[int, int]) -> None:
        self.layout, self.size, self._paint, self._touched = layout, size, None, None
        left, top, right, bottom = layout.view(size)
        self._crop = Crop(left, top, (bottom - top, right - left), size)
        self._ignored = filled(layout.ignore, size)[top:bottom, left:right] if layout.ignore else None

    def _counted(self, result: Result) -> Result:
        return result._only(self._counter.counted(result.xyxy)) if isinstance(result, Detections | Poses) else result

    def _placed(self, result: Result) -> Result | None:
        if isinstance(result, Segments) and self._ignored is not None:
            if result.mask.shape != self._ignored.shape:
                return None
            result = result._without(self._ignored)
        return result._placed(self._crop) if self.layout.roi and self.size else result
