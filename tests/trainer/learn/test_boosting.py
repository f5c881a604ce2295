import numpy as np
from hypothesis import given, settings

from kinegrove.edge.bundle.fields import Fields
from kinegrove.edge.models.boosted import Boosted, Scorer
from kinegrove.trainer.learn.boosting import Boosting, boost
from tests.seeds import rngs

PAIRS = np.array([(first, second) for first in range(6) for second in range(-1, 6) if first != second])


@settings(max_examples=10)
@given(rngs)
def test_the_device_gives_the_scores_that_training_saw(rng):
    cells, depth = rng.integers(0, 256, (6, 200), np.uint8), int(rng.integers(1, 5))
    section, scores = boost(cells, rng.random(200), np.ones(200), PAIRS, Boosting(9, depth, 0.5, 64, 8, 100), rng)
    trees = Boosted.read(Fields(section, "trees"), 6, (depth,))
    assert (Scorer(trees, 6, 200)(np.ascontiguousarray(cells.T)) == scores).all()


def test_scores_approach_the_true_logits_on_rows_that_were_not_fitted():
    rng = np.random.default_rng(0)
    cells = rng.integers(0, 256, (6, 20_000), np.uint8)
    logits = np.where((cells[0] > cells[1]) & (cells[2] > 100), 2.0, -1.0)
    targets, fitted = rng.random(20_000) < 1 / (1 + np.exp(-logits)), np.arange(20_000) < 15_000
    scores = boost(cells, np.where(fitted, targets, 1), fitted, PAIRS, Boosting(40, 2, 0.3, 128, 64), rng)[1]
    assert np.abs(scores / 128 - logits)[~fitted].mean() < 0.2
