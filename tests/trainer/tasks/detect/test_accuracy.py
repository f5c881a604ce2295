import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from kinegrove.trainer.data.coco.masks import box_rle, parse_mask
from kinegrove.trainer.data.pictures import Dataset, Picture
from kinegrove.trainer.tasks.detect.accuracy import PictureMasks, format_summary, summarise, summarise_masks

A, B, CROWD = [0, 0, 10, 10], [20, 0, 30, 10], [50, 50, 90, 90]
PICTURE = replace(
    Picture.unlabelled(Path("a.png"), 0),
    boxes=np.float32([A, B, CROWD]),
    labels=np.zeros(3, np.intp),
    crowd=np.array([False, False, True]),
)
DATA = Dataset(["cat", "dog"], [0, 7], [PICTURE, Picture.unlabelled(Path("b.png"), "b")])


def found(*rows):
    table = np.float32(rows).reshape(-1, 6)
    return table[:, :4], table[:, 4], table[:, 5].astype(np.intp)


def test_a_case_worked_out_by_hand(capsys):
    # By confidence: in the crowd (ignored), a hit, a false one, and a hit at IoU 0.72.
    first = found([60, 60, 70, 70, 0.95, 0], [*A, 0.9, 0], [20, 0, 30, 7.2, 0.6, 0])
    summary = summarise(DATA, [first, found([*A, 0.7, 0], [*A, 0.8, 1])], 0.7)
    loose, tight = (51 + 50 * 2 / 3) / 101, 51 / 101
    assert [summary["ap50"], summary["ap"]] == pytest.approx([loose, (loose + tight) / 2], abs=1e-4)
    assert [summary[key] for key in ("objects", "precision", "recall", "false_per_image")] == [2, 0.3333, 0.5, 1]
    curve = summary["classes"]["cat"]["curve"]
    assert curve["precision"] == [1] * 51 + [0.6667] * 50
    assert curve["confidence"][1:] == [0.9] * 50 + [0.6] * 50
    assert summary["classes"]["dog"]["ap50"] is None
    assert json.loads(json.dumps(summary, allow_nan=False)) == summary
    assert not capsys.readouterr().out
    assert format_summary(summary).splitlines()[-2].split() == [
        "2",
        "83.5",
        "67.0",
        *["100.0"] * 5,
        *["66.7"] * 5,
        "cat",
    ]


def test_no_detections():
    summary = summarise(DATA, [found(), found()], 0.5)
    assert [summary[key] for key in ("ap50", "ap", "precision", "recall", "false_per_image")] == [0, 0, None, 0, 0]
    assert "precision -," in format_summary(summary)


def test_counts_at_the_threshold_go_past_the_hundred_that_ap_takes():
    summary = summarise(DATA, [found(*[[100, 0, 110, 10, 0.9, 0]] * 120, [*A, 0.6, 0]), found()], 0.5)
    assert [summary[key] for key in ("ap50", "recall", "false_per_image")] == [0, 0.5, 60]


def test_masks_in_a_case_worked_out_by_hand():
    def rles(*boxes):
        return [box_rle(np.array(box), (100, 100)) for box in boxes]

    # A's mask is its left half, B has none, and the crowd's does not count.
    half = parse_mask(rles([0, 0, 5, 10])[0], A, "")
    data = replace(DATA, pictures=[replace(PICTURE, masks=(half, None, half)), DATA.pictures[1]])
    # By confidence: on B (ignored), a right box with a wrong mask, and a mask at IoU 0.8.
    detections = [found([*B, 0.9, 0], [*A, 0.8, 0], [*A, 0.7, 0]), found()]
    first = PictureMasks(
        rles([0, 0, 5, 10], B, CROWD), rles(B, [5, 0, 10, 10], [0, 0, 5, 8]), np.array([0.7, 0.1, 0.1])
    )
    summary = summarise_masks(data, detections, [first, PictureMasks([], [], np.zeros(0))])
    cat = {"objects": 1, "ap50": 0.5, "ap": 0.35, "iou": 0.7}
    assert summary == {**cat, "classes": {"cat": cat, "dog": {"objects": 0, "ap50": None, "ap": None, "iou": None}}}
    lines = format_summary(summarise(data, detections, 0.5) | {"masks": summary}).splitlines()
    assert [line.split() for line in lines[-2:]] == [["1", "50.0", "35.0", "70.0", "cat"], ["0", "-", "-", "-", "dog"]]
