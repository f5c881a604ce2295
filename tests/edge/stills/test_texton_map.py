import numpy as np
import pytest
from hypothesis import given
from scipy import ndimage

from kinegrove.edge.bundle.fields import Fields
from kinegrove.edge.imaging.pyramid import Pyramid
from kinegrove.edge.stills.planes import CHANNELS, HEIGHT, MARGIN, MOST_PLACES, STRIDE, Planes, places_across
from kinegrove.edge.stills.textons import TextonMap, Textons
from kinegrove.trainer.learn.trees import forest_table
from kinegrove.trainer.tasks.stills.textons import draw_probes
from tests import naive
from tests.seeds import rngs


def noisy(rng):
    image = rng.integers(0, 256, (*rng.integers(1, 200, 2), 3), np.uint8)
    return Pyramid(image.shape).load(image)


def by_cell(planes):
    return planes.data.reshape(len(planes.data), *(STRIDE * side + 2 * MARGIN for side in planes.shape))


@given(rngs)
def test_blurred_planes_are_box_means_and_borders_repeat(rng):
    pyramid = noisy(rng)
    cells = by_cell(Planes(pyramid.size).load(pyramid))[:HEIGHT]
    inner = cells[:, MARGIN:-MARGIN, MARGIN:-MARGIN]
    assert (cells == np.pad(inner, [(0, 0), (MARGIN, MARGIN), (MARGIN, MARGIN)], "edge")).all()
    sharp, soft, softer = np.split(inner.astype(float), 3)
    assert (soft == np.rint(ndimage.uniform_filter(sharp, (1, 3, 3), mode="nearest"))).all()
    assert (softer == np.rint(ndimage.uniform_filter(soft, (1, 7, 7), mode="nearest"))).all()


def test_places_lie_in_the_middles_of_their_squares():
    y, x = np.indices((208, 248))
    for axis, ramp in enumerate((y, x)):
        planes = Planes(ramp.shape).load(Pyramid(ramp.shape).load(ramp.astype(np.uint8)))
        middles = (np.indices(planes.shape)[axis] + 0.5) * ramp.shape[axis] / planes.shape[axis] - 0.5
        assert np.abs(planes.colours()[0].reshape(planes.shape) - middles).max() < 2


def test_gradient_strength_grows_with_contrast():
    stripes = np.indices((213, 320))[1] // 2 % 2
    loaded = (Planes((213, 320)).load(Pyramid((213, 320)).load(np.uint8(k * stripes))) for k in (0, 20, 80))
    none, weak, strong = (np.median(each.data[CHANNELS - 1]) for each in loaded)
    assert (none, strong) == (0, pytest.approx(2 * weak, rel=0.1)) and weak > 0


def test_no_size_has_more_places_than_are_reserved():
    sides = np.unique(np.geomspace(1, 8192, 600).astype(int)).tolist()
    assert max(np.prod(places_across((height, width))) for height in sides for width in sides[::20]) <= MOST_PLACES


@given(rngs)
def test_leaves_and_their_bag_follow_the_definition(rng):
    table = forest_table([naive.random_tree(rng, rng.integers(1, 20), 30) for _ in range(3)])
    textons, pyramid = Textons.read(Fields({**table, "probes": draw_probes(30, rng)}, "textons")), noisy(rng)
    found = TextonMap(textons, pyramid.size).load(Pyramid(pyramid.size)).load(pyramid)
    cells, columns = by_cell(found.planes).astype(int), found.planes.shape[1]
    for place in rng.integers(found.leaves.shape[1], size=10).tolist():
        y, x = (MARGIN + STRIDE * each for each in divmod(place, columns))
        values = [sum(w * cells[p, y + dy, x + dx] for p, dx, dy, w in probe) for probe in textons.probes.tolist()]
        assert found.leaves[:, place].tolist() == [
            naive.path(textons.forest, t, values.__getitem__)[1] for t in range(3)
        ]
    shares = np.bincount(found.leaves.ravel(), minlength=textons.forest.leaves) / found.leaves.shape[1]
    assert np.abs(found.bag - 255 * np.sqrt(shares)).max() < 0.501
