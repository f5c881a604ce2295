"""Scores and times a pose model beside MoveNet and the mean pose."""

import argparse
from pathlib import Path
from time import perf_counter
from typing import Any

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import NDArray

from benchmarks.pose_sets import Case, arms, buffy_cases, lsp_cases
from benchmarks.timing import ROUNDS, time_rounds, use_one_core
from edge.bundle import Bundle
from edge.container import BUNDLE, read_container
from edge.pose.body import Floats, box_frame
from export.container import pack_container
from kinegrove import Pipeline, read_frames
from kinegrove._install import STARTER
from trainer.coco import read_coco
from trainer.detect.scenes import overlaps
from trainer.pose.accuracy import placed
from trainer.pose.people import find_people

SIDE = 192  # Of MoveNet's input.
# The side of the square that MoveNet sees, and how far its middle lies below the neck, in box widths.
BUFFY_SQUARE, LSP_SQUARE = (2.0, 0.325), (3.2, 0.6)


class MoveNet:
    def __init__(self, path: Path) -> None:
        self.net = Interpreter(str(path), num_threads=1)
        self.net.allocate_tensors()

    def __call__(self, case: Case, square: tuple[float, float]) -> Floats:
        """Our ten joints. It has no neck or top of the head, so those come from the shoulders and the nose."""
        neck, width = box_frame(case.box)
        step = square[0] * width / SIDE
        corner = neck + width * np.array([0, square[1]]) - step * SIDE / 2
        crop = cv2.warpAffine(case.image, np.column_stack([np.eye(2), -corner]) / step, (SIDE, SIDE))
        self.net.set_tensor(self.net.get_input_details()[0]["index"], crop[None, ..., ::-1])
        self.net.invoke()
        found = corner + step * SIDE * self.net.get_tensor(self.net.get_output_details()[0]["index"])[0, 0, :, 1::-1]
        middle = found[5:7].mean(axis=0)
        return np.vstack([middle + 1.6 * (found[0] - middle), middle, found[5:13]])


def grey(image: NDArray[Any]) -> NDArray[np.uint8]:
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), np.uint8)


def time_stream(pipeline: Pipeline, peer: MoveNet, video: Path) -> None:
    images = [np.asarray(cv2.resize(frame.image, (640, 480)), np.uint8) for frame in read_frames(video)]
    times = []
    for _ in range(ROUNDS):
        began = perf_counter()
        results: list[Any] = [pipeline.push(image, number / 25)[0] for number, image in enumerate(images)]
        between = perf_counter()
        for _ in images:
            peer.net.invoke()
        times.append([between - began, perf_counter() - between])
        pipeline.flush()
    own, other = np.median(times, axis=0) / len(images)
    people = np.mean([len(each.xyxy) for each in results])
    print(f"push, with {people:.2f} people a frame: {1000 * own:.2f} ms, {own / other:.2f} of MoveNet's time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds buffy/, lsp-upright/ and weizmann/")
    parser.add_argument("movenet", type=Path, help="MoveNet Lightning int8, as .tflite")
    parser.add_argument("--model", type=Path, default=STARTER, help="a bundle (default: the starter bundle)")
    options = parser.parse_args()
    use_one_core()
    pipeline, peer, buffy = Pipeline(options.model, ["pose"]), MoveNet(options.movenet), buffy_cases(options.data)
    mean_pose = Bundle.load(options.model).model("pose").mean_pose
    for name, cases, square in (("Buffy", buffy, BUFFY_SQUARE), ("LSP", lsp_cases(options.data), LSP_SQUARE)):
        for method, poses in {
            "kinegrove": [pipeline.pose(each.image, each.box).keypoints[0] for each in cases],
            "kinegrove, in grey": [pipeline.pose(grey(each.image), each.box).keypoints[0] for each in cases],
            "mean pose": [placed(mean_pose, each.box[None])[0] for each in cases],
            "MoveNet": [peer(each, square) for each in cases],
        }.items():
            print(f"{name}, {len(cases)} people, {method}: {arms(cases, poses)}")

    people = find_people(read_coco([options.data / "buffy/test.json"], None, "keypoints").pictures)
    found = [overlaps(each.box[None], pipeline.pose(each.picture.read()).xyxy) for each in people]
    print(f"the detector finds {100 * np.mean([(each >= 0.5).any() for each in found]):.1f}% of {len(people)} people")
    section = {"provenance": {}, "tasks": {"pose": read_container(options.model, BUNDLE)["tasks"]["pose"]}}
    print(f"pose and its detector: {len(pack_container(section, BUNDLE)) / 1024:.0f} KB")

    jobs = {"pose": lambda case: pipeline.pose(case.image, case.box), "peer": lambda _: peer.net.invoke()}
    own, other = time_rounds(jobs, buffy).values()
    print(
        f"Pipeline.pose: {1000 * own:.2f} ms, {own / other:.2f} of MoveNet's {1000 * other:.2f} ms for inference alone"
    )
    time_stream(pipeline, peer, options.data / "weizmann/wave2/daria_wave2.avi")


if __name__ == "__main__":
    main()
