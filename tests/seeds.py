"""A hypothesis strategy for property tests that draw their own arrays."""

import numpy as np
from hypothesis import strategies as st

rngs = st.integers(0, 2**32).map(np.random.default_rng)
