"""The part of the picture that is watched."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from edge.errors import InputError
from edge.results import UNLABELLED, BoxMasks, Detections, Poses, Result, Segments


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
        fitting = (result for result in results if _mask_size(result) in (None, (bottom - top, right - left)))
        return [_moved(result, left, top, self._size) for result in fitting]


def _mask_size(result: Result) -> tuple[int, ...] | None:
    if isinstance(result, Segments):
        return result.mask.shape
    return result._masks.size if isinstance(result, Detections) and result._masks else None


def _moved(result: Result, x: int, y: int, size: tuple[int, int]) -> Result:
    if isinstance(result, Segments):
        whole = np.full(size, UNLABELLED, np.uint8)
        whole[y : y + len(result.mask), x : x + result.mask.shape[1]] = result.mask
        return replace(result, mask=whole)
    if isinstance(result, Poses):
        result = replace(result, keypoints=result.keypoints + np.array([x, y, 0], np.float32))
    if isinstance(result, Detections) and result._masks:
        result = replace(result, _masks=BoxMasks(result._masks.patches, size))
    if isinstance(result, Poses | Detections):
        result = replace(result, xyxy=_moved_boxes(result.xyxy, np.array([x, y, x, y], np.float32)))
    return result


def _moved_boxes(xyxy: NDArray[np.float32], offset: NDArray[np.float32]) -> NDArray[np.float32]:
    """No side is rounded onto a whole number, which would change the pixels that a box's mask covers."""
    low, high = np.floor(xyxy) + offset, np.ceil(xyxy) + offset
    moved = xyxy + offset
    return moved.clip(np.nextafter(low, high), np.nextafter(high, low), out=moved)
