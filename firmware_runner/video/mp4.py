"""Writes an MP4 whose frames keep their true times."""

from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

TICK = Fraction(1, 1000)  # As fine as the times in the results.
# Each second goes to the disk with an index of its own.
FRAGMENTS = {
    "movflags": "empty_moov+default_base_moof",
    "frag_duration": "1000000",
    "flush_packets": "1",
    "video_track_timescale": str(TICK.denominator),
}
LONGEST_STEP = 86_400_000  # Ticks. MP4 cannot hold a frame that lasts weeks.
BT_601 = 6


class Encoding(NamedTuple):
    """`tool` marks the file, in a tag that an edited copy does not inherit. The rest are options for each encoder."""

    tool: str
    h264: dict[str, str]
    mpeg4: dict[str, str]


# The fastest preset, so that a board keeps up, and a high quality, so that training sees the camera's noise.
TAKE = Encoding("kinegrove record", {"preset": "ultrafast", "crf": "18"}, {"qmax": "3"})
ANNOTATED = Encoding("kinegrove run", {"preset": "veryfast", "tune": "zerolatency"}, {"qmax": "4"})


class Mp4Writer:
    """Opens `path` at the first image, and takes its size from that. If `fragmented`, it plays even after a kill."""

    def __init__(self, path: Path, encoding: Encoding, fragmented: bool = False) -> None:
        options = FRAGMENTS if fragmented else {}
        self._container = av.open(f"file:{path.absolute()}", "w", format="mp4", container_options=options)
        self._container.metadata["encoding_tool"] = encoding.tool
        self._encoding, self._fragmented = encoding, fragmented
        self._stream: av.VideoStream | None = None
        self._reformatter = VideoReformatter()
        self._pts, self._interval, self._left_out = -1, 40, 0

    def add(self, image: NDArray[np.uint8], time: float) -> None:
        """`image` is BGR, and `time` is in seconds. The video starts at its first image's."""
        height, width = (max(side // 2 * 2, 2) for side in image.shape[:2])  # 4:2:0 needs even sides.
        if self._stream is None:
            self._stream, self._left_out = self._add_stream(width, height), round(time / TICK)
        picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(image[:height, :width]), format="bgr24")
        encoder = self._stream.codec_context
        picture = self._reformatter.reformat(
            picture, encoder.width, encoder.height, "yuv420p", dst_color_range="MPEG", threads=1
        )
        pts = max(round(time / TICK) - self._left_out, self._pts + 1)
        if self._fragmented and (excess := pts - self._pts - LONGEST_STEP) > 0:
            pts, self._left_out = pts - excess, self._left_out + excess
        if self._pts >= 0 and not self._fragmented:  # A fragment's last frame must not seem to last as a gap did.
            self._interval = pts - self._pts
        self._pts = picture.pts = pts
        picture.time_base = TICK
        self._mux(self._stream, picture)

    def finish(self) -> None:
        with self._container:
            if self._stream is not None:
                self._mux(self._stream, None)

    def abandon(self) -> None:
        with suppress(av.FFmpegError):
            self._container.close()

    def _mux(self, stream: av.VideoStream, picture: av.VideoFrame | None) -> None:
        for packet in stream.encode(picture):
            packet.duration = self._interval  # Without one, readers leave out the last frame.
            self._container.mux(packet)

    def _add_stream(self, width: int, height: int) -> av.VideoStream:
        if "libx264" in av.codecs_available:
            stream = self._container.add_stream("h264", options=self._encoding.h264)
        else:
            stream = self._container.add_stream("mpeg4", options=self._encoding.mpeg4)
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = width, height, "yuv420p"
        encoder.time_base, encoder.thread_count = TICK, 1
        encoder.colorspace = BT_601  # Players take untagged HD video for BT.709.
        return stream
