"""Binds kernels with numba. Nothing else on the device side imports it."""

import inspect
import sys
import zlib
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

from kinegrove.edge.kernels.signature import HELPERS, Layout, declared

# Without numba's runtime, a kernel that allocates does not compile, and none pays for reference counts.
OPTIONS = {"_nrt": False, "error_model": "numpy"}


def numba_type(layout: Layout) -> Any:
    scalar = getattr(numba, layout.dtype)
    return numba.types.Array(scalar, layout.ndim, "C", readonly=layout.readonly) if layout.ndim else scalar


def signature(source: Callable[..., Any]) -> Any:
    arguments, returns = declared(source)
    return (numba.int64 if returns else numba.void)(*map(numba_type, arguments))


@cache
def register_helpers(source: Callable[..., Any]) -> int:
    """Make the helpers that `source` reaches known to numba, and return a checksum of their code."""
    checksum = 0
    for name in source.__code__.co_names:
        called = source.__globals__.get(name)
        if inspect.isfunction(called) and called in HELPERS:
            checksum = zlib.crc32(f"{_register(called)} {register_helpers(called)}".encode(), checksum)
    return checksum


@cache
def _register(helper: Callable[..., Any]) -> str:
    register_jitable(forceinline=True, **OPTIONS)(helper)
    return inspect.getsource(helper)


@cache
def _announce() -> None:
    print("Compiling kernels for this processor. It can take a minute, and later runs reuse them.", file=sys.stderr)


class _Announcer(event.Listener):  # type: ignore[misc]
    """Hears when a kernel is really compiled, as opposed to loaded from the cache."""

    def on_start(self, _: object) -> None:
        _announce()

    def on_end(self, _: object) -> None:
        pass


def load_kernel(source: Callable[..., Any]) -> Callable[..., Any]:
    with global_compiler_lock, event.install_listener("numba:compile", _Announcer()):
        # numba's cache watches only the kernel's own file, so the helpers' checksum goes into its name.
        source.__qualname__ = f"{source.__name__}_{register_helpers(source):08x}"
        try:
            code: Callable[..., Any] = numba.njit(signature(source), nogil=True, cache=True, **OPTIONS)(source)
        except (OSError, RuntimeError):  # No cache folder can be written, or its disk is full.
            code = numba.njit(signature(source), nogil=True, **OPTIONS)(source)
    return code
