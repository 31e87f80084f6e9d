"""Vector and bit instructions that Numba does not reach by itself. LLVM maps them to any CPU.

A row of class scores is too short for the auto-vectoriser, so kernels hold it in `Lanes`: eight
floats in registers, with + - * / and the functions below. Arrays are indexed as if flat.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from lidstone.kernels.arrays import LANES

_I8, _I32, _I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_BLOCK = ir.VectorType(_I8, 64)
_INDICES = ir.VectorType(_I64, LANES)(list(range(LANES)))


class Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


lanes = Lanes()
register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))

for _operator, _name in [
    (operator.add, "fadd"),
    (operator.sub, "fsub"),
    (operator.mul, "fmul"),
    (operator.truediv, "fdiv"),
]:
    type_callable(_operator)(lambda _: lambda a, b: lanes if a == b == lanes else None)
    lower_builtin(_operator, lanes, lanes)(
        lambda context, builder, signature, values, name=_name: getattr(builder, name)(*values)
    )


class _Emit:
    """What an instruction's body needs: the LLVM builder and a few idioms."""

    def __init__(self, context: Any, builder: Any, signature: Any) -> None:
        self.context, self.ir, self.types = context, builder, signature.args

    def address(self, array: Any, at: Any, kind: Any, count: Any = None) -> Any:
        """A `kind` pointer into the first argument. `count` items there are bounds-checked."""
        view = self.context.make_array(self.types[0])(self.context, self.ir, array)
        if self.context.enable_boundscheck and count is not None:
            count = _I64(count) if isinstance(count, int) else count
            for index in (at, self.ir.add(at, self.ir.sub(count, _I64(1)))):
                cgutils.do_boundscheck(self.context, self.ir, index, view.nitems)
        return self.ir.bitcast(self.ir.gep(view.data, [at]), kind.as_pointer())

    def call(self, name: str, result: Any, *values: Any) -> Any:
        kind = ir.FunctionType(result, [value.type for value in values])
        return self.ir.call(cgutils.get_or_insert_function(self.ir.module, kind, name), values)

    def splat(self, value: Any, count: int = LANES) -> Any:
        one = self.ir.insert_element(ir.VectorType(value.type, count)(None), value, _I32(0))
        return self.ir.shuffle_vector(one, one, ir.VectorType(_I32, count)(None))

    def first(self, count: Any) -> Any:
        return self.ir.icmp_signed("<", _INDICES, self.splat(count))

    def at_most_lanes(self, count: Any) -> Any:
        return self.call("llvm.smin.i64", _I64, count, _I64(LANES))


def _instruction(result: Any, *parameters: Any) -> Callable[[Callable[..., Any]], Any]:
    """Declare an instruction. A parameter type of None accepts any array."""

    def declare(body: Callable[..., Any]) -> Any:
        def typer(*given: Any) -> Any:
            def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
                value = body(_Emit(context, builder, signature), *values)
                return context.get_dummy_value() if result == types.none else value

            return result(*(p or g for p, g in zip(parameters, given, strict=True))), generate

        by_arity = {  # Numba reads the number of parameters off the function
            0: lambda _: typer(),
            1: lambda _, a: typer(a),
            2: lambda _, a, b: typer(a, b),
            3: lambda _, a, b, c: typer(a, b, c),
            4: lambda _, a, b, c, d: typer(a, b, c, d),
            6: lambda _, a, b, c, d, e, f: typer(a, b, c, d, e, f),
        }
        return intrinsic(by_arity[len(parameters)])

    return declare


@_instruction(lanes, numba.float64)
def splat(emit: _Emit, value: Any) -> Any:
    """The value in every lane."""
    return emit.splat(value)


@_instruction(lanes, *[numba.float64] * 6)
def lanes_of(emit: _Emit, *values: Any) -> Any:
    """Six values, then zeros."""
    vector = _VECTOR(None)
    for lane, value in enumerate(values):
        vector = emit.ir.insert_element(vector, value, _I32(lane))
    return vector


@_instruction(lanes, None, numba.int64)
def load(emit: _Emit, array: Any, at: Any) -> Any:
    """Eight floats."""
    return emit.ir.load(emit.address(array, at, _VECTOR, LANES), align=8)


@_instruction(types.none, None, numba.int64, lanes)
def store(emit: _Emit, array: Any, at: Any, value: Any) -> None:
    emit.ir.store(value, emit.address(array, at, _VECTOR, LANES), align=8)


@_instruction(lanes, None, numba.int64, numba.int64)
def load_first(emit: _Emit, array: Any, at: Any, count: Any) -> Any:
    """Up to eight floats, then zeros. Nothing past `count` is read."""
    address = emit.address(array, at, _VECTOR, emit.at_most_lanes(count))
    name = "llvm.masked.load.v8f64.p0"
    return emit.call(name, _VECTOR, address, _I32(8), emit.first(count), _VECTOR(None))


@_instruction(types.none, None, numba.int64, lanes, numba.int64)
def store_first(emit: _Emit, array: Any, at: Any, value: Any, count: Any) -> None:
    address = emit.address(array, at, _VECTOR, emit.at_most_lanes(count))
    name = "llvm.masked.store.v8f64.p0"
    emit.call(name, ir.VoidType(), value, address, _I32(8), emit.first(count))


@_instruction(lanes, lanes, lanes, lanes)
def fma(emit: _Emit, a: Any, b: Any, c: Any) -> Any:
    """a * b + c with one rounding."""
    return emit.call("llvm.fma.v8f64", _VECTOR, a, b, c)


@_instruction(numba.float64, lanes)
def sum_lanes(emit: _Emit, values: Any) -> Any:
    for half in (4, 2, 1):
        others = ir.VectorType(_I32, LANES)([lane ^ half for lane in range(LANES)])
        values = emit.ir.fadd(values, emit.ir.shuffle_vector(values, values, others))
    return emit.ir.extract_element(values, _I32(0))


@_instruction(lanes, lanes)
def logs(emit: _Emit, values: Any) -> Any:
    """The natural logarithms of positive normal numbers, each within a few units of rounding."""
    build, words = emit.ir, _INDICES.type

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


@_instruction(lanes, lanes, lanes, lanes)
def unless_nan(emit: _Emit, test: Any, value: Any, otherwise: Any) -> Any:
    """`value` in the lanes where `test` is a number."""
    return emit.ir.select(emit.ir.fcmp_ordered("ord", test, test), value, otherwise)


@_instruction(numba.uint64, None, numba.int64)
def load_word(emit: _Emit, array: Any, at: Any) -> Any:
    """Eight bytes, the first one lowest."""
    return emit.ir.load(emit.address(array, at, _I64, 8), align=1)


@_instruction(types.none, None, numba.int64, numba.uint64)
def store_word(emit: _Emit, array: Any, at: Any, value: Any) -> None:
    emit.ir.store(value, emit.address(array, at, _I64, 8), align=1)


@_instruction(numba.uint64, None, numba.int64, numba.uint8)
def bits_equal(emit: _Emit, array: Any, at: Any, value: Any) -> Any:
    """One bit for each of 64 bytes: whether it equals the value."""
    block = emit.ir.load(emit.address(array, at, _BLOCK, 64), align=1)
    return emit.ir.bitcast(emit.ir.icmp_unsigned("==", block, emit.splat(value, 64)), _I64)


@_instruction(numba.uint64, None, numba.int64, numba.int8)
def bits_above(emit: _Emit, array: Any, at: Any, value: Any) -> Any:
    """One bit for each of 64 bytes: whether, read as signed, it exceeds the value."""
    block = emit.ir.load(emit.address(array, at, _BLOCK, 64), align=1)
    return emit.ir.bitcast(emit.ir.icmp_signed(">", block, emit.splat(value, 64)), _I64)


@_instruction(numba.int64, numba.uint64)
def trailing_zeros(emit: _Emit, bits: Any) -> Any:
    return emit.ir.cttz(bits, ir.IntType(1)(0))


@_instruction(numba.int64, numba.uint64)
def count_ones(emit: _Emit, bits: Any) -> Any:
    return emit.ir.ctpop(bits)


@_instruction(numba.uint64, numba.uint64, numba.uint64)
def folded_product(emit: _Emit, a: Any, b: Any) -> Any:
    """The two halves of the 128-bit product, XORed: a good hash in one multiplication."""
    wide = ir.IntType(128)
    product = emit.ir.mul(emit.ir.zext(a, wide), emit.ir.zext(b, wide))
    return emit.ir.trunc(emit.ir.xor(product, emit.ir.lshr(product, wide(64))), _I64)


@_instruction(numba.uint64, numba.float64)
def bits_of(emit: _Emit, value: Any) -> Any:
    return emit.ir.bitcast(value, _I64)


@_instruction(numba.float64, numba.uint64)
def float_of(emit: _Emit, bits: Any) -> Any:
    return emit.ir.bitcast(bits, ir.DoubleType())


@_instruction(types.none, None, numba.int64)
def prefetch(emit: _Emit, array: Any, at: Any) -> None:
    """Start fetching an item that will be needed soon. Any index is safe."""
    address = emit.address(array, at, _I8)
    emit.call("llvm.prefetch.p0", ir.VoidType(), address, _I32(0), _I32(3), _I32(1))


@_instruction(types.none)
def fence(emit: _Emit) -> None:
    """Other threads see the writes before this point no later than those after it."""
    emit.ir.fence("acq_rel")


_BYTES = types.Array(numba.uint8, 1, "C", readonly=True)


@_instruction(_BYTES, numba.int64, numba.int64)
def bytes_at(emit: _Emit, address: Any, length: Any) -> Any:
    """The memory at an address, as an array. The caller keeps its owner alive."""
    from numba.np.arrayobj import populate_array

    array = emit.context.make_array(_BYTES)(emit.context, emit.ir)
    data = emit.ir.inttoptr(address, _I8.as_pointer())
    populate_array(array, data, shape=[length], strides=[_I64(1)], itemsize=1, meminfo=None)
    return array._getvalue()
