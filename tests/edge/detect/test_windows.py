from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings

from kinegrove.edge.bundle.fields import Fields
from kinegrove.edge.detect import windows
from kinegrove.edge.detect.regions import CELLS, MAX_REGIONS, OBJECT_ROWS, PADDING, REGION_FIELDS, plan_regions
from kinegrove.edge.detect.windows import Cascade, WindowSearch, window_grid
from kinegrove.edge.errors import InputError
from kinegrove.edge.imaging.channels import UNIT, ChannelReader, Grid
from kinegrove.edge.imaging.pyramid import Pyramid
from kinegrove.edge.models.boosted import Boosted, Scorer, full_children
from kinegrove.trainer.learn.trees import forest_table
from tests import naive_stills as naive
from tests.naive import random_tree
from tests.seeds import rngs


def random_trees(rng, tables, cells):
    pairs = rng.integers(cells, size=(20, 2), dtype=np.int16)
    pairs[:5, 1] = -1
    section = forest_table(tables)
    return {**section, "pairs": pairs, "values": rng.integers(-127, 128, len(section["nodes"]) + len(tables), np.int8)}


def random_cascade(rng, width, stages):
    children = full_children(2)
    tables = [np.column_stack([rng.integers(20, size=3), rng.integers(-40, 90, 3), children]) for _ in range(8)]
    section = random_trees(rng, tables, window_grid(width).size)
    return Cascade.read(Fields({**section, "width": width, "stages": np.array(stages, np.int32)}, "cascade"))


@given(rngs)
def test_a_scorer_adds_up_the_leaves(rng):
    section = random_trees(rng, [random_tree(rng, rng.integers(1, 12), 20) for _ in range(5)], 30)
    trees, rows = Boosted.read(Fields(section, "trees"), 30), rng.integers(0, 256, (rng.integers(9), 30), np.uint8)
    assert Scorer(trees, 30, 8)(rows).tolist() == [naive.boosted_score(trees, row) for row in rows]


@settings(max_examples=15)
@given(rngs)
def test_the_search_keeps_the_best_windows_that_pass_every_stage(rng):
    """The frame is too low for a second level, and its first has cells of exactly 4 pixels."""
    stages = [
        (end, int(rng.integers(-400, 0))) for end in sorted(rng.choice(np.arange(1, 9), rng.integers(1, 4), False))
    ]
    cascade, cap = random_cascade(rng, int(rng.integers(1, 9)), stages), int(rng.choice([3, 1000]))
    pyramid = Pyramid((44, 240)).load(rng.integers(0, 256, (11, 60, 3), np.uint8).repeat(4, 0).repeat(4, 1))
    grid, window = Grid(11 + 2 * PADDING, 60 + 2 * PADDING, PADDING), window_grid(cascade.width)
    cells = ChannelReader(grid)(pyramid, np.array([[0, 0, 240, 44]], np.int32) * UNIT).reshape(grid.shape)
    passing = []
    for y, x in np.ndindex(grid.rows - window.rows - 1, grid.columns - window.columns - 1):
        own = cells[:, y + 1 : y + 1 + window.rows, x + 1 : x + 1 + window.columns].ravel()
        scores = [naive.boosted_score(cascade.trees, own, end) for end, _ in stages]
        if all(score >= least for score, (_, least) in zip(scores, stages, strict=True)):
            box = np.array([x, y, x + cascade.width, y + OBJECT_ROWS]) - 1
            passing.append([*(4 * UNIT * box).tolist(), scores[-1]])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(windows, "MAX_WINDOWS", cap)
        patch.setattr(windows, "STRETCH", 150)
        search = WindowSearch([cascade], pyramid.size, 48)
    search._levels = search._levels[:1]
    found = search(pyramid)[0].tolist()
    assert all(row in passing for row in found)
    assert sorted(row[4] for row in found) == sorted(row[4] for row in passing)[-cap:]


@given(rngs)
def test_regions_hold_every_look_at_its_own_levels_and_stay_within_their_cap(rng):
    levels = np.array([(400 // side, 300 // side, side * UNIT * 256) for side in (2, 4, 10)], np.int32)
    corners = rng.integers((390, 290), size=(rng.integers(60), 2))
    boxes, least = (
        np.hstack([corners, corners + rng.integers(1, 60, corners.shape)]),
        rng.integers(130, size=len(corners)),
    )
    looks = (
        np.column_stack([boxes, least, least + rng.integers(60, size=len(least))]).astype(np.int32, order="C") * UNIT
    )
    regions = np.zeros((3 * MAX_REGIONS, REGION_FIELDS), np.int32)
    regions = regions[: plan_regions(looks, levels, np.array([5, 8], np.int32), regions)]
    for columns, rows, side in levels:
        own = regions[regions[:, CELLS + 4] == side]
        wanted = [each for each in looks if each[4] <= OBJECT_ROWS * side >> 8 <= each[5]]
        assert bool(wanted) <= len(own) <= min(len(wanted), MAX_REGIONS)
        assert (own[:, CELLS : CELLS + 2] >= 0).all()
        assert (own[:, CELLS + 2 : CELLS + 4] <= (columns, rows)).all()
        for box in (np.minimum(each[:4], np.array([400, 300] * 2) * UNIT) for each in wanted):
            assert ((own[:, :2] <= box[:2]) & (own[:, 2:4] >= box[2:])).all(axis=1).any()


@settings(max_examples=15)
@given(rngs)
def test_a_look_finds_the_windows_that_the_whole_search_finds_there(rng):
    """Cells are exactly 4 pixels, so both read the same samples."""
    cascade = random_cascade(rng, 5, [(4, -200), (8, -100)])
    pyramid = Pyramid((120, 160)).load(rng.integers(0, 256, (30, 40, 3), np.uint8).repeat(4, 0).repeat(4, 1))
    search, corner = WindowSearch([cascade], pyramid.size, 48), 4 * rng.integers((28, 14))
    box = np.r_[corner, corner + np.array([48, 64])] * UNIT
    whole = search(pyramid, np.array([[0, 0, 160, 120, 48, 48]], np.int32) * UNIT)[0].copy()
    part = search(pyramid, np.array([[*box, 48 * UNIT, 48 * UNIT]], np.int32))[0]
    inside = [
        each[(each[:, :2] >= box[:2]).all(axis=1) & (each[:, 2:4] <= box[2:]).all(axis=1)] for each in (part, whole)
    ]
    assert inside[0].tolist() == inside[1].tolist()
    assert (part[:, :2] >= box[:2] - 4 * UNIT).all()
    assert (part[:, 2:4] <= box[2:] + 4 * UNIT).all()


def test_cut_objects_are_searched_for_along_the_lower_edge_alone():
    cascade = replace(random_cascade(np.random.default_rng(0), 5, [(8, -9999)]), cut=True)
    found = WindowSearch([cascade], (200, 50), 48)(Pyramid((200, 50)))[0] / UNIT
    assert len(found) > 30
    assert (np.abs(found[:, 3] - 200) <= 1.6 * (found[:, 3] - found[:, 1]) / OBJECT_ROWS).all()


def test_windows_reach_from_the_smallest_height_to_the_whole_frame():
    cascade = random_cascade(np.random.default_rng(0), 5, [(8, -9999)])
    found = WindowSearch([cascade], (100, 50), 40)(Pyramid((100, 50)))[0] / UNIT
    heights = np.unique((found[:, 3] - found[:, 1]).round())
    assert heights[0] == 40
    assert heights[-1] >= 100
    assert (heights[1:] / heights[:-1]).max() < 1.17


def test_too_fine_a_search_is_refused_with_the_height_that_would_do():
    cascade = random_cascade(np.random.default_rng(0), 5, [(8, 0)])
    with pytest.raises(InputError, match="--min-height of 68 or more"):
        WindowSearch([cascade], (8192, 8192), 24)
