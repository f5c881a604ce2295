from dataclasses import replace

import cv2
import numpy as np
import pytest

from kinegrove.edge.results import UNLABELLED, ActionResult, Actor, BoxMasks, Detections, Event, ImageResult, Segments
from kinegrove.edge.tracking.counting import Counts
from kinegrove.edge.tracking.layout import Layout
from kinegrove.firmware_runner.overlay import summaries
from kinegrove.firmware_runner.overlay.drawing import (
    ACTOR,
    COLOURS,
    EVENT,
    IGNORED,
    LINE,
    REGION,
    ZONE,
    Captions,
    draw_results,
    letterbox,
)
from kinegrove.firmware_runner.overlay.summaries import MOST_CLASSES, image_caption, legend

GREY = 100


def drawn(results, frame=(120, 160), canvas=(640, 480), layout=None, counts=None, events=()):
    picture, place = letterbox(np.full(frame, GREY, np.uint8), *canvas)
    draw_results(picture, results, place, layout, counts, events)
    return picture


def tinted(index):
    return pytest.approx((COLOURS[index] / 2 + GREY / 2).tolist(), abs=1)


def room(height=120, width=160):
    mask = np.full((height, width), UNLABELLED, np.uint8)
    mask[:60, 80:], mask[60:, 80:] = 0, 2
    return Segments(0, ("wall", "sofa", "floor"), mask, {"wall": 0.5, "sofa": 0.0, "floor": 0.5})


def test_classes_are_tinted_in_place_and_those_in_view_are_in_the_legend():
    picture = drawn([room()], canvas=(840, 480))
    assert (picture[239, 420].tolist(), picture[240, 739].tolist()) == (tinted(0), tinted(2))
    assert (picture[239, 419].tolist(), picture[240, 740].tolist()) == ([GREY] * 3, [0] * 3)
    assert [(picture == COLOURS[index]).all(axis=2).any() for index in range(3)] == [True, False, True]


def test_a_mask_from_a_larger_frame_is_cut_off():
    assert drawn([room(500, 700)])[-1, -1].tolist() == tinted(2)


def test_each_object_is_tinted_within_its_own_mask():
    boxes, patch = np.float32([[10.5, 40.5, 49.5, 99.5], [120, 60, 160, 120]]), np.zeros((60, 40), bool)
    patch[30:, 20:] = True
    picture = drawn([Detections(0, ["a", "b"], boxes, np.float32([0.9, 0.8]), BoxMasks([patch, patch], (120, 160)))])
    assert (picture[280, 120].tolist(), picture[360, 560].tolist()) == (tinted(0), tinted(1))
    assert picture[279, 120].tolist() == picture[280, 119].tolist() == [GREY] * 3


def test_shapes_are_drawn_in_place_and_what_is_ignored_is_dark():
    layout = Layout((4, 4, 156, 116), {"door": [10, 50, 50, 50, 50, 90]}, None, [[100, 10, 160, 10, 160, 70]])
    picture = drawn([], canvas=(840, 480), layout=layout)
    expected = {(30, 50): ZONE, (130, 10): IGNORED, (80, 4): REGION, (150, 20): [GREY // 3] * 3, (110, 60): [GREY] * 3}
    for (x, y), colour in expected.items():
        assert picture[4 * y, 100 + 4 * x].tolist() == list(colour)


@pytest.mark.parametrize(("ends", "inward"), [([20, 60, 140, 60], (0, 16)), ([80, 100, 80, 20], (16, 0))])
def test_a_lines_arrow_points_in(ends, inward):
    picture, (x, y) = drawn([], layout=Layout(lines={"gate": ends})), inward
    assert (picture[240 + y, 320 + x].tolist(), picture[240 - y, 320 - x].tolist()) == (list(LINE), [GREY] * 3)


def test_captions_give_ids_and_totals():
    found = Detections(0, ["cat"], np.float32([[10, 30, 90, 90]]), np.float32([0.9]))
    followed = replace(found, tracker_id=np.int64([12]))
    assert [summaries.object_captions(each) for each in (found, followed)] == [[("cat", "90%")], [("#12 cat", "90%")]]
    assert not np.array_equal(drawn([found]), drawn([followed]))
    counts = Counts({"a": 2}, {"a": 5}, {"a": {"in": 4, "out": 3}})
    assert summaries.zone_caption("a", counts) == "a: 2 now, 5 visits"
    assert summaries.line_caption("a", counts) == "a: in 4, out 3"
    for layout in (Layout(zones={"a": [10, 50, 50, 50, 50, 90]}), Layout(lines={"a": [20, 60, 140, 60]})):
        assert not np.array_equal(drawn([], layout=layout), drawn([], layout=layout, counts=counts))


def test_in_a_crowd_each_id_stays_over_its_box():
    boxes = np.float32([[left, 60, left + 8, 85] for left in (20, 45, 70, 95)])
    picture = drawn([Detections(0, ["person"] * 4, boxes, np.ones(4, np.float32), tracker_id=np.arange(1, 5))])
    rows = np.flatnonzero((picture == 0).all(axis=2).any(axis=1))
    assert 220 < rows.min() < rows.max() < 240


def test_captions_that_want_the_same_corner_stand_below_one_another():
    found = Detections(0, ["cat"], np.float32([[0, 0, 90, 90]]), np.float32([0.9]))
    results = [ActionResult(0, "wave", 0.9, {}), ImageResult(0, "open", {"open": 0.9}), found]
    ink = [(drawn(some).min(axis=2) > 200).sum() for some in (results, *([result] for result in results))]
    assert ink[0] == sum(ink[1:])
    assert min(ink) > 0


def test_a_caption_without_room_is_left_out():
    canvas = np.full((64, 160, 3), GREY, np.uint8)
    captions = Captions(canvas)
    for _ in range(9):
        captions.write("first")
    before = canvas.copy()
    captions.write("other")
    assert np.array_equal(canvas, before)


@pytest.mark.parametrize("canvas", [(1, 1), (3, 200), (200, 3)])
def test_a_tiny_canvas_is_drawn_on(canvas):
    layout = Layout(None, {"a": [0, 0, 160, 0, 160, 120]}, {"b": [0, 0, 0, 2]}, [[0, 0, 9, 0, 9, 9]])
    assert not np.array_equal(drawn([], canvas=canvas, layout=layout), drawn([], canvas=canvas))
    assert not np.array_equal(drawn([room(), ImageResult(0, "a", {"a": 1})], canvas=canvas), drawn([], canvas=canvas))


def test_summaries_name_what_holds_and_what_is_largest():
    assert image_caption(ImageResult(0, "b", {"a": 0.5, "b": 0.9, "c": 0.49, "d": 0.7})) == "b 90%, d 70%, a 50%"
    assert image_caption(ImageResult(0, "b", {"a": 0.1, "b": 0.2})) == "b 20%"
    shares = {f"c{index}": index / 100 for index in range(14)}
    entries = legend(Segments(0, tuple(shares), np.zeros((1, 1), np.uint8), shares))
    assert (entries[0], len(entries)) == ((13, "c13 13%"), MOST_CLASSES)
    assert legend(Segments(0, ("toy", "cat"), np.zeros((1, 1), np.uint8), {"toy": 0.001, "cat": 0})) == [(0, "toy <1%")]


def test_each_of_eight_actors_in_a_row_has_its_box_and_caption(monkeypatch):
    written, put = [], cv2.putText
    monkeypatch.setattr(cv2, "putText", lambda canvas, text, *more: written.append(text) or put(canvas, text, *more))
    actors = tuple(Actor(n, (18 * n - 10, 40, 18 * n, 80), "wave", 0.9) for n in range(1, 9))
    picture = drawn([ActionResult(0, "wave", 0.9, {}, actors)], layout=Layout(zones={"door": "0,0,9,0,9,9"}))
    assert {tuple(picture[240, 72 * n]) for n in range(1, 9)} == {ACTOR}
    assert {"door", *(f"#{n} wave 90%" for n in range(1, 9))} <= set(written)


def test_an_open_event_marks_its_actor_and_its_zone():
    actors = Actor(1, (20, 40, 50, 90), "wave", 0.9), Actor(2, (100, 40, 130, 90), "wave", 0.9)
    layout = Layout(zones={"bay": "10,30,60,30,60,100,10,100", "door": "90,30,140,30,140,100,90,100"})
    event = Event(0, "wave", "start", 2, zones=("door",))
    picture = drawn([ActionResult(0, "wave", 0.9, {}, actors)], layout=layout, events=[event])
    assert [tuple(picture[280, 4 * x]) for x in (20, 100)] == [ACTOR, EVENT]
    assert [(picture[280, 4 * x] == GREY).all() for x in (35, 115)] == [True, False]
