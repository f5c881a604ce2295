import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from kinegrove.edge.results import Event
from kinegrove.trainer.tasks.action.dataset import Clip
from kinegrove.trainer.tasks.action.event_accuracy import EventTally, match_events
from tests.scenes import scene
from tests.seeds import rngs
from tests.videos import write_video

GRACE = 1.5


def matched(ranges, starts):
    tallies = {"wave": EventTally(), "clap": EventTally()}
    clips = [Clip(Path("a.mp4"), label, "", start, end) for label, start, end in ranges]
    match_events([Event(time, label, "start") for label, time in starts], clips, GRACE, tallies)
    return tallies


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        ([], EventTally(2)),
        ([11, 21.5], EventTally(2, delays=[1, 1.5])),
        ([9.9, 13.5, 23.6], EventTally(2, false_alarms=2, delays=[3.5])),
        ([11, 12, 13], EventTally(2, repeats=2, delays=[1])),
        ([31, 41], EventTally(2, false_alarms=2, wrong_labels=1)),
    ],
)
def test_each_start_is_a_find_a_repeat_or_a_false_alarm(times, expected):
    ranges = [("wave", 10, 12), ("wave", 20, 22), ("clap", 30, 32), ("background", 40, math.inf)]
    assert matched(ranges, [("wave", time) for time in times]) == {"wave": expected, "clap": EventTally(1)}


@given(rngs)
def test_as_many_actions_are_found_as_any_pairing_could_find(rng):
    begins, times = rng.uniform(0, 60, 20), np.sort(rng.uniform(0, 60, 20))
    ends = begins + rng.exponential(2, 20)
    tally = matched(zip(["wave"] * 20, begins, ends, strict=True), [("wave", time) for time in times])["wave"]
    fits = (begins <= times[:, None]) & (times[:, None] <= ends + GRACE)
    assert len(tally.delays) == np.count_nonzero(maximum_bipartite_matching(csr_array(fits)) >= 0)
    assert tally.false_alarms == np.count_nonzero(~fits.any(axis=1))
    assert len(tally.delays) + tally.repeats + tally.false_alarms == len(times)


def test_eval_reports_the_events_that_run_gives(cli, bundle, tmp_path):
    moves = ["still", "sweep", "still", "bounce", "still", "slant"]
    video = write_video(tmp_path / "long.mkv", [image for move in moves for image in scene(move, seed=9)])
    ranges = tmp_path / "ranges.csv"
    ranges.write_text("path,label,start,end\nlong.mkv,sweep,2,4\nlong.mkv,slant,6,8")
    lines = [json.loads(line) for line in cli("run", video, "--model", bundle)[1].splitlines()]
    starts = {line["label"]: line["time"] for line in lines if line.get("state") == "start"}

    events = json.loads(cli("eval", bundle, ranges, "--json")[1])["events"]
    counts = [events[key] for key in ("actions", "found", "missed", "repeats", "false_alarms", "wrong_labels")]
    assert counts == [2, 1, 1, 0, 2, 1]
    assert events["false_alarms_per_hour"] == pytest.approx(600, rel=0.01)
    assert events["median_delay"] == pytest.approx(starts["sweep"] - 2)
    assert [each["found"] for each in events["classes"].values()] == [0, 0, 1]
    assert "1 0 1 0 1 301.0 - - slant" in " ".join(cli("eval", bundle, ranges)[1].split())

    events = json.loads(cli("eval", bundle, ranges, "--json", "--min-duration", 5)[1])["events"]
    assert (events["found"], events["false_alarms"], events["max_delay"]) == (0, 0, None)
