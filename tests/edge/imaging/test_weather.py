import numpy as np
from hypothesis import given, settings

from kinegrove.edge.imaging.weather import HOLD_SECONDS, ROWS, Weather, count_marks, remove_marks
from tests import naive_actors
from tests.edge.action.films import RATE, SIZE, ground, snowing
from tests.seeds import rngs


@given(rngs)
def test_marks_are_counted_by_cell(rng):
    shape, width = (rng.integers(8, 100), rng.integers(20, 120)), int(rng.integers(2, 7))
    specks = rng.integers(0, 90, (2, *shape)) * (rng.random((2, *shape)) < rng.choice([0.01, 0.05, 0.3]))
    earlier, later = (rng.integers(100, 130, shape) + specks).astype(np.uint8)
    before = np.full((ROWS, shape[1]), 255, np.uint8)
    assert count_marks(earlier, width, before) == 0
    assert count_marks(later, width, before) == naive_actors.marked_cells(earlier, later, width)


@settings(max_examples=20)
@given(rngs)
def test_what_is_brighter_than_the_opening_and_the_clear_frame_is_replaced(rng):
    frame, clear = rng.integers(0, rng.choice([20, 256]), (2, *rng.integers(8, 40, 2)), np.uint8)
    width = int(rng.integers(2, 7))
    expected = naive_actors.without_marks(frame, clear, width)
    remove_marks(frame.reshape(-1), frame.shape[1], width, clear.reshape(-1), np.zeros((2, frame.size), np.uint8))
    assert np.array_equal(frame, expected)


def test_flakes_go_and_a_wide_bright_thing_stays():
    scene = ground().copy()
    scene[40:70, 50:70] = 250
    (frame,) = snowing([scene], 40)
    Weather(SIZE).clear(frame, ground().copy())
    assert np.array_equal(frame, scene)


def test_snow_is_known_at_once_and_for_a_while_after():
    weather, falling = Weather(SIZE), []
    for number, image in enumerate([ground()] * 3 + snowing([ground()] * 3) + [ground()] * 200):
        weather.look(image, number / RATE)
        falling.append(weather.falling)
    first, *_, last = np.flatnonzero(falling)
    assert first == 3
    assert abs(last - 5 - HOLD_SECONDS * RATE) <= 1
