"""Drawn rooms, as a fixed camera sees them."""

import cv2
import numpy as np


def room(seed, size=(96, 128)):
    """A BGR picture of furniture."""
    rng, image = np.random.default_rng([seed, 7]), np.full((*size, 3), 128, np.uint8)
    for _ in range(40):
        x, y, width, height = rng.integers([-10, -10, 6, 6], [size[1], size[0], 40, 40]).tolist()
        cv2.rectangle(
            image, (x, y), (x + width, y + height), (rng.integers(60, 200) + rng.integers(-25, 25, 3)).tolist(), -1
        )
    return image


def frame(image, rng, light=1.0):
    return np.clip(light * image + rng.normal(0, 2, image.shape), 0, 255).astype(np.uint8)


def door(is_open, rng, light=1.0):
    image = room(0)
    image[20:90, 50:80] = 25 if is_open else (60, 110, 170)
    return frame(image, rng, light)


def hatched(direction, rng):
    """A room behind stripes that rise to the right (1), fall (-1) or lie level (0)."""
    y, x = np.indices((96, 128))
    stripes = 50 * np.sin((y + direction * x) / rng.uniform(1.5, 2.5) + rng.uniform(0, 6))
    return frame(room(rng.integers(1 << 30)) / 2 + 64 + stripes[..., None], rng)


def save(folder, images):
    """`images` has a list for each class."""
    for name, own in images.items():
        (folder / name).mkdir(parents=True, exist_ok=True)
        for number, image in enumerate(own):
            cv2.imwrite(str(folder / name / f"{number}.png"), image)
    return folder
