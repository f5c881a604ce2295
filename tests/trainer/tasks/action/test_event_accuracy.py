import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from kinegrove.edge.results import Event
from kinegrove.firmware_runner.video.losses import Losses
from kinegrove.trainer.tasks.action.dataset import Clip
from kinegrove.trainer.tasks.action.event_accuracy import EventScores
from kinegrove.trainer.tasks.action.spans import spans_by_fold
from tests.scenes import scene
from tests.seeds import rngs
from tests.videos import write_video

GRACE = {"wave": 1.5, "clap": 1.5}
LEAST = {"wave": 0.5, "clap": 0.3}
COUNTS = ("found", "repeats", "false_alarms", "wrong_labels")


def labelled(ranges, path="a.mp4"):
    return [Clip(Path(path), label, "", start, end) for label, start, end in ranges]


def scored(clips, starts, folds=None, grace=GRACE):
    """The record of recordings of 70 s, if each has these `starts` whichever model is run."""
    scores = EventScores(["background", "clap", "wave"], grace, LEAST)
    for spans in spans_by_fold(clips, folds or [0] * len(clips)).values():
        for span in spans:
            scores.add(span, [Event(time, label, "start") for label, time in starts], 70, Losses())
    return scores.record()


@pytest.mark.parametrize(
    ("times", "counts", "delay"),
    [
        ([], (0, 0, 0, 0), None),
        ([11, 21.5], (2, 0, 0, 0), 1.25),
        ([9.9, 13.5, 23.6], (1, 0, 2, 0), 3.5),
        ([11, 12, 13], (1, 2, 0, 0), 1),
        ([31, 41], (0, 0, 2, 1), None),
    ],
)
def test_each_start_is_a_find_a_repeat_or_a_false_alarm(times, counts, delay):
    ranges = [("wave", 10, 12), ("wave", 20, 22), ("clap", 30, 32), ("background", 40, math.inf)]
    clap, wave = scored(labelled(ranges), [("wave", time) for time in times])["classes"].values()
    assert (wave["actions"], tuple(wave[key] for key in COUNTS), wave["median_delay"]) == (2, counts, delay)
    assert (clap["missed"], clap["false_alarms"]) == (1, 0)


@given(rngs)
def test_as_many_actions_are_found_as_any_pairing_could_find(rng):
    begins, times = rng.uniform(0, 60, 20), rng.uniform(0, 60, 20)
    ends = begins + rng.exponential(2, 20)
    record = scored(labelled(zip(["wave"] * 20, begins, ends, strict=True)), [("wave", time) for time in times])
    fits = (begins <= times[:, None]) & (times[:, None] <= ends + GRACE["wave"])
    assert record["found"] == np.count_nonzero(maximum_bipartite_matching(csr_array(fits)) >= 0)
    assert record["false_alarms"] == np.count_nonzero(~fits.any(axis=1))
    assert record["found"] + record["repeats"] + record["false_alarms"] == len(times)


@given(rngs)
def test_the_same_events_score_the_same_however_a_recording_is_shared_among_folds(rng):
    cuts = np.sort(rng.uniform(0, 65, 16))
    ranges = zip(rng.choice(["wave", "clap", "background"], 15).tolist(), cuts, cuts[1:], strict=False)
    clips = [clip for clip in labelled(ranges) if rng.random() < 0.8]
    starts = list(zip(rng.choice(list(GRACE), 30).tolist(), rng.uniform(0, 70, 30), strict=True))
    shared = scored(clips, starts, rng.integers(3, size=len(clips)).tolist())
    assert shared == scored(clips, starts)
    assert (shared["recordings"], shared["seconds"]) == (1, 70)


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
