import numpy as np
import pytest
from hypothesis import given

from kinegrove.edge.imaging.pyramid import Pyramid
from kinegrove.edge.stills.outlines import PARTS, MaskUpsampler, enlarge_classes
from kinegrove.edge.stills.votes import likeness
from tests.seeds import rngs


def upsampled(scores, colours, pixels):
    """Joint bilateral upsampling of (rows, columns, ...) scores and colours, a pixel at a time."""
    out, shape = np.zeros(pixels.shape[:2], int), np.array(scores.shape[:2])
    for pixel in np.ndindex(out.shape):
        position = ((np.array(pixel) + 0.5) * (shape / out.shape) - 0.5).clip(0, shape - 1)
        top, left = corner = np.minimum(position.astype(int), shape - 2)
        down, across = np.rint(PARTS * (position - corner))
        near = scores[top : top + 2, left : left + 2].reshape(4, -1)
        light, blue, red = np.abs(colours[top : top + 2, left : left + 2].reshape(4, 3) - pixels[pixel]).T
        weights = np.outer([PARTS - down, down], [PARTS - across, across]).ravel()
        totals = weights * likeness(255, 12)[np.minimum(light // 2 + blue + red, 255)] @ near
        out[pixel] = max(sorted(near.argmax(axis=1)), key=totals.__getitem__)
    return out


@given(rngs)
def test_the_mask_is_the_joint_bilateral_upsampling_of_the_scores(rng):
    size, shape = tuple(rng.integers(1, 20, 2).tolist()), tuple(rng.integers(2, 6, 2).tolist())
    pyramid = Pyramid(size).load(rng.integers(100, 140, (*size, 3), np.uint8))
    scores = rng.integers(rng.choice([3, 32768]), size=(np.prod(shape), 4)) // [1, 2, 2, 2]
    colours = rng.integers(100, 140, (3, len(scores)))
    mask, shares = MaskUpsampler(size, shape, 4)(pyramid, scores.astype(np.uint16), colours.astype(np.uint8))
    pixels = pyramid.planes[:, : mask.size].T.reshape(*size, 3)
    assert (mask == upsampled(scores.reshape(*shape, 4), colours.T.reshape(*shape, 3), pixels)).all()
    assert shares == pytest.approx(np.bincount(mask.ravel(), minlength=4) / mask.size)


@given(rngs)
def test_enlarging_repeats_pixels_to_the_edge_and_counts_them(rng):
    level, out, counts = int(rng.integers(3)), np.full(rng.integers(4, 30, 2), 9, np.uint8), np.ones(3, np.int32)
    small = rng.integers(3, size=np.array(out.shape) >> level, dtype=np.uint8)
    enlarge_classes(small, level, out, counts)
    y, x = np.indices(out.shape) >> level
    assert (out == small[y.clip(0, len(small) - 1), x.clip(0, small.shape[1] - 1)]).all()
    assert (counts == np.bincount(out.ravel(), minlength=3)).all()


@pytest.mark.parametrize("scale", [1, 4])
def test_a_border_goes_to_the_pictures_own_edge(scale):
    image = np.zeros((32 * scale, 32 * scale), np.uint8)
    image[:, 14 * scale :] = 200  # The places on either side are at 12 and 20.
    right = np.arange(16) % 4 >= 2
    scores, colours = np.column_stack([~right, right]), np.stack([200 * right, *np.full((2, 16), 128)])
    mask, _ = MaskUpsampler(image.shape, (4, 4), 2)(
        Pyramid(image.shape).load(image), scores.astype(np.uint16), colours.astype(np.uint8)
    )
    assert (mask == (image > 0)).all()
