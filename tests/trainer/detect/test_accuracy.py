import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from trainer.coco import Dataset, Picture
from trainer.detect.accuracy import format_summary, summarise

A, B, CROWD = [0, 0, 10, 10], [20, 0, 30, 10], [50, 50, 90, 90]
PICTURE = replace(
    Picture.unlabelled(Path("a.png"), 0),
    boxes=np.float32([A, B, CROWD]),
    labels=np.zeros(3, np.intp),
    crowd=np.array([False, False, True]),
    areas=np.float32([100, 100, 1600]),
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
