"""YOLOX-Nano (Megvii, Apache-2.0), as a peer for tracks and as the labeller of the starter's people."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnxruntime
from numpy.typing import NDArray

SIDE, STRIDES, BLANK = 416, (8, 16, 32), 114
LEAST_SCORE, SAME_OBJECT = 0.1, 0.45


class Yolox:
    """Runs on one core."""

    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._net = onnxruntime.InferenceSession(path, options)
        self._places = np.vstack([np.indices((SIDE // each,) * 2)[::-1].reshape(2, -1).T for each in STRIDES])
        self._strides = np.repeat(STRIDES, [(SIDE // each) ** 2 for each in STRIDES])[:, None]

    def __call__(self, bgr: NDArray[Any]) -> tuple[NDArray[np.float64], NDArray[np.float32]]:
        """The boxes (n, 4) and scores of people, surest first."""
        zoom = SIDE / max(bgr.shape)
        small = cv2.resize(bgr, None, fx=zoom, fy=zoom).transpose(2, 0, 1)
        planes = np.full((1, 3, SIDE, SIDE), BLANK, np.float32)
        planes[0, :, : small.shape[1], : small.shape[2]] = small
        out = self._net.run(None, {self._net.get_inputs()[0].name: planes})[0][0]
        scores = out[:, 4] * out[:, 5]
        likely = np.flatnonzero(scores > LEAST_SCORE)
        sides = np.exp(out[likely, 2:4]) * self._strides[likely] / zoom
        corners = (out[likely, :2] + self._places[likely]) * self._strides[likely] / zoom - sides / 2
        kept = np.array(
            cv2.dnn.NMSBoxes(np.hstack([corners, sides]).tolist(), scores[likely].tolist(), 0, SAME_OBJECT), int
        )
        return np.hstack([corners, corners + sides])[kept].clip(0, bgr.shape[1::-1] * 2), scores[likely][kept]
