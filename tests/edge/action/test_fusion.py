import numpy as np
from hypothesis import given

from kinegrove.edge.action.fusion import FLOOR, SHARPNESS, Fusion
from tests.seeds import rngs


@given(rngs)
def test_it_is_a_sharpened_mix_however_sure_the_heads_are(rng):
    classes, sharpness = rng.integers(2, 30), rng.choice([*SHARPNESS, rng.uniform(0.5, 3)])
    bost, hsrm = rng.dirichlet([rng.choice([0.01, 1])] * classes, (2, 5))
    alphas = rng.choice([0, 1, rng.random()], classes).astype(np.float32)
    raised = (bost + alphas * (hsrm - bost) + FLOOR) ** sharpness
    expected = raised / raised.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(Fusion(alphas, sharpness, 0.5)(np.asfortranarray(bost), hsrm), expected, rtol=1e-11)
