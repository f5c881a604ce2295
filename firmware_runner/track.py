"""Chooses a container's video stream, and sets up its decoder."""

from fractions import Fraction
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition

from edge.errors import InputError
from edge.pipeline import MAX_SIDE

TEXT_FORMATS = {"tty", "bin", "xbin", "adf", "idf"}  # FFmpeg would draw these as a terminal's screen.


def video_streams(container: InputContainer) -> list[av.VideoStream]:
    if container.format.name in TEXT_FORMATS:
        return []
    return [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]


class Track:
    """All that decoding needs of the main video stream. It stays valid once the container is closed."""

    def __init__(self, container: InputContainer, name: str) -> None:
        self.name = name
        streams = video_streams(container)
        if not streams:
            raise InputError(f"{name}: there is no video stream in it. Give a video file.")
        best = container.streams.best("video")
        stream = next((stream for stream in streams if stream is best), streams[0])
        self.index, self.codec = stream.index, stream.codec_context
        if self.codec is None:
            raise InputError(f"{name}: its video codec is not supported. Convert it to H.264.")
        self.check_size(self.codec.width, self.codec.height)
        self.codec.thread_count = 1
        # Otherwise MPEG-4, MPEG-2 and JPEG decode to slightly different pixels on ARM and x86.
        self.codec.options = {"flags": "+bitexact", "idct": "simple"}
        self.tick = stream.time_base or Fraction(1, 25)
        self.claimed_rate = float(stream.guessed_rate or 0)
        self.aspect = stream.sample_aspect_ratio
        # These store no presentation times, and FFmpeg's guesses are out of order when there are B-frames.
        self._only_dts = container.format.name in ("avi", "asf")

    def stamp(self, picture: "av.VideoFrame | av.Packet[Any]") -> int | None:
        """When `picture` is shown, in ticks."""
        return picture.dts if self._only_dts else picture.pts

    def check_size(self, width: int, height: int) -> None:
        if max(width, height) > MAX_SIDE:
            raise InputError(
                f"{self.name}: frames of {width}x{height} are too large. "
                f"Scale the video to at most {MAX_SIDE} pixels a side."
            )
