"""Vector and bit instructions that Numba does not reach by itself. LLVM maps them to any CPU.

A row of class scores is too short for the auto-vectoriser, so kernels hold it in `Lanes`: eight
floats in registers, with + - * / and the functions below. Arrays are indexed as if flat.
"""

import math
from typing import Any

from llvmlite import ir

from lidstone.kernels.arrays import LANES
from lidstone.kernels.compiler import instruction

_I8, _I32, _I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_BLOCK = ir.VectorType(_I8, 64)


@instruction("lanes", "float64")
def splat(emit: Any, value: Any) -> Any:
    """The value in every lane."""
    return emit.splat(value)


@instruction("lanes", *["float64"] * 6)
def lanes_of(emit: Any, *values: Any) -> Any:
    """Six values, then zeros."""
    vector = _VECTOR(None)
    for lane, value in enumerate(values):
        vector = emit.ir.insert_element(vector, value, _I32(lane))
    return vector


@instruction("lanes", "array", "int64")
def load(emit: Any, array: Any, at: Any) -> Any:
    """Eight floats."""
    return emit.ir.load(emit.address(array, at, _VECTOR, LANES), align=8)


@instruction("none", "array", "int64", "lanes")
def store(emit: Any, array: Any, at: Any, value: Any) -> None:
    emit.ir.store(value, emit.address(array, at, _VECTOR, LANES), align=8)


@instruction("lanes", "array", "int64", "int64")
def load_first(emit: Any, array: Any, at: Any, count: Any) -> Any:
    """Up to eight floats, then zeros. Nothing past `count` is read."""
    address = emit.address(array, at, _VECTOR, emit.at_most_lanes(count))
    name = "llvm.masked.load.v8f64.p0"
    return emit.call(name, _VECTOR, address, _I32(8), emit.first(count), _VECTOR(None))


@instruction("none", "array", "int64", "lanes", "int64")
def store_first(emit: Any, array: Any, at: Any, value: Any, count: Any) -> None:
    address = emit.address(array, at, _VECTOR, emit.at_most_lanes(count))
    name = "llvm.masked.store.v8f64.p0"
    emit.call(name, ir.VoidType(), value, address, _I32(8), emit.first(count))


@instruction("lanes", "lanes", "lanes", "lanes")
def fma(emit: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c with one rounding."""
    return emit.call("llvm.fma.v8f64", _VECTOR, a, b, c)


@instruction("float64", "lanes")
def sum_lanes(emit: Any, values: Any) -> Any:
    for half in (4, 2, 1):
        others = ir.VectorType(_I32, LANES)([lane ^ half for lane in range(LANES)])
        values = emit.ir.fadd(values, emit.ir.shuffle_vector(values, values, others))
    return emit.ir.extract_element(values, _I32(0))


@instruction("lanes", "lanes")
def logs(emit: Any, values: Any) -> Any:
    """The natural logarithms of positive normal numbers, each within a few units of rounding."""
    build, words = emit.ir, ir.VectorType(_I64, LANES)

    def each(value: float) -> Any:
        return (words if isinstance(value, int) else _VECTOR)([value] * LANES)

    # A value is m * 2^k, with m between the roots of a half and of two.
    bits = build.bitcast(values, words)
    k = build.ashr(build.sub(bits, build.bitcast(each(math.sqrt(0.5)), words)), each(52))
    m = build.bitcast(build.sub(bits, build.shl(k, each(52))), _VECTOR)
    # log m = 2 (s + s^3 / 3 + s^5 / 5 + ...)
    s = build.fdiv(build.fsub(m, each(1.0)), build.fadd(m, each(1.0)))
    square, series = build.fmul(s, s), each(2 / 19)
    for odd in range(17, 0, -2):
        series = emit.call("llvm.fma.v8f64", _VECTOR, series, square, each(2 / odd))
    whole = build.sitofp(build.trunc(k, ir.VectorType(_I32, LANES)), _VECTOR)
    return emit.call("llvm.fma.v8f64", _VECTOR, whole, each(math.log(2)), build.fmul(s, series))


@instruction("lanes", "lanes", "lanes", "lanes")
def unless_nan(emit: Any, test: Any, value: Any, otherwise: Any) -> Any:
    """`value` in the lanes where `test` is a number."""
    return emit.ir.select(emit.ir.fcmp_ordered("ord", test, test), value, otherwise)


@instruction("uint64", "array", "int64")
def load_word(emit: Any, array: Any, at: Any) -> Any:
    """Eight bytes, the first one lowest."""
    return emit.ir.load(emit.address(array, at, _I64, 8), align=1)


@instruction("none", "array", "int64", "uint64")
def store_word(emit: Any, array: Any, at: Any, value: Any) -> None:
    emit.ir.store(value, emit.address(array, at, _I64, 8), align=1)


@instruction("uint64", "array", "int64", "uint8")
def bits_equal(emit: Any, array: Any, at: Any, value: Any) -> Any:
    """One bit for each of 64 bytes: whether it equals the value."""
    block = emit.ir.load(emit.address(array, at, _BLOCK, 64), align=1)
    return emit.ir.bitcast(emit.ir.icmp_unsigned("==", block, emit.splat(value, 64)), _I64)


@instruction("uint64", "array", "int64", "int8")
def bits_above(emit: Any, array: Any, at: Any, value: Any) -> Any:
    """One bit for each of 64 bytes: whether, read as signed, it exceeds the value."""
    block = emit.ir.load(emit.address(array, at, _BLOCK, 64), align=1)
    return emit.ir.bitcast(emit.ir.icmp_signed(">", block, emit.splat(value, 64)), _I64)


@instruction("int64", "uint64")
def trailing_zeros(emit: Any, bits: Any) -> Any:
    return emit.ir.cttz(bits, ir.IntType(1)(0))


@instruction("int64", "uint64")
def count_ones(emit: Any, bits: Any) -> Any:
    return emit.ir.ctpop(bits)


@instruction("uint64", "uint64", "uint64")
def folded_product(emit: Any, a: Any, b: Any) -> Any:
    """The two halves of the 128-bit product, XORed: a good hash in one multiplication."""
    wide = ir.IntType(128)
    product = emit.ir.mul(emit.ir.zext(a, wide), emit.ir.zext(b, wide))
    return emit.ir.trunc(emit.ir.xor(product, emit.ir.lshr(product, wide(64))), _I64)


@instruction("uint64", "float64")
def bits_of(emit: Any, value: Any) -> Any:
    return emit.ir.bitcast(value, _I64)


@instruction("float64", "uint64")
def float_of(emit: Any, bits: Any) -> Any:
    return emit.ir.bitcast(bits, ir.DoubleType())


@instruction("none", "array", "int64")
def prefetch(emit: Any, array: Any, at: Any) -> None:
    """Start fetching an item that will be needed soon. Any index is safe."""
    address = emit.address(array, at, _I8)
    emit.call("llvm.prefetch.p0", ir.VoidType(), address, _I32(0), _I32(3), _I32(1))


@instruction("none")
def fence(emit: Any) -> None:
    """Other threads see the writes before this point no later than those after it."""
    emit.ir.fence("acq_rel")


@instruction("bytes", "int64", "int64")
def bytes_at(emit: Any, address: Any, length: Any) -> Any:
    """The memory at an address, as an array. The caller keeps its owner alive."""
    return emit.bytes_at(address, length)
