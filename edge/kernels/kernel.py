"""How kernels are declared. docs/architecture.md gives the rules that they keep.

A kernel's annotations are its one signature, so its arguments are `int`, `float` or an alias below. It returns
an `int` or nothing.

These stop or slow vectorising: a signed index (wrap it in `at`), a multiplier declared as `int` (use `U16` or `I32`),
numba's widening of integers to 64 bits (use `weighed`, or `np.add` and the like for operators), a strided read from the
array that is being written (pass two), a load on one side of a choice, and a short loop of constant length. float32
vectorises where integer division does not. The walk of deep trees stays scalar, since NEON cannot gather.
"""

import sys
from collections.abc import Callable
from operator import attrgetter
from types import ModuleType
from typing import TYPE_CHECKING, Annotated, Any, Generic, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.kernels.processor import IN_KIT
from kinegrove.edge.kernels.signature import HELPERS, Layout

P = ParamSpec("P")
R = TypeVar("R")


# A vector loop that multiplies by a plain `int` gets 64-bit lanes, which NEON cannot multiply at all.
U16 = Annotated[int, Layout("uint16", 0)]
I32 = Annotated[int, Layout("int32", 0)]

Pixels = Annotated[NDArray[np.uint8], Layout("uint8", 2, readonly=True)]
PixelPairs = Annotated[NDArray[np.uint16], Layout("uint16", 2, readonly=True)]
PixelFours = Annotated[NDArray[np.uint32], Layout("uint32", 2, readonly=True)]
U8_1D = Annotated[NDArray[np.uint8], Layout("uint8", 1)]
U8_2D = Annotated[NDArray[np.uint8], Layout("uint8", 2)]
U8_3D = Annotated[NDArray[np.uint8], Layout("uint8", 3)]
I8_1D = Annotated[NDArray[np.int8], Layout("int8", 1)]
I8_2D = Annotated[NDArray[np.int8], Layout("int8", 2)]
U16_1D = Annotated[NDArray[np.uint16], Layout("uint16", 1)]
U16_2D = Annotated[NDArray[np.uint16], Layout("uint16", 2)]
U16_3D = Annotated[NDArray[np.uint16], Layout("uint16", 3)]
I16_1D = Annotated[NDArray[np.int16], Layout("int16", 1)]
I16_2D = Annotated[NDArray[np.int16], Layout("int16", 2)]
I16_3D = Annotated[NDArray[np.int16], Layout("int16", 3)]
I32_1D = Annotated[NDArray[np.int32], Layout("int32", 1)]
I32_2D = Annotated[NDArray[np.int32], Layout("int32", 2)]
I32_3D = Annotated[NDArray[np.int32], Layout("int32", 3)]
I64_1D = Annotated[NDArray[np.int64], Layout("int64", 1)]
I64_2D = Annotated[NDArray[np.int64], Layout("int64", 2)]
F32_1D = Annotated[NDArray[np.float32], Layout("float32", 1)]
F32_2D = Annotated[NDArray[np.float32], Layout("float32", 2)]
F64_1D = Annotated[NDArray[np.float64], Layout("float64", 1)]
F64_2D = Annotated[NDArray[np.float64], Layout("float64", 2)]

# A short row is worked on in whole vectors of so many, and so a little beyond its end. That spares a scalar tail.
LANES = 16

KERNELS: list["Kernel[..., Any]"] = []


class Kernel(Generic[P, R]):
    """A function that becomes machine code at its first call. Use it as a decorator."""

    def __init__(self, source: Callable[P, R]) -> None:
        self.source = source
        self.bound = False
        self._call: Callable[..., R] = lambda *values: self.bind()(*values)
        KERNELS.append(self)

    def bind(self) -> Callable[..., R]:
        """The machine code, compiled or loaded now if it was not yet."""
        if not self.bound:
            if IN_KIT:
                from kinegrove.edge.kernels.native import load_kernel
            else:
                from kinegrove.edge.kernels.jit import load_kernel
            self._call, self.bound = load_kernel(self.source), True
        return self._call

    if TYPE_CHECKING:

        def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R: ...

    else:  # A frame makes hundreds of calls, and this way none of them runs any Python.
        __call__ = property(attrgetter("_call"))


def bind_kernels(user: type) -> None:
    """Bind every kernel that the module of the class `user` reaches through its imports, so that no frame waits."""
    waiting, seen = [user.__module__], set()
    while waiting:
        if (name := waiting.pop()).startswith("kinegrove.edge.") and name not in seen:
            seen.add(name)
            for each in vars(sys.modules[name]).values():
                if isinstance(each, Kernel):
                    each.bind()
                waiting.append(
                    each.__name__ if isinstance(each, ModuleType) else getattr(each, "__module__", None) or ""
                )


def helper(source: Callable[P, R]) -> Callable[P, R]:
    """Let kernels call `source`. It is compiled into them, for whatever types they pass."""
    HELPERS.add(source)
    return source


@helper
def at(index: Any) -> Any:
    """An index known not to be negative. Without this, numba's wrap-around test stops vectorisation."""
    return np.uint64(index)


@helper
def weighed(a: Any, first: Any, b: Any, second: Any) -> Any:
    """`a * first + b * second` in their own narrow type. numba's operators would widen it to 64-bit lanes."""
    return np.add(np.multiply(a, first), np.multiply(b, second))
