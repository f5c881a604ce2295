"""The part of the picture that is watched."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from edge.errors import InputError
from edge.results import Detections, Poses, Result


class Region:
    """`xyxy` is left, top, right and bottom in pixels of the first frame, or None for all of it.

    If the frames change size, the region scales with them. `bounds` is where it lay in the latest.
    """

    def __init__(self, xyxy: tuple[int, int, int, int] | None) -> None:
        self._xyxy = self.bounds = xyxy
        self._first: tuple[int, int] | None = None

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
        self.bounds = left, top, right, bottom
        return np.ascontiguousarray(image[top:bottom, left:right])

    def restore(self, results: list[Result]) -> list[Result]:
        """Results of a crop, in pixels of the whole frame."""
        if self.bounds is None:
            return results
        return [_moved(result, *self.bounds[:2]) for result in results]


def _moved(result: Result, x: int, y: int) -> Result:
    if isinstance(result, Poses):
        result = replace(result, keypoints=result.keypoints + np.array([x, y, 0], np.float32))
    if isinstance(result, Poses | Detections):
        result = replace(result, xyxy=result.xyxy + np.array([x, y, x, y], np.float32))
    return result
