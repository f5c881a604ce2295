"""Draws results on frames."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.pose.body import NECK, SHOULDERS, sticks
from edge.results import Detections, Poses

FONT = cv2.FONT_HERSHEY_SIMPLEX
BOX_COLOUR = (80, 220, 80)
TRUNK, LEFT, RIGHT = (60, 230, 250), (250, 170, 40), (90, 70, 250)
PART_COLOURS = TRUNK, TRUNK, LEFT, RIGHT, LEFT, RIGHT

Place = Callable[[float, float], tuple[int, int]]  # From a point of the frame to a pixel of the canvas.


def letterbox(image: NDArray[Any], width: int, height: int) -> tuple[NDArray[np.uint8], Place]:
    """A new BGR image (height, width, 3) with `image`, grey or BGR, scaled to fit in its middle."""
    scale = min(width / image.shape[1], height / image.shape[0])
    rows, columns = (max(1, round(side * scale)) for side in image.shape[:2])
    top, left = (height - rows) // 2, (width - columns) // 2
    canvas = np.zeros((height, width, 3), np.uint8)
    scaled = cv2.resize(image, (columns, rows), interpolation=cv2.INTER_AREA)
    canvas[top : top + rows, left : left + columns] = scaled.reshape(rows, columns, -1)
    return canvas, lambda x, y: (round(left + scale * x), round(top + scale * y))


def draw_objects(canvas: NDArray[np.uint8], found: Detections, place: Place) -> None:
    for label, box, confidence in reversed(list(zip(found.labels, found.xyxy, found.confidence, strict=True))):
        corner = place(*box[:2])
        cv2.rectangle(canvas, corner, place(*box[2:]), BOX_COLOUR, max(1, len(canvas) // 240))
        draw_caption(canvas, f"{label} {confidence:.0%}", corner, 0.6)


def draw_people(canvas: NDArray[np.uint8], found: Poses, place: Place) -> None:
    """Skeletons, with left arms in blue and right arms in red, and each tracker id above its box."""
    thickness = max(2, len(canvas) // 160)
    for number, box, joints in zip(found.tracker_id, found.xyxy, found.keypoints[..., :2], strict=True):
        cv2.rectangle(canvas, place(*box[:2]), place(*box[2:]), TRUNK, 1)
        collar = [((joints[NECK], shoulder), TRUNK) for shoulder in joints[SHOULDERS]]
        for (start, end), colour in (*collar, *zip(sticks(joints), PART_COLOURS, strict=True)):
            cv2.line(canvas, place(*start), place(*end), colour, thickness, cv2.LINE_AA)
        draw_caption(canvas, f"#{number}", place(*box[:2]), 0.6, above=True)


def draw_caption(
    canvas: NDArray[np.uint8], text: str, corner: tuple[int, int] = (0, 0), size: float = 1.0, above: bool = False
) -> None:
    """Write white on black below or `above` `corner`, or as near to it as the text fits; smaller if it fits nowhere."""
    text = "".join(map(_drawable, text.encode(errors="backslashreplace").decode()))
    height, width = canvas.shape[:2]
    (unit_width, _), _ = cv2.getTextSize(text, FONT, 1.0, 1)
    scale = min(size * max(0.5, height / 500), 0.9 * width / max(unit_width, 1))
    thickness, margin = max(1, round(1.5 * scale)), math.ceil(6 * scale)
    (text_width, ascent), descent = cv2.getTextSize(text, FONT, scale, thickness)
    wide, tall = text_width + 2 * margin, ascent + descent + 2 * margin
    left, top = max(min(corner[0], width - wide), 0), max(min(corner[1] - above * tall, height - tall), 0)
    canvas[top : top + tall, left : left + wide] = 0
    cv2.putText(
        canvas, text, (left + margin, top + margin + ascent), FONT, scale, (255, 255, 255), thickness, cv2.LINE_AA
    )


@cache
def _drawable(character: str) -> str:
    """`character`, or its escape if the font would draw "?", which would make labels look alike."""
    texts = character, "?", "?" * len(character.encode())  # OpenCV 4 draws one for each byte.
    drawn, *missing = (cv2.putText(np.zeros((40, 40), np.uint8), text, (4, 30), FONT, 1.0, (255,)) for text in texts)
    return ascii(character)[1:-1] if any(np.array_equal(drawn, marks) for marks in missing) else character
