"""One take on disk, which training cannot see until it is whole."""

import os
import secrets
from contextlib import suppress
from datetime import datetime
from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

TICK = Fraction(1, 1000)


class Take:
    """An MP4 for the class folder `folder`, at the size of its first image. Unless it is saved, it leaves nothing."""

    def __init__(self, folder: Path) -> None:
        # The random part keeps takes apart, also those of two recorders, or of a board whose clock was never set.
        self.path = folder / f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(4)}.mp4"
        # Training passes over hidden files, but refuses an empty class, so the folder is made only to save a take.
        self._draft = (folder if folder.is_dir() else folder.parent) / f".{self.path.stem}.part"
        self._container = av.open(f"file:{self._draft.absolute()}", "w", format="mp4")
        self._stream: av.VideoStream | None = None
        self._reformatter = VideoReformatter()
        self._pts, self._interval = -1, 40
        self.frames = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(av.FFmpegError):
            self._container.close()
        self._draft.unlink(missing_ok=True)

    def add(self, image: NDArray[np.uint8], time: float) -> None:
        """`image` is BGR, and `time` is in seconds from the take's first."""
        height, width = (max(side // 2 * 2, 2) for side in image.shape[:2])  # 4:2:0 needs even sides.
        stream = self._stream = self._stream or self._add_stream(width, height)
        picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(image[:height, :width]), format="bgr24")
        encoder = stream.codec_context
        picture = self._reformatter.reformat(
            picture, encoder.width, encoder.height, "yuv420p", dst_color_range="MPEG", threads=1
        )
        pts = max(round(time / TICK), self._pts + 1)
        if self.frames:
            self._interval = pts - self._pts
        self._pts = picture.pts = pts
        picture.time_base = TICK
        self._mux(stream, picture)
        self.frames += 1

    def save(self) -> None:
        assert self._stream
        self._mux(self._stream, None)
        self._container.close()
        with self._draft.open("rb") as file:
            os.fsync(file.fileno())  # Otherwise a power cut could keep the name and lose the video.
        self.path.parent.mkdir(exist_ok=True)
        self._draft.rename(self.path)

    def _mux(self, stream: av.VideoStream, picture: av.VideoFrame | None) -> None:
        for packet in stream.encode(picture):
            packet.duration = self._interval  # Without one, readers leave out the last frame.
            self._container.mux(packet)

    def _add_stream(self, width: int, height: int) -> av.VideoStream:
        # The fastest preset, so that a board keeps up, and a high quality, so that training sees the camera's noise.
        if "libx264" in av.codecs_available:
            stream = self._container.add_stream("h264", options={"preset": "ultrafast", "crf": "18"})
        else:
            stream = self._container.add_stream("mpeg4", options={"qmax": "3"})
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = width, height, "yuv420p"
        encoder.time_base, encoder.thread_count = TICK, 1
        encoder.colorspace = 6  # BT.601. Players take untagged HD video for BT.709.
        return stream
