"""The six parts, the ten joints, and the upper-body box that places them.

Body coordinates are in box widths from where the box puts the neck, with x to the right and y down. Left is the left
of a person who faces the camera, and so lies at positive x.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]

# Rows of a pose, in the order of `edge.results.KEYPOINTS`. Each pair is left, then right.
HEAD_TOP, NECK = 0, 1
SHOULDERS, ELBOWS, WRISTS, HIPS = slice(2, 4), slice(4, 6), slice(6, 8), slice(8, 10)

# Parts, each after its parent: torso, head, the upper arms, the lower arms. Both arms use the models of the left.
PARTS = 6
PARENT = (0, 0, 0, 0, 2, 3)
KINDS = ("torso", "head", "upper_arm", "lower_arm")
TORSO, HEAD, UPPER, LOWER = range(4)
KIND = (TORSO, HEAD, UPPER, UPPER, LOWER, LOWER)
MIRRORED = (0, 0, 0, 1, 0, 1)

BOX_HEIGHT, NECK_DEPTH = 0.9, 0.53  # In box widths.
BOX_PER_TRUNK = 0.8  # A box's width over the distance from the top of the head to the middle of the hips.


def box_round(neck: Floats, width: float) -> Floats:
    """Left, top, right and bottom of the upper-body box of this width."""
    return np.asarray(np.tile(neck[:2], 2) + width * np.array([-0.5, -NECK_DEPTH, 0.5, BOX_HEIGHT - NECK_DEPTH]))


def box_frame(xyxy: Floats) -> tuple[Floats, float]:
    """The neck and width that a box implies. One of other proportions keeps its middle and its perimeter."""
    left, top, right, bottom = xyxy.tolist()
    width = (right - left + bottom - top) / (1 + BOX_HEIGHT)
    return np.array([(left + right) / 2, (top + bottom) / 2 + (NECK_DEPTH - BOX_HEIGHT / 2) * width]), width


def sticks(joints: Floats) -> Floats:
    """(..., 6, 2, n) from (..., 10, n): each part's end that is nearer to the neck, then its other end."""
    with_waist = np.concatenate([joints, joints[..., HIPS, :].mean(axis=-2, keepdims=True)], axis=-2)
    return with_waist[..., [[NECK, 10], [NECK, HEAD_TOP], [2, 4], [3, 5], [4, 6], [5, 7]], :]
