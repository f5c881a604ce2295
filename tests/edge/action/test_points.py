from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given

from kinegrove.edge.action.points import PointStream, mean_travel
from kinegrove.trainer.tasks.action.recipe import DEFAULT, PAPER
from tests import naive
from tests.scenes import scene
from tests.seeds import rngs


@pytest.mark.parametrize("recipe", [DEFAULT, PAPER], ids=lambda recipe: recipe.preset)
def test_offsets_name_the_right_voxels_all_round_the_ring(recipe):
    settings, rng = replace(recipe.features, reach=40), np.random.default_rng(0)
    frames, stream, checked = scene("slant", 45), PointStream(settings, (120, 160)), 0
    if settings.motion_planes:
        planes = [naive.motion(*pair)[0] for pair in zip(frames[:1] + frames, frames, strict=False)]
        rest, shift = naive.motion(frames[0], frames[0])[0][:, 0, 0], 1
    else:
        planes, rest, shift = [frame[None] for frame in frames], [0], 0
    voxels = rng.integers([0, -40, -40, -settings.history], [len(rest), 41, 41, 4], (30, 4))
    for now, frame in enumerate(frames):
        stream.advance(frame)
        for (x, y, _), place in zip(stream.points[: min(stream.count, 3)], stream.places, strict=False):
            for (plane, dx, dy, dt), offset in zip(voxels, stream.offsets(voxels), strict=True):
                image, row, column = planes[max(now - 3 + dt, 0)][plane], (y >> shift) + dy, (x >> shift) + dx
                inside = 0 <= row < image.shape[0] and 0 <= column < image.shape[1]
                assert abs(stream.voxels[place + offset] - float(image[row, column] if inside else rest[plane])) < 1.01
                checked += 1
    assert checked > 1000


@given(rngs)
def test_travel_is_the_mean_size_of_the_net_flow(rng):
    voxels, places = rng.integers(0, 256, 500, np.uint8), rng.integers(0, 500, 8, np.int32)
    flows, count = rng.integers(-500, 1, (2, rng.integers(4, 9)), np.int32), int(rng.integers(0, 9))
    nets = (voxels[places[:count, None, None] + flows].astype(int) - 128).sum(axis=2)
    assert mean_travel(voxels, places, count, flows) == np.abs(nets).sum() // max(count, 1)
