"""Trains on MSRC for themes, tags and pixels, then scores each model and times it beside MoveNet."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any

from benchmarks.pose import MoveNet
from benchmarks.timing import time_rounds, use_one_core
from edge.bundle import Bundle
from kinegrove import Pipeline, export_bundle, train
from kinegrove._workstation import trainer_module
from trainer.coco import folder_pictures
from trainer.workers import start_workers

JOBS = {"themes": ("image", "{}_themes.csv"), "tags": ("image", "{}_tags.csv"), "pixels": ("segment", "{}")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds msrc/")
    parser.add_argument("movenet", type=Path, help="MoveNet Lightning int8, as .tflite")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    msrc, peer = options.data / "msrc", MoveNet(options.movenet)
    jobs: dict[str, Callable[[Any], object]] = {"MoveNet": lambda _: peer.net.invoke()}
    for name, (task, source) in JOBS.items():
        with tempfile.TemporaryDirectory() as scratch, start_workers(2) as workers:
            began = perf_counter()
            run = train(task, msrc / source.format("train"), scratch, seed=options.seed, jobs=2)
            seconds, bundle = perf_counter() - began, export_bundle(run, run / "model.kgb")
            model, pipeline = Bundle.load(bundle).model(task), Pipeline(bundle)
            summary = trainer_module(task, "commands").evaluate(model, msrc / source.format("test"), workers)
            figures = ", ".join(f"{key} {value:.3f}" for key, value in summary.items() if isinstance(value, float))
            print(f"{name}: {figures}; trained in {seconds:.0f} s, {bundle.stat().st_size / 1024:.0f} KB")
            jobs[name] = pipeline.classify if task == "image" else pipeline.segment

    use_one_core()
    images = [each.read() for each in folder_pictures(msrc / "test/images")]
    times = time_rounds(jobs, [image for image in images if image.shape[:2] == (213, 320)][::3])
    for name, seconds in times.items():
        print(f"{name}: {1000 * seconds:.2f} ms, {seconds / times['MoveNet']:.2f} of MoveNet's time")


if __name__ == "__main__":
    main()
