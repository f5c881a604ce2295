"""Shows a picture as another camera, in other light, might have taken it."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

GREY_SHARE = 0.25  # So that a model uses colour where there is some, and copes where there is none.


def recolour(image: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
    """A BGR image with another gamma, contrast and white balance; sometimes blurred, and sometimes made grey."""
    levels = np.linspace(0, 1, 256)[:, None] ** (1.5 ** rng.uniform(-1, 1))
    levels = ((levels - 0.45) * rng.uniform(0.6, 1.2) + 0.45) * rng.uniform(0.94, 1.06, 3)
    image = cv2.LUT(image, np.rint(255 * levels.clip(0, 1)).astype(np.uint8).reshape(1, 256, 3))
    if rng.random() < 0.2:
        image = cv2.blur(image, (3, 3))
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if rng.random() < GREY_SHARE else image
