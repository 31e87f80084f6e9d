"""Machine code on disk: one file for each build of a kernel, named after all that shaped it.

Numba's own cache misses changes to helpers and constants, and trusts files that were cut short.
"""

import functools
import hashlib
import importlib.util
import marshal
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numpy as np

from lidstone.errors import notices
from lidstone.kernels.machine import Code, processor

_MOST_FILES = 500  # in a folder: every kernel, for several releases or CPUs
_LIBRARIES = {"llvmlite", "numpy", *sys.stdlib_module_names}  # known by their versions
_COMPILER = "codegen.py", "entry.py", "lanes.py", "machine.py"  # known by their sources
_SWITCHES = "BOUNDSCHECK", "OPT", "ENABLE_AVX", "LOOP_VECTORIZE", "SLP_VECTORIZE"  # Numba's
_CACHED = (
    "Compiling kernels that this machine has not needed before. They are kept for next time, "
    "and 'lidstone compile' does the rest."
)
NOWHERE = "No folder can keep compiled kernels. Set NUMBA_CACHE_DIR to one that is writable."
_filling = False


class Inlined:
    """Something that kernels call, which gets its Numba type only when one of them compiles."""

    def __init__(self, recipe: object, typed: Callable[[], Any]) -> None:
        self.recipe, self._typed = recipe, typed

    @functools.cached_property
    def _numba_type_(self) -> Any:
        return self._typed()


def load_or_compile(name: str, recipe: object, compile: Callable[[], Code]) -> Code:
    """A kernel's code, from the first folder that has it or else can take it."""
    name = f"{name}-{_key(recipe)}.kernel"
    for folder in _folders():
        if code := _load(folder / name):
            return code
        if _is_writable(folder):
            from filelock import FileLock

            _announce("Compiling every kernel. This takes a while." if _filling else _CACHED)
            with ExitStack() as held:
                with suppress(OSError):  # processes take turns, and share the result
                    held.enter_context(FileLock(folder / "compile.lock"))
                if not (code := _load(folder / name)):
                    _save(code := compile(), folder / name)
            return code
    _announce(f"Compiling kernels, as every run will. {NOWHERE}")
    return compile()


def writable_folder() -> Path | None:
    return next(filter(_is_writable, _folders()), None)


@contextmanager
def filling() -> Iterator[None]:
    """In this block, a kernel that cannot be saved is an error."""
    global _filling
    _filling = True
    try:
        yield
    finally:
        _filling = False


@functools.cache
def _announce(message: str) -> None:
    notices.info(message)


def _folders() -> list[Path]:
    chosen = [Path(root, "lidstone")] if (root := os.environ.get("NUMBA_CACHE_DIR")) else []
    users = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    own = [users / "numba" / "lidstone"] if users.is_absolute() else []  # else there is no home
    return [*chosen, Path(__file__).with_name("__pycache__"), *own]


def _is_writable(folder: Path) -> bool:
    import tempfile

    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        return True
    return False


def _load(path: Path) -> Code | None:
    try:
        data = path.read_bytes()
    except OSError:
        return None
    return Code(*marshal.loads(data[32:])) if data[:32] == _checksum(path, data[32:]) else None


def _save(code: Code, path: Path) -> None:
    data, draft = marshal.dumps(tuple(code)), path.with_name("draft.kernel")
    with nullcontext() if _filling else suppress(OSError):  # on a full disk, run from memory
        draft.write_bytes(_checksum(path, data) + data)
        draft.replace(path)
        by_age = sorted(path.parent.glob("*.kernel"), key=lambda file: file.stat().st_mtime)
        for stale in by_age[:-_MOST_FILES]:
            stale.unlink()


def _checksum(path: Path, data: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + data).digest()


def _key(recipe: object) -> str:
    switches = [os.environ.get(f"NUMBA_{name}") for name in _SWITCHES]
    return _hash((_toolchain(), processor(), switches, _describe(recipe, {})))


@functools.cache
def _toolchain() -> str:
    numba: Any = importlib.util.find_spec("numba")  # its version, without its import
    files = Path(numba.origin).with_name("_version.py"), *map(Path(__file__).with_name, _COMPILER)
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()
    return _hash((sys.version, sys.platform, llvmlite.__version__, np.__version__, digest))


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
    elif isinstance(value, Inlined):
        parts = value.recipe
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
