import tracemalloc
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given

from kinegrove.edge.imaging import channels
from kinegrove.edge.imaging.channels import FLAT, GRADIENT, ORIENTED, UNIT, ChannelReader, Grid, directions
from kinegrove.edge.imaging.pyramid import KNEE, NEUTRAL, Pyramid
from tests import naive_stills as naive
from tests.seeds import rngs


def noise(rng, *shape):
    return rng.integers(0, 256, shape, np.uint8)


@given(rngs)
def test_every_level_is_the_mean_of_the_one_before(rng):
    size = rng.integers(1, 40, 2).tolist()
    pyramid = Pyramid(size).load(noise(rng, *size, 3))
    image = noise(rng, *size, *int(rng.integers(2)) * (3,))
    expected = naive.planes(image)
    for number, (start, width, height) in enumerate(pyramid.load(image).levels):
        level = pyramid.planes[:, start : start + width * height].reshape(3, height, width)
        assert np.abs(level - expected).max() <= 1.1 + number / 2
        expected = np.array([naive.halved(plane) for plane in expected]) if min(width, height) > 1 else None
    assert expected is None


@given(rngs)
def test_a_dim_frame_is_brightened_without_washing_out_its_lights(rng):
    image = noise(rng, 8, 12, 3) // rng.integers(3, 9, dtype=np.uint8)
    image[0, :2] = [[255], [200]]
    pyramid = Pyramid((8, 12)).load(image)
    before, after = pyramid.level(0).astype(float), pyramid.exposed(100).level(0)
    gain = 100 / before[0].mean()
    low = gain * before[0] < KNEE
    assert np.abs(after[0] - gain * before[0])[low].max() < 2
    assert np.abs(after[1:] - (NEUTRAL + gain * (before[1:] - NEUTRAL)).clip(0, 255)).max() < 2
    assert KNEE < after[0, 0, 1] < after[0, 0, 0] == 255
    assert pyramid.exposed(int(before[0].mean())) is pyramid


@given(rngs)
def test_colour_cells_are_bilinear_samples_wherever_the_box_lies(rng):
    pyramid = Pyramid((50, 70)).load(image := noise(rng, 50, 70, 3))
    grid = Grid(*rng.integers(7, 30, 2).tolist(), margin=int(rng.integers(4)), cell=int(rng.choice([2, 4])))
    corner, sides = rng.integers(-40, 80, 2), rng.integers(2, 200, 2)
    cells = ChannelReader(grid)(pyramid, np.array([[*corner, *corner + sides]], np.int32) * UNIT).reshape(grid.shape)
    steps = sides / (np.array([grid.columns, grid.rows]) - 2 * grid.margin)
    for plane in (1, 2):
        expected = naive.samples(naive.planes(image)[plane], *corner - grid.margin * steps, *steps, *grid[:2])
        assert np.abs(cells[plane] - expected).max() < 5


@given(rngs)
def test_gradient_cells_follow_their_definition(rng):
    grid = Grid(*rng.integers(5, 24, 2).tolist(), 0, int(rng.choice([2, 4])), int(rng.choice([6, 12])))
    size = grid.rows * grid.cell, grid.columns * grid.cell
    image = (
        noise(rng, *size) >> rng.integers(7, dtype=np.uint8) if rng.random() < 0.8 else 255 * (noise(rng, *size) & 1)
    )
    box = np.array([[0, 0, size[1], size[0]]], np.int32) * UNIT
    cells = ChannelReader(grid)(Pyramid(size).load(image), box).reshape(grid.shape)
    luma, gradients = naive.gradient_cells(image, grid.cell, directions(grid.orientations).astype(int), FLAT)
    assert (cells[0] == luma).all()
    assert np.abs(cells[GRADIENT:] - gradients)[:, 2:-2, 2:-2].max() <= 1.001


@given(rngs)
def test_samples_are_the_same_in_any_batches(rng):
    grid = Grid(*rng.integers(3, 30, 2).tolist(), 1, int(rng.choice([2, 4])))
    pyramid, box = Pyramid((50, 70)).load(noise(rng, 50, 70, 3)), np.int32([[3, 5, 60, 44]]) * UNIT
    readings = []
    for words in 0, int(rng.integers(400)), 10_000:
        with patch.object(channels, "PICKED", words):
            readings.append(ChannelReader(grid)(pyramid, box).tobytes())
    assert len(set(readings)) == 1


@given(rngs)
def test_a_deferred_reading_is_of_the_frame_that_was_there(rng):
    grid = Grid(*rng.integers(5, 70, 2).tolist(), 2, int(rng.choice([2, 4])), 4)
    read, pyramid, corners = ChannelReader(grid), Pyramid((50, 70)), rng.integers(-100, 900, (3, 2))
    boxes = np.hstack([corners, corners + rng.integers(30, 2000, (3, 2))]).astype(np.int32)
    expected, later = read(pyramid.load(noise(rng, 50, 70, 3)), boxes), read.deferred(pyramid, boxes)
    assert not np.array_equal(read(pyramid.load(noise(rng, 50, 70, 3)), boxes), expected)
    assert np.array_equal(later(), expected)


@pytest.mark.parametrize("orientation", range(6))
def test_stripes_light_their_own_orientation(orientation):
    y, x = np.indices((64, 64))
    angle = orientation * np.pi / 6
    image = (128 + 90 * np.sin((x * np.cos(angle) + y * np.sin(angle)) / 2)).astype(np.uint8)
    grid = Grid(16, 16, 0)
    cells = ChannelReader(grid)(Pyramid((64, 64)).load(image), np.array([[0, 0, 64, 64]], np.int32) * UNIT)
    means = cells.reshape(grid.shape)[ORIENTED:, 2:-2, 2:-2].mean(axis=(1, 2))
    assert means[orientation] > 3 * np.delete(means, orientation).max()


def test_a_large_read_takes_the_memory_that_it_states_and_gives_it_back():
    read, pyramid, box = ChannelReader(Grid(80, 90, 0)), Pyramid((64, 64)), np.int32([[0, 0, 64, 64]]) * UNIT
    read(pyramid, box)
    tracemalloc.start()
    read(pyramid, box)
    left, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert left < 1000 and 0 <= peak - read.passing_bytes < 3000
