"""Writes a kernel's entry: the built-in function that checks its arguments and releases the GIL.

It stands in for Numba's dispatcher and wrapper, which work only once Numba is imported.
"""

import sys
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.np.arrayobj import populate_array

from lidstone.kernels.machine import ENTRY, NDARRAY

_I8, _I32, _I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)
_POINTER = _I8.as_pointer()
_SIZES = _I64.as_pointer()
# The fields of PyObject, PyArrayObject and PyArray_Descr, as NumPy 2's binary interface fixes them.
_HEAD = {"head": ir.ArrayType(_I8, object.__basicsize__ - 8), "type": _POINTER}
_ARRAY = _HEAD | {"data": _POINTER, "ndim": _I32, "shape": _SIZES, "strides": _SIZES}
_ARRAY |= {"base": _POINTER, "dtype": _POINTER, "flags": _I32}
_DTYPE = _HEAD | {"scalar": _POINTER, "kind": _I8, "char": _I8, "order": _I8, "unused": _I8}
_DTYPE |= {"number": _I32, "flags": _I64, "itemsize": _I64}
_C_CONTIGUOUS, _WRITEABLE = 0x1, 0x400
_SWAPPED = ord(">" if sys.byteorder == "little" else "<")


def entry_of(compiled: Any) -> Any:
    """An LLVM module with `ENTRY(raise, arguments, count)`, which calls the compiled function."""
    context, described = compiled.target_context, compiled.fndesc
    module, kinds = context.create_module(ENTRY), described.argtypes
    shape = ir.FunctionType(_POINTER, [_POINTER, _POINTER.as_pointer(), _I64])
    entry = _Entry(context, ir.Function(module, shape, ENTRY))
    build, python = entry.build, entry.python
    for attribute in ("noinline", "optnone"):  # optimising would save only nanoseconds a call
        build.function.attributes.add(attribute)
    raiser, given, count = build.function.args

    counted = build.icmp_signed("==", count, _I64(len(kinds)))
    entry.require(counted, f"{described.qualname} takes {len(kinds)} arguments")
    values = []
    for at, (name, kind) in enumerate(zip(described.args, kinds, strict=True)):
        read = entry.array if isinstance(kind, types.Array) else entry.scalar
        value = build.load(build.gep(given, [_I64(at)]))
        values.append(read(value, kind, f"{described.qualname}: {name} must be {kind}"))

    callee, thread = context.declare_function(module, described), python.save_thread()
    status, result = context.call_conv.call_function(
        build, callee, described.restype, kinds, values
    )
    python.restore_thread(thread)
    with cgutils.if_unlikely(build, status.is_error):
        error = build.load(status.excinfoptr)
        data, size = build.extract_value(error, 0), build.extract_value(error, 1)
        pickled = python.bytes_from_string_and_size(data, build.sext(size, _I64))
        nothing = python.call_function_objargs(raiser, [pickled])
        python.decref(pickled)
        build.ret(nothing)
    build.ret(python.from_native_return(described.restype, result, None))
    return module


class _Entry:
    def __init__(self, context: Any, function: Any) -> None:
        self.context, self.build = context, ir.IRBuilder(function.append_basic_block())
        self.python = context.get_python_api(self.build)

    def require(self, test: Any, message: str) -> None:
        with cgutils.if_unlikely(self.build, self.build.not_(test)):
            self.python.err_set_string("PyExc_TypeError", message)
            self.build.ret(_POINTER(None))

    def scalar(self, value: Any, kind: Any, message: str) -> Any:
        native = self.python.to_native_value(kind, value)
        self.require(self.build.not_(native.is_error), message)
        return native.value

    def array(self, value: Any, kind: Any, message: str) -> Any:
        build, dtype = self.build, np.dtype(kind.dtype.name)

        def field(of: Any, fields: dict[str, Any], name: str) -> Any:
            struct = build.bitcast(of, ir.LiteralStructType(fields.values()).as_pointer())
            return build.load(cgutils.gep_inbounds(build, struct, 0, list(fields).index(name)))

        def equal(found: Any, wanted: int) -> Any:
            return build.icmp_unsigned("==", found, found.type(wanted))

        shape = ir.FunctionType(_I32, [_POINTER, _POINTER])
        is_subtype = cgutils.get_or_insert_function(build.module, shape, "PyType_IsSubtype")
        classes = field(value, _ARRAY, "type"), self.python.get_c_object(NDARRAY)
        self.require(equal(build.call(is_subtype, classes), 1), message)

        found, flags = field(value, _ARRAY, "dtype"), _C_CONTIGUOUS | _WRITEABLE * kind.mutable
        fits = equal(field(value, _ARRAY, "ndim"), kind.ndim)
        for test in (
            equal(build.and_(field(value, _ARRAY, "flags"), _I32(flags)), flags),
            equal(field(found, _DTYPE, "kind"), ord(dtype.kind)),
            equal(field(found, _DTYPE, "itemsize"), dtype.itemsize),
            build.not_(equal(field(found, _DTYPE, "order"), _SWAPPED)),
        ):
            fits = build.and_(fits, test)
        self.require(fits, message)

        sizes, strides = (
            [build.load(build.gep(start, [_I64(axis)])) for axis in range(kind.ndim)]
            for start in (field(value, _ARRAY, "shape"), field(value, _ARRAY, "strides"))
        )
        array = self.context.make_array(kind)(self.context, build)
        data = build.bitcast(field(value, _ARRAY, "data"), array.data.type)
        populate_array(array, data, sizes, strides, dtype.itemsize, meminfo=None)
        return array._getvalue()
