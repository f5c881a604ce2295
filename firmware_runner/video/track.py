"""Chooses a container's video stream, and sets up its decoder."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import count
from typing import Any, TypeVar

import av
from av.container import InputContainer
from av.stream import Disposition

from kinegrove.edge.errors import InputError
from kinegrove.edge.pipeline import MAX_SIDE

TEXT_FORMATS = {"tty", "bin", "xbin", "adf", "idf"}  # FFmpeg would draw these as a terminal's screen.
PLAYLISTS = {"concat", "dash", "hls", "imf"}  # Whatever such a file is called, its pictures are in others.
NO_TIMESTAMPS, TIMESTAMPS_MAY_JUMP = 0x80, 0x200  # FFmpeg's AVFMT_NOTIMESTAMPS and AVFMT_TS_DISCONT.
SELF_TIMED = {"mpeg2video", "mpeg4"}  # Each picture of these tells its own time or length, even in a raw stream.
LEAST_RATE, MOST_RATE = 0.01, 500  # Frames a second. A header that states more gives its clock's resolution.
UNFINISHED_AVI = 1 << 30  # The count of frames that FFmpeg leaves in a header that it cannot come back to.

# FFmpeg then refuses a huge picture before it allocates one. Decoders pad each side a little.
BOUNDED = {"max_pixels": str((MAX_SIDE + 64) ** 2)}
# Otherwise MPEG-4, MPEG-2 and JPEG decode to slightly different pixels on ARM and x86.
DECODING = {"flags": "+bitexact", "idct": "simple", **BOUNDED}

P = TypeVar("P", av.VideoFrame, "av.Packet[Any]")


def video_streams(container: InputContainer) -> list[av.VideoStream]:
    if container.format.name in TEXT_FORMATS:
        return []
    return [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]


class Track:
    """All that decoding needs of the main video stream. It stays valid once the container is closed.

    A `raw` stream has no container to keep its times. Its frames are `counted`, a tick each, and it `lacks_rate` if
    nothing says how long that is. `start` is the timestamp at which a player's clock starts, and `promised` the one
    until which the container says that it lasts, if it says.
    """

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
        self.codec.options = dict(DECODING)
        self.tick = stream.time_base or Fraction(1, 25)
        self.claimed_rate = float(stream.guessed_rate or 0)
        self.aspect = stream.sample_aspect_ratio
        # These store no presentation times, and FFmpeg's guesses are out of order when there are B-frames.
        self.only_dts = container.format.name in ("avi", "asf")
        form = container.format
        self.playlist = form.name in PLAYLISTS
        self.raw = bool(form.flags & NO_TIMESTAMPS) or form.name.endswith(("_pipe", "2pipe"))
        self.counted = self.lacks_rate = self.raw and self.codec.name not in SELF_TIMED
        # The stream's rates are FFmpeg's guesses here. Only the codec's comes from the header.
        if self.counted and LEAST_RATE <= (stated := self.codec.framerate or 0) <= MOST_RATE:
            self.count_at(stated)
        elif self.counted:
            self.tick = Fraction(1, 25)
        # Sound that starts before 0 only primes its decoder.
        self.start = round(Fraction(max(container.start_time or 0, 0), av.time_base) / self.tick)
        self.promised = (
            None if self.raw or form.flags & TIMESTAMPS_MAY_JUMP else _promised(container, stream, self.tick)
        )

    def another_decoder(self, **options: str) -> av.VideoCodecContext:
        """It can start at any key frame."""
        codec = av.CodecContext.create(self.codec.name, "r")
        assert isinstance(codec, av.VideoCodecContext)
        codec.thread_count, codec.options = 1, DECODING | options
        codec.extradata, codec.copy_opaque = self.codec.extradata, self.codec.copy_opaque
        return codec

    def count_at(self, fps: float | Fraction) -> None:
        """Give a raw stream this rate, whatever it states."""
        if not LEAST_RATE <= fps <= MOST_RATE:
            raise InputError(f"--fps is {fps}. Give {LEAST_RATE} to {MOST_RATE} frames a second.")
        if not self.raw:
            raise InputError(
                f"{self.name}: it has timestamps of its own, and --fps is for raw streams, which have none. "
                "Leave it out, or use --max-fps to pass over frames."
            )
        self.counted, self.lacks_rate = True, False
        self.tick, self.claimed_rate = 1 / Fraction(fps).limit_denominator(100_000), float(fps)

    def stamped(self, frames: Iterable[P]) -> Iterator[tuple[P, int | None]]:
        """Pictures with the ticks at which they are shown, or packets with those at which they are decoded."""
        if self.counted:
            return zip(frames, count(), strict=False)
        return ((frame, self.stamp(frame) if isinstance(frame, av.VideoFrame) else frame.dts) for frame in frames)

    def stamp(self, picture: "av.VideoFrame | av.Packet[Any]") -> int | None:
        """When `picture` is shown, in ticks."""
        return picture.dts if self.only_dts else picture.pts

    def check_size(self, width: int, height: int) -> None:
        if max(width, height) > MAX_SIDE:
            raise InputError(
                f"{self.name}: frames of {width}x{height} are too large. "
                f"Scale the video to at most {MAX_SIDE} pixels a side."
            )


def _promised(container: InputContainer, stream: av.VideoStream, tick: Fraction) -> float | None:
    if container.format.name == "avi":
        # Its count of frames is often wrong. FFmpeg cuts the duration down only if the file has lost bytes too.
        return stream.frames if (stream.duration or 0) < stream.frames < UNFINISHED_AVI else None
    return float(Fraction(container.duration, av.time_base) / tick) if container.duration else None
