import numba
import numpy as np
import pytest

from kinegrove.edge.kernels.jit import OPTIONS, signature
from kinegrove.edge.kernels.kernel import U8_1D, U8_2D, Pixels


def test_annotations_are_the_signature():
    def source(image: Pixels, out: U8_2D, gain: float) -> int: ...

    pixels = numba.types.Array(numba.uint8, 2, "C", readonly=True)
    assert signature(source) == numba.int64(pixels, numba.uint8[:, ::1], numba.float64)


def test_a_kernel_that_allocates_does_not_compile():
    def source(out: U8_1D) -> None:
        out[0] = np.ones(out.size, np.uint8)[0]

    numba.njit(signature(source))(source)
    with pytest.raises(numba.core.errors.NumbaError):
        numba.njit(signature(source), **OPTIONS)(source)
