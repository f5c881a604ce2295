"""The part of the picture that is watched."""

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.errors import InputError
from kinegrove.edge.results import Crop, Result


class Region:
    """`xyxy` is left, top, right and bottom in pixels of the first frame, or None for all of it.

    If the frames change size, the region scales with them. `bounds` is where it lay in the latest.
    """

    def __init__(self, xyxy: tuple[int, int, int, int] | None) -> None:
        self._xyxy = self.bounds = xyxy
        self._first: tuple[int, int] | None = None
        self._size = 0, 0

    def crop(self, image: NDArray[np.uint8]) -> NDArray[np.uint8]:
        if self._xyxy is None:
            return image
        height, width = image.shape[:2]
        left, top, right, bottom = self._xyxy
        if self._first is None:
            if right > width or bottom > height:
                raise InputError(
                    f"--roi {left},{top},{right},{bottom} reaches outside the {width}x{height} picture. "
                    "Give left, top, right and bottom, in pixels."
                )
            self._first = width, height
        across, down = self._first
        left, right = left * width // across, -(-right * width // across)
        top, bottom = top * height // down, -(-bottom * height // down)
        self.bounds, self._size = (left, top, right, bottom), (height, width)
        return np.ascontiguousarray(image[top:bottom, left:right])

    def restore(self, results: list[Result]) -> list[Result]:
        """Results of a crop, in pixels of the whole frame.

        Masks that a side task began before the frames changed size fit nowhere, so their results are left out.
        """
        if self.bounds is None:
            return results
        left, top, right, bottom = self.bounds
        crop = Crop(left, top, (bottom - top, right - left), self._size)
        return [placed for result in results if (placed := result._placed(crop))]
