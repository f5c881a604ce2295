"""A copy of the video with the latest results, the open events, and the zones and lines, drawn on each frame."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import av

from kinegrove.edge.results import ActionResult, Event, Result
from kinegrove.edge.runner import LONGEST_GAP
from kinegrove.firmware_runner.files.json_lines import create
from kinegrove.firmware_runner.files.outputs import is_stream
from kinegrove.firmware_runner.files.rotation import open_locked
from kinegrove.firmware_runner.messages import say
from kinegrove.firmware_runner.overlay.drawing import draw_results, letterbox
from kinegrove.firmware_runner.sinks.files.video_parts import make_room
from kinegrove.firmware_runner.sinks.steady.events import OpenEvents
from kinegrove.firmware_runner.telemetry.status import Status
from kinegrove.firmware_runner.video.mp4 import ANNOTATED, Mp4Writer
from kinegrove.firmware_runner.video.reading import Frame

MIN_WIDTH, MIN_HEIGHT = 160, 64  # Smaller frames are enlarged, to leave room for a caption.
RETRY_SECONDS = 60.0


class AnnotatedVideoSink:
    """Writes an MP4 to `path`, at the size of the first frame and the true times of all.

    A live run gives `part_bytes`, the size at which a new part starts, as one does at its first frame. Its video can
    be played even after a kill, and a disk that fails breaks off the video but not the run.
    """

    def __init__(
        self, path: str | os.PathLike[str], part_bytes: int | None = None, status: Status | None = None
    ) -> None:
        self._path, self._part_bytes, self._status = Path(path), part_bytes, status or Status()

    def open(self) -> None:
        # FFmpeg opens the file at the first frame: too late to find a bad path, and with no lock.
        self._file = create(self._path, keep=bool(self._part_bytes))
        self._in_parts = not is_stream(self._path)
        self._video: Mp4Writer | None = None
        self._size: tuple[int, int] | None = None
        self._held: Frame | None = None
        self._latest: dict[type, Result] = {}
        self._open = OpenEvents()
        # Those of the held frame.
        self._layout, self._counts, self._events = self._status.layout, self._status.counts, self._open.starts
        self._time, self._retry_at, self._failing = 0.0, -math.inf, False

    def write(self, frame: Frame | None, results: Sequence[Result]) -> None:
        # Each frame waits for the next, so that the last can show a result that ends the stream.
        for result in results:
            if isinstance(result, Event):
                self._open.push(result)
        if frame is not None:
            with self._disk_faults():
                self._encode_held()
            self._held, self._layout, self._counts = frame, self._status.layout, self._status.counts
            self._events = self._open.starts
        else:  # The end of a stream settles the last crossings. It also ends the visits of those still in view.
            self._counts = replace(self._counts, crossings={**self._counts.crossings, **self._status.counts.crossings})
        self._latest |= {type(result): result for result in results}

    def close(self) -> None:
        try:
            with self._disk_faults():
                self._encode_held()
                self._finish()
        finally:
            self._file.close()

    @contextmanager
    def _disk_faults(self) -> Iterator[None]:
        try:
            yield
        except (OSError, av.FFmpegError) as error:
            if self._video:
                self._video.abandon()
            self._video, self._retry_at = None, self._time + RETRY_SECONDS
            if not (self._part_bytes and self._in_parts):
                self._retry_at = math.inf
            if not self._part_bytes:
                raise
            if not self._failing:
                say(f"{self._path}: cannot be written ({error.strerror}). The video breaks off, and the run goes on.")
            self._failing = True

    def _encode_held(self) -> None:
        frame, self._held = self._held, None
        if frame is None or frame.time < self._retry_at:
            return
        self._time, self._size = frame.time, self._size or _canvas_size(frame)
        if self._video and self._part_bytes and self._in_parts:
            if os.fstat(self._file.fileno()).st_size >= self._part_bytes:
                self._finish()
            self._failing &= frame.time < self._retry_at + RETRY_SECONDS
        self._video = self._video or self._start()
        if (action := self._latest.get(ActionResult)) and frame.time - action.time > LONGEST_GAP:
            del self._latest[ActionResult]  # Its actors are from before a gap.
        canvas, place = letterbox(frame.image, *self._size)
        draw_results(canvas, self._latest.values(), place, self._layout, self._counts, self._events)
        self._video.add(canvas, frame.time)

    def _start(self) -> Mp4Writer:
        path = self._path
        if self._part_bytes and self._in_parts:
            self._file.close()
            path = make_room(path.resolve(), self._part_bytes)
            self._file = open_locked(path)
        return Mp4Writer(path, ANNOTATED, fragmented=bool(self._part_bytes))

    def _finish(self) -> None:
        if self._video:
            self._video.finish()
        self._video = None


def _canvas_size(frame: Frame) -> tuple[int, int]:
    """Width and height, both even."""
    height, width = frame.image.shape[:2]
    zoom = math.ceil(min(MIN_WIDTH / width, MIN_WIDTH / height))
    return max(MIN_WIDTH, zoom * width) // 2 * 2, max(MIN_HEIGHT, zoom * height) // 2 * 2
