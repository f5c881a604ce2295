"""What `eval` does for labelled tracks: runs the detector on their video as `run` does, and scores its ids."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from kinegrove.edge.bundle.models import Bundle
from kinegrove.edge.pipeline import Pipeline
from kinegrove.edge.results import Detections, Result
from kinegrove.edge.tasks import DETECTOR
from kinegrove.trainer.data.mot.file import Truth, read_truth
from kinegrove.trainer.data.mot.footage import find_footage, find_truth, read_footage
from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.tasks.detect.track_accuracy import Found, TrackScorer
from kinegrove.trainer.tasks.trainer import Scoring, refuse_unused

MOST_OUTSIDE = 0.05  # The share of labelled boxes that may miss the picture before its size is in doubt.


def evaluate_tracks(
    bundle: Bundle, data: Path, video: Path | None, options: Scoring, workers: Workers
) -> dict[str, Any]:
    refuse_unused(options, ("fps", *DETECTOR.options), "tracks")
    pipeline = Pipeline(bundle, [DETECTOR.name], options=options)
    truth = read_truth(find_truth(data))
    scorer = TrackScorer(truth, bundle.model(DETECTOR).classes, workers.say)
    source = video or find_footage(truth.path)
    frames = read_footage(source, not pipeline.uses_colour, options.fps)

    def results() -> Iterator[Result]:
        for number, frame in enumerate(workers.progress.track(frames, int(truth.frames.max()), description="Tracking")):
            if not number:
                workers.say(f"Tracking in {source}.")
                _check_size(truth, frame.image.shape, workers)
            yield from pipeline.push(frame.image, frame.time)
        yield from pipeline.flush()

    summary = scorer.score(_as_written(each) for each in results() if isinstance(each, Detections))
    return summary | {"held_out": None, "near_copies": None}


def _as_written(found: Detections) -> Found:
    """Rounded, so that another tool gives the same scores for the lines of `run`."""
    return [(row["label"], row["tracker_id"], row["xyxy"]) for row in found.to_dict()["detections"]]


def _check_size(truth: Truth, shape: tuple[int, ...], workers: Workers) -> None:
    outside = (truth.xyxy[truth.considered, :2] >= (shape[1], shape[0])).any(axis=1)
    if np.mean(outside) > MOST_OUTSIDE:
        workers.say(
            f"Warning: {outside.sum():,} boxes of {truth.path} lie outside the {shape[1]}x{shape[0]} picture. "
            "Check that this is the video that was labelled, at the same size."
        )
