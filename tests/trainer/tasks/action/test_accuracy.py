from pathlib import Path

import numpy as np
import pytest

from kinegrove.trainer.tasks.action.accuracy import ClipTally, format_summary, summarise
from kinegrove.trainer.tasks.action.dataset import Clip

CLASSES = ["background", "wave"]


def tally(label, *waves, idle=0):
    """A clip whose snippets give `wave` these fused scores. BOST always says background, and HSRM wave."""
    clip = ClipTally(Clip(Path("a.mp4"), CLASSES[label], "a"), CLASSES)
    for _ in range(idle):
        clip.add(None, threshold=0.75)
    for score in waves:
        clip.add(np.array([[1, 0], [0, 1], [1 - score, score]]), threshold=0.75)
    return clip


def test_a_worked_example():
    summary = summarise([tally(1, 0.95, 0.45, 0.45), tally(0, 0.15), tally(0, idle=2), tally(1, idle=2)], CLASSES)
    assert summary["clip_accuracy"] == {"bost": 0.5, "hsrm": 0.5, "fused": 0.75, "vote": 0.5}
    assert summary["snippet_accuracy"] == {"bost": 0.25, "hsrm": 0.75, "fused": 0.5}
    assert (summary["snippets"], summary["idle_share"], summary["unknown_share"]) == (8, 0.5, 0.5)
    assert summary["calibration_error"] == pytest.approx((0.05 + 2 * 0.55 + 0.15) / 4)
    assert summary["confusion"]["counts"] == [[1, 0, 1], [0, 1, 1]]
    lines = [line.split() for line in format_summary(summary).splitlines()]
    assert ["by", "clip", "(4)", "50.0", "50.0", "75.0", "50.0"] in lines
    assert lines[-1] == ["2", ".", "1", "1", "wave"]
