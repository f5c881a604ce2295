"""The public names that a device needs."""

from collections.abc import Iterator, Mapping, Sequence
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
from kinegrove.edge.region import Region
from kinegrove.edge.results import Detections, ImageResult, Poses, Segments
from kinegrove.edge.stills.classifier import Classifier
from kinegrove.edge.stills.segmenter import Segmenter
from kinegrove.edge.tasks import ACTION, DETECTOR, IMAGE, POSE, SEGMENT
from kinegrove.edge.tracking.counting import Counts
from kinegrove.edge.tracking.layout import Layout

if TYPE_CHECKING:
    from kinegrove.firmware_runner.video.reading import Frame


def load_bundle(path: Path) -> Bundle:
    if IN_KIT and path == STARTER:
        raise InputError("A device kit has no starter bundle. Name a model, such as the kit's model.kgb.")
    return Bundle.load(path)


def chosen_tasks(
    bundle: Bundle, tasks: Sequence[str] | None, layout: Layout, min_stay: float | None
) -> Sequence[str] | None:
    """Whoever counts needs the detector, and gets it if they name no tasks. For zones alone, actions will do."""
    if layout.lines or min_stay is not None:
        able, need = [DETECTOR.name], "Lines and a least stay count what the detector follows"
    elif layout.zones:
        able, need = [DETECTOR.name, ACTION.name], "Zones need the detector or actions"
    else:
        return tasks
    if not (held := [name for name in able if name in bundle.models]):
        raise InputError(
            f"{need}, and {bundle.name} has none. Name a model that has one, such as the starter bundle, or add the "
            "starter's to yours: kinegrove export MODEL.kgb starter -o MODEL.kgb"
        )
    if tasks and set(held).isdisjoint([tasks] if isinstance(tasks, str) else tasks):
        raise InputError(f"{need}. Add {' or '.join(held)} to the tasks, or name no tasks.")
    return tasks or held[:1]


class Pipeline:
    """Runs a bundle on one stream of frames, in fixed memory. Use one for each camera or thread.

    Without `model`, the starter bundle is used. Without `tasks`, the bundle's first task is run. `min_height`, in
    pixels, and `threshold` replace the smallest object and the least confidence that the bundle has for detection,
    of objects or of people for pose. `min_duration` is the seconds for which an action must last to start an event.
    `sensitivity` runs from 0, for the fewest false events, to 1, for the fewest missed. Training chose 0.5.

    `zones` and `lines` map names to points, `ignore` lists polygons, and `roi` is left, top, right and bottom, all in
    pixels of a stream's first frame. `min_stay` is the seconds for which a visit must last to start. With zones,
    lines or `min_stay`, the task that is run by default is the detector, if the bundle has one. Events name the zones
    of their actors. Stills take no notice of these five.
    """

    def __init__(
        self,
        model: PathLike | None = None,
        tasks: Sequence[str] | None = None,
        *,
        min_height: float | None = None,
        threshold: float | None = None,
        min_duration: float | None = None,
        sensitivity: float | None = None,
        zones: Mapping[str, ArrayLike] | None = None,
        lines: Mapping[str, ArrayLike] | None = None,
        ignore: Sequence[ArrayLike] | None = None,
        roi: Sequence[int] | None = None,
        min_stay: float | None = None,
    ) -> None:
        self._layout, self._min_stay = Layout(roi, zones, lines, ignore), min_stay
        self._region, self._ended = Region(self._layout, min_stay), False
        bundle = load_bundle(STARTER if model is None else Path(model))
        options = pipeline.Options(min_height, threshold, min_duration, sensitivity)
        tasks = chosen_tasks(bundle, tasks, self._layout, min_stay)
        self._pipeline = pipeline.Pipeline(bundle, tasks, options=options).bind()

    @property
    def counts(self) -> Counts:
        """The `occupancy` and `visits` of each zone, and the `crossings` of each line, in the latest stream."""
        return self._region.counts

    def push(self, image: NDArray[np.uint8], time: float) -> list[Any]:
        """Take a frame (uint8 BGR or grey, of any size) shown at `time` seconds; return the results now due.

        Each task has its own kind of result, and later releases add tasks, so the type is left open.
        """
        image, time = pipeline.checked_image(image), pipeline.checked_time(time)
        if self._ended:
            self._region, self._ended = Region(self._layout, self._min_stay), False
        return self._region.restore(self._pipeline.push_checked(self._region.crop(image), time))

    def flush(self) -> list[Any]:
        """End the stream: return what is pending, and be ready for another."""
        self._ended = True
        return self._region.restore(self._pipeline.flush()) + self._region.flush()

    def detect(self, image: NDArray[np.uint8]) -> Detections:
        """The objects in a still, whichever `tasks` were chosen. The stream is not affected."""
        return DetectorRunner.still(*self._pipeline.still(DETECTOR, image))

    def pose(self, image: NDArray[np.uint8], xyxy: ArrayLike | None = None) -> Poses:
        """The joints of the people in a still, whichever `tasks` were chosen. The stream is not affected.

        `xyxy` is one upper-body box (left, top, right and bottom in pixels) or (n, 4) of them. Without it, people are
        detected. The result's `skeleton.joints` names the joints: ten, and then the knees and ankles if the model has
        legs. Those get a low confidence where they are hidden or outside the image.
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
