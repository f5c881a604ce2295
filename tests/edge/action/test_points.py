from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given

from kinegrove.edge.action.motion import AT_REST
from kinegrove.edge.action.points import TRAVEL_POINTS, PointStream, mean_travel
from kinegrove.edge.action.vfast import RADIUS
from kinegrove.trainer.tasks.action.recipe import DEFAULT, PAPER
from tests import naive
from tests.scenes import scene
from tests.seeds import rngs


@pytest.mark.parametrize("recipe", [DEFAULT, PAPER], ids=lambda recipe: recipe.preset)
def test_offsets_name_the_right_voxels_all_round_the_ring(recipe):
    settings, rng = replace(recipe.features, reach=40), np.random.default_rng(0)
    frames, stream, checked = scene("slant", 45), PointStream(settings, (120, 160)), 0
    if settings.motion_planes:
        planes = [
            naive.motion(*pair, settings.over_noise)[0] for pair in zip(frames[:1] + frames, frames, strict=False)
        ]
        rest, shift = AT_REST, 1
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
    voxels, places = rng.integers(0, 256, 500, np.uint8), rng.integers(0, 500, 20, np.int32)
    flows, count = rng.integers(-500, 1, (2, rng.integers(4, 9)), np.int32), int(rng.integers(0, 21))
    strongest = places[: min(count, TRAVEL_POINTS)]
    nets = (voxels[strongest[:, None, None] + flows].astype(int) - 128).sum(axis=2)
    assert mean_travel(voxels, places, count, flows) == np.abs(nets).sum() // max(len(strongest), 1)


def test_a_box_keeps_the_points_near_it_and_counts_them_from_its_middle():
    settings, frames = replace(DEFAULT.features, points=256), scene("sweep", 12)
    whole, part = (PointStream(settings, frames[0].shape) for _ in range(2))
    for frame in frames:
        whole.advance(frame)
    every = whole.points[: whole.count]
    edge = 2 * int(np.median(every[:, 0]) / 2)
    for frame in frames:
        part.advance(frame, (0, 0, edge, 120))
    near = every[:, 0] < edge + RADIUS
    assert 0 < part.count < whole.count
    assert np.array_equal(part.points[: part.count], every[near] - [edge // 2, 60, 0])
    assert np.array_equal(part.places[: part.count], whole.places[: whole.count][near])


@pytest.mark.parametrize("recipe", [DEFAULT, PAPER], ids=lambda recipe: recipe.preset)
def test_a_restarted_and_primed_stream_is_like_a_new_one(recipe):
    used, new = (PointStream(recipe.features, (120, 160)) for _ in range(2))
    for frame in scene("bounce", 20, seed=1):
        used.advance(frame)
    used.restart()
    for number, frame in enumerate(scene("slant", 9)):
        new.advance(frame)
        (used.prime if number < 6 else used.advance)(frame)
    assert new.count
    assert used.record() == new.record()
    assert np.array_equal(used.voxels, new.voxels)
