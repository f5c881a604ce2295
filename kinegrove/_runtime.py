"""The public names that a device needs."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from edge import pipeline
from edge.bundle import Bundle
from edge.errors import InputError
from edge.processor import IN_KIT
from edge.results import ActionResult
from kinegrove._install import STARTER, PathLike

if TYPE_CHECKING:
    from firmware_runner.video import Frame


def load_bundle(path: Path) -> Bundle:
    if IN_KIT and path == STARTER:
        raise InputError("A device kit has no starter bundle. Name a model, such as the kit's model.kgb.")
    return Bundle.load(path)


class Pipeline:
    """Runs a bundle on one stream of frames, in fixed memory. Use one for each camera or thread.

    Without `model`, the starter bundle is used. Without `tasks`, the bundle's first task is run.
    """

    def __init__(self, model: PathLike | None = None, tasks: Sequence[str] | None = None) -> None:
        self._pipeline = pipeline.Pipeline(load_bundle(STARTER if model is None else Path(model)), tasks)

    def push(self, image: NDArray[np.uint8], time: float) -> list[ActionResult]:
        """Take a frame (uint8 BGR or grey, of any size) shown at `time` seconds; return the results now due."""
        return self._pipeline.push(image, time)

    def flush(self) -> list[ActionResult]:
        """End the stream: return what is pending, and be ready for another."""
        return self._pipeline.flush()


def read_frames(source: PathLike, *, grey: bool = False) -> Iterator["Frame"]:
    """The frames of a video file, or of standard input for "-", each with an upright `image` and a `time`.

    Images are uint8 BGR. `grey=True` is faster, and is how `kinegrove run` reads for actions.
    """
    from firmware_runner import video

    return video.read_frames(source, grey=grey)
