"""Machine code on disk: one file for each build of a kernel, named after all that shaped it.

Numba's own cache misses changes to helpers and constants, and trusts files that were cut short.
"""

import functools
import hashlib
import inspect
import pickle
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite.binding
import numba
import numpy as np
from numba.core import config, serialize
from numba.core.compiler import CompileResult
from numba.core.extending import _Intrinsic, is_jitted
from numba.misc.appdirs import user_cache_dir

_FORMAT = 1  # of a file's contents
_MOST_FILES = 500  # in a folder: every kernel, for several releases or CPUs
_LIBRARIES = {"numba", "llvmlite", "numpy", *sys.stdlib_module_names}  # known by their versions


def load_or_compile(dispatcher: Any, signature: Any, announce: Callable[[], None]) -> None:
    """Give the dispatcher its code, from the first folder that has it or else can take it."""
    function = dispatcher.py_func
    name = f"{function.__name__}-{_key(dispatcher, signature)}.kernel"
    for folder in _folders():
        if _load(dispatcher, folder / name):
            return
        if _is_writable(folder):
            from filelock import FileLock

            announce()
            with ExitStack() as held:
                with suppress(OSError):  # processes take turns, and share the result
                    held.enter_context(FileLock(folder / "compile.lock"))
                if not _load(dispatcher, folder / name):
                    dispatcher.compile(signature)
                    _save(dispatcher.overloads[signature], folder / name)
            return
    announce()
    dispatcher.compile(signature)


def _folders() -> list[Path]:
    chosen = [Path(config.CACHE_DIR, "lidstone")] if config.CACHE_DIR else []
    users = Path(user_cache_dir("numba", appauthor=False), "lidstone")
    return [*chosen, Path(__file__).with_name("__pycache__"), users]


def _is_writable(folder: Path) -> bool:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        return True
    return False


def _load(dispatcher: Any, path: Path) -> bool:
    try:
        data = path.read_bytes()
    except OSError:
        return False
    if intact := data[:32] == _checksum(path, data[32:]):
        code = CompileResult._rebuild(dispatcher.targetctx, *pickle.loads(data[32:]))
        dispatcher.add_overload(code)
    return intact


def _save(code: Any, path: Path) -> None:
    if code.library.has_dynamic_globals:  # it holds addresses in this process
        return
    (name, kind, (machine_code, _)), *rest = code._reduce()
    # Parsing the bitcode is half the time of loading, and only the entry point's name is needed.
    entry = f'define void @"{code.fndesc.llvm_cpython_wrapper_name}"() {{ ret void }}'
    library = name, kind, (machine_code, llvmlite.binding.parse_assembly(entry).as_bitcode())
    data, draft = serialize.dumps((library, *rest)), path.with_name("draft.kernel")
    with suppress(OSError):  # a full disk is no reason to fail: the code is in memory
        draft.write_bytes(_checksum(path, data) + data)
        draft.replace(path)
        by_age = sorted(path.parent.glob("*.kernel"), key=lambda file: file.stat().st_mtime)
        for stale in by_age[:-_MOST_FILES]:
            stale.unlink()


def _checksum(path: Path, data: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + data).digest()


def _key(dispatcher: Any, signature: Any) -> str:
    versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
    machine = dispatcher.targetctx.codegen().magic_tuple(), config.BOUNDSCHECK, config.OPT
    return _hash((_FORMAT, versions, machine, signature, _describe(dispatcher, {})))


def _describe(value: Any, seen: dict[Any, int], names: tuple[str, ...] = ()) -> object:
    """A value and all that it refers to. `names` are the attributes that may be asked of it.

    Functions are read from their bytecode: after an upgrade, the source on disk is not what runs.
    """
    parts: Any
    if type(value) in (str, int, bool):
        return value
    if isinstance(value, CodeType):
        return _read(value)[0]
    if type(value) in (tuple, list):
        return [_describe(part, seen, names) for part in value]
    if isinstance(value, dict):
        return [(repr(name), _describe(part, seen, names)) for name, part in value.items()]
    if isinstance(value, set | frozenset):
        parts = sorted(value, key=repr)
    elif isinstance(value, np.ndarray):
        parts = value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
    elif is_jitted(value):
        parts = value.py_func, value.targetoptions
    elif isinstance(value, _Intrinsic):  # its file also registers types and their operators
        parts = value.__wrapped__, _digest(inspect.getfile(value.__wrapped__))
    elif isinstance(value, ModuleType | type | FunctionType):
        home = value.__name__ if isinstance(value, ModuleType) else value.__module__
        if home.partition(".")[0] in _LIBRARIES:
            return home, value.__name__
        visit = value, names if isinstance(value, ModuleType) else ()
        if visit in seen:
            return seen[visit]
        seen[visit] = len(seen)
        if isinstance(value, FunctionType):
            names, scope = _read(value.__code__)[1], value.__globals__
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            parts = [value.__code__, value.__defaults__, cells]
        else:
            parts, scope = [], dict(vars(value))
            if isinstance(value, type):
                names = tuple(name for name in scope if name[0] != "_" or name == "__init__")
        parts += [home, value.__name__, {name: scope[name] for name in names if name in scope}]
    else:
        return repr(value)
    return _describe(parts, seen, names)


@functools.cache
def _read(code: CodeType) -> tuple[str, tuple[str, ...]]:
    """A digest of the code, and the global and attribute names that it and its inner code use."""
    inner = [_read(part)[1] for part in code.co_consts if isinstance(part, CodeType)]
    parts = code.co_code, _describe(code.co_consts, {}), code.co_names, code.co_varnames
    return _hash(parts), sum(inner, code.co_names)


def _hash(description: object) -> str:
    return hashlib.sha256(repr(description).encode()).hexdigest()[:32]


@functools.cache
def _digest(path: str) -> bytes:
    return hashlib.sha256(Path(path).read_bytes()).digest()
