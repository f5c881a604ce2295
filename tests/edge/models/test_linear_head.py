import numpy as np
from hypothesis import given
from scipy.special import softmax

from kinegrove.edge.bundle.fields import Fields
from kinegrove.edge.models.linear_head import LinearHead
from tests.seeds import rngs


@given(rngs)
def test_it_is_the_softmax_of_a_scaled_product(rng):
    size = int(rng.integers(1, 300))
    weights, features = rng.integers(-128, 128, (4, size), np.int8), rng.integers(0, 256, size, np.uint8)
    scales, biases = rng.random(4, np.float32) * np.float32(10.0 ** rng.integers(-6, 0)), rng.random(4, np.float32)
    out = np.zeros(4)
    head = LinearHead(Fields({"weights": weights, "scales": scales, "biases": biases}, "head"), size, 4)
    head.logits(features, out)
    assert np.allclose(out, weights.astype(float) @ features * scales + biases)
    head(features, out)
    assert np.allclose(out, softmax(weights.astype(float) @ features * scales + biases), rtol=1e-10, atol=1e-300)
