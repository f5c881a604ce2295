"""Scores of tracks, on cases small enough to count."""

import numpy as np
import pytest

from kinegrove import InputError
from kinegrove.trainer.data.mot.file import read_truth
from kinegrove.trainer.tasks.detect.track_accuracy import TrackScorer, format_tracks, score_tracks


def box(left):
    return [left, 0, left + 40, 80]


def labelled(folder, *tracks, frames=4):
    """Each track stands still, and has a left edge, a flag and a class."""
    rows = [
        f"{frame + 1},{number},{left},0,40,80,{flag},{kind},1\n"
        for frame in range(frames)
        for number, (left, flag, kind) in enumerate(tracks, 1)
    ]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "gt.txt").write_text("".join(rows))
    return folder / "gt.txt"


def found(*frames):
    """From each frame's left edges, by id."""
    return [(np.array(list(lefts), int), [box(left) for left in lefts.values()]) for lefts in frames]


def test_misses_false_boxes_and_switches_are_counted(tmp_path):
    truth = labelled(tmp_path, (0, 1, 1), (100, 1, 1))
    scores = score_tracks(truth, found({7: 0, 8: 100}, {7: 0, 8: 100, 5: 300}, {9: 0, 8: 100}, {9: 0}))
    assert [scores[key] for key in ("boxes", "missed", "false", "switches", "found_tracks")] == [8, 1, 1, 1, 4]
    assert (scores["mota"], scores["idf1"]) == (1 - 3 / 8, 2 * 5 / (8 + 8))
    assert "MOTA: 62.5%. IDF1: 62.5%." in format_tracks(scores)


def test_a_tracker_that_finds_all_scores_1_and_one_that_finds_nothing_0(tmp_path):
    truth = labelled(tmp_path, (0, 1, 1))
    for lefts, share in (({3: 0}, 1), ({}, 0)):
        scores = score_tracks(truth, found(*[lefts] * 4))
        assert [scores[key] for key in ("mota", "idf1", "hota")] == [share] * 3
        assert f"HOTA: {100 * share}.0%" in format_tracks(scores)


def test_only_a_match_of_the_frame_before_is_favoured(tmp_path):
    """As in TrackEval. After a miss, the better box wins, though the earlier id is near enough."""
    truth = labelled(tmp_path, (0, 1, 1), frames=3)
    assert score_tracks(truth, found({1: 0}, {1: 0}, {1: 9, 2: 0}))["switches"] == 0
    assert score_tracks(truth, found({1: 0}, {1: 200}, {1: 9, 2: 0}))["switches"] == 1


@pytest.mark.parametrize(
    ("sequence", "kind", "false"),
    [("a", 1, 4), ("a", 3, 4), ("a", 7, 0), ("a", 12, 0), ("MOT17-02", 6, 4), ("MOT20-02", 6, 0)],
)
def test_a_flagged_box_is_not_sought_and_only_a_distractor_excuses_a_find(tmp_path, sequence, kind, false):
    truth = labelled(tmp_path / sequence / "gt", (0, 1, 1), (100, 0, kind), (200, 0, kind))
    scores = score_tracks(truth, found(*[{1: 0, 2: 100}] * 4))
    assert (scores["boxes"], scores["missed"], scores["false"]) == (4, 0, false)


def test_classes_are_matched_by_name_and_never_with_each_other(tmp_path):
    (tmp_path / "labels.txt").write_text("Pedestrian\ndog\nvan\n")
    truth, said = read_truth(labelled(tmp_path, (0, 1, 1), (100, 1, 2), (200, 1, 3))), []
    frame = [("person", 1, box(0)), ("person", 2, box(100)), ("cat", 3, box(300))]
    scores = TrackScorer(truth, ["cat", "dog", "person"], said.append).score([frame] * 4)
    counts = {name: (own["missed"], own["false"]) for name, own in scores["classes"].items()}
    assert (counts, scores["mota"]) == ({"person": (0, 4), "dog": (4, 0), "van": (4, 0)}, 0)
    assert "van" in said[0]
    with pytest.raises(InputError, match=r"Rename the classes in labels\.txt"):
        TrackScorer(truth, ["cat"], said.append)


def test_a_video_of_another_length_is_pointed_out(tmp_path):
    truth, said = labelled(tmp_path, (0, 1, 1)), []
    short, long = (score_tracks(truth, found(*[{1: 0}] * count), said.append) for count in (3, 6))
    assert (short["boxes_past_end"], short["mota"], long["false"]) == (1, 1, 2)
    assert "past its end are left out" in said[0] and "count as false" in said[1]
    with pytest.raises(InputError, match="before the first box"):
        score_tracks(truth, [])
    with pytest.raises(InputError, match="no box to seek"):
        score_tracks(labelled(tmp_path, (0, 0, 1)), found({}))
