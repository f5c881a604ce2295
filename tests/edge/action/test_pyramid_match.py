import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kinegrove.edge.action.pyramid_match import build_pyramids, empty_pyramids, match_all
from tests import naive
from tests.seeds import rngs


def matches(features, words):
    pyramids, out = empty_pyramids(len(features), words), np.zeros((len(features), len(features)), np.int64)
    build_pyramids(features, words, pyramids)
    match_all(pyramids, pyramids, words, out)
    return out / words**2


@given(rngs, st.sampled_from([2, 4, 16, 32]))
def test_it_matches_the_definition(rng, words):
    features = rng.integers(0, 256, (3, 7 * words * words), np.uint8)
    assert matches(features, words).tolist() == [[naive.pyramid_match(a, b, words) for b in features] for a in features]


def test_a_pair_counts_fully_in_its_own_bin_and_a_quarter_for_each_level_up():
    features = np.zeros((4, 7, 4, 4), np.uint8)
    features[0, 0, 0, 0] = features[1, 0, 0, 1] = features[2, 0, 3, 3] = features[3, 1, 0, 0] = 4
    assert matches(features.reshape(4, -1), 4)[0].tolist() == [16, 4, 1, 0]
