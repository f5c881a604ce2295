import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kinegrove.edge.imaging.shrink import Shrinker
from tests import naive
from tests.seeds import rngs

sides = st.integers(1, 90)


def shrunk(image, rows, columns):
    out = np.zeros((rows, columns), np.uint8)
    Shrinker(image.shape, rows, columns)(image, out)
    return out


@given(rngs, sides, sides, st.integers(1, 40), st.booleans())
def test_it_averages_areas(rng, height, rows, columns, colour):
    width = int(rng.choice([rng.integers(1, 2 * columns), 2 * columns, 8 * columns]))
    image = rng.integers(0, 256, (height, width, 3) if colour else (height, width), np.uint8)
    assert np.abs(shrunk(image, rows, columns) - naive.shrink(image, rows, columns)).max() < 2.5


@given(st.integers(200, 2000), st.integers(20, 100))
def test_halving_first_changes_a_smooth_picture_little(width, columns):
    image = np.tile(np.linspace(0, 255, width).round().astype(np.uint8), (4, 1))
    assert np.abs(shrunk(image, 2, columns) - naive.shrink(image, 2, columns)).max() < 1.5 + 255 / columns


@given(sides, sides, sides, sides, st.sampled_from([0, 77, 255]))
def test_an_even_picture_keeps_its_level(height, width, rows, columns, level):
    assert (shrunk(np.full((height, width, 3), level, np.uint8), rows, columns) == level).all()


@given(rngs, st.integers(1, 9), st.sampled_from([4, 6, 8]))
def test_a_sparse_one_reads_two_rows_of_each_footprint(rng, rows, factor):
    image, out = rng.integers(0, 256, (factor * rows, 64), np.uint8), np.zeros((rows, 16), np.uint8)
    Shrinker(image.shape, *out.shape, sparse=True)(image, out)
    read = image.reshape(rows, factor, -1)[:, {4: [0, 2], 6: [1, 4], 8: [1, 5]}[factor]].reshape(2 * rows, -1)
    assert np.abs(out - naive.shrink(read, *out.shape)).max() < 1


@given(rngs, st.sampled_from([2, 4]), st.integers(0, 3))
def test_a_half_and_a_sparse_quarter_are_rounded_means_at_any_address(rng, factor, offset):
    out = np.zeros((rng.integers(1, 9), rng.integers(1, 70)), np.uint8)
    pixels = rng.integers(rng.choice([0, 250]), 256, offset + factor**2 * out.size, np.uint8)
    image = pixels[offset:].reshape(factor * len(out), -1)
    Shrinker(image.shape, *out.shape, sparse=True)(image, out)
    read = image[:: factor // 2].reshape(len(out), 2, -1, factor)
    assert np.array_equal(out, np.floor(read.mean(axis=(1, 3)) + 0.5))
