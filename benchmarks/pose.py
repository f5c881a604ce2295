"""Scores a pose model beside MoveNet and the mean pose."""

import argparse
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from benchmarks.peers import BUFFY_SQUARE, LSP_SQUARE, MoveNet
from benchmarks.pose_sets import buffy_cases, limbs, lsp_cases
from kinegrove import Pipeline
from kinegrove._install import STARTER
from kinegrove.edge.bundle.models import Bundle
from kinegrove.edge.skeleton import WHOLE_BODY
from kinegrove.edge.tasks import POSE
from kinegrove.trainer.data.boxes.geometry import overlaps
from kinegrove.trainer.data.coco.dataset import read_coco
from kinegrove.trainer.tasks.pose.accuracy import placed
from kinegrove.trainer.tasks.pose.people import find_people


def grey(image: NDArray[Any]) -> NDArray[np.uint8]:
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), np.uint8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds buffy/ and lsp-upright/")
    parser.add_argument("movenet", type=Path, help="MoveNet Lightning int8, as .tflite")
    parser.add_argument("--model", type=Path, default=STARTER, help="a bundle (default: the starter bundle)")
    options = parser.parse_args()
    pipeline, peer, buffy = Pipeline(options.model, ["pose"]), MoveNet(options.movenet), buffy_cases(options.data)
    model = Bundle.load(options.model).model(POSE)
    for name, cases, square in (("Buffy", buffy, BUFFY_SQUARE), ("LSP", lsp_cases(options.data), LSP_SQUARE)):
        for method, poses in {
            "kinegrove": [pipeline.pose(each.image, each.box).keypoints[0] for each in cases],
            "kinegrove, in grey": [pipeline.pose(grey(each.image), each.box).keypoints[0] for each in cases],
            "mean pose": [placed(model.mean_pose, each.box[None])[0] for each in cases],
            "MoveNet": [peer(each.image, each.box, square) for each in cases],
        }.items():
            skeleton = WHOLE_BODY if method == "MoveNet" else model.skeleton
            print(f"{name}, {len(cases)} people, {method}: {limbs(skeleton, cases, poses)}")

    people = find_people(read_coco([options.data / "buffy/test.json"], None, "keypoints").pictures)
    found = [overlaps(each.box[None], pipeline.pose(each.picture.read()).xyxy) for each in people]
    print(f"the detector finds {100 * np.mean([(each >= 0.5).any() for each in found]):.1f}% of {len(people)} people")


if __name__ == "__main__":
    main()
