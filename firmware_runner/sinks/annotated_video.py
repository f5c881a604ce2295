"""A copy of the video with the latest results drawn on each frame."""

import math
import os
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from edge.results import IDLE, ActionResult, Detections, Poses, Result
from firmware_runner.drawing import draw_caption, draw_objects, draw_people, letterbox
from firmware_runner.output_files import create
from firmware_runner.video import Frame

TICK = Fraction(1, 1000)  # As fine as the times in the results.
MIN_WIDTH, MIN_HEIGHT = 160, 64  # Smaller frames are enlarged, to leave room for a caption.


class AnnotatedVideoSink:
    """Writes an MP4 to `path`, at the size of the first frame and the true times of all."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = path

    def open(self) -> None:
        create(self._path).close()  # FFmpeg would find a bad path only at the first packet.
        self._container = av.open(f"file:{Path(self._path).absolute()}", "w", format="mp4")
        self._stream: av.VideoStream | None = None
        self._reformatter = VideoReformatter()
        self._held: Frame | None = None
        self._caption = ""
        self._objects: Detections | None = None
        self._people: Poses | None = None
        self._pts, self._interval = -1, 40

    def write(self, frame: Frame | None, results: Sequence[Result]) -> None:
        # Each frame waits for the next, so that the last can show a result that ends the stream.
        if frame is not None:
            self._encode_held()
            self._held = frame
        for result in results:
            if isinstance(result, Detections):
                self._objects = result
            elif isinstance(result, Poses):
                self._people = result
            elif isinstance(result, ActionResult):
                self._caption = IDLE if result.label == IDLE else f"{result.label} {result.confidence:.0%}"

    def close(self) -> None:
        with self._container:
            self._encode_held()
            if self._stream is not None:
                self._mux(self._stream, None)

    def _encode_held(self) -> None:
        frame, self._held = self._held, None
        if frame is None:
            return
        stream = self._stream = self._stream or self._add_stream(frame.image)
        canvas, place = letterbox(frame.image, stream.codec_context.width, stream.codec_context.height)
        if self._objects:
            draw_objects(canvas, self._objects, place)
        if self._people:
            draw_people(canvas, self._people, place)
        if self._caption:
            draw_caption(canvas, self._caption)
        picture = av.VideoFrame.from_ndarray(canvas, format="bgr24")
        picture = self._reformatter.reformat(picture, format="yuv420p", dst_color_range="MPEG", threads=1)
        pts = max(round(frame.time / TICK), self._pts + 1)
        if self._pts >= 0:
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
