"""A copy of the video with the latest results drawn on each frame."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from edge.results import Result
from firmware_runner.drawing import draw_results, letterbox
from firmware_runner.messages import say
from firmware_runner.output_files import create
from firmware_runner.video import Frame

TICK = Fraction(1, 1000)  # As fine as the times in the results.
MIN_WIDTH, MIN_HEIGHT = 160, 64  # Smaller frames are enlarged, to leave room for a caption.
# Each second goes to the disk with an index of its own.
FRAGMENTS = {
    "movflags": "empty_moov+default_base_moof",
    "frag_duration": "1000000",
    "flush_packets": "1",
    "video_track_timescale": str(TICK.denominator),
}
LONGEST_STEP = 86_400_000  # Ticks. MP4 cannot hold a frame that lasts weeks.


class AnnotatedVideoSink:
    """Writes an MP4 to `path`, at the size of the first frame and the true times of all.

    If `live`, the file can be played even after a kill, and a disk that fails ends the video but not the run.
    """

    def __init__(self, path: str | os.PathLike[str], *, live: bool = False) -> None:
        self._path, self._live = path, live

    def open(self) -> None:
        # FFmpeg opens the file at the first packet: too late to find a bad path, but a camera may never give one.
        if not (self._live and Path(self._path).exists()):
            create(self._path).close()
        options = FRAGMENTS if self._live else {}
        self._container = av.open(f"file:{Path(self._path).absolute()}", "w", format="mp4", container_options=options)
        self._failed = False
        self._stream: av.VideoStream | None = None
        self._reformatter = VideoReformatter()
        self._held: Frame | None = None
        self._latest: dict[type, Result] = {}
        self._pts, self._interval, self._left_out = -1, 40, 0

    def write(self, frame: Frame | None, results: Sequence[Result]) -> None:
        # Each frame waits for the next, so that the last can show a result that ends the stream.
        if frame is not None and not self._failed:
            with self._disk_faults():
                self._encode_held()
            self._held = frame
        self._latest |= {type(result): result for result in results}

    def close(self) -> None:
        with self._disk_faults(), self._container:
            if not self._failed:
                self._encode_held()
                if self._stream is not None:
                    self._mux(self._stream, None)

    @contextmanager
    def _disk_faults(self) -> Iterator[None]:
        try:
            yield
        except (OSError, av.FFmpegError) as error:
            if not self._live:
                raise
            if not self._failed:
                say(f"{self._path}: cannot be written ({error.strerror}). The video ends here, and the run goes on.")
            self._failed = True

    def _encode_held(self) -> None:
        frame, self._held = self._held, None
        if frame is None:
            return
        stream = self._stream = self._stream or self._add_stream(frame.image)
        canvas, place = letterbox(frame.image, stream.codec_context.width, stream.codec_context.height)
        draw_results(canvas, self._latest.values(), place)
        picture = av.VideoFrame.from_ndarray(canvas, format="bgr24")
        picture = self._reformatter.reformat(picture, format="yuv420p", dst_color_range="MPEG", threads=1)
        pts = max(round(frame.time / TICK) - self._left_out, self._pts + 1)
        if self._live and (excess := pts - self._pts - LONGEST_STEP) > 0:
            pts, self._left_out = pts - excess, self._left_out + excess
        if self._pts >= 0 and not self._live:  # A fragment's last frame must not seem to last as long as a gap did.
            self._interval = pts - self._pts
        self._pts = picture.pts = pts
        picture.time_base = TICK
        self._mux(stream, picture)

    def _mux(self, stream: av.VideoStream, picture: av.VideoFrame | None) -> None:
        for packet in stream.encode(picture):
            packet.duration = self._interval  # Without one, players leave out the last frame.
            self._container.mux(packet)

    def _add_stream(self, image: NDArray[np.uint8]) -> av.VideoStream:
        if "libx264" in av.codecs_available:
            stream = self._container.add_stream("h264", options={"preset": "veryfast", "tune": "zerolatency"})
        else:
            stream = self._container.add_stream("mpeg4", options={"qmax": "4"})
        height, width = image.shape[:2]
        zoom = math.ceil(min(MIN_WIDTH / width, MIN_WIDTH / height))
        # 4:2:0 needs even sides.
        stream.codec_context.width = max(MIN_WIDTH, zoom * width) // 2 * 2
        stream.codec_context.height = max(MIN_HEIGHT, zoom * height) // 2 * 2
        stream.codec_context.pix_fmt = "yuv420p"
        encoder = stream.codec_context
        encoder.time_base, encoder.thread_count = TICK, 1
        encoder.colorspace = 6  # BT.601. Players take untagged HD video for BT.709.
        return stream
