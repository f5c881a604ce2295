import numpy as np
from hypothesis import given

from kinegrove.edge.detect.boxes import FARTHEST, refine, suppress
from tests import naive_stills as naive
from tests.seeds import rngs


def random_boxes(rng, count):
    corners = rng.integers(-200, 200, (count, 2))
    rows = np.column_stack([corners, corners + rng.integers(200, 900, (count, 2)), rng.permutation(count) * 7 - 50])
    return rows.astype(np.int32, order="C")


@given(rngs)
def test_suppress_keeps_what_the_greedy_rule_keeps(rng):
    boxes = random_boxes(rng, rng.integers(40))
    settings = int(rng.integers(1, 30)), rng.uniform(0.2, 0.9), rng.uniform(0.6, 1.2), int(rng.choice([0, 100]))
    expected = naive.suppress(boxes.tolist(), *settings)
    assert boxes[: suppress(boxes, *settings)].tolist() == expected


@given(rngs)
def test_refine_moves_edges_by_a_linear_map_and_never_turns_a_box_inside_out(rng):
    boxes, patches = random_boxes(rng, 5), rng.integers(0, 256, (5, 77), np.uint8)
    weights = rng.integers(-128, 128, (4, 77), np.int8)
    scales, biases = rng.normal(0, [[3e-6], [0.1]], (2, 4)).astype(np.float32)
    shares = (patches @ weights.T.astype(float) * scales + biases).clip(-FARTHEST, FARTHEST)
    expected = boxes[:, :4] + shares * np.tile(boxes[:, 2:4] - boxes[:, :2], 2)
    refine(weights, scales, biases, patches, boxes)
    assert np.abs(boxes[:, :4] - expected).max() <= 1
    assert (boxes[:, 2:4] > boxes[:, :2]).all()
