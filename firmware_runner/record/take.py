"""One take on disk, which training cannot see until it is whole."""

import os
import secrets
from datetime import datetime
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from kinegrove.firmware_runner.video.mp4 import TAKE, Mp4Writer


class Take:
    """An MP4 for the class folder `folder`, at the size of its first image. Unless it is saved, it leaves nothing."""

    def __init__(self, folder: Path) -> None:
        # The random part keeps takes apart, also those of two recorders, or of a board whose clock was never set.
        self.path = folder / f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(4)}.mp4"
        # Training passes over hidden files, but refuses an empty class, so the folder is made only to save a take.
        self._draft = (folder if folder.is_dir() else folder.parent) / f".{self.path.stem}.part"
        self._video = Mp4Writer(self._draft, TAKE)
        self.frames = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._video.abandon()
        self._draft.unlink(missing_ok=True)

    def add(self, image: NDArray[np.uint8], time: float) -> None:
        """`image` is BGR, and `time` is in seconds from the take's first."""
        self._video.add(image, time)
        self.frames += 1

    def save(self) -> None:
        self._video.finish()
        with self._draft.open("r+b") as file:  # Windows flushes only a file that is open for writing.
            os.fsync(file.fileno())  # Otherwise a power cut could keep the name and lose the video.
        self.path.parent.mkdir(exist_ok=True)
        self._draft.rename(self.path)
