import numpy as np
import pytest
from hypothesis import given, settings

from kinegrove.edge.imaging.pyramid import Pyramid
from kinegrove.edge.pose import cues, window
from kinegrove.edge.pose.body import KIND, KINDS, LOWER, PARTS, UPPER
from kinegrove.edge.pose.limbs import BLOCK, COLOUR, CONTOUR, REGION, SUMMARY, WEIGHT, LimbScratch, PartDetector, Patch
from kinegrove.edge.pose.max_marginals import MOST
from kinegrove.edge.pose.states import MAX_LENGTHS, Space
from tests import naive_pose as naive
from tests.naive_stills import boosted_score
from tests.seeds import rngs

ALL_CUES = COLOUR | CONTOUR | REGION


def random_patch(rng, wanted, reach=0.8):
    rows, columns = (cues.ROWS, cues.COLUMNS) if wanted else rng.integers(1, 4, 2)
    spans = (0.1, reach, rng.integers(1, MAX_LENGTHS + 1)), (-0.3, 1.4, rows), (-reach / 3, reach / 3, columns)
    return Patch(*(rng.uniform(*span).astype(np.float32) for span in spans), wanted)


def random_planes(rng, space):
    """The colours are alike enough to make regions."""
    planes = rng.integers(0, 256, (window.PLANES, space.side, space.side), np.uint8)
    planes[:3] = 100 + planes[:3] // 16
    planes[window.PALETTE] %= 8
    return planes


def run(detector, planes, lists, cap):
    """The workspace starts dirty."""
    workspace = LimbScratch(cap, detector.patch.cells)
    workspace.cells[:] = workspace.scores[:] = 99
    detector(planes.ravel(), naive.as_states(lists, cap), workspace)
    return workspace


def cells_of(space, patch, planes, part, states):
    """(cells, states), with every cell read."""
    workspace = run(PartDetector(KIND[part], patch, space, None), planes, [states[:0]] * part + [states], BLOCK)
    return workspace.cells[:, : len(states)]


@pytest.mark.parametrize("wanted", [0, ALL_CUES])
@settings(max_examples=20)
@given(rngs)
def test_a_limb_scores_the_leaves_that_its_cells_reach(wanted, rng):
    space, patch, kind = naive.random_space(rng), random_patch(rng, wanted), rng.integers(len(KINDS))
    planes, lists = random_planes(rng, space), naive.random_states(rng, space, 5, len(patch.lengths), 0)
    trees = naive.random_full_trees(rng, int(rng.choice([2, 4])), patch.cells)
    weight = int(rng.integers(-16 * WEIGHT, 16 * WEIGHT))
    workspace = run(PartDetector(kind, patch, space, trees, weight), planes, lists, 5)
    expected = np.full((PARTS, 5), 99)
    for part in np.flatnonzero(np.equal(KIND, kind)):
        for number, state in enumerate(lists[part]):
            cells = naive.patch_cells(space, patch, planes, state)
            cells = naive.with_cues(cells) if wanted else cells.ravel()
            expected[part, number] = boosted_score(trees, cells) * weight // WEIGHT
            if wanted:
                assert np.array_equal(workspace.summaries[:, 5 * part + number], cells[cues.MEANS :][:SUMMARY])
    assert np.array_equal(workspace.scores, expected)


@given(rngs)
def test_without_trees_every_cell_is_read(rng):
    space, patch, part = naive.random_space(rng), random_patch(rng, 0), rng.integers(PARTS)
    planes, states = random_planes(rng, space), naive.random_states(rng, space, 6, len(patch.lengths))[part]
    expected = [naive.patch_cells(space, patch, planes, state).ravel() for state in states]
    assert np.array_equal(cells_of(space, patch, planes, part, states).T, expected)


@pytest.mark.parametrize("count", [BLOCK - 1, BLOCK, BLOCK + 1, 2 * BLOCK + 33])
def test_a_state_scores_the_same_in_any_block(count):
    space, rng = Space(20, 24), np.random.default_rng(count)
    patch, planes = random_patch(rng, ALL_CUES), random_planes(rng, space)
    detector = PartDetector(LOWER, patch, space, naive.random_full_trees(rng, 4, patch.cells))
    few, picks = naive.random_states(rng, space, 7, len(patch.lengths), 7), rng.integers(7, size=count)
    short, long = run(detector, planes, few, 7), run(detector, planes, [own[picks] for own in few], count)
    assert np.array_equal(long.scores, short.scores[:, picks])
    assert np.array_equal(long.summaries.reshape(-1, count), short.summaries.reshape(-1, 7)[:, picks])


@pytest.mark.parametrize("sign", [-1, 1])
def test_scores_are_held_to_what_inference_can_add_up(sign):
    space, rng = Space(10, 12), np.random.default_rng(0)
    patch = random_patch(rng, 0)
    trees = naive.random_full_trees(rng, 2, patch.cells, 256)
    trees.values[:] = 127
    detector = PartDetector(0, patch, space, trees, sign * 16 * WEIGHT)
    assert run(detector, random_planes(rng, space), naive.random_states(rng, space, 1), 1).scores[0, 0] == sign * MOST


@pytest.mark.parametrize("wanted", range(ALL_CUES + 1))
@settings(max_examples=5)
@given(rngs)
def test_reading_only_the_needed_cells_changes_no_score(wanted, rng):
    space, patch, made = Space(20, 24), random_patch(rng, wanted), naive.cue_cells(wanted)
    planes, states = random_planes(rng, space), naive.random_states(rng, space, 12, len(patch.lengths), 12)[0]
    among = [*rng.choice(cues.CHANNELS * patch.points, 8), *rng.permutation(np.array(made, int))[:8]]
    trees, every = naive.random_full_trees(rng, 4, patch.cells, among=among), cells_of(space, patch, planes, 0, states)
    workspace = run(PartDetector(0, patch, space, trees), planes, [states], 12)
    assert workspace.scores[0].tolist() == [boosted_score(trees, cells) for cells in every.T]
    assert np.array_equal(workspace.cells[made, :12], every[made])
    assert len(patch.needed(trees.pairs)) < cues.CHANNELS * patch.points


@given(rngs)
def test_a_mirrored_limb_in_a_mirrored_window_reads_the_same_cells(rng):
    space, patch, part = naive.random_space(rng), random_patch(rng, ALL_CUES), KIND.index(UPPER)
    planes, left = random_planes(rng, space), naive.random_states(rng, space, 12, len(patch.lengths))[part]
    right = [
        naive.pack(space, space.side - 1 - x, y, space.angles - 1 - angle, 1, length)
        for x, y, angle, _, length in (naive.unpack(space, state) for state in left)
    ]
    mirrored = cells_of(space, patch, naive.mirrored_planes(planes), part + 1, np.array(right))
    assert np.array_equal(mirrored, cells_of(space, patch, planes, part, left))


@pytest.mark.parametrize("part", [KIND.index(UPPER), KIND.index(UPPER) + 1])
def test_stripes_along_a_limb_show_in_its_parallel_channel(part):
    space, (y, x) = Space(20, 24), np.indices((160, 160))
    patch, reader = Patch(*np.array([[0.5], [0.5], [0]], np.float32), 0), window.Window(space.grid, False)
    for state in space.within(np.zeros(4), part):
        turn = space.radians(state)
        image = (128 + 100 * np.sin((x * np.cos(turn) - y * np.sin(turn)) / 3)).astype(np.uint8)
        planes = reader(Pyramid(image.shape).load(image), np.array([80.0, 80.0]), 40)[space.grid]
        cells = cells_of(space, patch, planes, part, np.array([state]))[:, 0]
        assert cells[cues.PARALLEL : cues.PARALLEL + 6].argmax() == 0


@pytest.mark.parametrize("space", naive.SPACES, ids=str)
@settings(max_examples=5)
@given(rngs)
def test_no_patch_reads_outside_the_planes_or_round_the_end_of_a_row(space, rng):
    moves, starts = random_patch(rng, ALL_CUES, reach=4).offsets(space)
    assert np.isin(starts, np.arange(window.PLANES) * space.side**2).all()
    for corner in (space.margin, space.margin + space.grid - 1):
        y, x = np.divmod(corner * space.side + corner + moves, space.side)
        assert 0 <= y.min() <= y.max() < space.side
        assert abs(x - corner).max() <= space.margin
