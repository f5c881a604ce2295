"""Processor time from packet to event at 1280x720, beside a program that only decodes the same stream. Linux only.

Each camera is watched by both on one core, once the runner has had time to come to rest. The empty scene is a photo
with a sensor's noise. Last, Weizmann's clips follow one another after pauses in which the runner dozes, and its events
are compared with those of the same video as a file. It needs mediamtx.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from benchmarks.__main__ import print_table
from benchmarks.streams import HD, install_kit, waving
from kinegrove import read_frames
from kinegrove._install import STARTER
from tests.cameras import MjpegCamera, RtspCamera
from tests.videos import write_video

HEADER = "Scene", "Camera", "Tasks", "% of a core", "Over plain decoding"
RATE, WARM_UP, SECONDS = 25, 12, 20
NOISE = 2  # Grey levels.
EVERY_TASK = "action,detector,pose"
CROSSING = "jump", "run", "side", "skip", "walk"
PLAIN = """
import sys, av
kind = {"format": "mpjpeg"} if sys.argv[1].startswith("http") else {"options": {"rtsp_transport": "tcp"}}
with av.open(sys.argv[1], **kind) as container:
    container.streams.video[0].codec_context.thread_count = 1
    for picture in container.decode(video=0):
        pass
"""

Command = Sequence[str | Path]


def noisy(images: Iterator[Any]) -> list[Any]:
    rng = np.random.default_rng(0)
    return [
        (each + NOISE * rng.standard_normal((*HD[::-1], 1), np.float32)).clip(0, 255).astype(np.uint8)
        for each in images
    ]


def _seconds(process: "subprocess.Popen[bytes]") -> float:
    """Of processor time, in all its threads."""
    return sum(int(each.read_text().split()[0]) for each in Path(f"/proc/{process.pid}/task").glob("*/schedstat")) / 1e9


def shares_of_a_core(folder: Path, *commands: Command) -> list[float]:
    with ExitStack() as stack:
        processes = [
            stack.enter_context(
                subprocess.Popen(each, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            )
            for each in commands
        ]
        for process in processes:
            stack.callback(process.terminate)
            os.sched_setaffinity(process.pid, {max(os.sched_getaffinity(0))})  # Or luck in sharing a core decides.
        time.sleep(WARM_UP)
        before = list(map(_seconds, processes))
        time.sleep(SECONDS)
        if any(process.poll() is not None for process in processes):
            raise RuntimeError("A program ended early.")
        return [(_seconds(process) - own) / SECONDS for process, own in zip(processes, before, strict=True)]


def measure_packets(data: Path, folder: Path, python: Command, other: Path | None = None) -> Iterator[Sequence[str]]:
    """Rows under `HEADER`. `other` is the Python of another release, which watches too."""
    photo = cv2.resize(
        np.asarray(cv2.imread(min((data / "no-people").rglob("*.jpg")))), HD, interpolation=cv2.INTER_CUBIC
    )
    empty, moving = noisy(iter([photo] * 37)), noisy(islice(waving(data, HD, 1), 2 * RATE))
    moving += moving[::-1]
    for scene, name, camera, tasks in (
        ("empty", "H.264, a key frame every second", RtspCamera(folder, empty, key_interval=RATE), EVERY_TASK),
        ("empty", "H.264, every two", RtspCamera(folder, empty, key_interval=2 * RATE), EVERY_TASK),
        ("empty", "H.264, every four", RtspCamera(folder, empty, key_interval=4 * RATE), EVERY_TASK),
        ("empty", "MJPEG", MjpegCamera(folder, empty), EVERY_TASK),
        ("waving", "H.264", RtspCamera(folder, moving, key_interval=2 * RATE), "action"),
        ("waving", "MJPEG", MjpegCamera(folder, moving), "action"),
    ):
        with camera:
            run = "-m", "kinegrove", "run", camera.url, "--tasks", tasks
            others = [(other, "-I", *run, "--model", other.parents[2] / "model.kgb")] if other else []
            ours, plain, *theirs = shares_of_a_core(
                folder, (*python, *run, "--model", STARTER), (*python, "-c", PLAIN, camera.url), *others
            )
        ratios = f"{ours / plain:.2f}" + "".join(f"; {ours / each:.2f} of the other release's" for each in theirs)
        yield scene, name, f"`{tasks}`", f"{100 * ours:.1f}", ratios


def _paused(data: Path) -> Iterator[Any]:
    """Every third clip, after its first frame or, for those who cross the picture, the empty scene."""
    rng = np.random.default_rng(0)
    for path in sorted((data / "weizmann").glob("*/*.avi"))[::3]:
        images = [each.image for each in read_frames(path, grey=True)]
        before = np.median(images, axis=0) if path.parent.name in CROSSING else images[0]
        for image in [before] * int(rng.integers(8 * RATE, 10 * RATE)) + images:
            yield (image + rng.normal(0, NOISE, image.shape)).clip(0, 255).astype(np.uint8)


def events_while_dozing(data: Path, folder: Path, python: Command) -> str:
    options = {"g": str(RATE), "tune": "zerolatency", "sc_threshold": "0", "crf": "23"}
    video = write_video(folder / "paused.mkv", _paused(data), RATE, options=options)
    starts = []
    for flags in (), ("--live",):
        command = (
            *python,
            "-m",
            "kinegrove",
            "run",
            video,
            "--model",
            STARTER,
            "--events-only",
            "--log",
            "fps.jsonl",
            *flags,
        )
        lines = map(json.loads, subprocess.check_output(command, cwd=folder).splitlines())
        starts.append([(line["label"], line["time"]) for line in lines if line["state"] == "start"])
        skipped = json.loads((folder / "fps.jsonl").read_text().splitlines()[-1])["skipped"]
        (folder / "fps.jsonl").unlink()
    whole, live = starts
    same = sum(any(label == own and abs(time - when) < 1 for own, when in live) for label, time in whole)
    found = f"{same}, and {len(live) - same} others"
    return f"Of {len(whole)} events in the file, a live run that skips {skipped:,} frames has {found}."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of all the data sets")
    parser.add_argument("--other", type=Path, metavar="PYTHON", help="that of another release's kit, to compare with")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        python = install_kit(folder := Path(scratch))
        print_table(HEADER, measure_packets(options.data, folder, python, options.other))
        print(events_while_dozing(options.data, folder, python))


if __name__ == "__main__":
    main()
