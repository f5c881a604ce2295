"""exp and ln for kernels, which cannot call libm. Each is right to about 13 digits, and alike on every processor."""

import numpy as np

from kinegrove.edge.kernels.kernel import helper

LN2 = 0.6931471805599453
LOWEST = -745.0  # Below this, exp is 0 in a float64.


@helper
def exp(x: float) -> float:
    """For x <= 0. It is 2**-n exp(r), with r from -ln 2 to 0, by Taylor's series."""
    if not x > LOWEST:
        return 0.0
    halvings = int(-x / LN2)
    rest, value, factor = x + halvings * LN2, 1.0, 0.5
    for term in range(15, 0, -1):
        value = 1 + value * (rest * (1 / term))
    while halvings:
        value, factor, halvings = value * factor if halvings & 1 else value, factor * factor, halvings >> 1
    return value


@helper
def ln(x: float) -> float:
    """For x from 1e-5 to 2. It is 32 artanh(z), with z = (r - 1) / (r + 1) and r the 16th root of x."""
    root = float(np.sqrt(np.sqrt(np.sqrt(np.sqrt(x)))))
    z, total = (root - 1) / (root + 1), 0.0
    for odd in range(29, 0, -2):
        total = 1 / odd + z * z * total
    return 32 * z * total
