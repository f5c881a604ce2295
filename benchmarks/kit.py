"""The x86-64 device kit: peak memory, start-up, and speed beside the same kernels under numba. Linux only."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter

import av
import cv2
import numpy as np

from kinegrove import read_frames
from kinegrove._install import STARTER

ROUNDS = 9

# Reads each frame into one buffer, as a camera's driver would, and reports its own time and peak memory.
PUSH = """
import sys, time, numpy, kinegrove
pipeline, image, spent = kinegrove.Pipeline(sys.argv[1]), numpy.zeros((480, 640), "uint8"), 0.0
with open(sys.argv[2], "rb", buffering=0) as file:
    for number in range(5000):
        if not file.readinto(image):
            file.seek(0)
            file.readinto(image)
        began = time.perf_counter()
        pipeline.push(image, number / 25)
        spent += time.perf_counter() - began
print(spent / 5000, next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def write_h264(path: Path, images: list[np.ndarray]) -> None:
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 25)
        stream.codec_context.width, stream.codec_context.height = 640, 480
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        container.mux(stream.encode(None))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path, help="a person moving throughout, at 25 frames a second")
    images = [np.asarray(cv2.resize(frame.image, (640, 480))) for frame in read_frames(parser.parse_args().video)]
    with tempfile.TemporaryDirectory() as scratch:

        def output(*command: str | Path) -> str:
            return subprocess.run(command, cwd=scratch, check=True, capture_output=True, text=True).stdout

        def seconds(*command: str | Path) -> float:
            began = perf_counter()
            output(*command)
            return perf_counter() - began

        Path(scratch, "grey").write_bytes(b"".join(cv2.cvtColor(each, cv2.COLOR_BGR2GRAY).tobytes() for each in images))
        write_h264(Path(scratch, "long.mp4"), images * 12)
        write_h264(Path(scratch, "one-frame.mp4"), images[:1])
        output(sys.executable, "-m", "kinegrove", "pack", STARTER, "--target", "x86_64", "-o", "kit")
        output("env", f"PYTHON={sys.executable}", "sh", "kit/install.sh")
        print(f"wheel: {next(Path(scratch).glob('kit/*.whl')).stat().st_size / 1024:.0f} KB")

        installs = {"kit": Path(scratch, "kit/venv/bin/python"), "numba": Path(sys.executable)}
        rounds: dict[str, list[list[float]]] = {name: [] for name in installs}
        for _ in range(ROUNDS):
            for name, python in installs.items():
                run = python.with_name("kinegrove"), "run", "--model", STARTER, "--log", "fps.jsonl"
                push, push_peak = map(float, output(python, "-c", PUSH, STARTER, "grey").split())
                output(*run, "long.mp4")
                last = json.loads(Path(scratch, "fps.jsonl").read_text().splitlines()[-1])
                start, imports = seconds(*run, "one-frame.mp4"), seconds(python, "-c", "import numpy, msgpack, av")
                rounds[name].append([1000 * push, push_peak / 1024, last["peak_rss_mb"], last["fps"], start, imports])

    titles = "push, ms", "push, peak MB", "run, peak MB", "run, fps", "a one-frame run, s", "imports alone, s"
    print(f"{'':22}{'kit':>10}{'numba':>10}")
    for column, title in enumerate(titles):
        print(f"{title:22}" + "".join(f"{median(row[column] for row in own):10.3f}" for own in rounds.values()))


if __name__ == "__main__":
    main()
