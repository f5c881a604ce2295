"""The public names that a device needs."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kinegrove._install import STARTER, PathLike
from kinegrove.edge import pipeline
from kinegrove.edge.bundle.models import Bundle
from kinegrove.edge.detect.runner import DetectorRunner
from kinegrove.edge.errors import InputError
from kinegrove.edge.kernels.processor import IN_KIT
from kinegrove.edge.results import Detections, ImageResult, Poses, Segments
from kinegrove.edge.stills.classifier import Classifier
from kinegrove.edge.stills.segmenter import Segmenter
from kinegrove.edge.tasks import DETECTOR, IMAGE, POSE, SEGMENT

if TYPE_CHECKING:
    from kinegrove.firmware_runner.video.reading import Frame


def load_bundle(path: Path) -> Bundle:
    if IN_KIT and path == STARTER:
        raise InputError("A device kit has no starter bundle. Name a model, such as the kit's model.kgb.")
    return Bundle.load(path)


class Pipeline:
    """Runs a bundle on one stream of frames, in fixed memory. Use one for each camera or thread.

    Without `model`, the starter bundle is used. Without `tasks`, the bundle's first task is run. `min_height`, in
    pixels, and `threshold` replace the smallest object and the least confidence that the bundle has for detection,
    of objects or of people for pose. `min_duration` is the seconds for which an action must last to start an event.
    """

    def __init__(
        self,
        model: PathLike | None = None,
        tasks: Sequence[str] | None = None,
        *,
        min_height: float | None = None,
        threshold: float | None = None,
        min_duration: float | None = None,
    ) -> None:
        bundle = load_bundle(STARTER if model is None else Path(model))
        options = pipeline.Options(min_height, threshold, min_duration)
        self._pipeline = pipeline.Pipeline(bundle, tasks, options=options).bind()

    def push(self, image: NDArray[np.uint8], time: float) -> list[Any]:
        """Take a frame (uint8 BGR or grey, of any size) shown at `time` seconds; return the results now due.

        Each task has its own kind of result, and later releases add tasks, so the type is left open.
        """
        return self._pipeline.push(image, time)

    def flush(self) -> list[Any]:
        """End the stream: return what is pending, and be ready for another."""
        return self._pipeline.flush()

    def detect(self, image: NDArray[np.uint8]) -> Detections:
        """The objects in a still, whichever `tasks` were chosen. The stream is not affected."""
        return DetectorRunner.still(*self._pipeline.still(DETECTOR, image))

    def pose(self, image: NDArray[np.uint8], xyxy: ArrayLike | None = None) -> Poses:
        """The joints of the people in a still, whichever `tasks` were chosen. The stream is not affected.

        `xyxy` is one upper-body box (left, top, right and bottom in pixels) or (n, 4) of them. Without it, people are
        detected.
        """
        runner, pyramid = self._pipeline.still(POSE, image)
        return runner.still(pyramid, None if xyxy is None else pipeline.checked_boxes(xyxy, pyramid.size))

    def classify(self, image: NDArray[np.uint8]) -> ImageResult:
        """What a still shows, whichever `tasks` were chosen. The stream is not affected."""
        return Classifier.still(*self._pipeline.still(IMAGE, image))

    def segment(self, image: NDArray[np.uint8]) -> Segments:
        """The class of each pixel of a still, whichever `tasks` were chosen. The stream is not affected."""
        return Segmenter.still(*self._pipeline.still(SEGMENT, image))


def read_frames(source: PathLike, *, grey: bool = False, fps: float | None = None) -> Iterator["Frame"]:
    """The frames of a video file, or of standard input for "-", each with an upright `image` and a `time`.

    Images are uint8 BGR. `grey=True` is faster, and is how `kinegrove run` reads for actions. `fps` is the rate
    of a raw stream, which needs it if it states none. It is refused for a file with timestamps.
    """
    from kinegrove.firmware_runner.video import reading as video

    return video.read_frames(source, grey=grey, fps=fps)
