"""Shows a picture as another camera, in other light, might have taken it."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

DEGRADED_SHARES = 0.15, 0.2, 0.25  # Negative, over-exposed and coarse.
DIM_SHARE, DIMMEST, NOISE = 0.3, 0.15, 3.0  # The last is the most deviation, in grey levels.
COMPRESSED_SHARE, QUALITIES = 0.3, (25, 80)
GREY_SHARE = 0.25  # So that a model uses colour where there is some, and copes where there is none.


def degrade(image: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
    """A BGR image that is sometimes a grey negative, so that a pale head on a dark coat is as good as the reverse, and
    sometimes over-exposed or enlarged from fewer pixels.
    """
    negative, bleached, coarse = rng.random(3) < DEGRADED_SHARES
    if negative:
        image = cv2.cvtColor(255 - cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    if bleached:
        image = cv2.convertScaleAbs(image, alpha=min(rng.uniform(150, 260) / (image.mean() + 1), 4))
    if coarse:
        small = np.ceil(np.array(image.shape[1::-1]) * rng.uniform(0.4, 0.8)).astype(int)
        image = cv2.resize(cv2.resize(image, tuple(small), interpolation=cv2.INTER_AREA), image.shape[1::-1])
    return image


def cheapen(image: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
    """A BGR or grey image that is sometimes under-exposed and noisy, and sometimes hard compressed."""
    if rng.random() < DIM_SHARE:
        noise = rng.standard_normal(image.shape[:2], np.float32) * np.float32(NOISE * rng.random() ** 2)
        dim = image * np.float32(DIMMEST ** rng.uniform(0.3, 1)) + (noise[..., None] if image.ndim == 3 else noise)
        image = np.rint(dim).clip(0, 255).astype(np.uint8)
    if rng.random() < COMPRESSED_SHARE:
        data = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(*QUALITIES))])[1]
        image = np.asarray(cv2.imdecode(data, cv2.IMREAD_UNCHANGED))
    return image


def recolour(image: NDArray[Any], rng: np.random.Generator, blurred_share: float = 0.2) -> NDArray[Any]:
    """A BGR image with another gamma, contrast and white balance; sometimes blurred, and sometimes made grey."""
    levels = np.linspace(0, 1, 256)[:, None] ** (1.5 ** rng.uniform(-1, 1))
    levels = ((levels - 0.45) * rng.uniform(0.6, 1.2) + 0.45) * rng.uniform(0.94, 1.06, 3)
    image = cv2.LUT(image, np.rint(255 * levels.clip(0, 1)).astype(np.uint8).reshape(1, 256, 3))
    if rng.random() < blurred_share:
        image = cv2.blur(image, (3, 3))
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if rng.random() < GREY_SHARE else image
