import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from kinegrove.trainer.learn.linear_head import LEAST_SPREAD, PENALTIES, fit_ridges
from tests.seeds import rngs


@settings(max_examples=20)
@given(rngs, st.sampled_from([(30, 90), (90, 30)]), st.sampled_from([0, 0.5, 1]))
def test_each_penalty_gives_scikit_learns_ridge_on_scaled_features(rng, shape, scaling):
    known, asked = rng.integers(0, rng.choice([1, 4, 60, 256], shape[1]), (2, *shape)).astype(np.uint8)
    targets, weights = rng.random((shape[0], 3)), rng.dirichlet(np.full(shape[0], 3))
    gain = (known.std(axis=0) + LEAST_SPREAD) ** -scaling
    gain /= np.linalg.norm((known * gain).std(axis=0))
    for penalty, head in zip(PENALTIES, fit_ridges(known, targets, weights, PENALTIES, scaling), strict=True):
        expected = Ridge(penalty).fit(known * gain, targets, weights).predict(asked * gain)
        assert np.abs(asked @ head["weights"].T + head["biases"] - expected).max() < 2e-3
