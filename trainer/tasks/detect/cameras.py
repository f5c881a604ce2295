"""Shows labelled photos as fixed cameras see things: from far off or above, cut by the edge, dim and compressed."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.imaging.pyramid import Pyramid
from kinegrove.trainer.data.augment import cheapen, recolour
from kinegrove.trainer.data.boxes.geometry import Boxes, areas
from kinegrove.trainer.tasks.detect.scenes import LONGEST_SIDE, SHARP_HEIGHT, Augmented, Scene

EXPOSURE = 100  # The mean luma that darker pictures are raised to.
FAR_SHARE, FAR_HEIGHTS = 0.15, (38, 72)  # Pixels.
BLURRED_SHARE = 0.2
TILT, STRETCH = np.radians(3), 1.07
ABOVE_SHARE, KEYSTONE = 0.1, 0.35  # From above, an object's top is up to this much nearer than its foot.
CUTS = np.array([0.05, 0.07, 0.05, 0.07]), np.array([0.4, 0.1, 0.4, 0.12])  # For each edge: how often, and how deep.
NEAR_SHARE = 0.2  # Of empty pictures are cropped small, or only objects would ever be seen at an edge.
TOP_SHARES = 0.35, 0.85  # Of the height of an object that the lower edge cuts, for the component that finds those.
UNCUT_SHARE = 0.35  # Of that component's views of objects, so that it does not take a group of whole ones for one.
WHOLE_SHARES = 0.5, 0.8  # Of an object's width and height, for the others.
SMALLEST, SMALLER = 30, 0.7  # The search goes down to this many pixels, and this share of the smallest label.
EMPTY_SPAN, SPAN = 9, 16


def _moved(boxes: Boxes, warp: NDArray[np.float64]) -> Boxes:
    """An object touches its box near the middle of each side, so those points are followed."""
    left, top, right, bottom = boxes.T
    x, y = (left + right) / 2, (top + bottom) / 2
    points = np.tensordot(warp, np.array([[left, x, right, x], [y, top, y, bottom], np.ones((4, len(boxes)))]), 1)
    points = points[:2] / points[2].clip(0.05)
    return np.vstack([points.min(axis=1), points.max(axis=1)]).T


def _shift(offset: NDArray[Any]) -> NDArray[np.float64]:
    return np.array([[1, 0, offset[0]], [0, 1, offset[1]], [0, 0, 1.0]])


def _warp(focus: Boxes, above: bool, mirror: bool, rng: np.random.Generator) -> NDArray[np.float64]:
    """A homography that takes the middle of the box `focus` to the origin."""
    turn, keystone = TILT * rng.uniform(-1, 1), KEYSTONE * rng.random() * above
    across = STRETCH ** rng.uniform(-1, 1) * (1 + keystone / 2) * (-1 if mirror and rng.random() < 0.5 else 1)
    depth = keystone / (focus[3] - focus[1])
    warp = np.array(
        [[across * np.cos(turn), -np.sin(turn), 0], [across * np.sin(turn), np.cos(turn), 0], [0, depth, 1]]
    )
    return np.asarray(warp @ _shift(-(focus[:2] + focus[2:]) / 2))


def _canvas(picture: Boxes, focus: Boxes, top_only: bool, rng: np.random.Generator) -> Boxes:
    """A part of the box `picture`, some of whose edges may graze or cut `focus`."""
    depths = CUTS[1] * rng.uniform(-0.3, 1, 4)
    chosen = rng.random(4) < CUTS[0]
    chosen[2] &= ~chosen[0]
    if top_only:
        chosen[3], depths[3] = True, 1 - rng.uniform(*TOP_SHARES)
    edges = focus + np.tile(focus[2:] - focus[:2], 2) * depths * (1, 1, -1, -1)
    return np.where(chosen, edges.clip(np.tile(picture[:2], 2), np.tile(picture[2:], 2)), picture)


def camera_view(cut: bool, scene: Scene, min_height: float, mirror: bool, rng: np.random.Generator) -> Augmented:
    """Boxes are of what is in view. With `cut`, objects are sought whose top alone shows, at the lower edge."""
    image: NDArray[Any] = scene.read()
    size, heights = np.array(image.shape[1::-1]), scene.objects[:, 3] - scene.objects[:, 1]
    aimed = scene.sought.any() and not (cut and rng.random() < UNCUT_SHARE)
    number = rng.choice(np.flatnonzero(scene.sought)) if aimed else None
    zoom = min(1, max(LONGEST_SIDE / size.max(), SHARP_HEIGHT / heights.min(initial=np.inf)))
    if distant := rng.random() < FAR_SHARE:
        far = np.exp(rng.uniform(*np.log(FAR_HEIGHTS)))
        zoom = min(zoom, far / (SHARP_HEIGHT / zoom if number is None else heights[number]))
    small = np.rint(zoom * size).clip(1).astype(int)
    image, scale = cv2.resize(image, tuple(small), interpolation=cv2.INTER_AREA), np.tile(small / size, 2)

    picture = np.r_[0.0, 0.0, small]
    focus = picture if number is None else scene.objects[number] * scale
    if above := number is not None and rng.random() < ABOVE_SHARE:  # Perspective holds only near the object.
        picture = (focus + (focus[3] - focus[1]) * np.array([-2, -0.5, 2, 0.5])).clip(0, np.tile(small, 2))
    warp = _warp(focus, above, mirror, rng)
    picture, focus = _moved(np.array([picture, focus]), warp)
    already = scene.at_bottom
    if number is not None:
        picture = _canvas(picture, focus, cut and not already[number], rng)
        picture[3] = min(picture[3], focus[3]) if cut else picture[3]
    elif not len(heights) and rng.random() < NEAR_SHARE:
        sides = (picture[2:] - picture[:2]) * rng.uniform(0.15, 0.5, 2)
        corner = picture[:2] + (picture[2:] - picture[:2] - sides) * rng.random(2)
        picture = np.r_[corner, corner + sides]
    elif cut:
        picture[3] -= rng.uniform(0, 0.15 if len(heights) else 0.6) * (picture[3] - picture[1])
    new, warp = np.rint(picture[2:] - picture[:2]).clip(1, 8192).astype(int), _shift(-picture[:2]) @ warp
    centred = _shift(np.full(2, -0.5)) @ warp @ _shift(np.full(2, 0.5))
    image = cv2.warpPerspective(image, centred, tuple(new), borderMode=cv2.BORDER_REPLICATE)
    image = cheapen(recolour(image, rng, 0 if distant else BLURRED_SHARE), rng)
    pyramid = Pyramid(image.shape).load(image)

    whole, ignored = _moved(scene.objects * scale, warp), _moved(scene.ignored * scale, warp)
    objects = whole.clip(0, np.tile(new, 2))
    wide, tall = ((objects[:, 2:] - objects[:, :2]) / (whole[:, 2:] - whole[:, :2])).T
    if cut:
        fits = (objects[:, 3] >= new[1] - 1) & (tall >= np.where(already, WHOLE_SHARES[1], TOP_SHARES[0] - 0.02))
        fits &= already | (tall <= TOP_SHARES[1] + 0.02)
    else:
        fits = tall >= WHOLE_SHARES[1]
    if above:  # Those to the side lean.
        fits &= np.abs(objects[:, ::2].mean(axis=1) - objects[number, ::2].mean()) < 0.4 * (focus[3] - focus[1])
    fits &= (wide >= WHOLE_SHARES[0]) & (heights * zoom * tall >= min(SMALLEST, min_height * zoom * WHOLE_SHARES[1]))
    sought = scene.sought & fits
    slight = areas(objects) < 0.2 * areas(whole)
    labelled = len(heights) or len(scene.ignored)  # Only such a picture may hold objects that were too small to label.
    least = zoom * min(min_height, SMALLER * heights.min(initial=np.inf)) if labelled else 0.0
    least = max(least, np.sqrt(new.prod()) / (SPAN if labelled else EMPTY_SPAN), min(SMALLEST, min_height))
    return Augmented(
        pyramid.exposed(EXPOSURE, in_place=True),
        objects[~slight],
        objects[sought],
        np.vstack([ignored, objects[slight]]),
        None,
        least * rng.uniform(0.9, 1.05),
    )
