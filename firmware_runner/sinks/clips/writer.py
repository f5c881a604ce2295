"""The thread that does all of the clips' work on the disk."""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from threading import Condition, Thread
from time import monotonic
from typing import BinaryIO

import av

from kinegrove.firmware_runner.messages import say
from kinegrove.firmware_runner.overlay.snapshot import marked_jpeg
from kinegrove.firmware_runner.sinks.clips.budget import Budget
from kinegrove.firmware_runner.sinks.clips.clip import Clip
from kinegrove.firmware_runner.sinks.clips.folder import TOOL, Folder, unlink
from kinegrove.firmware_runner.sinks.clips.record import ClipRecord
from kinegrove.firmware_runner.sinks.clips.take import Take
from kinegrove.firmware_runner.telemetry.machine import trim_heap
from kinegrove.firmware_runner.video.replay.copying import Mp4Copy
from kinegrove.firmware_runner.video.replay.reel import Shot
from kinegrove.firmware_runner.video.replay.ring import OVERHEAD, Entry

# Bytes that may wait for the disk. Past that, a camera's clips are lost, and a recording is held up.
LIVE_BACKLOG, RECORDING_BACKLOG = 64 << 20, 1 << 20
STALL = 1.5  # Seconds without catching up. After that, the memory that the backlog took is given back.
BOX_BYTES = 300


@dataclass(slots=True)
class _Video:
    name: str
    file: BinaryIO
    copy: Mp4Copy


class Writer:
    """Its methods only queue their work. Those that add to the backlog may be called while it `has_room`."""

    def __init__(self, folder: Folder, limit: int, live: bool) -> None:
        self._folder, self._budget, self._live = folder, Budget(folder, limit), live
        self._jobs: deque[tuple[Callable[[], None] | None, int]] = deque()
        self._backlog, self._changed = 0, Condition()
        self._videos: dict[Take, _Video] = {}
        self._newest: list[str] = []
        self._failing = False
        self._thread = Thread(target=self._run, name="clips", daemon=True)

    def start(self) -> None:
        self._thread.start()
        self._queue(self._tidy)

    def close(self) -> None:
        self._queue(lambda: self._budget.trim(self._newest, relist=True))
        self._queue(None)
        self._thread.join()

    def has_room(self) -> bool:
        with self._changed:
            if not self._live:
                self._changed.wait_for(lambda: self._backlog < RECORDING_BACKLOG)
            if self._backlog < LIVE_BACKLOG:
                return True
        self._complain("the disk is too slow")
        return False

    def mark(self, shot: Shot, clips: Sequence[Clip]) -> None:
        self._queue(partial(self._mark, shot, clips), sum(plane.buffer_size for plane in shot.picture.planes))

    def begin(self, take: Take) -> None:
        self._queue(partial(self._begin, take, take.clips[0].name))

    def add(self, take: Take, entries: list[Entry]) -> None:
        self._queue(partial(self._add, take, entries), sum(len(entry.data) + OVERHEAD for entry in entries))

    def finish(self, take: Take, records: Sequence[tuple[Clip, ClipRecord]]) -> None:
        """With no records, the video is thrown away."""
        boxes = max((len(record.boxes) for _, record in records), default=0)
        self._queue(partial(self._finish, take, records), BOX_BYTES * boxes)

    def _queue(self, job: Callable[[], None] | None, size: int = 0) -> None:
        with self._changed:
            self._jobs.append((job, size))
            self._backlog += size
            self._changed.notify_all()

    def _run(self) -> None:
        behind_since = monotonic()
        while True:
            with self._changed:
                if not self._jobs:
                    self._changed.wait_for(lambda: self._jobs)
                    behind_since = monotonic()
                job, size = self._jobs.popleft()
            if job is None:
                return self._folder.release()
            try:
                job()
            except Exception as error:  # Whatever it is, the runner goes on, and so must this queue.
                self._complain(getattr(error, "strerror", None) or repr(error))
            del job
            with self._changed:
                self._backlog -= size
                self._changed.notify_all()
            if not self._backlog and monotonic() - behind_since >= STALL:
                behind_since = monotonic()
                trim_heap()

    def _complain(self, cause: str) -> None:
        if not self._failing:
            self._failing = True
            say(f"{self._folder.path}: clips are being lost: {cause}. Check the disk, and that it has --keep-mb free.")

    def _tidy(self) -> None:
        self._folder.path.mkdir(parents=True, exist_ok=True)
        self._folder.clear_stale()
        self._budget.trim()

    def _mark(self, shot: Shot, clips: Sequence[Clip]) -> None:
        image = shot.picture if shot.converter.is_plain(shot.picture) else shot.converter.convert(shot.picture)
        for clip in clips:
            clip.jpeg = marked_jpeg(image, clip.line["xyxy"])

    def _begin(self, take: Take, name: str) -> None:
        self._folder.claim()
        self._budget.check()
        file = self._folder.begin_video(name)
        try:
            self._videos[take] = _Video(name, file, Mp4Copy(file, take.first, TOOL))
        except Exception:
            file.close()
            unlink(self._part(name))
            raise

    def _add(self, take: Take, entries: list[Entry]) -> None:
        if video := self._videos.get(take):
            try:
                video.copy.add(entries)
            except (OSError, av.FFmpegError):
                self._remove(self._videos.pop(take))
                raise

    def _finish(self, take: Take, records: Sequence[tuple[Clip, ClipRecord]]) -> None:
        if not (video := self._videos.pop(take, None)):
            return
        published = []
        try:
            video.copy.finish()
            video.file.close()
            for clip, record in sorted(records, key=lambda each: each[0].name == video.name):  # That one moves it.
                if clip.jpeg:
                    self._folder.publish(clip.name, self._part(video.name), clip.jpeg, record)
                    published.append(clip.name)
        finally:
            self._remove(video)
            if published:
                self._newest = published
                self._budget.trim(published)
        if self._failing and published:
            self._failing = False
            say(f"{self._folder.path}: clips are being saved again.")

    def _remove(self, video: _Video) -> None:
        video.copy.abandon()
        with suppress(OSError):
            video.file.close()
        unlink(self._part(video.name))

    def _part(self, name: str) -> str:
        return self._folder.part(name, "mp4")
