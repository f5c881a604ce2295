"""A kernel as portable LLVM IR, behind the C entry point that `edge.kernels.native` calls."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir

from kinegrove.edge.kernels.jit import OPTIONS, numba_type, register_helpers, signature
from kinegrove.edge.kernels.native import REFUSED
from kinegrove.edge.kernels.signature import Layout, declared

ENTRY = "entry"
RAISES = "an exception handler"  # Never defined. If a call to it survives optimisation, the kernel can raise.

# Bytes after the object header, in numpy's PyArrayObject and PyArray_Descr. They are part of its binary
# interface, and the same in numpy 1 and 2.
DATA, NDIM, SHAPE, DESCR, FLAGS, TYPE_NUMBER = 0, 8, 16, 40, 48, 12
C_CONTIGUOUS, ALIGNED, WRITEABLE = 0x1, 0x100, 0x400
LONG = 7  # The type number of int64 on 64-bit Linux, whatever it is where the kit is packed.

I32, I64 = ir.IntType(32), ir.IntType(64)


def _array(context: Any, builder: Any, layout: Layout, address: Any, header: Any) -> Any:
    """numba's view of the array object at `address`. If that breaks `layout`, the entry point returns REFUSED."""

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
        with builder.if_then(builder.icmp_signed("!=", found, I32(wanted)), likely=False):
            builder.ret(I64(REFUSED))

    shape = [read(I64, read(I64, fields, SHAPE), 8 * axis) for axis in range(layout.ndim)]
    strides = [I64(dtype.itemsize)]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    view = context.make_array(numba_type(layout))(context, builder)
    data = read(view.data.type, fields, DATA)
    context.populate_array(view, data=data, shape=shape, strides=strides, itemsize=dtype.itemsize, meminfo=None)
    return view._getvalue()


def portable_ir(source: Callable[..., Any]) -> tuple[str, str]:
    """Two modules: the kernel, and `int64 entry(int64 header_size, arguments...)`, which calls it.

    The entry point takes integers and array objects as int64, and floats as double.
    """
    layouts, returns = declared(source)
    register_helpers(source)
    kernel = numba.njit(signature(source), no_cpython_wrapper=True, no_cfunc_wrapper=True, **OPTIONS)(source)
    (compiled,) = kernel.overloads.values()
    context, module = compiled.target_context, ir.Module()

    scalars = [numba.float64 if layout == Layout("float64", 0) else numba.int64 for layout in layouts]
    entry = ir.Function(module, ir.FunctionType(I64, [I64, *map(context.get_value_type, scalars)]), ENTRY)
    builder, (header, *values) = ir.IRBuilder(entry.append_basic_block()), entry.args
    arguments = [
        _array(context, builder, layout, value, header)
        if layout.ndim
        else context.cast(builder, value, scalar, numba_type(layout))
        for layout, scalar, value in zip(layouts, scalars, values, strict=True)
    ]
    status, result = context.call_internal_no_propagate(builder, compiled.fndesc, compiled.signature, arguments)
    with builder.if_then(status.is_error):
        builder.call(ir.Function(module, ir.FunctionType(ir.VoidType(), []), RAISES), [])
    builder.ret(result if returns else I64(0))
    return compiled.library.get_llvm_str(), str(module)
