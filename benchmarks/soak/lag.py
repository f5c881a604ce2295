"""How old results are when the tasks manage a third of the camera's rate. Each frame shows when it was taken."""

import os
import signal
import time
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.soak.rig import CAMERAS, RATE, last_record
from kinegrove._cli import main
from kinegrove.edge.pipeline import Pipeline
from tests.camera_frames import number, numbered

SECONDS, CYCLE = 30, 1000


def _ages(url: str, tasks: str, log: Path) -> list[float]:
    """Seconds from the camera to each result."""
    ages: list[float] = []
    push, began = Pipeline.push, time.monotonic()

    def slow_push(pipeline: Pipeline, image: Any, shown: float) -> Any:
        due = time.monotonic() + 3 / RATE
        results = push(pipeline, image, shown)
        time.sleep(max(due - time.monotonic(), 0))
        age = (time.monotonic() * RATE - number(image)) % CYCLE / RATE
        ages.extend(age + shown - result.time for result in results)
        if time.monotonic() - began > SECONDS and pipeline.tasks[0] == tasks.split(",")[0]:
            os.kill(os.getpid(), signal.SIGTERM)
        return results

    with patch.object(Pipeline, "push", slow_push):
        assert main(["run", url, "--tasks", tasks, "-o", os.devnull, "--log", str(log)]) == 0
    return ages


def measure(_: Path, folder: Path) -> None:
    for kind, make in CAMERAS.items():
        with make(folder, numbered(CYCLE, 320, 240)) as camera:
            for tasks in ("action", "pose", "action,pose"):
                ages = _ages(camera.url, tasks, folder / "fps.jsonl")
                print(
                    f"{kind}, {tasks}, at {last_record(folder / 'fps.jsonl')['fps']:.1f} of {RATE} frames a second: "
                    f"results are {np.median(ages):.2f} s behind, and at most {max(ages):.2f} s",
                    flush=True,
                )
