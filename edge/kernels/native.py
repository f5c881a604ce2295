"""Binds kernels to the machine code that `kinegrove pack` puts in a device kit."""

import ctypes
from collections.abc import Callable
from typing import Any

from kinegrove.edge.kernels.processor import load

METH_FASTCALL = 0x80


class _MethodDef(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("code", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


_DEFINITIONS: list[_MethodDef] = []  # A function only borrows its own.


def symbol(source: Callable[..., Any], processor: str) -> str:
    return f"{source.__module__}.{source.__name__}.{processor}".replace("-", "_")


def load_kernel(source: Callable[..., Any]) -> Callable[..., Any]:
    """A built-in function, as an extension module would give. A call through ctypes would take ten times as long.

    Its `self` is the size of an object's header, after which the entry point finds numpy's own fields.
    """
    library, processor = load()
    entry = ctypes.cast(library[symbol(source, processor)], ctypes.c_void_p)
    _DEFINITIONS.append(definition := _MethodDef(source.__name__.encode(), entry, METH_FASTCALL))
    make = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)
    function: Callable[..., Any] = make(("PyCFunction_NewEx", ctypes.pythonapi))(
        ctypes.byref(definition), object.__basicsize__, None
    )
    return function
