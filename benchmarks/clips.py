"""What `run --clips` costs in the x86-64 kit: python -m benchmarks.clips DATA. Linux only.

The source is a busy minute: Weizmann's people one after another, enlarged to 640x480, with noise, as H.264 at 2 Mbit/s
and a key frame every 2 s. Runs with and without clips go side by side. A figure is the median of such pairs, in
processor time of all threads, less that of starting without clips. Ratios move by about 0.02 from run to run.
"""

import argparse
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import Any

import av
import cv2
import numpy as np

from benchmarks.probe import RATE
from benchmarks.streams import VGA, install_kit
from kinegrove import read_frames
from kinegrove._install import STARTER

HEADER = "Source", "Tasks", "Clips a minute", "CPU without, ms a frame", "× CPU with", "Peak MB without", "More with"
SECONDS, BIT_RATE, NOISE = 60, 2_000_000, 2
# The source, its flags, the tasks and the number of rounds.
CASES = [
    ("recording", (), "action", 7),
    ("recording", (), "detector", 3),
    ("recording", (), "action,detector,pose", 1),
    ("live", ("--live",), "action", 1),
    ("live", ("--live",), "action,detector,pose", 1),
]


def _busy(data: Path) -> Iterator[Any]:
    """One person after another walks, runs or waves, with a second of the empty scene between them."""
    kinds = (sorted((data / "weizmann" / kind).glob("*.avi")) for kind in ("walk", "wave2", "run", "jack"))
    noise = cycle(np.random.default_rng(0).normal(0, NOISE, (7, VGA[1], VGA[0], 1)).astype(np.int16))
    for path in cycle([path for turn in zip(*kinds, strict=False) for path in turn]):
        images = [frame.image for frame in read_frames(path)]
        for image in images + [np.median(images, axis=0).astype(np.uint8)] * RATE:
            yield (cv2.resize(image, VGA) + next(noise)).clip(0, 255).astype(np.uint8)


def _write(path: Path, images: Iterator[Any]) -> None:
    """As a camera would: a steady bit rate, no B-frames, and a key frame every two seconds."""
    options = {"preset": "veryfast", "tune": "zerolatency", "g": str(2 * RATE), "sc_threshold": "0"}
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", RATE, options=options, bit_rate=BIT_RATE)
        stream.codec_context.width, stream.codec_context.height = VGA
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        container.mux(stream.encode(None))


def _costs(folder: Path, *commands: Sequence[str | Path]) -> list[tuple[float, float]]:
    """The processor seconds and peak MB of each. They run side by side, so that the machine's load is the same."""
    logs = [folder / f"fps-{number}.jsonl" for number in range(len(commands))]
    processes = [
        subprocess.Popen([*command, "--log", log], cwd=folder, stdout=subprocess.DEVNULL)
        for command, log in zip(commands, logs, strict=True)
    ]
    costs = []
    for process, log in zip(processes, logs, strict=True):
        _, process.returncode, usage = os.wait4(process.pid, 0)
        assert process.returncode == 0, process.args
        costs.append((usage.ru_utime + usage.ru_stime, json.loads(log.read_text().splitlines()[-1])["peak_rss_mb"]))
        log.unlink()
    return costs


def measure_clips(data: Path, folder: Path) -> Iterator[Sequence[str]]:
    """Rows under `HEADER`. What the start of a run without clips takes is left out of both times."""
    python = install_kit(folder)
    _write(folder / "busy.mp4", islice(_busy(data), SECONDS * RATE))
    _write(folder / "first.mp4", islice(_busy(data), 1))
    for source, flags, tasks, rounds in CASES:
        run: tuple[str | Path, ...] = *python, "-m", "kinegrove", "run", "--model", STARTER, "--tasks", tasks, *flags
        start = median(_costs(folder, (*run, "first.mp4"))[0][0] for _ in range(3))
        clips = folder / f"{source}-{tasks}"
        pairs = [_costs(folder, (*run, "busy.mp4"), (*run, "busy.mp4", "--clips", clips)) for _ in range(rounds)]
        yield (
            source,
            f"`{tasks}`",
            f"{len(list(clips.glob('*.json'))) / rounds * 60 / SECONDS:.0f}",
            f"{1000 * median(without[0] - start for without, _ in pairs) / (SECONDS * RATE):.2f}",
            f"{median((with_[0] - start) / (without[0] - start) for without, with_ in pairs):.3f}",
            f"{median(without[1] for without, _ in pairs):.0f}",
            f"{median(with_[1] - without[1] for without, with_ in pairs):.1f}",
        )


def main() -> None:
    from benchmarks.__main__ import print_table

    parser = argparse.ArgumentParser(prog="python -m benchmarks.clips", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of all the data sets")
    with tempfile.TemporaryDirectory() as scratch:
        print_table(HEADER, measure_clips(parser.parse_args().data, Path(scratch)))


if __name__ == "__main__":
    main()
