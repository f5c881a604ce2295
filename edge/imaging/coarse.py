"""Frames that were decoded smaller than they are, as a runner's `grain` allowed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

SCALE = 4


class Coarse(np.ndarray[Any, np.dtype[np.uint8]]):
    """A grey image, each of whose pixels stands for `SCALE` x `SCALE` of the frame's. Boxes stay in the frame's."""


def frame_shape(image: NDArray[np.uint8]) -> tuple[int, ...]:
    return (SCALE * image.shape[0], SCALE * image.shape[1]) if isinstance(image, Coarse) else image.shape


def at_full_size(image: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return np.asarray(image).repeat(SCALE, axis=0).repeat(SCALE, axis=1) if isinstance(image, Coarse) else image
