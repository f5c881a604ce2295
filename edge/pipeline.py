"""Checks each frame, and hands it to the chosen tasks."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge.action.events import MIN_DURATIONS
from edge.action.recogniser import Recogniser
from edge.bundle import Bundle
from edge.detect.detector import Detector
from edge.detect.model import MIN_HEIGHTS
from edge.errors import InputError
from edge.kernel import bind_kernels
from edge.memory import array_bytes
from edge.pose.tracker import PoseTracker
from edge.pyramid import Pyramid
from edge.results import Detections, ImageResult, Poses, Result, Segments
from edge.stills.classifier import Classifier
from edge.stills.segmenter import Segmenter
from edge.timing import Lap, no_lap

MAX_SIDE = 8192
LARGEST_BOX = 4  # Times the image's longer side.
RUNNERS = {"action": Recogniser, "pose": PoseTracker, "detector": Detector, "image": Classifier, "segment": Segmenter}


def checked_image(image: object) -> NDArray[np.uint8]:
    """`image` as (height, width) or (height, width, 3)."""
    if not isinstance(image, np.ndarray):
        raise InputError(f"A frame must be a uint8 numpy array, not {type(image).__name__}.")
    if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,)):
        raise InputError(
            f"A frame must be uint8, (height, width) grey or (height, width, 3) BGR, not {image.dtype} {image.shape}."
        )
    if not (0 < image.shape[0] <= MAX_SIDE and 0 < image.shape[1] <= MAX_SIDE):
        raise InputError(f"A frame's sides must be 1 to {MAX_SIDE} pixels, not {image.shape[:2]}.")
    return image[..., 0] if image.shape[2:] == (1,) else image


def checked_time(time: float) -> float:
    try:
        if math.isfinite(time):
            return float(time)
    except TypeError:
        pass
    raise InputError(f"A frame's time must be a finite number of seconds, not {time!r}.")


def box_fault(box: Sequence[float], shape: tuple[int, ...]) -> str | None:
    """Why no pose can be searched for in a box (left, top, right, bottom) on an image of `shape`, if so."""
    left, top, right, bottom = box
    if not all(map(math.isfinite, box)):
        return "is not finite"
    if right < left or bottom < top:
        return "ends before it starts"
    if min(right - left, bottom - top) < 1:
        return "is under a pixel wide or tall"
    if max(right - left, bottom - top) > LARGEST_BOX * max(shape[:2]):
        return f"is over {LARGEST_BOX} times as large as the {shape[1]}x{shape[0]} image"
    if right <= 0 or bottom <= 0 or left >= shape[1] or top >= shape[0]:
        return f"lies outside the {shape[1]}x{shape[0]} image"
    return None


def checked_boxes(xyxy: ArrayLike, shape: tuple[int, ...]) -> NDArray[np.float64]:
    """One box, or any number of them, as (n, 4)."""
    try:
        boxes = np.asarray(xyxy)
    except ValueError:  # Rows of unequal length.
        boxes = np.array(None)
    if boxes.dtype.kind not in "fiu" or boxes.shape not in ((0,), (4,), (*boxes.shape[:1], 4)):
        raise InputError("xyxy must be numbers: left, top, right and bottom, or a row of those four for each box.")
    boxes = boxes.astype(np.float64, order="C").reshape(-1, 4)
    for box in boxes.tolist():
        if fault := box_fault(box, shape):
            raise InputError(f"The box {box} {fault}. Give left, top, right and bottom, in pixels.")
    return boxes


def _checked_option(name: str, value: float | None, low: float, high: float) -> float | None:
    if value is not None and not (isinstance(value, int | float | np.integer | np.floating) and low <= value <= high):
        raise InputError(f"The {name} is {value!r}. Give a number from {low} to {high}.")
    return value


def checked_options(min_height: float | None, threshold: float | None) -> tuple[float | None, float | None]:
    return _checked_option("smallest height", min_height, *MIN_HEIGHTS), _checked_option("threshold", threshold, 0, 1)


def checked_duration(min_duration: float | None) -> float | None:
    return _checked_option("least duration in seconds", min_duration, *MIN_DURATIONS)


class Pipeline:
    """One stream of frames. With no `tasks`, the bundle's first is run. `Detector` and `Events` explain the rest."""

    def __init__(
        self,
        bundle: Bundle,
        tasks: Sequence[str] | None = None,
        lap: Lap = no_lap,
        min_height: float | None = None,
        threshold: float | None = None,
        min_duration: float | None = None,
    ) -> None:
        self._bundle, self._lap = bundle, lap
        search = checked_options(min_height, threshold)
        self._options = {"action": (checked_duration(min_duration),), "pose": search, "detector": search}
        self._made: dict[str, Any] = {}
        self._pyramid: Pyramid | None = None
        chosen = [tasks] if isinstance(tasks, str) else tasks or list(bundle.models)[:1]
        self._tasks = tuple(dict.fromkeys(chosen))
        self._streams = [self._task(task) for task in self._tasks if task == "action"]
        self._per_frame = [self._task(task) for task in self._tasks if task != "action"]

    @property
    def tasks(self) -> tuple[str, ...]:
        return self._tasks

    @property
    def event_labels(self) -> tuple[str, ...]:
        """The classes that can make an event."""
        return tuple(label for task in self._streams for label in task.event_labels)

    @property
    def image_labels(self) -> tuple[str, ...]:
        """The classes of the task `image`, if it is run."""
        return tuple(self._bundle.model("image").classes) if "image" in self._tasks else ()

    @property
    def several_labels(self) -> bool:
        """Whether an image may have any number of `image_labels`, and not just one."""
        return "image" in self._tasks and self._bundle.model("image").several

    @property
    def uses_colour(self) -> bool:
        return bool(self._per_frame)

    @property
    def detects(self) -> bool:
        return any(isinstance(task, Detector | PoseTracker) for task in self._per_frame)

    def push(self, image: NDArray[np.uint8], time: float) -> list[Result]:
        """Take a frame (uint8 BGR or grey, of any size) shown at `time` seconds; return the results now due."""
        image, time = checked_image(image), checked_time(time)
        seen = []
        if self._per_frame:  # First, as they may refuse the frame.
            pyramid = self._loaded(image)
            seen = [task(pyramid, time) for task in self._per_frame]
        return [result for task in self._streams for result in task.push(image, time)] + seen

    def flush(self) -> list[Result]:
        """End the stream: return what is pending, and forget all frames."""
        for task in self._per_frame:
            if isinstance(task, PoseTracker):
                task.reset()
        return [result for task in self._streams for result in task.flush()]

    def detect(self, image: NDArray[np.uint8]) -> Detections:
        detector: Detector = self._task("detector")
        return detector(self._loaded(checked_image(image)))

    def pose(self, image: NDArray[np.uint8], xyxy: ArrayLike | None = None) -> Poses:
        tracker: PoseTracker = self._task("pose")
        image = checked_image(image)
        boxes = None if xyxy is None else checked_boxes(xyxy, image.shape)
        return tracker.still(self._loaded(image), boxes)

    def classify(self, image: NDArray[np.uint8]) -> ImageResult:
        classifier: Classifier = self._task("image")
        return classifier(self._loaded(checked_image(image)))

    def segment(self, image: NDArray[np.uint8]) -> Segments:
        segmenter: Segmenter = self._task("segment")
        return segmenter(self._loaded(checked_image(image)))

    def working_bytes(self, shape: tuple[int, ...]) -> int:
        """Reserve all that the chosen tasks need for frames of this shape, and count it with the bundle's tables."""
        buffers = [task.reserve(shape) for task in self._made.values()]
        return array_bytes(self._bundle, self._made, buffers, Pyramid(shape) if self._per_frame else None)

    def _task(self, name: str) -> Any:
        if name not in self._made:
            model = self._bundle.model(name)
            self._made[name] = RUNNERS[name](model, *self._options.get(name, ()), self._lap)
        return self._made[name]

    def _loaded(self, image: NDArray[np.uint8]) -> Pyramid:
        if self._pyramid is None or self._pyramid.size != image.shape[:2]:
            self._pyramid = Pyramid(image.shape)
        self._pyramid.load(image)
        self._lap("pyramid")
        return self._pyramid

    def bind(self) -> "Pipeline":
        """Get the chosen tasks' machine code now, so that no frame waits for it."""
        for task in self._made.values():
            bind_kernels(type(task))
        return self
