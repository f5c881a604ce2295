"""What `train`, `eval` and `predict` do for pose."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.errors import InputError
from kinegrove.edge.imaging.pyramid import Pyramid
from kinegrove.edge.pipeline import box_fault
from kinegrove.edge.pose.body import Floats
from kinegrove.edge.pose.model import PoseModel
from kinegrove.edge.pose.runner import PoseRunner
from kinegrove.trainer.data.boxes.geometry import overlaps
from kinegrove.trainer.data.coco.dataset import read_coco
from kinegrove.trainer.data.coco.results import box_results, read_boxes
from kinegrove.trainer.data.picture_copies import MORE_VARIED, NO_TEST, learned_pictures
from kinegrove.trainer.data.pictures import Picture, map_pyramids, naming
from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.report.page import Report
from kinegrove.trainer.report.shares import percent, ratio
from kinegrove.trainer.report.training_overlap import score_apart
from kinegrove.trainer.tasks.pose.accuracy import format_summary, placed, scores, unscored_legs
from kinegrove.trainer.tasks.pose.checks import UNPLACED, checked_people, count_people, suited_recipe, warn_of_unnamed
from kinegrove.trainer.tasks.pose.fit import fit_pose
from kinegrove.trainer.tasks.pose.people import find_people
from kinegrove.trainer.tasks.pose.recipe import load_recipe
from kinegrove.trainer.tasks.pose.report import describe
from kinegrove.trainer.tasks.prediction import COCO_END, COCO_START, Prediction
from kinegrove.trainer.tasks.trainer import Scoring, Trainer, Training

TALLEST = 1.5  # Height over width. An upper-body box has 0.9.


def train(paths: Sequence[Path], options: Training, workers: Workers) -> dict[str, Any]:
    recipe = load_recipe(options.preset, options.config)
    data, people, empty = checked_people(paths, options.images, options.negatives, workers)
    checkpoint = fit_pose(data, people, empty, suited_recipe(recipe, people, workers), options.seed, workers)
    if not (pcp := checkpoint["provenance"]["pose"]["held_out"]):
        workers.say(f"{NO_TEST} {MORE_VARIED}")
        return checkpoint
    figures = ", ".join(f"{name.replace('_', ' ')} {percent(share, '%')}" for name, share in pcp.items())
    workers.say(f"Parts strictly right, on held-out people in rough boxes: {figures}.")
    workers.say("These were held out from the trees alone. `kinegrove eval` on other photos is the stricter test.")
    return checkpoint


def _given_boxes(path: Path, pictures: Sequence[Picture], workers: Workers) -> dict[Picture, NDArray[np.float32]]:
    """Boxes and their scores, (n, 5), for each of the pictures that a results file names."""
    by_id = read_boxes(path, {each.id: each.path for each in pictures})
    given = {each: by_id[each.id] for each in pictures if each.id in by_id}
    if not given:
        raise InputError(
            f"{path}: no box has the image_id of an image. Use the COCO file's ids, "
            "or for other images their numbers from 1, in order of path."
        )
    if len(given) < len(by_id):
        workers.say(f"Warning: {path} has boxes for {len(by_id) - len(given):,} image(s) that were not given.")
    left, top, right, bottom, _ = np.concatenate(list(given.values())).T
    if (tallness := np.median((bottom - top) / (right - left))) > TALLEST:
        workers.say(
            f"Warning: the boxes in {path} are {tallness:.1f} times as tall as wide, like whole people. "
            "Pose needs boxes round head and shoulders; without --boxes it finds its own."
        )
    return given


def _checked(boxes: Floats, pyramid: Pyramid, path: Path | None) -> Floats:
    for box in boxes[:, :4].tolist():
        if fault := box_fault(box, pyramid.size):
            raise InputError(f"a box in {path} {fault}. Correct it, or remove it.")
    return boxes[:, :4]


def predict(model: PoseModel, job: Prediction, options: Scoring, workers: Workers) -> None:
    """COCO keypoint results. Without `boxes`, people are detected with no threshold, as average precision needs."""
    boxes, pictures = options.boxes, job.pictures
    if boxes and options.min_height is not None:
        raise InputError("--min-height is for detection, which --boxes replaces. Leave one out.")
    save = job.results(COCO_START, rb"\]" + COCO_END, workers)  # The last list of a result is its keypoints.
    given = _given_boxes(boxes, pictures, workers) if boxes else {}

    def rows(picture: Picture, pyramid: Pyramid, runner: PoseRunner) -> list[dict[str, Any]]:
        with naming(picture):
            found = runner.still(pyramid, _checked(given[picture], pyramid, boxes) if given else None)
        confidence = given[picture][:, 4] if given else found.confidence
        results = box_results(picture.id, found.xyxy, confidence, [model.category_id] * len(confidence))
        return [
            {**row, "keypoints": joints.astype(np.float64).round(3).ravel().tolist(), "file_name": str(picture.path)}
            for row, joints in zip(results, found.keypoints, strict=True)
        ]

    unfiltered = partial(PoseRunner, model, options.min_height, 0)
    by_picture = map_pyramids("Finding poses", rows, unfiltered, list(given or pictures), workers)
    save(json.dumps([row for own in by_picture for row in own]).encode(), sum(map(len, by_picture)))
    job.draw(lambda: PoseRunner(model, options.min_height), workers, given)


def evaluate(
    model: PoseModel, path: Path, options: Scoring, workers: Workers, report: Report | None = None
) -> dict[str, Any]:
    """The record that `--json` prints. Each person's box is made from their joints, unless `boxes` are given."""
    boxes, min_height, threshold = options.boxes, options.min_height, options.threshold
    data = read_coco([path], options.images, "keypoints")
    warn_of_unnamed(data, workers)
    if report:
        report.reads([each.path for each in data.pictures])
    given = _given_boxes(boxes, data.pictures, workers) if boxes else {}
    pictures = list(given or data.pictures)
    by_picture = {each: own for each in pictures if (own := find_people([each]))}
    people = [person for own in by_picture.values() for person in own]
    if not people:
        where = f" in the images that {boxes} names" if boxes else ""
        raise InputError(f"{path}: nobody{where} can be scored. Label people's shoulders, hips and arms.")
    if skipped := count_people(pictures) - len(people):
        workers.say(f"Left out {skipped:,} of {skipped + len(people):,} people, with {UNPLACED}.")
    if remark := unscored_legs(model.skeleton, people):
        workers.say(remark)

    def measure(picture: Picture, pyramid: Pyramid, runner: PoseRunner) -> list[tuple[Floats, Floats, Floats, bool]]:
        """For each person: boxes to choose from, the model's and the mean poses in them, and if they were detected."""

        def guesses(xyxy: Floats) -> tuple[Floats, Floats, Floats]:
            return xyxy, runner.still(pyramid, xyxy).keypoints, placed(model.mean_pose, xyxy)

        true = np.array([each.box for each in by_picture[picture]])
        with naming(picture):
            found = [bool((row >= 0.5).any()) for row in overlaps(true, runner.still(pyramid).xyxy)]
            if given:
                choices = [guesses(_checked(given[picture], pyramid, boxes))] * len(true)
            else:
                choices = [guesses(true[:0] if box_fault(box.tolist(), pyramid.size) else box[None]) for box in true]
        return [(*own, hit) for own, hit in zip(choices, found, strict=True)]

    pictures, make_runner = list(by_picture), partial(PoseRunner, model, min_height, threshold)
    measured = map_pyramids("Finding poses", measure, make_runner, pictures, workers)

    def score(numbers: NDArray[np.intp], report: Report | None) -> dict[str, Any]:
        people = [person for number in numbers for person in by_picture[pictures[number]]]
        xyxy, poses, means, hits = zip(*(row for number in numbers for row in measured[number]), strict=True)
        summary = {
            "task": "pose",
            "images": len(numbers),
            "people": len(people),
            **scores(model.skeleton, people, poses),
            "mean_pose": scores(model.skeleton, people, means),
            "threshold": float(model.detector.threshold if threshold is None else threshold),
            "recall": ratio(sum(hits), len(people)),
        }
        if report:
            offers, least = list(zip(xyxy, poses, strict=True)), min_height or model.detector.min_height
            describe(report, summary, model, people, offers, hits, least, workers)
        return summary

    return score_apart(learned_pictures(model.training_set, pictures, workers), len(pictures), "images", score, report)


TRAINER = Trainer(
    ("preset", "negatives", "images", "boxes", "min_height", "threshold"),
    ("keypoints", "boxes"),
    train,
    evaluate,
    format_summary,
    predict,
)
