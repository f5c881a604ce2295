"""A kernel as portable LLVM IR, behind the C entry point that `edge.kernels.native` calls."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir

from kinegrove.edge.kernels.jit import OPTIONS, numba_type, register_helpers, signature
from kinegrove.edge.kernels.signature import Layout, declared

ENTRY = "entry"
RAISES = "an exception handler"  # Never defined. If a call to it survives optimisation, the kernel can raise.

# Bytes after the object header, in numpy's PyArrayObject and PyArray_Descr. They are part of its binary
# interface, and the same in numpy 1 and 2.
DATA, NDIM, SHAPE, DESCR, FLAGS, TYPE_NUMBER = 0, 8, 16, 40, 48, 12
C_CONTIGUOUS, ALIGNED, WRITEABLE = 0x1, 0x100, 0x400
LONG = 7  # The type number of int64 on 64-bit Linux, whatever it is where the kit is packed.

I32, I64 = ir.IntType(32), ir.IntType(64)
# All are of CPython's stable binary interface, and the interpreter supplies them. Objects are given as int64.
PYTHON = {
    "PyErr_BadArgument": ir.FunctionType(I32, []),
    "PyErr_Occurred": ir.FunctionType(I64, []),
    "PyEval_RestoreThread": ir.FunctionType(ir.VoidType(), [I64]),
    "PyEval_SaveThread": ir.FunctionType(I64, []),
    "PyFloat_AsDouble": ir.FunctionType(ir.DoubleType(), [I64]),
    "PyLong_AsLongLong": ir.FunctionType(I64, [I64]),
    "PyLong_FromLongLong": ir.FunctionType(I64, [I64]),
}


def _python(builder: Any, name: str, *values: Any) -> Any:
    module = builder.module
    return builder.call(module.globals.get(name) or ir.Function(module, PYTHON[name], name), values)


def _require(builder: Any, found: Any, wanted: Any) -> None:
    """Or the entry point raises a TypeError."""
    with builder.if_then(builder.icmp_signed("!=", found, wanted), likely=False):
        _python(builder, "PyErr_BadArgument")
        builder.ret(I64(0))


def _scalar(context: Any, builder: Any, layout: Layout, address: Any) -> Any:
    real = layout.dtype == "float64"
    value = _python(builder, "PyFloat_AsDouble" if real else "PyLong_AsLongLong", address)
    _require(builder, _python(builder, "PyErr_Occurred"), I64(0))
    return context.cast(builder, value, numba.float64 if real else numba.int64, numba_type(layout))


def _array(context: Any, builder: Any, layout: Layout, address: Any, header: Any) -> Any:
    """numba's view of the array object at `address`. It must keep to `layout`."""

    def read(kind: Any, base: Any, offset: int) -> Any:
        return builder.load(builder.inttoptr(builder.add(base, I64(offset)), kind.as_pointer()))

    fields, dtype = builder.add(address, header), np.dtype(layout.dtype)
    flags = C_CONTIGUOUS | ALIGNED | (0 if layout.readonly else WRITEABLE)
    for found, wanted in (
        (read(I32, fields, NDIM), layout.ndim),
        (builder.and_(read(I32, fields, FLAGS), I32(flags)), flags),
        (
            read(I32, builder.add(read(I64, fields, DESCR), header), TYPE_NUMBER),
            LONG if dtype == "int64" else dtype.num,
        ),
    ):
        _require(builder, found, I32(wanted))

    shape = [read(I64, read(I64, fields, SHAPE), 8 * axis) for axis in range(layout.ndim)]
    strides = [I64(dtype.itemsize)]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    view = context.make_array(numba_type(layout))(context, builder)
    data = read(view.data.type, fields, DATA)
    context.populate_array(view, data=data, shape=shape, strides=strides, itemsize=dtype.itemsize, meminfo=None)
    return view._getvalue()


def portable_ir(source: Callable[..., Any]) -> tuple[str, str]:
    """Two modules: the kernel, and a METH_FASTCALL function that calls it without the GIL."""
    layouts, returns = declared(source)
    register_helpers(source)
    kernel = numba.njit(signature(source), no_cpython_wrapper=True, no_cfunc_wrapper=True, **OPTIONS)(source)
    (compiled,) = kernel.overloads.values()
    context, module = compiled.target_context, ir.Module()

    entry = ir.Function(module, ir.FunctionType(I64, [I64, I64.as_pointer(), I64]), ENTRY)
    builder, (own, objects, count) = ir.IRBuilder(entry.append_basic_block()), entry.args
    _require(builder, count, I64(len(layouts)))
    header = _python(builder, "PyLong_AsLongLong", own)
    addresses = [builder.load(builder.gep(objects, [I64(place)])) for place in range(len(layouts))]
    arguments = [
        _array(context, builder, layout, address, header) if layout.ndim else _scalar(context, builder, layout, address)
        for layout, address in zip(layouts, addresses, strict=True)
    ]
    thread = _python(builder, "PyEval_SaveThread")
    status, result = context.call_internal_no_propagate(builder, compiled.fndesc, compiled.signature, arguments)
    with builder.if_then(status.is_error):
        builder.call(ir.Function(module, ir.FunctionType(ir.VoidType(), []), RAISES), [])
    _python(builder, "PyEval_RestoreThread", thread)
    builder.ret(_python(builder, "PyLong_FromLongLong", result if returns else I64(0)))
    return compiled.library.get_llvm_str(), str(module)
