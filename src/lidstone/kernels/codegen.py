"""Numba's part: from a Python loop to machine code. It is imported only to compile."""

import operator
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numba.np.arrayobj import populate_array

from lidstone.kernels.arrays import LANES, Layout
from lidstone.kernels.entry import entry_of
from lidstone.kernels.machine import Code

# Kernels fill arrays that the caller owns, so they need no allocator and no reference counts.
_OPTIONS = {
    "_nrt": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "no_cpython_wrapper": True,
}
_I32, _I64 = ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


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

_BYTES = types.Array(numba.uint8, 1, "C", readonly=True)
_TYPES = {int: numba.int64, float: numba.float64, bool: numba.boolean}
# Beside Numba's own names. A parameter that is an "array" takes any.
_NAMED: dict[str, Any] = {"lanes": lanes, "bytes": _BYTES, "array": None}
_TYPED: list[Any] = []  # Numba's types refer to their functions only weakly


def compile_kernel(function: Callable[..., Any], layouts: list[Layout], reorder: bool) -> Code:
    signature = tuple(map(_numba_type, layouts))
    with global_compiler_lock:
        fastmath = {"reassoc", "contract"} if reorder else False
        dispatcher = numba.njit(function, fastmath=fastmath, **_OPTIONS)
        dispatcher.compile(signature)
        library = (compiled := dispatcher.overloads[signature]).library
        if library.has_dynamic_globals:
            raise TypeError(f"{function.__name__} holds addresses in this process.")
        entry = llvm.parse_assembly(str(entry_of(compiled)))
        objects = [library._get_compiled_object(), library.codegen._tm.emit_object(entry)]
        named = [
            value
            for module in (library._final_module, entry)
            for value in (*module.functions, *module.global_variables)
        ]
        symbols = {value.name for value in named} - {v.name for v in named if not v.is_declaration}
        return Code(objects, sorted(name for name in symbols if not name.startswith("llvm.")))


def provide_symbols() -> None:
    """Tell LLVM where the functions of Numba's runtime are."""
    with global_compiler_lock:
        cpu_target.target_context.refresh()


def helper_type(function: Callable[..., Any]) -> Any:
    return _type_of(numba.njit(function, forceinline=True, fastmath=False, **_OPTIONS))


def instruction_type(names: tuple[str, ...], body: Callable[..., Any]) -> Any:
    """`names` are the types of the result and the parameters."""
    result, *parameters = (_NAMED[n] if n in _NAMED else getattr(types, n) for n in names)

    def typer(*given: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            value = body(Emit(context, builder, signature), *values)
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
    return _type_of(intrinsic(by_arity[len(parameters)]))


def _type_of(function: Any) -> Any:
    _TYPED.append(function)
    cpu_target.typing_context.refresh()
    return cpu_target.typing_context.resolve_value_type(function)


def _numba_type(layout: Layout) -> Any:
    if isinstance(layout, type):
        return _TYPES[layout]
    dtype, dimensions, written = layout
    return types.Array(getattr(numba, dtype), dimensions, "C", readonly=not written)


class Emit:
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
        return self.ir.icmp_signed(
            "<", ir.VectorType(_I64, LANES)(list(range(LANES))), self.splat(count)
        )

    def at_most_lanes(self, count: Any) -> Any:
        return self.call("llvm.smin.i64", _I64, count, _I64(LANES))

    def bytes_at(self, address: Any, length: Any) -> Any:
        array = self.context.make_array(_BYTES)(self.context, self.ir)
        data = self.ir.inttoptr(address, array.data.type)
        populate_array(array, data, shape=[length], strides=[_I64(1)], itemsize=1, meminfo=None)
        return array._getvalue()
