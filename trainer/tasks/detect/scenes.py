"""Training pictures as one component sees them, each time a little different."""

from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.imaging.pyramid import Pyramid
from kinegrove.trainer.data.augment import recolour
from kinegrove.trainer.data.boxes.geometry import Boxes, areas, overlaps, shared_areas
from kinegrove.trainer.data.pictures import Picture

LONGEST_SIDE = 1024  # Larger pictures are shrunk, unless that would blur their objects.
SHARP_HEIGHT = 96
TILT = 2.0  # Degrees.
STRETCH = 1.06


@dataclass(frozen=True)
class Scene:
    """`objects` are those of one class, and `sought` marks the ones of this component's shape.

    `ignored` regions, such as crowds, are neither objects nor background.
    If the picture may hold unlabelled objects, `known` lists the only regions in which it surely does not.
    A box lies in one if most of its core does: its middle, out to `core` of its sides.
    `span` is how many of the smallest boxes to search would fit across the picture, if not the usual number.
    `at_bottom` marks the objects of which the picture's lower edge has left only the top.
    """

    picture: Picture
    objects: Boxes
    sought: NDArray[np.bool_]
    ignored: Boxes
    known: Boxes | None = None
    core: float = 1.0
    span: float | None = None
    at_bottom: NDArray[np.bool_] = field(default_factory=lambda: np.zeros(0, bool))
    decoded: NDArray[np.uint8] | None = None  # The picture, while several draws share it.

    def read(self) -> NDArray[np.uint8]:
        return self.picture.read() if self.decoded is None else self.decoded


@dataclass(frozen=True)
class Augmented:
    """A scene after augmentation. Objects from `min_height` pixels up are worth searching for."""

    pyramid: Pyramid
    objects: Boxes
    sought: Boxes
    ignored: Boxes
    known: Boxes | None
    min_height: float
    core: float = 1.0

    def match(self, boxes: Boxes) -> tuple[Boxes, Boxes]:
        """Each box's overlap with its closest object, and that object. The overlap is -1 where it cannot be known."""
        table = overlaps(boxes, np.vstack([np.zeros((1, 4)), self.objects]))
        doubtful = (shared_areas(boxes, self.ignored) > 0.4 * areas(boxes)[:, None]).any(axis=1)
        if self.known is not None:
            cores = boxes + (boxes[:, [2, 3, 0, 1]] - boxes) * (1 - self.core) / 2
            doubtful |= ~(shared_areas(cores, self.known) > 0.5 * areas(cores)[:, None]).any(axis=1)
        best = table.max(axis=1)
        closest = np.vstack([np.zeros((1, 4)), self.objects])[table.argmax(axis=1)]
        return np.where(doubtful & (best < 0.5), -1, best), closest


def augment(scene: Scene, min_height: float, mirror: bool, rng: np.random.Generator) -> Augmented:
    image: NDArray[Any] = scene.read()
    heights = scene.objects[:, 3] - scene.objects[:, 1]
    zoom = min(1, max(LONGEST_SIDE / max(image.shape), SHARP_HEIGHT / heights.min(initial=np.inf)))
    size = np.array(image.shape[1::-1])
    stretch = STRETCH ** rng.uniform(-1, 1)
    new = np.rint(zoom * size * (stretch, 1)).clip(1, 8192).astype(int)
    image = cv2.resize(image, tuple(new), interpolation=cv2.INTER_AREA if zoom < 0.7 else cv2.INTER_LINEAR)
    turn = cv2.getRotationMatrix2D(tuple((new - 1) / 2), rng.uniform(-TILT, TILT), 1)
    if mirror and rng.random() < 0.5:
        turn[0] = (0, 0, new[0] - 1) - turn[0]
    image = recolour(cv2.warpAffine(image, turn, tuple(new), borderMode=cv2.BORDER_REPLICATE), rng)

    def moved(boxes: Boxes) -> Boxes:
        """A slight turn moves a box's middle, and barely changes the extent of the object in it."""
        corners = boxes.reshape(-1, 2, 2) * (new / size)
        middle = (corners.mean(axis=1) - 0.5) @ turn[:, :2].T + turn[:, 2] + 0.5
        half = (corners[:, 1] - corners[:, 0]) / 2
        return np.hstack([middle - half, middle + half])

    # A picture with nothing labelled is searched more finely: it cannot hold objects that were too small to label.
    least = min_height * zoom if len(heights) or len(scene.ignored) else 0.0
    known = None if scene.known is None else moved(scene.known)
    span = scene.span or (16 if least else 6)
    least = max(least * rng.uniform(0.87, 1), np.sqrt(new.prod()) / span * rng.uniform(1, 1.15), 12)
    pyramid, objects = Pyramid(image.shape).load(image), moved(scene.objects)
    return Augmented(pyramid, objects, objects[scene.sought], moved(scene.ignored), known, least, scene.core)
