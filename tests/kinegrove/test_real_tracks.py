"""The starter bundle, with no settings, in whole recordings that it never learned from."""

import numpy as np
import pytest

from benchmarks import tracks


def test_people_in_a_yard_are_followed_and_counted_by_day_and_in_dim_light(real_data):
    video = real_data / "tracks/pets-test.mp4"
    results = tracks.play(video, lines=tracks.upright_lines())
    scores, (counted, labelled) = tracks.track_scores(video, results), tracks.crossings(video, results)
    assert scores["mota"] >= 0.72
    assert scores["idf1"] >= 0.72
    assert counted == pytest.approx(labelled, rel=0.1)
    assert tracks.track_scores(video, tracks.play(video, brightness=0.3))["mota"] >= scores["mota"] - 0.1


def test_people_who_hide_each_other_are_followed(real_data):
    scores = tracks.track_scores(video := real_data / "tracks/campus.mp4", tracks.play(video))
    assert scores["mota"] >= 0.58
    assert scores["idf1"] >= 0.62


def test_each_visitor_to_a_hall_makes_one_visit(real_data):
    found = np.array(tracks.visit_times(tracks.play(real_data / "hall/hall.mp4")))
    assert found == pytest.approx(np.array(tracks.labelled_visits(real_data / "hall/visits.csv")), abs=2)


@pytest.mark.parametrize("name", ["leaves", "road", "trees"])
def test_leaves_and_traffic_make_no_visit(real_data, name):
    assert tracks.visit_times(tracks.play(real_data / f"nobody/{name}.mp4")) == []
