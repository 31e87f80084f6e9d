"""Makes machine code callable. It needs only llvmlite, which starts far sooner than Numba."""

import ctypes
import functools
import os
import pickle
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

import llvmlite.binding as llvm
import numpy as np

ENTRY, NDARRAY = "lidstone_entry", "lidstone_ndarray"  # symbols
_FASTCALL = 0x80


class Code(NamedTuple):
    objects: list[bytes]  # object files, of which one defines ENTRY
    symbols: list[str]  # what they ask of the process


class _Method(ctypes.Structure):  # PyMethodDef
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("address", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


_new_function = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.POINTER(_Method), ctypes.py_object, ctypes.c_void_p
)(("PyCFunction_NewEx", ctypes.pythonapi))


def processor() -> tuple[str, str]:
    """The CPU to compile for and its features: this one, unless Numba's variables name another."""
    name, features = os.environ.get("NUMBA_CPU_NAME"), os.environ.get("NUMBA_CPU_FEATURES")
    if features is None:
        features = "" if name and name.lower() == "generic" else _features()
    return name or llvm.get_host_cpu_name(), features


def link(code: Code, provide: Callable[[], None]) -> Callable[..., Any]:
    """The code as a built-in function. `provide` is called if the process lacks a symbol."""
    # An engine each, since kernels that were compiled in different processes may share names.
    target = _target().create_target_machine(jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target)
    # On Windows, Numba also supplies functions that LLVM calls without declaring them.
    if os.name == "nt" or not all(map(llvm.address_of_symbol, code.symbols)):
        provide()
        if missing := [name for name in code.symbols if not llvm.address_of_symbol(name)]:
            raise RuntimeError(f"A kernel needs {missing}, which this process does not have.")
    for data in code.objects:
        engine.add_object_file(llvm.ObjectFileRef.from_data(data))
    engine.finalize_object()
    method = _Method(b"kernel", engine.get_function_address(ENTRY), _FASTCALL)
    engine.detach()  # never freed: a thread may be in the kernel even at exit
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(method))  # nor this, which the function points to
    return _new_function(method, _raise, None)  # type: ignore[no-any-return]


def _raise(pickled: bytes) -> NoReturn:
    """What a kernel raised, as Numba stores it in the code."""
    kind, arguments, _ = pickle.loads(pickled)
    raise kind(*arguments or ())


@functools.cache
def _target() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.add_symbol(NDARRAY, id(np.ndarray))
    return llvm.Target.from_triple(llvm.get_process_triple())


@functools.cache
def _features() -> str:
    try:
        return str(llvm.get_host_cpu_features().flatten())
    except RuntimeError:  # LLVM cannot tell on some systems
        return ""
