import math
from pathlib import Path

import numpy as np
from hypothesis import given

from kinegrove.firmware_runner.video.losses import Losses
from kinegrove.trainer.tasks.action.dataset import Clip
from kinegrove.trainer.tasks.action.spans import read_span, spans_by_fold
from tests.scenes import scene
from tests.seeds import rngs
from tests.videos import write_video


@given(rngs)
def test_spans_fill_each_recording_and_hold_only_the_ranges_of_their_fold(rng):
    paths, times = [Path("a.mp4"), Path("b.mp4")], np.sort(rng.uniform(0, 99, 24)).reshape(12, 2)
    clips = [Clip(paths[number % 2], "wave", "", *times[number]) for number in rng.permutation(12)]
    folds = rng.integers(3, size=12)
    shared = spans_by_fold(clips, folds)
    for path in paths:
        own = sorted((span.start, span.end) for spans in shared.values() for span in spans if span.clip.path == path)
        starts, ends = zip(*own, strict=True)
        assert (*starts, math.inf) == (0, *ends)
    for clip, fold in zip(clips, folds, strict=True):
        touching = [
            (number, clip in span.clips)
            for number, spans in shared.items()
            for span in spans
            if span.clip.path == clip.path and span.start < clip.end and clip.start < span.end
        ]
        assert touching == [(fold, True)]


def test_the_time_of_withheld_ranges_goes_to_no_fold():
    first, withheld, last = (Clip(Path("a.mp4"), "wave", "", start, start + 2) for start in (5, 15, 25))
    shared = spans_by_fold([first, last], [0, 0], [withheld, Clip(Path("b.mp4"), "wave", "")])
    assert {fold: [(span.start, span.end) for span in spans] for fold, spans in shared.items()} == {
        0: [(0, 15), (25, math.inf)]
    }


def test_a_span_is_read_with_a_lead_in_and_only_the_tail_that_an_action_needs(tmp_path):
    video = write_video(tmp_path / "a.mkv", scene("sweep", 250))
    ranges = [("background", 0, 4), ("wave", 4, 5.5), ("wave", 6, 7)]
    read = []
    for (span,) in spans_by_fold([Clip(video, label, "", *times) for label, *times in ranges], [0, 1, 2]).values():
        times = [frame.time for frame in read_span(span, Losses(), 1.5)]
        read.append((round(times[0], 2), round(times[-1], 2)))
    assert read == [(0, 3.96), (2, 6.96), (4, 9.96)]
