"""Tracking alone: the detector and the search are stand-ins that read a frame's people from a list."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from kinegrove.edge.pose import estimator, runner
from kinegrove.edge.pose.body import NECK, box_frame, box_round
from kinegrove.edge.pose.runner import MAX_PEOPLE
from kinegrove.edge.pose.smoothing import Smoother
from kinegrove.edge.results import Detections
from tests.people import box_of, figure

SIZE, WIDTH = (480, 1280), 80


class Search(partial):
    part_scores = np.zeros(6)


class Camera:
    """Plays frames to a tracker, and records what it asks of the detector and the search."""

    def __init__(self, monkeypatch):
        self.detections, self.searches, self.min_heights, self.lean, self.surest = [], [], [], 0, 0.9
        monkeypatch.setattr(estimator, "PoseSearch", lambda model: Search(self.search))
        monkeypatch.setattr(estimator, "Detector", self.detector)
        self.tracker = runner.PoseRunner(
            SimpleNamespace(search=None, presence=np.zeros(7), detector=SimpleNamespace(min_height=40, threshold=0.5))
        )

    def detector(self, model, min_height, threshold, lap):
        def detect(frame):
            self.detections.append(frame.time)
            boxes = np.reshape([box_of(each) for each in frame.detected], (-1, 4)).clip(0, frame.size[::-1] * 2)
            confidence = self.surest * np.linspace(1, 2 / 3, len(boxes), dtype=np.float32)
            return Detections(0, [], boxes.astype(np.float32), confidence)

        self.min_heights.append(min_height)
        detect.reserve = lambda shape: None
        return detect

    def search(self, frame, xyxy, last=None):
        """The foremost person near the box, or else a figure that leans out of it."""
        self.searches.append((xyxy.copy(), None if last is None else last.copy()))
        neck, width = box_frame(xyxy)
        near = (each for each in frame.people if np.linalg.norm(each[NECK] - neck) < 0.4 * width)
        joints = next(near, figure(neck + self.lean * width, width))
        return np.column_stack([joints, np.linspace(0, 1, 10)]).astype(np.float32)

    def __call__(self, time, people, detected=None, size=SIZE):
        frame = SimpleNamespace(time=time, size=size, people=people, detected=people if detected is None else detected)
        return self.tracker(frame, time)


@pytest.fixture
def camera(monkeypatch):
    return Camera(monkeypatch)


def at(x, y=200):
    return figure((x, y), WIDTH)


@pytest.mark.parametrize(("rate", "every"), [(2, 1), (25, 5), (30, 6), (120, 8)])
def test_full_searches_come_with_detections_and_the_rest_start_from_the_last_pose(camera, rate, every):
    times = [round(100 + number / rate, 3) for number in range(40)]
    results = [camera(time, [at(200 + 2 * number)]) for number, time in enumerate(times)]
    assert camera.detections == times[::every]
    narrow = [(box, last) for box, last in camera.searches if last is not None]
    assert (len(narrow), len(camera.searches)) == (40, 40 + len(camera.detections))
    for number, (box, last) in enumerate(narrow):
        assert last == pytest.approx(at(200 + 2 * number - 2 * bool(number % every)))
        assert box == pytest.approx(box_of(at(200 + 2 * number)), abs=2.01)
    assert {tuple(each.tracker_id) for each in results} == {(1,)}
    assert results[-1].keypoints[0, :, 2] == pytest.approx(np.linspace(0, 1, 10))
    assert results[-1].keypoints[0, :, :2] == pytest.approx(at(278), abs=5)
    assert results[-1].xyxy[0] == pytest.approx(box_of(at(278)), abs=5)
    assert results[0].keypoints[0, :, :2] == pytest.approx(at(200))


def test_detections_are_half_as_frequent_only_while_everyone_stays_in_place(camera):
    for number in range(100):
        camera(number / 25, [at(300 + 4 * max(number - 50, 0))])
    assert [round(25 * time) for time in camera.detections[:9]] == [0, 5, 15, 25, 35, 45, 55, 61, 66]
    camera.detections.clear()
    for number in range(200, 220):
        camera(number / 25, [])
    assert len(camera.detections) == 4


@pytest.mark.parametrize(("away", "shown", "number"), [(0.4, True, 1), (1.2, False, 1), (2.0, False, 2)])
def test_a_number_outlasts_missed_detections_for_a_while(camera, away, shown, number):
    results = [camera(n / 25, [at(300)], [] if 0.99 < n / 25 < 0.99 + away else None) for n in range(90)]
    assert all(len(each.tracker_id) for each in results) == shown
    assert results[-1].tracker_id.tolist() == [number]


@pytest.mark.parametrize(("x", "growth", "number"), [(380, 1, 1), (300, 1.7, 1), (420, 1, 2), (300, 2.2, 2)])
def test_a_box_too_far_off_or_of_another_size_is_someone_else(camera, x, growth, number):
    camera(0, [at(300)])
    assert camera(0.2, [figure((x, 200), growth * WIDTH)]).tracker_id.tolist() == [number]


@pytest.mark.parametrize(("first", "x", "numbers"), [(0.9, 300, [1]), (0.2, 300, []), (0.9, 340, [])])
def test_a_doubtful_box_keeps_someone_who_is_followed_there_but_starts_nobody(camera, first, x, numbers):
    for number in range(75):
        camera.surest = first if number < 10 else 0.2
        result = camera(number / 25, [at(300 if number < 10 else x)])
    assert result.tracker_id.tolist() == numbers


def test_a_single_false_alarm_ends_at_the_next_detection(camera):
    results = [camera(n / 25, [], [at(300)] if n == 0 else []) for n in range(10)]
    assert [len(each.tracker_id) for each in results] == [1] * 5 + [0] * 5


@pytest.mark.parametrize("speeds", [(1, 1), (2, 2), (4, 4), (0, 2), (2, 0), (1, 3)])
@pytest.mark.parametrize("meeting", [1.2, 1.28, 1.36])
def test_people_who_cross_keep_their_numbers(camera, speeds, meeting):
    for time in np.arange(60) / 25:
        people = at(600 + WIDTH * speeds[0] * (time - meeting)), at(600 - WIDTH * speeds[1] * (time - meeting), 204)
        apart = abs(people[0][NECK, 0] - people[1][NECK, 0]) / WIDTH
        result = camera(time, people, people[:1] if apart < 0.6 else people[:: -1 if time else 1])
        if apart < 0.4 and camera.detections[-1] == time:
            assert result.tracker_id.tolist() == [1]
    assert result.tracker_id.tolist() == [1, 2]
    assert result.keypoints[..., :2] == pytest.approx(np.array(people), abs=8)


def test_the_surest_fill_the_places_and_keep_them_until_they_leave(camera):
    crowd = [at(60 + 125 * number) for number in range(MAX_PEOPLE + 2)]
    assert camera(0, crowd).keypoints[..., :2] == pytest.approx(np.array(crowd[:MAX_PEOPLE]))
    assert camera(0.2, crowd[::-1]).keypoints[..., :2] == pytest.approx(np.array(crowd[:MAX_PEOPLE]))
    numbers = [camera(time, crowd[1:]).tracker_id.tolist() for time in (0.4, 0.6, 1.0)]
    assert numbers == [list(range(first, first + MAX_PEOPLE)) for first in (1, 1, 2)]


def test_a_search_that_leans_does_not_walk_its_box_away(camera):
    camera.lean = 0.2
    for number in range(20):
        camera(number / 25, [], [at(300)])
    assert np.array([box for box, _ in camera.searches]) == pytest.approx(np.tile(box_of(at(300)), (23, 1)), abs=0.01)


@pytest.mark.parametrize("x", [45, 600])
def test_a_search_that_runs_off_cannot_take_its_box_far_or_out_of_the_frame(camera, x):
    camera(0, [at(x)])
    camera.lean = np.array([-5, 0])
    for number in range(1, 5):
        result = camera(number / 25, [])
    assert box_frame(camera.searches[-1][0])[0][0] == pytest.approx(max(x - 1.05 * WIDTH, 0), abs=0.01)
    assert result.xyxy.min() >= 0


@pytest.mark.parametrize("neck", [(15, 200), (1270, 200), (300, 20), (300, 470)])
def test_a_box_cut_by_the_frame_is_searched_whole_and_reported_cut(camera, neck):
    whole, result = box_round(np.array(neck), WIDTH), camera(0, [at(*neck)])
    assert camera.searches[0][0] == pytest.approx(whole, abs=0.01)
    assert result.xyxy[0] == pytest.approx(whole.clip(0, SIZE[::-1] * 2), abs=0.01)


@pytest.mark.parametrize(("time", "size"), [(0.9, SIZE), (2.6, SIZE), (1.04, (480, 640))])
def test_a_break_forgets_people_but_only_a_reset_reuses_numbers(camera, time, size):
    assert [camera(1, [at(300)]).tracker_id.tolist() for _ in range(12)] == [[1]] * 12
    result = camera(time, [at(310)], size=size)
    assert (result.tracker_id.tolist(), result.keypoints[0, NECK, 0]) == ([2], 310)
    camera.tracker.flush()
    assert camera(time, [at(320)], size=size).tracker_id.tolist() == [1]


def test_the_smallest_height_grows_with_the_frame(camera):
    for size in ((240, 320), (240, 320), (1080, 1920)):
        camera(0, [], size=size)
    assert camera.min_heights == [40, 135]


def smoothed(path, rate, width):
    smoother = Smoother(path[:1] + 0j, 0)
    return np.array([smoother(path[n : n + 1] + 0j, n / rate, width)[0].real for n in range(1, len(path))])


@pytest.mark.parametrize("rate", [15, 25, 60])
@pytest.mark.parametrize("width", [30, 300])
def test_smoothing_keeps_a_wave_and_calms_jitter(rate, width):
    phase = np.exp(4j * np.pi * np.arange(4 * rate + 1) / rate)
    response = 2 * np.mean(smoothed(0.3 * width * phase.real, rate, width) / phase[1:]) / (0.3 * width)
    assert abs(response) > 0.9
    assert -np.angle(response) / (4 * np.pi) < 0.025
    jitter = np.random.default_rng(0).normal(0, 0.02 * width, 400)
    assert smoothed(jitter, rate, width).std() < 0.65 * jitter.std()


@pytest.mark.parametrize("x", [20, 300])
def test_a_number_waits_for_someone_seen_once_even_at_the_edge(camera, x):
    results = [camera(n / 5, [at(x)], [] if 0 < n < 6 else None) for n in range(7)]
    assert [each.tracker_id.tolist() for each in results[::3]] == [[1], [], [1]]
