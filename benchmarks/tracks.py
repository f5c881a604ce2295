"""Scores tracks, visits and crossings in whole recordings, and times them beside YOLOX-Nano.

The peer's scores in the manual come from the ByteTrack of the `trackers` package, which starts tracks at 0.5.
"""

import argparse
import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from benchmarks.timing import use_one_core
from benchmarks.yolox import Yolox
from kinegrove import Pipeline, read_frames
from kinegrove.edge.results import Crossing, Detections, Visit
from kinegrove.trainer.tasks.detect.track_accuracy import score_tracks

DIM = 0.3
LINES = np.linspace(64, 704, 11)  # The columns of upright lines, in PETS's 768x576 picture.
ROUNDS, MOST_TIMED = 3, 500  # The second is in frames.


def play(video: Path, model: Path | None = None, brightness: float = 1, **options: Any) -> list[Any]:
    pipeline, results = Pipeline(model, ["detector"], **options), []
    for frame in read_frames(video):
        image = frame.image if brightness == 1 else (frame.image * np.float32(brightness)).astype(np.uint8)
        results += pipeline.push(image, frame.time)
    return results + pipeline.flush()


def track_scores(video: Path, results: Iterable[Any]) -> dict[str, Any]:
    found: Any = ((each.tracker_id, each.xyxy) for each in results if isinstance(each, Detections))
    return score_tracks(video.with_suffix(".txt"), found)


def visit_times(results: Iterable[Any]) -> list[list[float]]:
    """The start and end of each visit to the picture."""
    visits: dict[int, list[float]] = {}
    for each in results:
        if isinstance(each, Visit) and each.zone is None:
            visits.setdefault(each.tracker_id, []).append(each.time)
    return list(visits.values())


def labelled_visits(file: Path) -> list[list[float]]:
    return [[float(row["start"]), float(row["end"])] for row in csv.DictReader(file.read_text().splitlines())]


def upright_lines() -> dict[str, list[list[float]]]:
    return {f"x{column:.0f}": [[column, 576], [column, 0]] for column in LINES.tolist()}


def crossings(video: Path, results: Iterable[Any]) -> tuple[int, int]:
    """Those counted at the `upright_lines`, and the times that the middle of a labelled box changes sides."""
    rows, labelled = np.loadtxt(video.with_suffix(".txt"), delimiter=","), 0
    for track in np.unique(rows[:, 1]):
        own = rows[rows[:, 1] == track]
        labelled += int(np.diff((own[:, 2] + own[:, 4] / 2)[own[:, 0].argsort(), None] > LINES, axis=0).sum())
    return sum(isinstance(each, Crossing) for each in results), labelled


def frame_times(
    video: Path, model: Path | None, peer: Yolox, tasks: Sequence[str] = ("detector",)
) -> tuple[float, float, float]:
    """Seconds a frame: our mean and 99th percentile, and the peer's mean. The two take each frame by turns."""
    rounds = []
    for _ in range(ROUNDS):
        pipeline, times = Pipeline(model, tasks), []
        for frame in islice(read_frames(video), MOST_TIMED):
            began = perf_counter()
            pipeline.push(frame.image, frame.time)
            between = perf_counter()
            peer(frame.image)
            times.append((between - began, perf_counter() - between))
        rounds.append(times)
    ours, theirs = np.median(rounds, axis=0).T
    return ours.mean(), float(np.quantile(ours, 0.99)), theirs.mean()


def measure(root: Path, yolox: Path, model: Path | None = None) -> Iterator[Sequence[str]]:
    pets, hall = root / "tracks/pets-test.mp4", root / "hall/hall.mp4"
    counted = play(pets, model, lines=upright_lines())
    for name, video, results in (
        ("`pets-test`", pets, counted),
        (f"`pets-test` at {DIM} of the brightness", pets, play(pets, model, DIM)),
        ("`campus`", campus := root / "tracks/campus.mp4", play(campus, model)),
    ):
        scores = track_scores(video, results)
        yield f"{name}: MOTA / IDF1, %", f"{100 * scores['mota']:.1f} / {100 * scores['idf1']:.1f}"
    yield (
        f"crossings of {len(LINES)} upright lines in `pets-test`",
        "{} for {} labelled".format(*crossings(pets, counted)),
    )
    found, labelled = visit_times(play(hall, model)), labelled_visits(hall.with_name("visits.csv"))
    off = (
        f", with no end over {np.abs(np.subtract(found, labelled)).max():.1f} s off"
        if len(found) == len(labelled)
        else ""
    )
    yield f"the {len(labelled)} visits in `hall`", f"{len(found)}{off}"
    yield (
        "visits in `nobody`",
        str(sum(len(visit_times(play(each, model))) for each in (root / "nobody").glob("*.mp4"))),
    )
    use_one_core()
    timed = [(pets, ["detector"])] + [(each, ["action", "detector"]) for each in (pets, hall) if model is None]
    for video, tasks in timed:
        mean, slow, peer = (1000 * each for each in frame_times(video, model, Yolox(yolox), tasks))
        yield (
            f"ms a frame of `{','.join(tasks)}` on `{video.stem}`: mean, 99%",
            f"{mean:.1f}, {slow:.1f}: {peer / mean:.1f}× the speed of YOLOX-Nano's {peer:.1f}",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tracks/, hall/ and nobody/")
    parser.add_argument("yolox", type=Path, help="YOLOX-Nano, as .onnx")
    parser.add_argument("--model", type=Path, help="a bundle, in place of the starter")
    options = parser.parse_args()
    for row in measure(options.data, options.yolox, options.model):
        print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
