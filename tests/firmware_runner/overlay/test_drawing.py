import numpy as np
import pytest

from kinegrove.edge.results import UNLABELLED, ActionResult, BoxMasks, Detections, ImageResult, Segments
from kinegrove.firmware_runner.overlay.drawing import COLOURS, Captions, draw_results, letterbox
from kinegrove.firmware_runner.overlay.summaries import MOST_CLASSES, image_caption, legend

GREY = 100


def drawn(results, frame=(120, 160), canvas=(640, 480)):
    picture, place = letterbox(np.full(frame, GREY, np.uint8), *canvas)
    draw_results(picture, results, place)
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
    assert not np.array_equal(drawn([room(), ImageResult(0, "a", {"a": 1})], canvas=canvas), drawn([], canvas=canvas))


def test_summaries_name_what_holds_and_what_is_largest():
    assert image_caption(ImageResult(0, "b", {"a": 0.5, "b": 0.9, "c": 0.49, "d": 0.7})) == "b 90%, d 70%, a 50%"
    assert image_caption(ImageResult(0, "b", {"a": 0.1, "b": 0.2})) == "b 20%"
    shares = {f"c{index}": index / 100 for index in range(14)}
    entries = legend(Segments(0, tuple(shares), np.zeros((1, 1), np.uint8), shares))
    assert (entries[0], len(entries)) == ((13, "c13 13%"), MOST_CLASSES)
    assert legend(Segments(0, ("toy", "cat"), np.zeros((1, 1), np.uint8), {"toy": 0.001, "cat": 0})) == [(0, "toy <1%")]
