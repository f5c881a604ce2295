"""Binds kernels to the machine code that `kinegrove pack` puts in a device kit."""

import ctypes
from collections.abc import Callable
from typing import Any

from kinegrove.edge.kernels.processor import load
from kinegrove.edge.kernels.signature import declared

REFUSED = -(1 << 63)  # What an entry point returns for an array that breaks its signature.


def symbol(source: Callable[..., Any], processor: str) -> str:
    return f"{source.__module__}.{source.__name__}.{processor}".replace("-", "_")


def load_kernel(source: Callable[..., Any]) -> Callable[..., Any]:
    """ctypes releases the GIL for the call.

    Arrays are passed as objects, and the entry point reads numpy's own header, as compiled extensions do.
    That spares a call into Python for each of the dozens of addresses that a frame needs.
    """
    library, processor = load()
    entry = library[symbol(source, processor)]
    arguments, _ = declared(source)
    scalars = {"float64": ctypes.c_double}
    kinds = (ctypes.py_object if each.ndim else scalars.get(each.dtype, ctypes.c_int64) for each in arguments)
    entry.argtypes, entry.restype = [ctypes.c_int64, *kinds], ctypes.c_int64
    header = object.__basicsize__

    def call(*values: Any) -> int:
        result: int = entry(header, *values)
        if result == REFUSED:
            raise TypeError(f"An array passed to {source.__name__} does not match its signature.")
        return result

    return call
