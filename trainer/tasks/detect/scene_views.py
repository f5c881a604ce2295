"""Shows a fixed camera's frames to a detector that is for that camera alone.

It need not allow for other distances, heights or angles, and can spend itself on all that the scene holds.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.detect.model import MIN_HEIGHTS
from kinegrove.edge.imaging.pyramid import Pyramid
from kinegrove.trainer.data.augment import cheapen, recolour
from kinegrove.trainer.data.boxes.geometry import areas
from kinegrove.trainer.tasks.detect.cameras import EXPOSURE, WHOLE_SHARES
from kinegrove.trainer.tasks.detect.scenes import Augmented, Scene
from kinegrove.trainer.tasks.detect.shapes import LEAST_OBJECTS

# The search starts at this share of that quantile of the heights. The few boxes under it are a teacher's least sure,
# and would cost the most time.
BELOW, SMALLEST = 0.9, 0.1
ZOOM, STRETCH = 1.15, 1.05
PART = 7  # A view's side, in least heights.
AIMED = 0.5  # The share of views round an object. Those alone would never show the places where nothing comes.
SHARP = 72  # Pixels. Objects that are all taller are learned at a smaller size.
HIDDEN = 0.5  # The share of objects with something in front.
# Its least and most left, top, width and height, in shares of the object's box.
POST, BOARD = ((-0.1, -0.2, 0.15, 1.4), (0.9, -0.2, 0.45, 1.4)), ((-0.4, -0.1, 0.6, 0.2), (0.4, 0.8, 1.3, 0.4))
OWN_LIGHT = 0.4  # The share of views whose colours are left as they are.


def least_height(heights: NDArray[Any]) -> int:
    """Of one class. Among a few boxes, the smallest may be a slip."""
    return int(
        np.clip(
            BELOW * np.quantile(heights, SMALLEST if len(heights) >= LEAST_OBJECTS else 0.5),
            MIN_HEIGHTS[0],
            MIN_HEIGHTS[1],
        )
    )


def _part(scene: Scene, size: NDArray[Any], min_height: float, rng: np.random.Generator) -> tuple[NDArray[Any], ...]:
    """Its top left corner, and its width and height."""
    focus = scene.objects[rng.choice(np.flatnonzero(scene.sought))] if scene.sought.any() else np.zeros(4)
    sides = np.ceil(np.maximum(PART * min_height, 2 * (focus[2:] - focus[:2]))).clip(1, size).astype(int)
    if scene.sought.any() and rng.random() < AIMED:
        corner = rng.uniform(np.minimum(focus[2:] - sides, focus[:2]), focus[:2])
    else:
        corner = rng.uniform(-sides / 2, size - sides / 2)
    return np.rint(corner).clip(0, size - sides).astype(int), sides


def _hide(image: NDArray[Any], scene: Scene, rng: np.random.Generator) -> NDArray[Any]:
    """A copy in which some objects are behind a post or a board, which is cut from anywhere in the picture."""
    hidden, size = image.copy(), np.array(image.shape[1::-1])
    for box in scene.objects[rng.random(len(scene.objects)) < HIDDEN]:
        shares = rng.uniform(*(POST if rng.random() < 0.5 else BOARD)) * np.tile(box[2:] - box[:2], 2)
        left, top = corner = (box[:2] + shares[:2]).clip(0, size - 1).astype(int)
        width, height = sides = np.minimum(shares[2:], size - corner).astype(int)
        x, y = rng.integers(size - sides + 1)
        hidden[top : top + height, left : left + width] = image[y : y + height, x : x + width]
    return hidden


def scene_view(scene: Scene, min_height: float, mirror: bool, rng: np.random.Generator) -> Augmented:
    """A part of the frame at about its own size, searched as finely as the camera will be."""
    image: NDArray[Any] = _hide(scene.read(), scene, rng)
    corner, sides = _part(scene, np.array(image.shape[1::-1]), min_height, rng)
    left, top = corner
    zoom = min(1, SHARP / min_height) * ZOOM ** rng.uniform(-1, 1)
    new = np.rint(sides * zoom * (STRETCH ** rng.uniform(-1, 1), 1)).clip(1, 8192).astype(int)
    part = image[top : top + sides[1], left : left + sides[0]]
    image = np.asarray(cv2.resize(part, tuple(new), interpolation=cv2.INTER_AREA if zoom < 0.7 else cv2.INTER_LINEAR))
    whole, ignored = (
        (boxes - np.tile(corner, 2)) * np.tile(new / sides, 2) for boxes in (scene.objects, scene.ignored)
    )
    if mirror and rng.random() < 0.5:
        image = np.ascontiguousarray(image[:, ::-1])
        whole, ignored = (boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (new[0], 0) * 2 for boxes in (whole, ignored))
    if rng.random() >= OWN_LIGHT:
        image = cheapen(recolour(image, rng), rng)
    objects = whole.clip(0, np.tile(new, 2))
    wide, tall = ((objects[:, 2:] - objects[:, :2]) / (whole[:, 2:] - whole[:, :2])).T
    least, heights = min_height * zoom, objects[:, 3] - objects[:, 1]
    sought = scene.sought & (wide >= WHOLE_SHARES[0]) & (tall >= WHOLE_SHARES[1]) & (heights >= 0.8 * least)
    slight, pyramid = areas(objects) < 0.2 * areas(whole), Pyramid(image.shape).load(image)
    return Augmented(
        pyramid.exposed(EXPOSURE, in_place=True),
        objects[~slight],
        objects[sought],
        np.vstack([ignored, objects[slight]]),
        None,
        max(least * rng.uniform(0.9, 1.05), MIN_HEIGHTS[0]),
    )
