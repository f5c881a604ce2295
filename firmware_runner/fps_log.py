"""Speed and memory of a run, measured in fixed memory however long it lasts."""

import math
import os
import re
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from firmware_runner.output_files import JsonLinesFile

INTERVAL = 5.0  # Seconds between lines.
# Latencies are counted in bins 2.2% wide, from 0.1 microseconds to 7 minutes.
SHORTEST, BINS_PER_OCTAVE, BINS = 1e-7, 32, 1024


class StageTimer:
    """Shares out wall time between named stages. `seconds` holds the sum for each."""

    def __init__(self) -> None:
        self.seconds: defaultdict[str, float] = defaultdict(float)
        self.restart()

    def restart(self) -> None:
        self.seconds.clear()
        self._last = perf_counter()

    def lap(self, stage: str) -> None:
        """Add the time since the previous lap to `stage`."""
        now = perf_counter()
        self.seconds[stage] += now - self._last
        self._last = now


@dataclass(slots=True)
class Totals:
    """Sums since the start of the run, as they stood at `time`. A line reports the difference of two."""

    time: float
    frames: int = 0
    compute: float = 0.0
    latencies: list[int] = field(default_factory=lambda: [0] * BINS)
    stages: dict[str, float] = field(default_factory=dict)


class FpsLog:
    """JSON lines in `path`. Without one, readable lines on standard error, or nothing if `silent`.

    Give `timer.lap` to the pipeline, so that its stages are reported.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None, *, silent: bool = False) -> None:
        self.timer = StageTimer()
        self._path, self._silent = path, silent
        self._file: JsonLinesFile | None = None

    def open(self) -> None:
        """Create the file and start the clock."""
        if self._path is not None:
            self._file = JsonLinesFile(self._path)
        self._frames, self._compute, self._latencies = 0, 0.0, [0] * BINS
        self.timer.restart()
        self._start = self._previous = Totals(perf_counter())

    def count(self, latency: float) -> None:
        """Count a frame that took the pipeline `latency` seconds, and write a line if one is due."""
        self._frames += 1
        self._compute += latency
        index = int(BINS_PER_OCTAVE * math.log2(latency / SHORTEST)) if latency > SHORTEST else 0
        self._latencies[index if index < BINS else -1] += 1
        if perf_counter() - self._previous.time >= INTERVAL:
            self._report(self._previous, final=False)

    def finish(self) -> dict[str, Any]:
        """Write and return the line that covers the whole run."""
        return self._report(self._start, final=True)

    def close(self) -> None:
        if self._file is not None:
            self._file.close()

    def _report(self, since: Totals, final: bool) -> dict[str, Any]:
        stages = dict(self.timer.seconds)
        now = self._previous = Totals(perf_counter(), self._frames, self._compute, [*self._latencies], stages)
        frames = now.frames - since.frames
        latencies = np.subtract(now.latencies, since.latencies).cumsum()
        record = {
            "type": "fps",
            "final": final,
            "frames": now.frames,
            "dropped": 0,
            "fps": _rate(frames, now.time - since.time),
            "compute_fps": _rate(frames, now.compute - since.compute),
            "latency_ms": {
                f"p{percent}": _bin_ms(int(latencies.searchsorted(frames * percent / 100))) for percent in (50, 99)
            },
            "stages_ms": {
                stage: round(1000 * (seconds - since.stages.get(stage, 0.0)) / max(frames, 1), 4)
                for stage, seconds in ({"decode": 0.0} | stages).items()
            },
            **memory_mb(),
        }
        if self._file is not None:
            self._file.write([record])
        elif not self._silent:
            print(readable(record), file=sys.stderr, flush=True)
        return record


def _rate(frames: int, seconds: float) -> float:
    return round(frames / seconds, 2) if seconds > 0 else 0.0


def _bin_ms(index: int) -> float:
    return round(1000 * SHORTEST * math.exp2((index + 0.5) / BINS_PER_OCTAVE), 4)


def memory_mb() -> dict[str, float | None]:
    """This process's resident memory, now and at its peak, in units of 2**20 bytes. None without Linux."""
    try:
        # `getrusage` would not do: its peak starts from that of the parent process.
        status = Path("/proc/self/status").read_bytes()
    except OSError:
        status = b""
    kilobytes = dict(re.findall(rb"^(Vm\w+):\s*(\d+) kB", status, re.MULTILINE))
    return {
        name: round(int(kilobytes[key]) / 1024, 1) if key in kilobytes else None
        for name, key in (("rss_mb", b"VmRSS"), ("peak_rss_mb", b"VmHWM"))
    }


def readable(record: dict[str, Any]) -> str:
    """A record of the log as one line of text."""
    latency = record["latency_ms"]
    parts = [
        f"{'total: ' if record['final'] else ''}{record['frames']} frames, {record['dropped']} dropped",
        f"{record['fps']:.1f} fps, compute {record['compute_fps']:.1f} fps",
        f"latency p50 {latency['p50']:.2f} ms, p99 {latency['p99']:.2f} ms",
        ", ".join(f"{stage} {ms:.3f}" for stage, ms in record["stages_ms"].items()) + " ms",
    ]
    if None not in (record["rss_mb"], record["peak_rss_mb"]):
        parts.append(f"memory {record['rss_mb']:.0f} MB, peak {record['peak_rss_mb']:.0f} MB")
    return " | ".join(parts)
