"""A real `kinegrove run`, watched from outside, and something for it to see."""

import json
import re
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any, NamedTuple, Self

import cv2

from kinegrove import read_frames
from tests.cameras import MjpegCamera, RtspCamera

RATE = 25
WAVE = "weizmann/wave2/daria_wave2.avi"
CAMERAS = {"RTSP": RtspCamera, "MJPEG": MjpegCamera}


def visits(data: Path, size: tuple[int, int]) -> list[Any]:
    """Three seconds of waving, half of it backwards so that it has no jump, and a pause in which the runner rests."""
    images = [cv2.resize(frame.image, size) for frame in read_frames(data / WAVE)][: 3 * RATE // 2]
    return images + images[::-1] + images[:1] * 4 * RATE


class Usage(NamedTuple):
    megabytes: float
    threads: int
    files: int

    def __str__(self) -> str:
        return f"{self.megabytes:.1f} MB, {self.threads} threads, {self.files} open files"


class Runner:
    """`lines` holds what it has printed, each with the Unix time at which it was read as `read_at`.

    `time` is that of the latest line, even if it is not kept.
    """

    def __init__(self, folder: Path, *arguments: object, events_only: bool = False) -> None:
        self.time, self._kept = 0.0, ("event", "visit", "crossing") if events_only else None
        self.messages, self.lines = folder / "messages.txt", list[dict[str, Any]]()
        command = [sys.executable, "-m", "kinegrove", "run", *map(str, arguments)]
        with self.messages.open("wb") as messages:
            self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=messages)
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        code = self.process.wait(30)
        self._reader.join()
        if code:
            raise RuntimeError(f"The runner ended with {code}:\n{self.messages.read_text()[-2000:]}")

    def _read(self) -> None:
        for line in map(json.loads, self.process.stdout or ()):
            self.time = max(self.time, line["time"])
            if self._kept is None or line["type"] in self._kept:
                self.lines.append({**line, "read_at": time.time()})

    def events(self) -> list[dict[str, Any]]:
        return [line for line in self.lines[:] if line["type"] == "event"]

    def usage(self) -> Usage:
        """The medians over a second, since a log line or a request holds a file or a thread for a moment."""
        folder, samples = Path(f"/proc/{self.process.pid}"), []
        for _ in range(5):
            status = dict(re.findall(r"(\w+):\s+(\d+)", (folder / "status").read_text()))
            samples.append((int(status["VmRSS"]), int(status["Threads"]), len(list((folder / "fd").iterdir()))))
            time.sleep(0.2)
        kilobytes, threads, files = (sorted(values)[2] for values in zip(*samples, strict=True))
        return Usage(kilobytes / 1024, threads, files)


def last_record(log: Path) -> dict[str, Any]:
    lines = log.read_bytes().splitlines() if log.exists() else []
    record: dict[str, Any] = json.loads(lines[-1]) if lines else {"frames": 0}
    return record
