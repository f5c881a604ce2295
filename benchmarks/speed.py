"""`Pipeline.push` beside MoveNet on one core, in alternating rounds, and memory over 100,000 frames."""

import argparse
from pathlib import Path
from time import perf_counter

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter

from benchmarks.timing import use_one_core
from edge.results import IDLE, ActionResult
from firmware_runner.machine import memory_mb
from kinegrove import Pipeline, read_frames

ROUNDS, FRAMES_A_ROUND, INFERENCES_A_ROUND = 9, 2500, 60


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path, help="a person moving throughout, at 25 frames a second")
    parser.add_argument("movenet", type=Path, help="MoveNet Lightning int8, as .tflite")
    parser.add_argument("--model", type=Path, help="a bundle (default: the starter bundle)")
    options = parser.parse_args()
    use_one_core()

    colour = [np.asarray(cv2.resize(frame.image, (640, 480)), np.uint8) for frame in read_frames(options.video)]
    grey = [np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), np.uint8) for image in colour]
    movenet = Interpreter(str(options.movenet), num_threads=1)
    movenet.allocate_tensors()
    movenet.set_tensor(movenet.get_input_details()[0]["index"], cv2.resize(colour[0], (192, 192))[None, ..., ::-1])
    movenet.invoke()
    pipeline = Pipeline(options.model)

    times: dict[str, list[float]] = {"MoveNet, inference alone": [], "push, grey": [], "push, BGR": []}
    for _ in range(ROUNDS):
        began = perf_counter()
        for _ in range(INFERENCES_A_ROUND):
            movenet.invoke()
        times["MoveNet, inference alone"].append((perf_counter() - began) / INFERENCES_A_ROUND)
        for name, images in (("push, grey", grey), ("push, BGR", colour)):
            began = perf_counter()
            results = [each for n in range(FRAMES_A_ROUND) for each in pipeline.push(images[n % len(images)], n / 25)]
            times[name].append((perf_counter() - began) / FRAMES_A_ROUND)
            pipeline.flush()
    labels = [result.label for result in results if isinstance(result, ActionResult)]
    print(f"{labels.count(IDLE)} of {len(labels)} results were idle")
    peer = np.median(times["MoveNet, inference alone"])
    for name, rounds in times.items():
        print(
            f"{name}: {1000 * np.median(rounds):.3f} ms a frame, {peer / np.median(rounds):.1f} times MoveNet's speed"
        )

    for number in range(1, 100_001):
        pipeline.push(grey[number % len(grey)], number / 25)
        if number in (1000, 100_000):
            print(f"resident memory at frame {number}: {memory_mb()['rss_mb']} MB")


if __name__ == "__main__":
    main()
