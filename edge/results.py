"""What a pipeline returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.skeleton import UPPER_BODY, Skeleton

IDLE = "idle"
UNKNOWN = "unknown"
BACKGROUND = "background"
UNLABELLED = 255  # In a mask of classes.


Xyxy = tuple[float, float, float, float]


class Crop(NamedTuple):
    """The pixels from `left` and `top`, of `size`, in a frame of `frame_size`. Sizes are height and width."""

    left: int
    top: int
    size: tuple[int, int]
    frame_size: tuple[int, int]

    def boxes(self, xyxy: NDArray[np.float32]) -> NDArray[np.float32]:
        """Moved into the frame. No side is rounded onto a whole number, which would change what its mask covers."""
        offset = np.array([self.left, self.top] * 2, np.float32)
        low, high = np.floor(xyxy) + offset, np.ceil(xyxy) + offset
        return (xyxy + offset).clip(np.nextafter(low, high), np.nextafter(high, low))

    def box(self, xyxy: Xyxy) -> Xyxy:
        return xyxy[0] + self.left, xyxy[1] + self.top, xyxy[2] + self.left, xyxy[3] + self.top


@dataclass(frozen=True, slots=True, eq=False)
class Result:
    TYPE: ClassVar[str]
    time: float

    def to_dict(self) -> dict[str, Any]:
        """The line that `kinegrove run` writes."""
        return {"type": self.TYPE, "time": round(self.time, 3), **self._fields()}

    def _fields(self) -> dict[str, Any]:
        raise NotImplementedError

    def _placed(self, crop: Crop) -> Self | None:
        """This result of a crop, in pixels of the whole frame. None if it has masks of a crop of another size."""
        raise NotImplementedError


class _Placeless(Result):
    """A result with no coordinates."""

    __slots__ = ()

    def _placed(self, crop: Crop) -> Self:
        return self


class Evidence(NamedTuple):
    """How near an actor is to an event of `nearest`, the likeliest class that makes events: never "background".

    It starts once that class is the actor's label, `familiarity` reaches `threshold`, and it has `lasted` long enough.
    """

    nearest: str
    confidence: float  # In `nearest`. Less than the actor's own if "background" is likelier.
    min_confidence: float  # Under this the label is "unknown".
    familiarity: float  # With `nearest`: the mean of the latest results. Minus infinity if one may be of a shadow.
    threshold: float
    lasted: float  # Seconds for which `nearest` has been the label. 0 while it is not.
    min_duration: float
    open: str | None  # The class of the actor's open event. That may not be `nearest`, since an event outlasts a lapse.


@dataclass(frozen=True, slots=True)
class Actor:
    """One moving region, and what it is doing. `xyxy` is its left, top, right and bottom in pixels."""

    tracker_id: int
    xyxy: Xyxy
    label: str
    confidence: float
    _evidence: Evidence | None = field(default=None, repr=False, compare=False)

    def _numbered(self, tracker_id: int) -> "Actor":
        return Actor(tracker_id, self.xyxy, self.label, self.confidence, self._evidence)


@dataclass(frozen=True, slots=True)
class ActionResult(Result):
    """The actions in the snippet that ends at `time` (seconds). `actors` has all that move, surest first.

    The other fields are those of the surest. `label` is a class, "idle" (too little motion) or "unknown" (no class is
    likely enough). `scores` holds a probability per class, and `confidence` the highest of them. When idle, they are
    empty and 0.
    """

    TYPE = "action"
    label: str
    confidence: float
    scores: dict[str, float]
    actors: tuple[Actor, ...] = ()

    def _fields(self) -> dict[str, Any]:
        return {
            "label": self.label,
            "confidence": round(self.confidence, 4),
            "scores": _shares(self.scores),
            "actors": [
                {
                    "tracker_id": each.tracker_id,
                    "xyxy": [round(side, 1) for side in each.xyxy],
                    "label": each.label,
                    "confidence": round(each.confidence, 4),
                }
                for each in self.actors
            ],
        }

    def _placed(self, crop: Crop) -> Self:
        return replace(self, actors=tuple(replace(each, xyxy=crop.box(each.xyxy)) for each in self.actors))


@dataclass(frozen=True, slots=True)
class Event(Result):
    """An actor's action `label` is known, at `time`, to have begun (`state` is "start") or to be over ("end").

    `xyxy` is the actor's latest box, and `zones` names those that it is in. `confidence` is the label's highest so far.
    """

    TYPE = "event"
    label: str
    state: Literal["start", "end"]
    tracker_id: int = 0
    xyxy: Xyxy = (0.0, 0.0, 0.0, 0.0)
    confidence: float = 0.0
    zones: tuple[str, ...] = ()

    def _fields(self) -> dict[str, Any]:
        return {
            "label": self.label,
            "state": self.state,
            "tracker_id": self.tracker_id,
            "xyxy": [round(side, 1) for side in self.xyxy],
            "confidence": round(self.confidence, 4),
            "zones": list(self.zones),
        }

    def _placed(self, crop: Crop) -> Self:
        return replace(self, xyxy=crop.box(self.xyxy))


@dataclass(frozen=True, slots=True, eq=False)
class _Counted(Result):
    """What one followed object did. `xyxy` (4,) is its latest box."""

    label: str
    tracker_id: int
    xyxy: NDArray[np.float32]

    def _who(self) -> dict[str, Any]:
        return {"label": self.label, "tracker_id": self.tracker_id, "xyxy": _rounded(self.xyxy, 1)}

    def _placed(self, crop: Crop) -> Self:
        return replace(self, xyxy=crop.boxes(self.xyxy))


@dataclass(frozen=True, slots=True, eq=False)
class Visit(_Counted):
    """A stay in `zone`, or in the picture if that is None, is known at `time` to have begun or to be over.

    At its end, `seconds` is the time from the first sighting there to the last.
    """

    TYPE = "visit"
    state: Literal["start", "end"]
    zone: str | None = None
    seconds: float | None = None

    def _fields(self) -> dict[str, Any]:
        fields = {"state": self.state, **self._who(), "zone": self.zone}
        return fields if self.seconds is None else fields | {"seconds": round(self.seconds, 3)}


@dataclass(frozen=True, slots=True, eq=False)
class Crossing(_Counted):
    """An object is known, at `time`, to have crossed `line`. `counts` holds the line's totals, "in" and "out"."""

    TYPE = "crossing"
    line: str
    direction: Literal["in", "out"]
    counts: dict[str, int]

    def _fields(self) -> dict[str, Any]:
        return {**self._who(), "line": self.line, "direction": self.direction, "counts": dict(self.counts)}


EVENTS = Event, Visit, Crossing  # The results that tell of a change. The others describe a frame.


def _shares(values: dict[str, float]) -> dict[str, float]:
    return {name: round(value, 4) for name, value in values.items()}


def _rounded(values: NDArray[np.float32], decimals: int) -> Any:
    return values.astype(np.float64).round(decimals).tolist()


class BoxMasks(NamedTuple):
    """A mask for each box, over the whole pixels that the box touches, in a frame of `size` (height, width)."""

    patches: Sequence[NDArray[np.bool_]]
    size: tuple[int, int]


@dataclass(frozen=True, slots=True, eq=False)
class Detections(Result):
    """The objects in the frame at `time`, surest first.

    `xyxy` (n, 4) holds left, top, right and bottom in pixels, and `confidence` (n,) a probability. In a stream,
    `tracker_id` (n,) counts from 1; for a still it is None.
    """

    TYPE = "detections"
    labels: list[str]
    xyxy: NDArray[np.float32]
    confidence: NDArray[np.float32]
    _masks: BoxMasks | None = field(default=None, repr=False)
    tracker_id: NDArray[np.int64] | None = None
    # The ids that the tracker is sure of and still holds, also of those who are hidden just now. None comes back.
    _followed: frozenset[int] = field(default=frozenset(), repr=False)

    @property
    def mask(self) -> NDArray[np.bool_] | None:
        """(n, height, width): each object's pixels, or None if the model has no masks. Made anew at each use."""
        if self._masks is None:
            return None
        whole = np.zeros((len(self.labels), *self._masks.size), np.bool_)
        for own, (left, top), patch in zip(whole, self.xyxy[:, :2].astype(int), self._masks.patches, strict=True):
            own[top : top + len(patch), left : left + patch.shape[1]] = patch
        return whole

    def _fields(self) -> dict[str, Any]:
        rows = zip(self.labels, _rounded(self.xyxy, 1), _rounded(self.confidence, 4), strict=True)
        found = [{"label": label, "xyxy": box, "confidence": confidence} for label, box, confidence in rows]
        if self.tracker_id is not None:
            for each, number in zip(found, self.tracker_id.tolist(), strict=True):
                each["tracker_id"] = number
        return {"detections": found}

    def _placed(self, crop: Crop) -> Self | None:
        if self._masks and self._masks.size != crop.size:
            return None
        masks = self._masks and self._masks._replace(size=crop.frame_size)
        return replace(self, xyxy=crop.boxes(self.xyxy), _masks=masks)

    def _only(self, rows: list[int]) -> Self:
        return replace(
            self,
            labels=[self.labels[row] for row in rows],
            xyxy=self.xyxy[rows],
            confidence=self.confidence[rows],
            _masks=self._masks and self._masks._replace(patches=[self._masks.patches[row] for row in rows]),
            tracker_id=None if self.tracker_id is None else self.tracker_id[rows],
        )


@dataclass(frozen=True, slots=True, eq=False)
class Poses(Result):
    """The people in the frame at `time`.

    `xyxy` (n, 4) holds their upper-body boxes, `confidence` (n,) the probability of each box, and `keypoints`
    (n, joints, 3) the x, y and confidence of each of the `skeleton`'s joints. `tracker_id` (n,) counts from 1.
    """

    TYPE = "poses"
    tracker_id: NDArray[np.int64]
    xyxy: NDArray[np.float32]
    confidence: NDArray[np.float32]
    keypoints: NDArray[np.float32]
    skeleton: Skeleton = UPPER_BODY

    def _fields(self) -> dict[str, Any]:
        places, sureness = _rounded(self.keypoints[..., :2], 1), _rounded(self.keypoints[..., 2], 3)
        boxes, confidence = _rounded(self.xyxy, 1), _rounded(self.confidence, 4)
        people = [
            {
                "tracker_id": number,
                "xyxy": boxes[i],
                "confidence": confidence[i],
                "keypoints": {name: [*places[i][j], sureness[i][j]] for j, name in enumerate(self.skeleton.joints)},
            }
            for i, number in enumerate(self.tracker_id.tolist())
        ]
        return {"people": people}

    def _placed(self, crop: Crop) -> Self:
        keypoints = self.keypoints + np.array([crop.left, crop.top, 0], np.float32)
        return replace(self, xyxy=crop.boxes(self.xyxy), keypoints=keypoints)

    def _only(self, rows: list[int]) -> Self:
        arrays = "tracker_id", "xyxy", "confidence", "keypoints"
        return replace(self, **{name: getattr(self, name)[rows] for name in arrays})


@dataclass(frozen=True, slots=True)
class ImageResult(_Placeless):
    """What the frame at `time` shows. `scores` holds a probability per class, and `label` is the likeliest.

    The scores add up to 1, unless the model was trained with several labels an image. For a frame unlike all that
    the model learned from, `label` is "unknown", and the scores are all equal: 0 with several labels.
    """

    TYPE = "image"
    label: str
    scores: dict[str, float]

    @property
    def _unknown(self) -> bool:
        return self.label not in self.scores  # A bundle of format 1 may have a class of that name.

    def _fields(self) -> dict[str, Any]:
        return {"label": self.label, "scores": _shares(self.scores)}


@dataclass(frozen=True, slots=True, eq=False)
class Segments(Result):
    """The class of each pixel of the frame at `time`.

    `mask` (height, width) holds indices into `classes`, and `shares` the part of the frame that each class takes.
    """

    TYPE = "segments"
    classes: tuple[str, ...]
    mask: NDArray[np.uint8]
    shares: dict[str, float]

    def _fields(self) -> dict[str, Any]:
        return {"shares": _shares(self.shares)}

    def _placed(self, crop: Crop) -> Self | None:
        if self.mask.shape != crop.size:
            return None
        whole = np.full(crop.frame_size, UNLABELLED, np.uint8)
        whole[crop.top : crop.top + crop.size[0], crop.left : crop.left + crop.size[1]] = self.mask
        return replace(self, mask=whole)

    def _without(self, ignored: NDArray[np.bool_]) -> Self:
        """Those pixels have no class, and the shares are of the rest."""
        mask = np.where(ignored, np.uint8(UNLABELLED), self.mask)
        pixels = np.bincount(mask.ravel(), minlength=UNLABELLED)[: len(self.classes)]
        shares = (pixels / max(pixels.sum(), 1)).tolist()
        return replace(self, mask=mask, shares=dict(zip(self.classes, shares, strict=True)))
