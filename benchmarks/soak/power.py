"""Processor use on a 640x480 camera, while someone moves and while they keep still."""

import time
from pathlib import Path

import numpy as np

from benchmarks.soak.rig import CAMERAS, RATE, Runner, action, last_record
from tests.programs import wait_for

NOISE = 3  # Grey levels.


def _cpu_percent(url: str, tasks: str, folder: Path) -> float:
    """The mean of three lines of the FPS log, after the first."""
    log, readings = folder / "fps.jsonl", []
    log.unlink(missing_ok=True)
    with Runner(folder, url, "--tasks", tasks, "--log", log):
        wait_for(lambda: last_record(log)["frames"], 120)
        time.sleep(1)
        for _ in range(3):
            time.sleep(5)
            readings.append(last_record(log)["cpu_percent"])
    return float(np.mean(readings))


def measure(data: Path, folder: Path) -> None:
    moving, rng = action(data, (640, 480)), np.random.default_rng(0)
    for scene, images in {"moving": moving, "still": moving[:1] * RATE}.items():
        noisy = [(image + rng.normal(0, NOISE, (480, 640, 1))).data(0, 255).astype(np.uint8) for image in images]
        for kind, make in CAMERAS.items():
            with make(folder, noisy) as camera:
                for tasks in ("action", "action,pose"):
                    print(
                        f"{kind}, {tasks}, {scene}: {_cpu_percent(camera.url, tasks, folder):.1f}% of a core",
                        flush=True,
                    )
