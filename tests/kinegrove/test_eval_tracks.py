"""`eval` on labelled tracks, as users reach it."""

import json

import numpy as np
import pytest

from kinegrove.trainer.data.mot.file import read_truth
from kinegrove.trainer.tasks.detect.track_accuracy import TrackScorer
from tests.photos import clutter, draw
from tests.videos import write_video


@pytest.fixture(scope="module")
def yard(tmp_path_factory):
    """A lamp and a cart that roll, as CVAT exports them, and their video."""
    folder, wall, images, rows = tmp_path_factory.mktemp("yard"), clutter(np.random.default_rng(5)), [], []
    for frame in range(1, 21):
        images.append(image := wall.copy())
        for number, (kind, left) in enumerate([("lamp", 10 + 3 * frame), ("cart", 150 + 3 * frame)], 1):
            rows.append(",".join(map(str, [frame, number, *draw(image, kind, left, 60, 110), 1, number, 1.0])))
    write_video(folder / "camera.mp4", images, 10)
    (folder / "gt").mkdir()
    (folder / "gt/gt.txt").write_text("\n".join(rows))
    (folder / "gt/labels.txt").write_text("lamp\ncart\n")
    return folder


def test_eval_scores_the_lines_that_run_writes(cli, detector, yard):
    lines = map(json.loads, cli("run", yard / "camera.mp4", "--model", detector)[1].splitlines())
    frames = [line["detections"] for line in lines if line["type"] == "detections"]
    scorer = TrackScorer(read_truth(yard / "gt/gt.txt"), ["lamp", "cart"], pytest.fail)
    expected = scorer.score([(row["label"], row["tracker_id"], row["xyxy"]) for row in rows] for rows in frames)
    code, text, _ = cli("eval", detector, yard, "--json")
    assert (code, json.loads(text)) == (0, expected | {"held_out": None, "near_copies": None})
    assert (expected["boxes"], expected["switches"], list(expected["classes"])) == (40, 0, ["lamp", "cart"])
    assert min(expected["mota"], expected["idf1"]) > 0.7
    text = cli("eval", detector, yard / "gt/gt.txt", "--video", yard / "camera.mp4")[1]
    assert f"MOTA: {expected['mota']:.1%}. IDF1: {expected['idf1']:.1%}." in text


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--task", "pose"], "Leave out --task"),
        (["--report", "report.html"], "no --report for tracks"),
        (["--gaps"], "--gaps has no meaning for tracks"),
        (["--video", "absent.mp4"], "absent.mp4"),
    ],
)
def test_a_flag_that_does_not_fit_is_named(cli, detector, yard, flags, message):
    code, text, error = cli("eval", detector, yard, *flags)
    assert (code, text, message in error) == (2, "", True)


def test_a_model_that_cannot_find_those_classes_is_refused(cli, stills_bundle, yard):
    for model, message in [("starter", "but the model knows"), (stills_bundle, "has no task 'detector'")]:
        code, _, error = cli("eval", model, yard)
        assert (code, message in error) == (2, True)
