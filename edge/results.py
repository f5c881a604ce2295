"""What a pipeline returns."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

IDLE = "idle"
UNKNOWN = "unknown"
BACKGROUND = "background"
UNLABELLED = 255  # In a mask of classes.

KEYPOINTS = (
    "head_top",
    "neck",
    *(f"{side}_{joint}" for joint in ("shoulder", "elbow", "wrist", "hip") for side in ("left", "right")),
)


@dataclass(frozen=True, slots=True)
class ActionResult:
    """The action in the snippet that ends at `time` (seconds).

    `label` is a class, "idle" (too little motion) or "unknown" (no class is likely enough). `scores` holds
    a probability per class, and `confidence` the highest of them. When idle, they are empty and 0.
    """

    time: float
    label: str
    confidence: float
    scores: dict[str, float]

    def to_dict(self) -> dict[str, Any]:
        """The line that `kinegrove run` writes."""
        return {
            "type": "action",
            "time": round(self.time, 3),
            "label": self.label,
            "confidence": round(self.confidence, 4),
            "scores": {name: round(score, 4) for name, score in self.scores.items()},
        }


@dataclass(frozen=True, slots=True)
class Event:
    """The action `label` is known, at `time`, to have begun (`state` is "start") or to be over ("end")."""

    time: float
    label: str
    state: Literal["start", "end"]

    def to_dict(self) -> dict[str, Any]:
        """The line that `kinegrove run` writes."""
        return {"type": "event", "time": round(self.time, 3), "label": self.label, "state": self.state}


def _rounded(values: NDArray[np.float32], decimals: int) -> Any:
    return values.astype(np.float64).round(decimals).tolist()


class BoxMasks(NamedTuple):
    """A mask for each box, over the whole pixels that the box touches, in a frame of `size` (height, width)."""

    patches: list[NDArray[np.bool_]]
    size: tuple[int, int]


@dataclass(frozen=True, slots=True, eq=False)
class Detections:
    """The objects in the frame at `time`, surest first.

    `xyxy` (n, 4) holds left, top, right and bottom in pixels, and `confidence` (n,) a probability.
    """

    time: float
    labels: list[str]
    xyxy: NDArray[np.float32]
    confidence: NDArray[np.float32]
    _masks: BoxMasks | None = field(default=None, repr=False)

    @property
    def mask(self) -> NDArray[np.bool_] | None:
        """(n, height, width): each object's pixels, or None if the model has no masks. Made anew at each use."""
        if self._masks is None:
            return None
        whole = np.zeros((len(self.labels), *self._masks.size), np.bool_)
        for own, (left, top), patch in zip(whole, self.xyxy[:, :2].astype(int), self._masks.patches, strict=True):
            own[top : top + len(patch), left : left + patch.shape[1]] = patch
        return whole

    def to_dict(self) -> dict[str, Any]:
        """The line that `kinegrove run` writes."""
        rows = zip(self.labels, _rounded(self.xyxy, 1), _rounded(self.confidence, 4), strict=True)
        found = [{"label": label, "xyxy": box, "confidence": confidence} for label, box, confidence in rows]
        return {"type": "detections", "time": round(self.time, 3), "detections": found}


@dataclass(frozen=True, slots=True, eq=False)
class Poses:
    """The people in the frame at `time`.

    `xyxy` (n, 4) holds their upper-body boxes, `confidence` (n,) the probability of each box, and `keypoints`
    (n, 10, 3) the x, y and confidence of each of `KEYPOINTS`. `tracker_id` (n,) counts from 1.
    """

    time: float
    tracker_id: NDArray[np.int64]
    xyxy: NDArray[np.float32]
    confidence: NDArray[np.float32]
    keypoints: NDArray[np.float32]

    def to_dict(self) -> dict[str, Any]:
        """The line that `kinegrove run` writes."""
        places, sureness = _rounded(self.keypoints[..., :2], 1), _rounded(self.keypoints[..., 2], 3)
        boxes, confidence = _rounded(self.xyxy, 1), _rounded(self.confidence, 4)
        people = [
            {
                "tracker_id": number,
                "xyxy": boxes[i],
                "confidence": confidence[i],
                "keypoints": {name: [*places[i][j], sureness[i][j]] for j, name in enumerate(KEYPOINTS)},
            }
            for i, number in enumerate(self.tracker_id.tolist())
        ]
        return {"type": "poses", "time": round(self.time, 3), "people": people}


@dataclass(frozen=True, slots=True)
class ImageResult:
    """What the frame at `time` shows. `scores` holds a probability per class, and `label` is the likeliest.

    The scores add up to 1, unless the model was trained with several labels an image. For a frame unlike all that
    the model learned from, `label` is "unknown", and the scores are all equal: 0 with several labels.
    """

    time: float
    label: str
    scores: dict[str, float]

    @property
    def _unknown(self) -> bool:
        return self.label not in self.scores  # A bundle of format 1 may have a class of that name.

    def to_dict(self) -> dict[str, Any]:
        """The line that `kinegrove run` writes."""
        scores = {name: round(score, 4) for name, score in self.scores.items()}
        return {"type": "image", "time": round(self.time, 3), "label": self.label, "scores": scores}


@dataclass(frozen=True, slots=True, eq=False)
class Segments:
    """The class of each pixel of the frame at `time`.

    `mask` (height, width) holds indices into `classes`, and `shares` the part of the frame that each class takes.
    """

    time: float
    classes: tuple[str, ...]
    mask: NDArray[np.uint8]
    shares: dict[str, float]

    def to_dict(self) -> dict[str, Any]:
        """The line that `kinegrove run` writes."""
        shares = {name: round(share, 4) for name, share in self.shares.items()}
        return {"type": "segments", "time": round(self.time, 3), "shares": shares}


Result = ActionResult | Event | Detections | Poses | ImageResult | Segments
